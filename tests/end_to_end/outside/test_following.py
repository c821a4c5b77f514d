"""Children, programs and libraries that come later are followed, each by one source alone."""
import os
import re
import resource
import signal
import subprocess
import time

import pytest

from support.odd_targets import as_user, needs_root, running
from support.outside import Attachment, attached
from support.recording import Recorded, share_tolerance

WAYS_TO_RUN = ["exec", "fork", "vfork", "spawn", "thread"]
STAGE_US = 200_000
pytestmark = pytest.mark.usefixtures("perf")


def relay(bench, stage, *flags, **options):
    return bench.program("outside/relay.c", f"-DSTAGE={stage}", *flags, name=stage, **options)


def assert_stages(run, *stages):
    """Each is there once, in a process of its name, and nothing else is."""
    for stage in stages:
        assert run.json("--process", stage, "--focus", f"^{stage}$")["total"] == pytest.approx(
            STAGE_US, rel=0.15), stage
    assert run.under() == pytest.approx(len(stages) * STAGE_US, rel=0.12)
    assert not [note for note in run.report["notes"] if re.search("profiled|left children", note)]


@pytest.mark.parametrize("how", WAYS_TO_RUN)
def test_attached_process_is_followed(bench, how):
    run = attached(bench).record(relay(bench, "one"), how, relay(bench, "two"), frequency=1000)
    assert_stages(run, "one", "two")


def test_later_library_has_names_and_callers(bench):
    library = relay(bench, "loaded", "-shared", "-fPIC")
    run = attached(bench).record(relay(bench, "one", "-DLOADS", "-ldl"), "library", library)
    assert run.under("main", "loaded") == pytest.approx(STAGE_US, rel=0.15)


@pytest.mark.parametrize("how", WAYS_TO_RUN)
def test_agent_and_outside_take_turns(bench, how):
    run = bench.record(relay(bench, "one"), how, relay(bench, "two", "-static"), how,
                       relay(bench, "three"), how, relay(bench, "four", "-static"),
                       frequency=1000, unprivileged=True)
    assert_stages(run, "one", "two", "three", "four")
    # Only the agent has a stack for the loader's time.
    assert any("_dl_start" in stack or "ld-linux" in stack[0] for stack in run.stacks())


def many_short_static_runs(bench, **options):
    work = [bench.program("rhythms.c", "-static"), "main", "once", "compute", 0.75, 1000, 0, 0.001]
    loop = 'for _ in {1..300}; do "$@" >/dev/null; done; times'
    run = bench.record("bash", "-c", loop, "bash", *work, unprivileged=True, **options)
    return run, sum(map(float, re.findall(r"m([\d.]+)s", run.done.stdout))) * 1e6


def test_short_static_programs_of_a_shell_are_sampled_and_counted_once(bench):
    run, truth = many_short_static_runs(bench)
    # The shell's figure includes the agent's own work.
    assert 0.8 * truth < run.under() < 1.03 * truth
    assert run.under("size_the_work") + run.under("one_round") > 0.4 * run.under()
    first = run.under("first") / run.under("one_round")
    assert first == pytest.approx(0.75, abs=share_tolerance(0.75, 150))


