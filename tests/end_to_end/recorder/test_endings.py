"""A program that is killed is said to be, and one that only exits with such a status is not."""
import os
import re
import time

import pytest

from support.commands import PATIENCE_S

KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
CRASH = "ulimit -c 0; kill -{} $$"


@pytest.mark.parametrize("name, status", [("SEGV", 139), ("ABRT", 134), ("TERM", 143)])
def test_the_signal_is_in_the_summary_and_every_report(bench, name, status):
    recorded = bench.record("sh", "-c", CRASH.format(name), status=status)
    for text in (recorded.done.stderr, recorded.output_of("report"),
                 recorded.output_of("export", "--format", "html")):
        assert text.count(f"killed by SIG{name}") == 1
    run = recorded.report["run"]
    assert (run["signal"], run["exit_status"]) == (f"SIG{name}", status)


def test_an_exit_status_is_no_signal(bench):
    recorded = bench.record("sh", "-c", "sh -c 'exit 139'; yes | true; exit 139", status=139)
    assert "killed" not in recorded.done.stderr and recorded.report["run"]["signal"] is None


def test_a_merged_recording_names_the_rank_that_crashed(bench):
    crashed = bench.record("sh", "-c", CRASH.format("BUS"), status=135)
    failed = bench.record("false", status=1)
    crashed.output_of("merge", failed.recording, "-o", failed.recording.with_name("job"))
    failed.recording = failed.recording.with_name("job.callsift")
    assert failed.report["run"]["signal"] == "SIGBUS"
    assert f"(Bus error). (In {crashed.recording.parent}" in str(failed.report["notes"])


def test_a_crash_after_the_recording_has_ended_is_still_said(bench):
    script = "until [ -e run.callgrind ]; do sleep 0.1; done; " + CRASH.format("SEGV")
    recorded = bench.record("sh", "-c", script, flags=["--duration", "100ms"], status=139)
    assert "killed by SIGSEGV" in recorded.done.stderr


@pytest.mark.skipif(KERNEL < (6, 15), reason="the kernel forgets how a child ended")
def test_children_that_crash_are_counted_in_one_note(bench):
    recorded = bench.record("sh", "-c", f"for i in 1 2 3 4; do sh -c '{CRASH.format('ILL')}'; "
                            "done; true")
    note, = [note for note in recorded.report["notes"] if "killed" in note]
    assert re.match(r"The child 'sh' was killed by SIGILL.* 4 processes", note)
    assert recorded.report["run"]["signal"] is None


@pytest.mark.skipif(KERNEL < (6, 15), reason="the kernel forgets how a child ended")
def test_a_crash_under_a_bare_preload_is_in_the_report(bench):
    recorded = bench.record("sh", "-c", CRASH.format("SEGV"), preloaded=True, status=-11)
    deadline = time.monotonic() + PATIENCE_S
    while not recorded.callgrind.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert recorded.report["run"]["signal"] == "SIGSEGV"
