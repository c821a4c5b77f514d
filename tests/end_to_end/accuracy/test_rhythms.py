"""Shares are right whatever a program's rhythm, and however short its threads live. Where only the
tick can be had, callsift says when they may not be. scripts/calibrate does this at length."""
from dataclasses import replace

import pytest

from calibration.cpu_time import (IN_STEP, Rhythm, outcome_of, record, skip_without_perf_clock,
                                  without_perf_clock)
from support.processes import LAST_CPU, competitor
from support.recording import share_tolerance, ticks_in

FRAMES = Rhythm(pace="timer", work_us=2000, period_us=4000, seconds=0.8)
BEFORE_LINUX_5_19 = ["setarch", "--uname-2.6"]


def assert_split(recorded, rhythm, frequency=None):
    found = outcome_of(recorded)
    samples = rhythm.seconds * frequency if frequency else ticks_in(rhythm.seconds * 1e6)
    # A young thread's samples differ in weight, and so are worth a fifth fewer.
    tolerance = share_tolerance(found.truth, 0.8 * samples)
    assert found.share == pytest.approx(found.truth, abs=tolerance), recorded.report["notes"]


@pytest.mark.parametrize("rhythm, frequency", [
    pytest.param(FRAMES, None, id="frames"),
    pytest.param(replace(FRAMES, life="worker"), None, id="frames_in_a_worker"),
    pytest.param(replace(FRAMES, life="thread"), None, id="a_thread_for_each_frame"),
    pytest.param(replace(FRAMES, life="process"), None, id="a_process_for_each_frame"),
    pytest.param(replace(FRAMES, pace="spin"), None, id="spinning_to_deadlines"),
    pytest.param(replace(FRAMES, work_us=50, period_us=125), None, id="eight_kilohertz"),
    pytest.param(replace(FRAMES, seconds=1.5), 100, id="below_the_tick"),
    pytest.param(Rhythm("thread", work_us=300, seconds=0.4), 4000, id="threads_of_one_period"),
    pytest.param(Rhythm("thread", work_us=450, seconds=0.4), 4000, id="threads_of_two_periods"),
    pytest.param(Rhythm("thread", work_us=5000), None, id="threads_of_one_tick")])
def test_split_is_right(bench, rhythm, frequency):
    skip_without_perf_clock(bench)
    assert_split(record(bench, rhythm, frequency), rhythm, frequency)


def test_split_is_right_on_a_shared_cpu(bench):
    skip_without_perf_clock(bench)
    rhythm = Rhythm(pace="yield", work_us=3000, seconds=0.8)
    with competitor(LAST_CPU):
        assert_split(record(bench, rhythm, before=["taskset", "-c", LAST_CPU]), rhythm)


@pytest.mark.parametrize("life", ["main", "thread"])
def test_high_rates_need_no_sigtrap(bench, life):
    skip_without_perf_clock(bench)
    rhythm = Rhythm(life, work_us=450, seconds=0.4)
    recorded = record(bench, rhythm, 4000, before=BEFORE_LINUX_5_19)
    assert recorded.report["samples"] > 1000
    assert_split(recorded, rhythm, 4000)


@pytest.mark.parametrize("second", ["short_calls", "long_call", "faults"])
def test_kernel_time_in_step_with_the_tick_takes_nothing_from_user_code(bench, second):
    skip_without_perf_clock(bench)
    rhythm = replace(FRAMES, second=second, share=0.6, seconds=0.4)
    recorded = record(bench, rhythm, 2000)
    truth = float(recorded.done.stdout)
    # Waking takes kernel time too, and ticks in step may place all of it in either call.
    rounds = recorded.under("run_rounds") + recorded.under("[unsampled]")
    assert recorded.under("first") / rounds == pytest.approx(
        truth, abs=share_tolerance(truth, 800) + 0.05), recorded.stacks().most_common(5)


@pytest.mark.parametrize("rhythm", [
    pytest.param(Rhythm(pace="timer", seconds=0.4), id="2_ms_in_10"),
    pytest.param(FRAMES, id="one_frame_a_tick"),
    pytest.param(replace(FRAMES, life="thread", period_us=8000, seconds=0.5), id="in_threads"),
    pytest.param(Rhythm(pace="spin", period_us=8000, share=0.6), id="spinning")])
def test_the_tick_alone_is_right_or_says_that_it_may_not_be(bench, rhythm):
    recorded = record(bench, rhythm, tick_alone=True)
    found = outcome_of(recorded)
    if not found.warned:  # on a busy machine the program may have lost its rhythm
        return assert_split(recorded, rhythm)
    note = next(note for note in recorded.report["notes"] if IN_STEP in note)
    assert "perf_event_open was refused" in note or "If it works to fixed deadlines" in note


def test_the_tick_alone_does_not_cry_wolf(bench):
    rhythm = Rhythm(work_us=137, seconds=0.8)
    recorded = record(bench, rhythm, tick_alone=True)
    assert not outcome_of(recorded).warned
    assert_split(recorded, rhythm)


@pytest.mark.parametrize("looks", ["never", "random", "tick"])
def test_a_loop_that_keeps_time_by_the_clock_is_known_though_no_tick_finds_it_there(bench, looks):
    done = bench.execute([*without_perf_clock(bench), bench.callsift, "record", "--no-export", "--",
                          bench.program("deadlines.c"), looks], cwd=bench.new_folder())
    assert done.returncode == 0 and (IN_STEP in done.stderr) == (looks == "tick"), done.stderr
