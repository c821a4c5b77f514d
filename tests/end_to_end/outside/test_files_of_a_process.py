"""An attached process gets its names from its own files: in a container, and after an upgrade."""
import re
import shutil
from pathlib import Path

import pytest

from support.commands import output_of
from support.odd_targets import in_container, library, odd_targets, replace, running
from support.recording import Recorded


def attach(bench, pid):
    stem = bench.new_folder() / "run"
    done = bench.run("record", "-p", pid, "--duration", "1s", "-F", 1000, "-o", stem, status=0,
                     unprivileged=True)
    return Recorded(bench, stem, done)


def assert_old_names(recorded):
    """The program divides its time between itself and the library."""
    in_library = recorded.under("main", "call_library", "spin_in_library", "inner_of_old_version")
    in_program = recorded.under("main", "call_library", "spin_in_program")
    assert min(in_library, in_program) > 0, recorded.stacks()
    assert in_library + in_program > 0.8 * recorded.under(), recorded.stacks()


def test_a_container_has_other_files_at_the_hosts_paths(bench):
    folder = bench.new_folder()
    program = shutil.copy("/bin/true", folder)
    path = shutil.copy(library(bench, "new"), folder / "libspin.so")
    mounts = {program: odd_targets(bench), path: library(bench, "old")}
    with in_container(program, "library", path, mounts=mounts) as pid:
        assert_old_names(attach(bench, pid))


def test_a_containers_brief_children_get_names(bench):
    program = shutil.copy("/bin/true", bench.new_folder())
    with in_container("sh", "-c", f"echo; while :; do {program} brief; done",
                      mounts={program: odd_targets(bench)}) as pid:
        recorded = attach(bench, pid)
    assert recorded.under("main", "spin_in_program") > 0.2 * recorded.under(), recorded.stacks()


def test_a_containers_debug_files_are_read(bench):
    if not Path("/usr/lib/debug").is_dir():
        pytest.skip("there is no /usr/lib/debug to mount over")
    folder = bench.new_folder()
    build_id = re.search(r"Build ID: (\w+)", output_of("readelf", "-n", odd_targets(bench)))[1]
    debug_file = folder / "debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug_file.parent.mkdir(parents=True)
    output_of("strip", "--only-keep-debug", odd_targets(bench), "-o", debug_file)
    output_of("strip", odd_targets(bench), "-o", folder / "stripped")
    with in_container(folder / "stripped", "library", library(bench, "old"),
                      mounts={"/usr/lib/debug": folder / "debug"}) as pid:
        assert_old_names(attach(bench, pid))


@pytest.mark.parametrize("replaced", ["program", "library", "libc.so.6"])
def test_a_file_that_was_replaced_keeps_its_names(bench, replaced):
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if replaced != "program" and yama.exists() and int(yama.read_text()) != 0:
        pytest.skip("Yama withholds the memory, which is all that is left of the library")
    folder = bench.new_folder()
    shutil.copy(odd_targets(bench), folder / "program")
    shutil.copy(library(bench, "old"), folder / "library")
    shutil.copy(output_of("gcc", "-print-file-name=libc.so.6").strip(), folder)
    with running("env", f"LD_LIBRARY_PATH={folder}", folder / "program", "library",
                 folder / "library") as pid:
        replace(folder / replaced, library(bench, "new"))
        recorded = attach(bench, pid)
    assert_old_names(recorded)
    assert recorded.under("_start", "main") == recorded.under("main"), recorded.stacks()


def test_a_process_whose_first_thread_has_exited_has_names(bench):
    with running(odd_targets(bench), "first_thread_exits") as pid:
        recorded = attach(bench, pid)
    assert recorded.under("outlive", "spin_in_program") > 0.8 * recorded.under() > 0
