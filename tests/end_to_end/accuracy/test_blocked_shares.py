"""A known split of blocked time is read rightly on a busy machine, where wakes are late."""
import pytest

from calibration.blocked_time import WaitRhythm, outcome_of, record
from calibration.trials import machine
from support.recording import share_tolerance


@pytest.mark.parametrize("rhythm", [
    WaitRhythm(pace="timer", period_us=4000, work_us=400),
    WaitRhythm(pace="timer", first_call="raw", second_call="raw", period_us=2000),
    WaitRhythm("thread", "sleep", "raw", "raw", share=0.9, period_us=4000, work_us=1200, rounds=1,
               seconds=2),
    WaitRhythm("process", share=0.85, period_us=1500, rounds=2, seconds=2),
], ids=["timer", "timer_raw", "short_threads_raw", "short_processes"])
def test_the_share_is_within_twice_its_stated_error(bench, rhythm):
    with machine(is_busy=True):
        outcome = outcome_of(bench, rhythm)
    assert outcome.share == pytest.approx(outcome.truth, abs=max(2 * outcome.error, 0.04))


@pytest.mark.parametrize("rhythm", [
    WaitRhythm(first_call="crowded", period_us=1000, seconds=5),
    WaitRhythm(period_us=100, share=0.85, seconds=4),
    WaitRhythm("process", "sleep", "raw", "raw", share=0.6, period_us=700, rounds=1, seconds=6),
], ids=["after_quick_calls", "microseconds", "last_wait_of_a_process"])
def test_waits_that_are_easily_missed_get_their_share(bench, rhythm):
    recorded = record(bench, rhythm)
    first, second = (recorded.under(site, metric="blocked") for site in ("first", "second"))
    truth = float(recorded.done.stdout)
    # Of the 800 calls, or the 150 looks, that are sampled in a second, half find these waits. In a
    # crowd, a quarter do, and the shorter wait gets few of those.
    samples = rhythm.seconds * {"raw": 75, "wrapped": 400, "crowded": 80}[rhythm.first_call]
    assert first / (first + second) == pytest.approx(truth, abs=share_tolerance(truth, samples))


@pytest.mark.parametrize("size, sleep_us", [(1 << 20, 100), (1 << 22, 300), (1 << 25, 100)])
def test_a_call_that_only_computes_gets_none_of_the_waits_before_it(bench, size, sleep_us):
    recorded = bench.record(bench.program("busy_calls.c"), size, sleep_us, switches=True)
    # A page of the file may have to wait, now and then.
    assert (recorded.under("copies", metric="blocked")
            < 0.05 * recorded.under("sleeps", metric="blocked"))
