"""Awkward but legal programs behave as they do bare, and give a right profile."""
import os
import signal
from functools import partial
from pathlib import Path

from support.hazards import (WORK_US, Hazard, assert_amount, assert_note, check, in_every_mode,
                             record_unharmed)

locks = partial(Hazard, "locks.cpp")
calls = partial(Hazard, "calls.c")
signals = partial(Hazard, "signals.c")
stacks = partial(Hazard, "stacks.c")
unwind_data = partial(Hazard, "unwind_data.c")
threads = partial(Hazard, "threads.c")
processes = partial(Hazard, "processes.c")
endings = partial(Hazard, "endings.c", preloaded=True)
libraries = partial(Hazard, "libraries.c", operands=("PLUGIN", "OTHER_PLUGIN"),
                    under=("main", "first_plugin"))
WITHOUT_THREADS = ("-Wl,--as-needed", "-ldl", "-lc")
c_library = partial(Hazard, "c_library.c", flags=WITHOUT_THREADS)
surroundings = partial(Hazard, "surroundings.c")


@in_every_mode(
    locks("in_malloc", under=("allocate()",), in_kernel=True),
    locks("in_malloc", under=("allocate()",), in_kernel=True, label="jemalloc",
          env={"LD_PRELOAD": "libjemalloc.so.2", "MALLOC_CONF": "background_thread:true"}),
    locks("in_malloc", under=("allocate()",), in_kernel=True, label="tcmalloc",
          env={"LD_PRELOAD": "libtcmalloc_minimal.so.4"}),
    locks("in_dlopen", ("PLUGIN",), under=("load_and_unload()",), in_kernel=True),
    locks("in_throw", under=("throw_and_catch()",)),
    locks("in_fork", under=("main", "work(double)")),
    locks("beside_dl_iterate_phdr", under=("main", "work(double)")),
    locks("cancelled", under=("work(double)",)),
    locks("throws_through_a_wait", under=("main", "work(double)")))
def test_locks_and_unwinding_of_the_program(bench, hazard, mode):
    check(bench, hazard, mode)


@in_every_mode(
    # Each of its spans overshoots by half of `burn`'s least stride.
    calls("never_interrupted", amount=WORK_US + 400 * 10),
    calls("large_read", under=("large_read",), in_kernel=True),
    calls("keeps_errno"),
    calls("own_signal_interrupts", under=(), in_kernel=True),
    *[calls("own_signal_ends_masked_waits", (call,), under=(), in_kernel=True, label=f"ends_{call}")
      for call in ("ppoll", "sigsuspend")],
    calls("next_descriptor_is_3", preloaded=True),
    calls("reuses_descriptors", preloaded=True),
    calls("closes_standard_descriptors", preloaded=True),
    calls("reader_sees_the_end", preloaded=True),
    calls("no_descriptor_left", note="child of 'calls' could not reach the recorder"),
    calls("two_descriptors_left", under=("main", "work")),
    calls("old_symbol_versions"))
def test_system_calls_and_descriptors(bench, hazard, mode):
    check(bench, hazard, mode)


@in_every_mode(
    signals("blocks_all"),
    signals("waits_for_all"),
    signals("reads_all_from_signalfd"),
    signals("reads_only_what_it_sent"),
    signals("holds_our_signal_over_system_calls"),
    signals("queued_signals_stay_with_their_thread"),
    signals("spawns_while_an_ignored_signal_queues", under=("main", "work")),
    signals("resets_every_handler"),
    signals("blocks_all_by_syscall", under=("[unsampled]",)),
    signals("handles_every_signal", preloaded=True),
    signals("reads_its_actions_back"),
    signals("own_sigprof"),
    signals("own_sigtrap"),
    signals("contexts_carry_its_mask", under=()),
    signals("critical_sections_hold_its_timer"),
    signals("waits_open_what_it_blocked", under=()),
    signals("blocks_all_but_a_few"),
    signals("handler_holds_every_signal"),
    signals("holds_signals_by_sigset"),
    signals("works_in_a_handler", under=("main", "work_in_handler", "work")),
    signals("jumps_out_of_handlers"),
    signals("suspends", under=(), in_kernel=True),
    signals("few_pending_signals", note="ulimit -i"),
    signals("no_pending_signals", under=("main", "work"), note="ulimit -i"),
    surroundings("plain", flags=("-pg",), label="gprof_build"))
