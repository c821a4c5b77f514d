"""On a system that lacks something, callsift does without it, or says so and runs the program."""
import re
import signal

import pytest

from support.commands import document, run
from support.hazards import WORK_US, Hazard, assert_amount, assert_note, check, command_of
from support.recording import Bench

LINUX_3_10_LACKS = ["close_range", "getrandom", "mlock2", "pidfd_open", "rseq", "MADV_WIPEONFORK",
                    "MCL_ONFAULT"]


class Lacking(Bench):
    """Runs everything on a kernel that seems to lack these system calls."""

    def __init__(self, bench, *calls):
        vars(self).update(vars(bench))
        self.before = [bench.program("without_calls.c"), *calls, "--"]

    def execute(self, command, env=None, **options):
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        return run([*self.before, "env", *settings, *command], **options)


def doctor(build, **options):
    return {check["topic"]: check for check in document(build, "doctor", **options)["checks"]}


@pytest.mark.parametrize("preloaded", [False, True])
@pytest.mark.parametrize("hazard", [
    Hazard("calls.c", "reader_sees_the_end"),
    Hazard("processes.c", "forks_and_execs"),
    Hazard("processes.c", "forks_without_libc"),
    Hazard("threads.c", "main_leaves_first", ("PLUGIN",), under=("outlive", "first_plugin")),
    Hazard("endings.c", "by_sigkill", status=128 + signal.SIGKILL),
    Hazard("surroundings.c", "locks_its_memory")], ids=lambda hazard: hazard.name)
def test_hazards_without_the_system_calls_of_newer_kernels(bench, hazard, preloaded):
    recorded = check(Lacking(bench, *LINUX_3_10_LACKS), hazard,
                     {"switches": True, "preloaded": preloaded})
    assert not [note for note in recorded.report["notes"] if "left children" in note]


def test_a_child_that_does_live_on_is_still_noticed_without_pidfd(bench):
    recorded = Lacking(bench, "pidfd_open").record("sh", "-c", "sleep 3 >&- 2>&- & sleep 0.3")
    assert_note(recorded, r"left children running.*: sleep \(\d+\)\.")


def test_a_preloaded_recorder_holds_no_descriptor_of_the_program_without_close_range(bench):
    held = bench.new_folder() / "held"
    count_holders = f"ls -l /proc/[0-9]*/fd 2>/dev/null | grep -c {held}"
    script = f"LD_PRELOAD={bench.agent} sh -c 'exec 7>&-; {count_holders}' 7>{held} & wait"
    done = Lacking(bench, "close_range").execute(["sh", "-c", script], cwd=held.parent)
    assert done.stdout == "0\n" and list(held.parent.glob("*.callsift"))


@pytest.mark.parametrize("preloaded", [False, True])
@pytest.mark.parametrize("call", ["memfd_create", "socket"])
def test_unsupported_system_gets_one_line_and_the_program_runs(bench, call, preloaded):
    recorded = Lacking(bench, call).record(bench.program("hazards/hello.c"), status=3,
                                           preloaded=preloaded)
    assert recorded.done.stdout == "hello\n"
    assert re.fullmatch(f"callsift: not profiling: .*{call}.*\\.\n", recorded.done.stderr)
    assert not recorded.recording.exists()


def test_without_proc_the_program_runs_with_its_signals_as_they_were(bench):
    hide = ["unshare", "--map-root-user", "--mount", "sh", "-c",
            'mount -t tmpfs none /proc && exec "$@"', "sh"]
    command = ["sh", "-c", "kill -TERM $$"]
    if run([*hide, "true"]).returncode != 0:
        pytest.skip("this system forbids namespaces")
    done = run([*hide, bench.callsift, "record", "--", *command], cwd=bench.new_folder())
    assert (done.returncode, done.stderr) == (
        -signal.SIGTERM, "callsift: not profiling: /proc is not mounted.\n")


def test_without_cpu_timers_waits_are_still_recorded_and_doctor_agrees(bench, build):
    lacking = Lacking(bench, "timer_create")
    recorded = lacking.record("sleep", 0.3, switches=True)
    assert recorded.under(metric="blocked") > 250_000
    assert recorded.report["run"]["frequency_hz"] == 0
    reason, = [note for note in recorded.report["notes"] if "timers" in note]
    assert reason in recorded.done.stderr and "-F" not in recorded.done.stderr
    found = doctor(build, through=lacking.before, status=1)["Sampling"]
    assert found["status"] == "failed" and reason in found["finding"]


def test_where_a_tick_would_cut_a_call_short_none_falls_in_the_kernel(bench, build):
    env = {"LD_PRELOAD": bench.program("short_readv.c", "-shared", "-fPIC")}
    in_kernel = bench.record(*command_of(bench, Hazard("calls.c", "large_read")), env=env)
    assert in_kernel.under("large_read") < WORK_US / 4
    assert in_kernel.under("[unsampled]") > WORK_US / 2
    reason, = [note for note in in_kernel.report["notes"] if "Time in the kernel" in note]
    in_user_code = bench.record(*command_of(bench, Hazard("surroundings.c", "plain")), env=env)
    assert_amount(in_user_code, in_user_code.under("main", "work"), WORK_US)
    found = doctor(build, through=["env", f"LD_PRELOAD={env['LD_PRELOAD']}"])["Sampling"]
    assert found["status"] == "limited" and reason in found["finding"]


@pytest.mark.parametrize("frequency", [None, 4000])
def test_handler_runs_in_a_guest_of_qemu_whose_signal_stack_is_misaligned(bench, frequency):
    command = command_of(bench, Hazard("surroundings.c", "with_thread_and_child"))
    recorded = bench.record("qemu-x86_64", *command, frequency=frequency)
    assert recorded.done.stdout == "done\n"
    assert frequency or recorded.under("work") > 0
