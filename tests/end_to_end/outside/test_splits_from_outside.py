"""CPU time comes out right without the agent, for a user who is not root. scripts/calibrate does
this at length."""
import json
import os
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from calibration.cpu_time import Rhythm, outcome_from_outside
from support.callgrind_annotate import annotate
from support.odd_targets import as_user, needs_root
from support.outside import Attachment, attached
from support.recording import share_tolerance, ticks_in

FRAMES = Rhythm(pace="timer", work_us=2000, period_us=4000, seconds=0.8)
IN_KERNEL = "[in the kernel]"


def skip_if_users_may_sample_the_kernel():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("any user may sample the kernel here")


def assert_splits(run, samples):
    truth = json.loads(run.done.stdout)
    total, rows = annotate(run.callgrind, inclusive="yes")
    for function, share in truth["functions"].items():
        assert dict(rows)[function] / total == pytest.approx(
            share, abs=share_tolerance(share, samples)), function
    assert total == pytest.approx(truth["getrusage"] * 1e6, rel=0.03)


@pytest.mark.parametrize("case", ["two_callers", "inlined", "recursion"])
def test_split_is_right(outside, case):
    run = outside.record(outside.program("splits.c"), case, 0.6, frequency=2000, unprivileged=True)
    assert_splits(run, 1200)
    assert run.report["stacks"]["truncated"] == {}
    assert run.report["samples"] == pytest.approx(1200, rel=0.2)


@pytest.mark.parametrize("case", ["reading", "alternating"])
def test_with_privileges_kernel_time_reaches_its_call(outside, case):
    needs_root()
    run = outside.record(outside.program("splits.c"), case, 0.6, frequency=2000, unprivileged=False)
    assert_splits(run, 1200)
    assert run.under(IN_KERNEL) < 0.02 * run.under()


@pytest.mark.parametrize("rhythm, frequency", [
    pytest.param(FRAMES, None, id="frames"),
    pytest.param(replace(FRAMES, life="worker"), None, id="frames_in_a_worker"),
    pytest.param(replace(FRAMES, life="thread"), None, id="a_thread_for_each_frame"),
    pytest.param(replace(FRAMES, life="process"), None, id="a_process_for_each_frame"),
    pytest.param(replace(FRAMES, work_us=50, period_us=125), None, id="eight_kilohertz"),
    pytest.param(Rhythm("thread", work_us=450, seconds=0.8), None, id="threads_under_a_period"),
    pytest.param(Rhythm("thread", work_us=5000), None, id="threads_of_one_period"),
    pytest.param(replace(FRAMES, second="long_call", share=0.6), 2000, id="long_calls"),
    pytest.param(replace(FRAMES, second="faults", share=0.6), 2000, id="faults"),
    pytest.param(Rhythm("thread", second="short_calls", share=0.6), None, id="calls_in_threads")])
def test_rhythm_is_right(outside, rhythm, frequency):
    found = outcome_from_outside(outside, rhythm, frequency)
    samples = rhythm.seconds * frequency if frequency else ticks_in(rhythm.seconds * 1e6)
    assert found.share == pytest.approx(found.truth,
                                        abs=share_tolerance(found.truth, 0.8 * samples))


@pytest.mark.parametrize("flags", [[], ["--no-stacks"]], ids=["stacks", "no_stacks"])
def test_no_pace_keeps_step_with_an_inherited_clock(outside, flags):
    run = outside.record(outside.program("outside/every_pace.c"), 1000, frequency=1000,
                         flags=flags, unprivileged=True)
    threads = run.json("--by", "thread")["threads"]
    workers = [thread for thread in threads if thread["tid"] != thread["pid"]]
    assert len(workers) == 21
    for worker in workers:
        its = run.json("--thread", worker["tid"])
        totals = {row["name"]: row["total"] for row in its["functions"]}
        # Until the recorder has seen 13 samples alike, which it may do 20 ms late, all can be one.
        tolerance = share_tolerance(0.5, its["samples"]) + 0.5 * 33 / its["samples"]
        first, second = (totals.get(name, 0) for name in ("first", "second"))
        assert first / (first + second) == pytest.approx(0.5, abs=tolerance)


def test_threads_shorter_than_a_period_are_not_left_unsampled(outside):
    run = outside.record(outside.program("rhythms.c"), "thread", "once", "compute", 0.75, 1000,
                         0, 1, unprivileged=True)
    assert run.under("one_round") > 0.7 * run.under()


def test_without_privileges_kernel_time_is_a_remainder_that_says_why(outside):
    skip_if_users_may_sample_the_kernel()
    run = outside.record(outside.program("rhythms.c"), "main", "once", "long_call", 0.4, 2000, 0,
                         0.6, "of_all", frequency=2000, unprivileged=True)
    truth = 1 - float(run.done.stdout)
    assert run.under(IN_KERNEL) / run.under() == pytest.approx(
        truth, abs=share_tolerance(truth, 1200))
    assert run.under(metric="kernel") == run.under(IN_KERNEL)
    assert any("perf_event_paranoid" in note and IN_KERNEL in note for note in run.report["notes"])


def test_the_remainder_lies_where_it_was_spent(outside):
    run = outside.record(outside.program("rhythms.c"), "main", "once", "long_call", 0.1, 2000, 0,
                         1.2, unprivileged=True)
    for start in range(200, 1000, 200):
        window = run.json("--from", f"{start}ms", "--to", f"{start + 200}ms", "--limit", "1")
        assert window["total"] < 280_000, start


def test_a_program_that_only_computes_has_no_kernel_time_to_explain(outside):
    run = outside.record(outside.program("three_to_one.c"), unprivileged=True)
    assert run.under(metric="kernel") < 0.02 * run.under()
    assert not any(IN_KERNEL in note for note in run.report["notes"])


def test_only_the_time_after_attaching_counts(bench, perf):
    command = [bench.program("rhythms.c"), "worker", "once", "compute", "0.75", "700", "0", "60"]
    with subprocess.Popen(command, **as_user()) as target:
        try:
            while len(os.listdir(f"/proc/{target.pid}/task")) < 2:
                os.sched_yield()
            Attachment(bench, target.pid, "--duration", "300ms").finish()
            worker = max(map(int, os.listdir(f"/proc/{target.pid}/task")),
                         key=lambda tid: tid != target.pid)
            run = Attachment(bench, worker, "--duration", "1s", "-F", "2000").finish()
        finally:
            target.send_signal(signal.SIGKILL)
    samples = run.report["samples"]
    assert run.under("first") / run.under("one_round") == pytest.approx(
        0.75, abs=share_tolerance(0.75, samples))
    assert run.under() == pytest.approx(samples * 500, rel=0.15)
    assert run.under() < 1.05e6


def test_without_stacks_only_the_running_function_is_recorded(bench, perf):
    run = attached(bench).record(bench.program("three_to_one.c"), flags=["--no-stacks"])
    assert run.under("main") == 0
    assert run.under("most") / run.under() == pytest.approx(0.75, abs=0.03)
