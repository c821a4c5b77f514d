"""The archive is whole, needs glibc 2.17 and nothing else, and keeps its libraries to itself."""
import re
import shutil
import subprocess
import tarfile
from functools import partial

import pytest

from support import ROOT
from support.commands import run
from support.hazards import await_files
from support.recording import Recorded
from systems.catalog import System
from systems.main_job import check_doctor, check_profile, record_xz, xz_command
from systems.system_bench import started, unpack
from systems.userlands import glibc_alone, made_by

both_ways = pytest.mark.parametrize("preloaded", [False, True], ids=["launched", "preloaded"])


@pytest.fixture(scope="module")
def bench(archive):
    with started(System("glibc-2.17-alone", partial(glibc_alone, "2.17")), archive) as bench:
        yield bench


def test_one_top_folder_holds_all_and_anyone_may_read_it(archive):
    with tarfile.open(archive, "r:xz") as packed:
        members = packed.getmembers()
    top = archive.name.removesuffix(".tar.xz")
    assert {member.name.split("/")[0] for member in members} == {top}
    assert {member.mode for member in members} <= {0o644, 0o755}
    assert {member.name.removeprefix(f"{top}/") for member in members} >= {
        "bin/callsift", "lib/libcallsift.so", "lib/callsift/libunwind-x86_64.so.8",
        "include/callsift.h", "share/man/man1/callsift.1", "share/zsh/site-functions/_callsift",
        "share/bash-completion/completions/callsift.bash", "share/doc/callsift/README.md",
        "share/fish/vendor_completions.d/callsift.fish", "share/doc/callsift/docs/recording.md"}


def test_pkg_config_finds_the_header_where_it_was_unpacked(bench):
    flags = run(["pkg-config", "--cflags", bench.top / "lib/pkgconfig/callsift.pc"]).stdout.strip()
    assert (bench.top / "include").samefile(flags.removeprefix("-I"))


def test_each_library_has_its_licence(bench):
    notices = bench.top / "share/doc/callsift/licenses"
    index = dict(re.findall(r"^(\S+): (\S+)/,", (notices / "INDEX").read_text(), re.MULTILINE))
    for library in (bench.top / "lib/callsift").iterdir():
        texts = [file.read_text().lower() for file in (notices / index[library.name]).rglob("*")
                 if file.is_file()]
        assert any(re.search("copyright|permission", text) for text in texts), library.name


@pytest.mark.parametrize("spoil, complaint", [
    ("rm lib/callsift/libelf.so.1", "bin/callsift needs libelf.so.1"),
    ("cp /bin/true bin", "bin/true needs GLIBC_2.34"),
    ("patchelf --add-needed libz.so.1 lib/libcallsift.so", "lib/libcallsift.so needs libz.so.1"),
    ("patchelf --force-rpath --set-rpath /opt bin/callsift", "libraries in /opt"),
    ("patchelf --set-rpath '$ORIGIN' bin/callsift", "DT_RUNPATH"),
], ids=["library", "version", "agent", "rpath", "runpath"])
def test_the_build_would_refuse_what_is_not_portable(bench, tmp_path, spoil, complaint):
    top = shutil.copytree(bench.top, tmp_path / "top")
    subprocess.run(spoil, shell=True, cwd=top, check=True)
    done = run([ROOT / "scripts/check-portable", top])
    assert done.returncode == 1 and complaint in done.stderr, done.stderr


@both_ways
def test_main_job(bench, preloaded):
    check_profile(record_xz(bench, preloaded=preloaded))


def test_doctor_agrees_with_record(bench):
    check_doctor(bench)


@both_ways
def test_a_path_may_have_spaces(bench, archive, preloaded):
    folder = bench.new_folder()
    top = unpack(archive, folder / "mon dossier é")
    if preloaded:
        # The loader splits LD_PRELOAD at spaces, but it searches LD_LIBRARY_PATH for a bare name.
        start, env = [], {"LD_LIBRARY_PATH": top / "lib", "LD_PRELOAD": "libcallsift.so"}
    else:
        start, env = [top / "bin/callsift", "record", "--"], {}
    done = bench.execute([*start, *xz_command(bench)], unprivileged=True, env={
        **env, "CALLSIFT_OUTPUT": folder / "run", "CALLSIFT_SWITCHES": 1})
    assert done.returncode == 0, done.stderr
    recorded = Recorded(bench, folder / "run", done)
    await_files(recorded)
    check_profile(recorded)


@both_ways
def test_libraries_on_the_users_path_do_not_replace_ours(bench, preloaded):
    decoys = bench.new_folder()
    for library in (bench.top / "lib/callsift").iterdir():
        (decoys / library.name).write_text("Not a library.")
    check_profile(record_xz(bench, preloaded=preloaded, env={"LD_LIBRARY_PATH": decoys}))


@both_ways
def test_nothing_leaks_into_the_program(bench, preloaded):
    """Our libunwind is mapped, but the loader does not know of it: a hazard checks that."""
    def seen(done):
        maps, environment = done.stdout.rsplit("\n", 1)
        return (set(re.findall(r" (/(?!memfd:|dev/).*)", maps)),
                {entry for entry in environment.split("\0") if not entry.startswith("CALLSIFT_")})

    cat = shutil.copy(made_by("conda-prefix", "coreutils", "coreutils") / "bin/cat",
                      bench.new_folder())
    command = [cat, "/proc/self/maps", "/proc/self/environ"]
    bare_files, bare_variables = seen(bench.execute(command, unprivileged=True))
    files, variables = seen(bench.record(*command, preloaded=preloaded, switches=True,
                                         unprivileged=True).done)
    assert files - {str(bench.top / "lib/callsift/libunwind-x86_64.so.8")} == {
        *bare_files, str(bench.agent)}
    assert variables == {*bare_variables, f"LD_PRELOAD={bench.agent}"}
