"""One file is one module, however a process came by it, and no code is invented across `exec`."""
import os

import pytest

from support.commands import run


def module_names(recorded, metric):
    rows = recorded.json("--metric", metric, "--by", "module")["modules"]
    return [os.path.basename(row["name"]) for row in rows]


def test_a_library_is_one_module_through_a_linked_folder(bench):
    # The loader names libc through the link. A look at the forked shell finds it by the real path.
    libc = os.path.realpath(run(["gcc", "-print-file-name=libc.so.6"]).stdout.strip())
    link = bench.new_folder() / "libraries"
    link.symlink_to(os.path.dirname(libc))
    recorded = bench.record("env", f"LD_LIBRARY_PATH={link}", "sh", "-c",
                            "(sleep 0.2; :); /bin/sleep 0.1; :", switches=True)
    assert module_names(recorded, "blocked").count("libc.so.6") == 1


def test_two_copies_of_a_program_keep_their_names(bench):
    programs = [bench.program("splits.c", name=name) for name in ["first", "second"]]
    recorded = bench.record("sh", "-c", '"$0" two_callers 0.1; "$1" two_callers 0.1', *programs)
    assert {"first", "second"} <= set(module_names(recorded, "cpu"))


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build_id", "none"])
def test_a_forked_child_keeps_its_frames_in_a_chroot(bench, flags):
    as_root = [] if os.geteuid() == 0 else ["unshare", "-Ur"]
    if run([*as_root, "true"]).returncode != 0:
        pytest.skip("chroot needs root or a user namespace")
    recorded = bench.record(*as_root, bench.program("jailed_worker.c", *flags), bench.new_folder())
    assert recorded.under("main", "serve") > 150_000


def test_a_look_at_a_process_that_has_just_called_exec_finds_no_generated_code(bench):
    recorded = bench.record("sh", "-c", "for n in $(seq 60); do sleep 0.2 & done; wait",
                            switches=True)
    assert recorded.under("[unknown code]", metric="blocked") == 0
    assert not [note for note in recorded.report["notes"] if "run time" in note]
