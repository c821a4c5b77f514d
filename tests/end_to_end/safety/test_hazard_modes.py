"""Whatever a program does to its own stacks, processor and calls, they work as they do bare."""
from functools import partial

import pytest

from support import PROGRAMS
from support.commands import run
from support.hazards import (MODES, Hazard, assert_note, assert_whole, check, command_of,
                             record_unharmed)

handler_stacks = partial(Hazard, "handler_stacks.c",
                         flags=("-D_FORTIFY_SOURCE=2", "-fexceptions", "-lm"))
modes = partial(Hazard, "modes.c", flags=("-lm",), under=("main", "spin"))
arguments = partial(Hazard, "arguments.c", flags=("-w",))


def at_both_extremes(*hazards):
    return pytest.mark.parametrize("hazard, mode", [
        pytest.param(hazard, MODES[name], id=f"{hazard.label or hazard.name}-{name}")
        for hazard in hazards for name in ("default", "4kHz-switches")])


def rings(name, call):
    return Hazard("rings.c", name, (call,), label=f"{name}-{call}")


@at_both_extremes(
    handler_stacks("unused_stack_is_left_alone"),
    handler_stacks("without_an_alternate_stack", under=("main", "use_a_megabyte", "work")),
    handler_stacks("frames_lie_where_the_kernel_puts_them"),
    handler_stacks("signals_arrive_together", under=("main", "work"), in_kernel=True,
                   is_periodic=True),
    handler_stacks("jumps_down_from_an_overflow", whole=False),
    handler_stacks("switches_out_of_a_disarmed_stack", under=("work_beside", "work")),
    handler_stacks("handler_ends_in_another_thread"),
    handler_stacks("hands_back_the_stack_of_its_context"),
    handler_stacks("return_restores_the_stack"),
    handler_stacks("unwinds_through_the_frame"),
    handler_stacks("no_room_for_the_frame", whole=False),
    handler_stacks("sees_its_own_handlers"),
    handler_stacks("installed_before_the_agent"),
    handler_stacks("masked_wait_ends_with_its_handler", under=(), in_kernel=True))
def test_handlers_run_where_they_would_bare(bench, hazard, mode):
    check(bench, hazard, mode)


def test_frames_are_moved_in_a_guest_of_qemu(bench):
    command = command_of(bench, handler_stacks("sees_its_own_handlers"))
    assert bench.record("qemu-x86_64", *command).done.stdout == "done\n"


def test_go_as_a_library_beside_handlers_in_c(bench):
    library = bench.folder / "libgo_library.so"
    built = run(["go", "build", "-buildmode=c-shared", "-o", library,
                 PROGRAMS / "runtimes/library.go"],
                env={"CGO_ENABLED": 1, "GOCACHE": bench.folder / "go-cache"})
    assert built.returncode == 0, built.stderr
    hazard = Hazard("go_host.c", "calls_go", flags=(library,))
    record_unharmed(bench, hazard, {"frequency": 4000})


@at_both_extremes(
    modes("checks_alignment"),
    modes("steps_singly"),
    modes("copies_backwards"),
    modes("traps_on_inexact_results"),
    modes("forbids_the_counter"),
    modes("forbids_the_counter", ("raw",), label="forbids_the_counter_by_syscall"),
    modes("forbids_cpuid"),
    modes("moves_its_thread_pointer"),
    modes("writes_its_thread_pointer"),
    modes("protects_its_stack_by_a_key", under=("spin_on_a_keyed_stack", "spin")),
    modes("protects_outer_frames", under=("spin_below_a_hole", "spin"), whole=False),
    modes("dispatches_its_own_calls", note="syscall user dispatch"),
    modes("hardens_itself"))
def test_modes_of_the_process_and_the_processor(bench, hazard, mode):
    recorded = record_unharmed(bench, hazard, mode)
    assert recorded.under(*hazard.under) > 0, recorded.stacks()
    if hazard.whole:
        assert_whole(recorded)
    if hazard.note:
        assert_note(recorded, hazard.note)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_marks_fall_silent_once_the_counter_is_forbidden(bench, level):
    hazard = Hazard("marks.c", "forbids_the_counter_in_a_region", flags=(level,))
    recorded = record_unharmed(bench, hazard, {})
    counts = {region["name"]: region["count"] for region in recorded.json("--regions")["regions"]}
    assert counts["before"] == 1 and "after" not in counts
    assert_note(recorded, "PR_SET_TSC")


def test_a_program_that_chooses_its_timers_numbers_gets_them_and_its_threads_get_ticks(bench):
    recorded = record_unharmed(bench, modes("chooses_the_numbers_of_its_timers"), {})
    for thread in ("in_kernel_before", "in_kernel_after"):
        assert recorded.under(thread) > 40_000, (recorded.stacks(), recorded.report["notes"])


@at_both_extremes(
    arguments("bad_pointers_to_exec"),
    arguments("bad_pointers_to_signal_calls"),
    arguments("large_environment_from_a_small_stack"),
    arguments("environment_at_the_limit"))
def test_bad_and_large_arguments(bench, hazard, mode):
    check(bench, hazard, mode)


@at_both_extremes(*(rings(name, call) for call in ("inline", "libc") for name in (
    "submits_and_waits", "waits_out_its_time", "is_never_interrupted",
    "is_interrupted_by_its_own_signal")))
def test_waits_in_io_uring(bench, hazard, mode):
    recorded = record_unharmed(bench, hazard, mode)
    assert recorded.under("main", "work") > 0


@at_both_extremes(Hazard("raw_calls.c", "handler_has_the_mask_of_the_wait"),
                  Hazard("raw_calls.c", "wait_ends_with_its_handler"),
                  Hazard("raw_calls.c", "unmaps_its_arguments", flags=("-Wl,-z,now",)))
def test_raw_calls(bench, hazard, mode):
    check(bench, hazard, mode)