def test_signals(bench, hazard, mode):
    check(bench, hazard, mode)


@in_every_mode(
    stacks("small_thread"),
    stacks("small_fiber", under=("work_on_fiber", "work")),
    Hazard("boost_fibers.cpp", "boost_fiber", under=("work(double)",), flags=("-lboost_context",)),
    stacks("alternate_stacks", under=("main", "work_in_handler", "work")),
    stacks("deep", ("10000",), under=("main", "work")),
    stacks("uses_alloca", under=("main", "work")),
    stacks("realigns", under=("main", "work")),
    stacks("catches_overflow", status=signal.SIGSEGV, whole=False))
def test_stacks(bench, hazard, mode):
    check(bench, hazard, mode)


@in_every_mode(
    unwind_data("wrong_rules", under=("[truncated]", "a_sixth", "work"), whole=False,
                note="stacks end in unwind_data, whose unwind rules"),
    unwind_data("no_rules", under=("main", "undescribed", "work")),
    unwind_data("no_rules_to_be_found", under=("[truncated]", "unreadable", "work"), whole=False,
                note="stacks end in unwind_data"),
    unwind_data("made_at_run_time", under=("all", "work"), whole=False),
    unwind_data("prologues_and_stubs", under=("main", "prologues_and_stubs")),
    unwind_data("prologues_and_stubs", under=("main", "prologues_and_stubs"),
                flags=("-fuse-ld=lld", "-fno-omit-frame-pointer"), label="stubs_of_lld"),
    unwind_data("plain", under=("main", "middle", "work"), label="only_debug_frame",
                flags=("-fno-asynchronous-unwind-tables",)),
    unwind_data("plain", under=("main", "middle", "work"), label="debug_frame_version_4",
                flags=("-fno-asynchronous-unwind-tables", "-Wa,--gdwarf-cie-version=4")),
    unwind_data("plain", under=("main", "middle", "work"), label="no_eh_frame_hdr",
                flags=("-Wl,--no-eh-frame-hdr",)),
    unwind_data("plain", under=("main", "middle", "work"), label="no_rules_at_all",
                flags=("-fno-asynchronous-unwind-tables", "-g0")),
    unwind_data("hides_rules_of_libc", under=(), whole=False),
    unwind_data("in_the_vdso", under=("main", "in_the_vdso")))
def test_unwind_data(bench, hazard, mode):
    check(bench, hazard, mode)


@in_every_mode(
    threads("short_lived", ("300",), amount=315_000),
    threads("thousand_at_once", in_kernel=True),
    threads("started_by_a_constructor", under=("run_early", "first_plugin"),
            flags=("-Wl,--no-as-needed", "EARLY_PLUGIN"), preloaded=True),
    threads("main_leaves_first", ("PLUGIN",), under=("outlive", "first_plugin"), preloaded=True),
    threads("counts_its_threads", preloaded=True),
    threads("unshares"),
    threads("c11_thread"),
    threads("works_in_a_destructor"),
    threads("timer_thread"))
def test_threads(bench, hazard, mode):
    check(bench, hazard, mode)


@in_every_mode(threads("raw_clone", under=("main", "work")))
def test_samples_of_a_raw_thread_are_not_its_creators(bench, hazard, mode):
    assert check(bench, hazard, mode).under("unseen_work") == 0


@in_every_mode(
    processes("forks", preloaded=True),
    processes("forks_and_execs", preloaded=True),
    processes("vforks", preloaded=True),
    processes("spawns"),
    processes("uses_the_shell", preloaded=True),
    processes("uses_the_shell_after_clearenv"),
    processes("exec_chain", (8, signal.SIGRTMAX - 4), preloaded=True),
    # Ticks pause while a signal of that number waits for the program, so only the sum is right.
    processes("exec_chain", (8, int(signal.SIGRTMAX)), under=(), label="our_signal_pending"),
    processes("passes_on_ignored_signals"),
    processes("exec_with_no_environment", preloaded=True),
    processes("exec_fails"),
    processes("waits_for_all_children", preloaded=True),
    processes("daemonises", preloaded=True),
    processes("changes_folder", preloaded=True),
    processes("drops_privileges", preloaded=True),
    processes("forks_without_libc"),
    processes("stops_and_continues"))
