"""A thread's perf clocks leave nothing that the program can meet, and ticks take over from them."""
import resource
from functools import partial

import pytest

from calibration.cpu_time import skip_without_perf_clock
from support.hazards import (WORK_US, Hazard, assert_amount, assert_note, check, every_mode,
                             in_every_mode)
from support.recording import share_tolerance, ticks_in

clocks = partial(Hazard, "clocks.c")


@in_every_mode(
    clocks("opens_files_beside_young_threads"),
    clocks("young_threads_open_files"),
    clocks("forks_while_threads_start"),
    clocks("fills_free_numbers_while_threads_start"),
    clocks("refuses_ioctl"),
    clocks("calms_down_after_many_switches"))
def test_descriptors_and_switches(bench, hazard, mode):
    check(bench, hazard, mode)


@every_mode
@pytest.mark.parametrize("name", ["execs_with_breakpoints_blocked", "execs_with_a_sample_pending"])
def test_a_program_that_we_cannot_enter_inherits_the_mask_and_no_signal(bench, name, mode):
    static = bench.program("hazards/clocks.c", "-static")
    assert check(bench, clocks(name, (static,)), mode).done.stdout.startswith("1 0\n")


def test_a_tracer_sees_no_breakpoint_at_the_default_rate(bench):
    check(bench, clocks("traces_a_child"), {})


def test_time_with_signals_blocked_is_not_taken_for_kernel_time(bench):
    recorded = bench.record(bench.program("hazards/clocks.c"), "blocks_signals_between_calls")
    truth = 1.3 / 11.3
    tolerance = share_tolerance(truth, ticks_in(recorded.under()))
    assert recorded.under("make_calls") / recorded.under() < truth + tolerance


def test_sampling_goes_on_when_the_program_turns_its_perf_events_off(bench):
    recorded = bench.record(bench.program("hazards/clocks.c"), "turns_its_perf_events_off")
    assert recorded.under("work") > 3 * WORK_US


def test_threads_beyond_the_limit_on_locked_memory_get_ticks(bench):
    skip_without_perf_clock(bench)
    recorded = bench.record(
        bench.program("hazards/threads.c"), "thousand_at_once", frequency=4000, unprivileged=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536)))
    assert_note(recorded, "only at the kernel's tick.*ulimit -l")
    assert_amount(recorded, recorded.under("work"), WORK_US, in_kernel=True)
