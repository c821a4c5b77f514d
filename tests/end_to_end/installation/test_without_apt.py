"""Where there is no apt, the scripts say which libraries are missing, and go on if none is."""
import os
import shutil

import pytest

from support import ROOT
from support.commands import run

SCRIPTS = ROOT / "scripts"


@pytest.fixture
def install(tmp_path):
    for program in ["bash", "dirname", "sort", "c++", "meson", "ninja", "pkg-config"]:
        (tmp_path / program).symlink_to(os.path.abspath(shutil.which(program, path=os.defpath)))
    return lambda **env: run([SCRIPTS / "install-packages", SCRIPTS / "packages-build.txt"],
                             env={"PATH": tmp_path, **env})


def test_nothing_is_said_when_all_is_there(install):
    done = install()
    assert (done.returncode, done.stderr) == (0, "")


def test_all_that_is_missing_is_named_and_nothing_else(install, tmp_path):
    without_modules = install(PKG_CONFIG_LIBDIR=tmp_path, PKG_CONFIG_PATH="")
    assert without_modules.returncode == 1
    assert "fmt" in without_modules.stderr and "libunwind" in without_modules.stderr
    assert "Zydis" not in without_modules.stderr
    without_headers = install(CPPFLAGS="-nostdinc")
    assert "Zydis" in without_headers.stderr and "libiberty" in without_headers.stderr
    assert "fmt" not in without_headers.stderr