def test_processes(bench, hazard, mode):
    check(bench, hazard, mode)


@in_every_mode(
    endings("by_exit_at_once", status=5),
    endings("by_quick_exit", status=6),
    endings("by_abort", status=128 + signal.SIGABRT),
    endings("by_fault", status=128 + signal.SIGSEGV),
    endings("by_breakpoint", status=128 + signal.SIGTRAP),
    endings("by_sigkill", status=128 + signal.SIGKILL),
    endings("by_real_time_signal", status=128 + signal.SIGRTMAX - 3),
    endings("by_interrupt", status=128 + signal.SIGINT),
    endings("by_exit_among_threads", status=7),
    endings("works_at_exit"))
def test_endings(bench, hazard, mode):
    check(bench, hazard, mode)


@in_every_mode(
    libraries("same_address", amount=WORK_US // 2),
    libraries("come_and_go_in_threads", under=("churn",), in_kernel=True),
    libraries("relative_path"),
    libraries("relative_path", operands=("PRELINKED_PLUGIN",), label="not_linked_at_0"),
    libraries("relative_path", operands=("LATE_CODE_PLUGIN",), label="code_after_data"),
    libraries("overwritten_while_running", under=(), whole=False),
    libraries("from_memory"),
    libraries("in_a_hole_of_the_program", operands=("PRELINKED_PLUGIN",),
              flags=("-no-pie", "-Wl,--section-start=.far=0x70000000")),
    libraries("deletes_itself", under=("main", "work")),
    libraries("other_namespace"),
    libraries("own_copies_of_our_libraries", under=("main", "work")))
def test_libraries(bench, hazard, mode):
    check(bench, hazard, mode)


@in_every_mode(
    c_library("asks_for_threads"),
    c_library("asks_for_newer_functions"),
    c_library("asks_for_threads", flags=("-Wl,--no-as-needed", "ASKING_PLUGIN", *WITHOUT_THREADS),
              label="asks_in_a_constructor"),
    c_library("opens_a_library", ("ASKING_PLUGIN",), label="asks_in_a_plugin"),
    c_library("opens_libpthread_late", ("EARLY_PLUGIN",), under=("run_early", "first_plugin")))
def test_versions_of_the_c_library(bench, hazard, mode):
    check(bench, hazard, mode)


@in_every_mode(
    libraries("deleted_at_once"),
    libraries("rebuilt_at_once"),
    libraries("rebuilt_at_once", operands=("NAMELESS_PLUGIN", "OTHER_PLUGIN"), label="no_build_id"))
def test_library_that_is_gone_is_named_rightly_or_not_at_all(bench, hazard, mode):
    if os.access(next(Path("/proc/self/map_files").iterdir()), os.R_OK):
        check(bench, hazard, mode)
    recorded = record_unharmed(bench, hazard, mode, unprivileged=True)
    assert_amount(recorded, recorded.under("main", "run"), WORK_US)
    assert recorded.under("other_plugin") == 0
    assert_note(recorded, "plugin.so.*no names")


@in_every_mode(
    surroundings("forbids_what_we_never_call"),
    surroundings("allows_only_its_own_calls", note="seccomp filter", preloaded=True),
    surroundings("forbids_sockets", note="seccomp filter"),
    surroundings("signal_waits_fail"),
    surroundings("signal_waits_kill", note="seccomp filter"),
    surroundings("strict_seccomp", note="seccomp filter"),
    surroundings("pid_namespace"),
    surroundings("mount_namespace", ("PLUGIN", "OTHER_PLUGIN"), under=("other_plugin",)),
    surroundings("network_namespace"),
    surroundings("locks_its_memory"),
    surroundings("locks_its_memory_in_a_namespace"),
    surroundings("no_address_space_left", note="no memory left"),
    surroundings("with_thread_and_child", flags=("-fsanitize=address",), label="asan",
                 preloaded=True),
    surroundings("with_thread_and_child", flags=("-fsanitize=thread",), label="tsan"))
def test_surroundings(bench, hazard, mode):
    check(bench, hazard, mode)