def test_descriptors_of_ended_programs_are_used_again(bench):
    limit = 80 + 24 * os.cpu_count()
    run, _ = many_short_static_runs(
        bench, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    assert not [note for note in run.report["notes"] if "not profiled" in note]


def test_musl_child_and_its_own_are_sampled(bench):
    """LD_PRELOAD is kept from musl, so the agent cannot enter what that runs either."""
    run = bench.record(relay(bench, "one"), "fork", relay(bench, "two", compiler="musl-gcc"),
                       "fork", relay(bench, "three"), frequency=1000, unprivileged=True)
    assert_stages(run, "one", "two", "three")


def test_static_child_is_sampled_under_a_bare_preload(bench):
    run = bench.record(relay(bench, "one"), "fork", relay(bench, "two", "-static"), preloaded=True,
                       frequency=1000, unprivileged=True)
    assert_stages(run, "one", "two")


def test_from_outside_puts_nothing_into_the_program(bench):
    run = bench.record("sh", "-c", "env; cat /proc/$$/maps; exit 3", flags=["--from-outside"],
                       status=3, unprivileged=True)
    assert "[stack]" in run.done.stdout
    assert not re.search("libcallsift|memfd:callsift|CALLSIFT_", run.done.stdout)
    assert run.report["run"]["exit_status"] == 3


def test_only_selects_among_processes_from_outside(bench):
    run = bench.record(relay(bench, "one", "-static"), "fork", relay(bench, "two", "-static"),
                       flags=["--only", "two"], frequency=1000, unprivileged=True)
    assert_stages(run, "two")


def test_static_program_can_be_paused_and_started(bench):
    stem = bench.new_folder() / "run"
    command = [bench.callsift, "record", "-o", stem, "--paused", "--duration", "300ms", "--",
               relay(bench, "one", "-static"), "threads", "0"]
    with running(*command) as recorder:
        program = subprocess.check_output(["pgrep", "-P", str(recorder), "-x", "one"], text=True)
        bench.run("control", recorder, "start", status=0, unprivileged=True)
        time.sleep(0.05)  # or the two commands may be less than a period apart
        bench.run("control", int(program), "stop", status=0, unprivileged=True)
        assert 0 < Recorded(bench, stem).under("one") < 330_000


def test_several_processes_go_into_one_recording_until_ctrl_c(bench):
    with (running(relay(bench, "one"), "threads", 1) as first,
          running(relay(bench, "two"), "threads", 1) as second):
        attachment = Attachment(bench, f"{first},{second}")
        growing = Recorded(bench, attachment.stem)
        while "two" not in bench.run("report", growing.recording).stdout.split("Function")[-1]:
            continue
        attachment.process.send_signal(signal.SIGINT)
        run = attachment.finish()
        for pid in (first, second):
            os.kill(pid, 0)
    assert run.under("one") > 0 and run.under("two") > 0
    assert run.report["run"]["finished"]


def test_files_are_named_after_the_first_process(bench):
    folder = bench.new_folder()
    with (running(relay(bench, "one"), "threads", 1) as first,
          running(relay(bench, "two"), "threads", 1) as second):
        bench.run("record", "-p", first, "-p", second, "--duration", "50ms", cwd=folder, status=0)
    assert sorted(os.listdir(folder)) == [f"callgrind.out.{first}.one", f"one.{first}.callsift"]


def test_target_that_is_killed_gives_the_profile_so_far(bench):
    with running(relay(bench, "one"), "threads", 1) as pid:
        attachment = Attachment(bench, pid, "--duration", "1h")
        subprocess.run([relay(bench, "two")], check=True)
        os.kill(pid, signal.SIGKILL)
        run = attachment.finish()
    assert run.under("one") > 0.8 * run.under() > 0
    assert "The program was killed by SIGKILL (Killed)." in run.report["notes"]


def test_children_from_before_are_included_only_if_asked_for(bench):
    with running("sh", "-c", '"$@"; :', "sh", relay(bench, "one"), "threads", 1) as pid:
        alone = Attachment(bench, pid, "--duration", "100ms").finish()
        family = Attachment(bench, pid, "--duration", "300ms", "--with-children").finish()
    assert alone.report["samples"] == 0 < family.under("one")
    advised = [any("--with-children" in note for note in run.report["notes"])
               for run in (alone, family)]
    assert advised == [True, False]
    assert "mostly waited" not in alone.done.stderr


def test_threads_too_brief_for_a_clock_are_said_to_be(bench):
    run = attached(bench).record(bench.program("rhythms.c"), "thread", "once", "compute", 0.5, 5,
                                 0, 0.04)
    assert any("too brief" in note for note in run.report["notes"])
    assert len(run.json("--by", "thread", "--limit", "0")["threads"]) < 4000


def test_few_descriptors_cost_the_idle_threads(bench):
    with running(relay(bench, "one"), "threads", 200) as pid:
        limit = 40 + 16 * os.cpu_count()
        run = Attachment(bench, pid, "--duration", "500ms",
                         through=["prlimit", f"--nofile={limit}"]).finish()
    assert run.under("work_for_ever", "one") > 0.9 * run.under() > 0
    assert any("of the 202 threads" in note and "ulimit" in note for note in run.report["notes"])


def test_little_locked_memory_costs_rate(bench):
    with running(relay(bench, "one"), "threads", 1) as pid:
        run = Attachment(bench, pid, "--duration", "500ms", "-F", "10000",
                         through=["prlimit", "--memlock=0"]).finish()
    assert run.under("work_for_ever", "one") > 0
    assert any("not at 10000 Hz" in note and "ulimit -l" in note for note in run.report["notes"])


def test_time_for_which_the_recorder_was_stopped_is_lost_and_not_the_kernels(bench):
    with running(relay(bench, "one"), "threads", 1) as pid:
        attachment = Attachment(bench, pid, "-F", "2000")
        attachment.process.send_signal(signal.SIGSTOP)
        subprocess.run([relay(bench, "two"), "exec", relay(bench, "two")], check=True)
        for number in (signal.SIGINT, signal.SIGCONT):
            attachment.process.send_signal(number)
        run = attachment.finish()
    assert run.under("[lost]") > 0.3 * run.under()
    assert run.under("[in the kernel]") < 0.05 * run.under()


def test_children_that_come_and_go_unheard_are_not_missing_from_the_total(bench):
    stage = relay(bench, "one")
    script = 'echo; read -r _; "$1"; "$1"; "$1"; echo; read -r _'
    with subprocess.Popen(["sh", "-c", script, "sh", stage], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0, **as_user()) as shell:
        shell.stdout.readline()
        attachment = Attachment(bench, shell.pid, "-F", "2000")
        attachment.process.send_signal(signal.SIGSTOP)
        shell.stdin.write(b"\n")
        shell.stdout.readline()
        for number in (signal.SIGINT, signal.SIGCONT):
            attachment.process.send_signal(number)
        run = attachment.finish()
    assert run.under() == pytest.approx(3 * STAGE_US, rel=0.15)
    assert run.under("[lost]") > 0.6 * run.under()


def test_set_id_program_is_said_to_end_the_sampling(bench):
    needs_root()
    raised = relay(bench, "raised")
    raised.chmod(0o4755)
    try:
        run = attached(bench).record(relay(bench, "one"), "fork", raised)
    finally:
        raised.chmod(0o755)
    assert any(note.startswith("'raised' was not profiled") for note in run.report["notes"])
