"""What callsift does where it cannot work as usual: it says so, and leaves the program alone."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support import stress
from support.commands import run
from support.hazards import (FORBIDDEN_STATUS, WORK_US, Hazard, assert_amount, assert_note,
                             assert_whole, check, command_of, every_mode, record_unharmed)
from support.outside import needs_perf, without_perf
from support.recording import Recorded

PLAIN = Hazard("surroundings.c", "plain")


def static(bench):
    return bench.program("hazards/hello.c", "-static")


def set_user_id(bench):
    if os.geteuid() != 0:
        pytest.skip("only root can make a program of another user's")
    program = Path(shutil.copy(bench.program("hazards/hello.c"), bench.new_folder()))
    shutil.chown(program, "nobody")
    program.chmod(0o4755)
    return program


def for_32_bits(bench):
    return bench.program("hazards/hello.c", "-m32", "-nostdlib", "-DOWN_START",
                         "/usr/lib32/libc.so.6")


def for_musl(bench):
    return bench.program("hazards/hello.c", compiler="musl-gcc")


def for_old_glibc(bench):
    """Runs on a copy of glibc that calls itself 2.12."""
    version = os.confstr("CS_GNU_LIBC_VERSION").split()[1].encode()
    folder = bench.new_folder()
    for name in ("ld-linux-x86-64.so.2", "libc.so.6"):
        whole = (Path("/lib/x86_64-linux-gnu") / name).read_bytes()
        (folder / name).write_bytes(re.sub(b"(?<!_)" + re.escape(version), b"2.12", whole))
        (folder / name).chmod(0o755)
    return bench.program("hazards/hello.c", f"-Wl,-rpath,{folder}",
                         f"-Wl,--dynamic-linker,{folder}/ld-linux-x86-64.so.2")


@pytest.mark.parametrize("make, advice", [
    (static, "statically linked.* Link it dynamically"),
    (set_user_id, "set-user-ID.* Profile a copy"),
    (for_32_bits, "32-bit.* Build it for x86-64"),
    (for_musl, "musl.* Build it against glibc"),
    (for_old_glibc, "too old.* Run it on glibc 2.17")])
def test_program_that_cannot_be_entered_runs_and_is_explained(bench, make, advice):
    program = make(bench)
    if make is not set_user_id:  # which a seccomp filter would keep from being that
        bench = without_perf(bench)
    first = bench.record(program, status=3, frequency=4000)
    assert first.done.stdout == "hello\n" and re.search(advice, first.done.stderr), first.done
    assert not first.recording.exists()

    later = bench.record("sh", "-c", f"{program}; exec {program}", status=3, flags=["--quiet"],
                         frequency=4000)
    assert (later.done.stdout, later.done.stderr) == ("hello\n" * 2, "")
    assert_note(later, advice)


@pytest.mark.parametrize("make", [static, for_musl, for_old_glibc])
def test_where_perf_is_allowed_those_are_sampled_from_outside(bench, make):
    needs_perf(bench)
    program = make(bench)
    for command in ([program], ["sh", "-c", f"{program}; exit $?"]):
        recorded = bench.record(*command, status=3, flags=["--quiet"])
        assert (recorded.done.stdout, recorded.done.stderr) == ("hello\n", "")
        assert not [note for note in recorded.report["notes"] if "not profiled" in note]
        assert "hello" in [row["name"] for row in recorded.json("--by", "thread")["threads"]]
        assert recorded.under() > 0


def test_agent_that_a_child_cannot_read_is_not_preloaded(bench):
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    hidden = bench.new_folder()
    for file in (bench.callsift, bench.agent):
        shutil.copy(file, hidden)
    hidden.chmod(0o700)
    done = run([bench.program("without_calls.c"), "perf_event_open", "--",
                hidden / "callsift", "record", "-q", "-o", hidden / "run", "--",
                *command_of(bench, Hazard("processes.c", "drops_privileges"))])
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\ndone\n", "")
    assert_note(Recorded(bench, hidden / "run"), "cannot read libcallsift.so")


@every_mode
def test_container_that_denies_perf_gets_the_tick(bench, mode):
    stem = bench.new_folder() / "run"
    done = run([*command_of(bench, Hazard("surroundings.c", "in_container")), bench.callsift,
                "record", "-q", "-o", stem, "-F", mode.get("frequency", 100),
                "--switches" if mode.get("switches") else "--no-switches",
                "--", *command_of(bench, PLAIN)])
    if done.returncode == FORBIDDEN_STATUS:
        pytest.skip(done.stdout)
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\n", "")
    recorded = Recorded(bench, stem)
    assert_amount(recorded, recorded.under("main", "work"), WORK_US)
    if "frequency" in mode:
        assert_note(recorded, "perf_event_open was refused")


@every_mode
def test_debugger_never_stops_for_us(bench, mode):
    program = command_of(bench, Hazard("surroundings.c", "with_thread_and_child"))
    recorded = bench.record("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
                            "-iex", "set debug-file-directory /nonexistent", "-ex", "run",
                            "--args", *program, **mode)
    said = recorded.done.stdout
    if "ptrace: Operation not permitted" in recorded.done.stderr:
        pytest.skip("this system forbids debugging")
    assert "done\n" in said and "exited normally" in said and "signal" not in said, said
    assert_amount(recorded, recorded.under("work"), WORK_US, in_kernel=True)


@every_mode
def test_shell_with_job_control(bench, mode):
    child = " ".join(map(str, command_of(bench, Hazard("processes.c", "child", ("0.5",)))))
    # It polls, since bash's `wait` now and then hangs on a job that stops, even bare.
    script = f"""set -m
        trap 'echo trapped' TRAP RTMAX-3
        (kill -STOP $BASHPID; exec {child}) &
        until [[ $(jobs -s) ]]; do sleep 0.01; done
        kill -TRAP $$; kill -RTMAX-3 $$
        bg >/dev/null
        while kill -0 $! 2>/dev/null; do sleep 0.01; done
        {child} | cat; trap"""
    bare = run(["bash", "-c", script])
    recorded = bench.record("bash", "-c", script, **mode)
    assert recorded.done.stdout == bare.stdout and bare.stdout.count("done") == 2
    assert_amount(recorded, recorded.under("work"), WORK_US)


@every_mode
def test_overwritten_shared_memory_harms_neither_side(bench, mode):
    for seed in range(2):
        recorded = record_unharmed(bench, Hazard("surroundings.c", "scribbles", (seed,)), mode)
        assert recorded.under("scribbles", "work") > 0
        assert_note(recorded, "overwrote the memory")


def test_frames_beyond_the_limit_are_cut_and_counted(bench):
    hazard = Hazard("stacks.c", "deep", ("40000",), whole=False)
    recorded = check(bench, hazard, {})
    assert recorded.report["stacks"]["truncated"]["too_deep"] > 0
    assert max(map(len, recorded.stacks())) > 32_000


def record_dear_stack(bench, depth, frequency):
    """Also returns the CPU time of the work, with that of sampling it."""
    command = command_of(bench, Hazard("stacks.c", "dear_to_walk", (depth, 400_000_000)))
    recorded = bench.record(*command, frequency=frequency, flags=["--quiet"])
    return recorded, float(recorded.done.stderr.split()[1]) * 1e6


@pytest.mark.parametrize("frequency", [None, 10_000])
def test_walks_that_outlast_many_periods_do_not_run_away(bench, frequency):
    recorded, took_us = record_dear_stack(bench, 3000, frequency)
    assert_note(recorded, "thinned out")
    assert recorded.report["run"]["own_cost"]["handler"] < took_us / 4
    # Both are CPU time, which a busy machine changes little.
    assert took_us < 1.5 * record_dear_stack(bench, 0, frequency)[1]


def test_thinned_samples_keep_true_weights(bench):
    recorded, took_us = record_dear_stack(bench, 50, 10_000)
    assert_note(recorded, "thinned out")
    assert recorded.under("descend_realigned") == pytest.approx(took_us, rel=0.15)


@pytest.mark.parametrize("seed", range(8))
def test_stress(bench, seed):
    recorded = stress.run_seed(bench, seed)
    assert recorded.report["stacks"]["complete"] > 0
    assert_whole(recorded)


def resident_kib(bench, threads, rounds, run_ms, **mode):
    """The program's peak, and its parent's, which under `record` is the recorder."""
    command = command_of(bench, Hazard("threads.c", "reports_memory", (threads, rounds, run_ms)))
    done = bench.record(*command, **mode).done if mode else run(command)
    if done.returncode == FORBIDDEN_STATUS:
        pytest.skip(done.stdout)
    return [int(word) for word in done.stdout.split()[:2]]


# The recorder first writes after half a second, which takes the compressor's megabyte once and for
# all. With few threads that would pass for growth, so even their short run outlasts two writes.
@pytest.mark.parametrize("threads, rounds, run_ms", [(1000, 1, 0), (4, 1, 1100)])
def test_memory_is_bounded_for_each_thread_and_in_time(bench, threads, rounds, run_ms):
    bare, _ = resident_kib(bench, threads, rounds, run_ms)
    busiest = {"frequency": 10_000, "switches": True}
    _, recorder = short = resident_kib(bench, threads, rounds, run_ms, **busiest)
    long = resident_kib(bench, threads, 10 * rounds, 10 * run_ms, **busiest)
    print(f"\nFIGURE {threads} threads, KiB: bare {bare}, short {short}, ten times as long {long}")
    for_the_process = 2048
    assert long[0] - bare < for_the_process + 256 * threads
    # The recorder maps the same rings, of which each grows to a fixed extent.
    assert long[1] - recorder < 1024 + 128 * threads
