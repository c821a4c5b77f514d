"""A program that knows how much of its time is in the kernel gets that from `--metric kernel`."""
import pytest

from calibration.cpu_time import Rhythm, record, skip_without_perf_clock
from support.recording import share_tolerance, ticks_in


def assert_kernel_share(recorded, samples, slack=0):
    truth = 1 - float(recorded.done.stdout)
    cpu, user, kernel = (recorded.under(metric=word) for word in ("cpu", "user", "kernel"))
    assert user + kernel == cpu
    assert kernel / cpu == pytest.approx(truth, abs=share_tolerance(truth, samples) + slack)
    # A tick's signal may come a moment after the call has returned.
    assert recorded.under("first", metric="kernel") < 0.05 * cpu
    assert recorded.under("second", metric="user") < 0.05 * cpu


@pytest.mark.parametrize("tick_alone", [False, True])
def test_long_calls_are_kernel_time(bench, tick_alone):
    rhythm = Rhythm(second="long_call", share=0.7, work_us=13_700, seconds=1.5)
    assert_kernel_share(record(bench, rhythm, tick_alone=tick_alone), ticks_in(1.5e6))


def test_so_are_calls_that_keep_time_with_the_tick(bench):
    skip_without_perf_clock(bench)
    rhythm = Rhythm(pace="timer", second="long_call", share=0.6, work_us=2000, period_us=4000,
                    seconds=0.4)
    # Waking takes kernel time too.
    assert_kernel_share(record(bench, rhythm, 2000), 800, slack=0.05)
