"""A known split of blocked time is read rightly on a busy machine, where wakes are late."""
import pytest

from calibration.blocked_time import WaitRhythm, outcome_of
from calibration.trials import machine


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
