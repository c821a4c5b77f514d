"""Built as a user would build it, and installed, callsift works with its source gone."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT
from support.commands import run
from support.recording import Recorded


def shell(script, folder):
    # The checkout may belong to another user than the one who runs the tests.
    trust = folder / "gitconfig"
    trust.write_text("[safe]\n\tdirectory = *\n")
    subprocess.run(["bash", "-euc", script], cwd=folder, check=True, timeout=3000,
                   stdout=subprocess.DEVNULL,
                   env={**os.environ, "ROOT": str(ROOT), "GIT_CONFIG_GLOBAL": str(trust)})


SOURCES = {
    "clone": 'git clone -q "$ROOT" source',
    "archive": '''git clone -q "$ROOT" clone; meson setup clone/build clone
                  meson dist -C clone/build --no-tests --formats gztar
                  tar xf clone/build/meson-dist/*.tar.gz; rm -rf clone; mv callsift-* source''',
}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
@pytest.mark.parametrize("source", SOURCES)
def test_installed_copy_profiles_a_program(bench, source):
    folder = bench.new_folder()
    # With the flags of the tests' own build, so that ccache has the objects.
    shell(f'''{SOURCES[source]}
              meson setup source/build source --prefix "$PWD/first" -Dwerror=true
              meson install -C source/build --quiet; rm -rf source''', folder)
    for name in ["plain", "mon dossier: é"]:
        prefix = Path(shutil.copytree(folder / "first", folder / name))
        command = [bench.program("splits.c"), "two_callers", 0.1]
        work = bench.new_folder()
        done = run([prefix / "bin/callsift", "record", "-o", "launched", "sh", "-c", '"$@"; true',
                    "sh", *command], cwd=work, unprivileged=True)
        assert done.returncode == 0, done.stderr
        assert Recorded(bench, work / "launched").under("main", "leaf") > 0
    run(command, cwd=work, unprivileged=True,
        env={"LD_PRELOAD": folder / "plain/lib/libcallsift.so", "CALLSIFT_OUTPUT": "preloaded"})
    assert Recorded(bench, work / "preloaded").under("main", "leaf") > 0
