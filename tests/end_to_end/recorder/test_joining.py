"""Processes join without the recorder's help, and from inside sandboxes."""
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.commands import PATIENCE_S, run
from support.outside import without_perf
from support.recording import Recorded

STARTS = "beginnings/starts.c"
# Any wait for the recorder, once for each command, would add up to more.
SCRIPT_PATIENCE_S = 60


def commands(count):
    return f"i=0; while [ $i -lt {count} ]; do /bin/true; i=$((i+1)); done"


def record_while_stopped(bench, shell, script, *flags, before=()):
    """The whole script runs, and its shell ends, before the recorder goes on."""
    stem = bench.new_folder() / "run"
    command = [*before, bench.callsift, "record", "-o", stem, *flags, "--", shell, "-c",
               f"echo ready; read line; {script}; echo done"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.send_signal(signal.SIGSTOP)
        try:
            recorder.stdin.close()
            rest = subprocess.run(["cat"], stdin=recorder.stdout, capture_output=True, text=True,
                                  timeout=SCRIPT_PATIENCE_S, check=True)
        finally:
            recorder.send_signal(signal.SIGCONT)
        assert (rest.stdout, recorder.wait(PATIENCE_S)) == ("done\n", 0)
    return Recorded(bench, stem)


def count_named(recorded, name):
    return sum(thread["process"] == name
               for thread in recorded.json("--by", "thread", "--limit", 0)["threads"])


@pytest.mark.parametrize("shell, flags", [("sh", []), ("bash", []), ("bash", ["--switches"]),
                                          ("sh", ["--only", "true|starts"])])
def test_what_runs_while_the_recorder_is_stopped_is_profiled(bench, shell, flags):
    program = bench.program(STARTS)
    recorded = record_while_stopped(bench, shell, f"{commands(50)}; {program} >/dev/null", *flags)
    assert count_named(recorded, "true") == 50
    assert recorded.under("main", "solve") > 250_000
    assert not [note for note in recorded.report["notes"] if "not profiled" in note]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_processes_that_find_the_queue_full_go_on_and_are_counted(bench, shell):
    recorded = record_while_stopped(bench, shell, commands(1000),
                                    before=["prlimit", "--nofile=256:"])
    missing = int(re.search(r"At least (\d+) processes were not profiled",
                            " ".join(recorded.report["notes"]))[1])
    # One may have got in as a fork child, and not as the program that it then ran.
    assert missing > 800 and missing + count_named(recorded, "true") in (999, 1000)


def test_a_limit_on_file_size_neither_harms_nor_holds_up_a_child(bench):
    program = bench.program(STARTS)
    assert bench.record("sh", "-c", f"ulimit -f 0; {program}; true").under("solve") > 250_000
    record_while_stopped(bench, "sh", f"ulimit -f 0; {commands(300)}")


def test_a_preloaded_program_exits_while_its_recorder_is_stopped(bench):
    stem = bench.new_folder() / "run"
    environment = {**os.environ, "LD_PRELOAD": bench.agent, "CALLSIFT_OUTPUT": stem}
    with subprocess.Popen(["sh", "-c", "echo; read line"], env=environment, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        locker = f":{Path(f'{stem}.callsift').stat().st_ino} "
        recorder = next(int(line.split()[4]) for line in
                        Path("/proc/locks").read_text().splitlines() if locker in line)
        os.kill(recorder, signal.SIGSTOP)
        try:
            program.communicate(b"\n", timeout=20)
        finally:
            os.kill(recorder, signal.SIGCONT)
    assert run(["flock", f"{stem}.callsift", "test", "-e", f"{stem}.callgrind"]).returncode == 0


def require(*sandbox):
    if run([*sandbox, "true"]).returncode != 0:
        pytest.skip("this system allows no such sandbox")


@pytest.mark.parametrize("sandbox", [
    "unshare -rn", "unshare -rnpf --mount-proc",
    "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --ro-bind {0} {0}"])
def test_a_child_in_another_network_namespace_is_profiled(bench, sandbox):
    words = sandbox.format(bench.folder).split()
    require(*words)
    recorded = bench.record(*words, bench.program(STARTS), cwd="/", switches=True)
    assert recorded.under("main", "solve") > 250_000
    assert not [note for note in recorded.report["notes"] if re.search("run time|not prof", note)]


def test_children_that_cannot_see_proc_do_not_each_wait_for_a_stopped_recorder(bench):
    require("unshare", "-rm", "sh", "-c", "mount -t tmpfs none /proc")
    if "Seccomp:\t0" not in Path("/proc/self/status").read_text():
        pytest.skip("under a seccomp filter, each does wait")
    record_while_stopped(bench, "sh",
                         f"unshare -rm sh -c 'mount -t tmpfs none /proc; {commands(150)}'")


def test_a_child_that_can_reach_no_socket_is_named_and_not_taken_for_generated_code(bench):
    require("unshare", "-rnm")
    hidden = "mount -t tmpfs none /var/tmp; mount -t tmpfs none /dev/shm; " \
             "mount --bind /dev/null /tmp/callsift-$(echo $CALLSIFT_SESSION | cut -c-16)"
    recorded = bench.record("unshare", "-rnm", "sh", "-c",
                            f"{hidden}; exec {bench.program(STARTS)}", switches=True)
    notes = " ".join(recorded.report["notes"])
    assert "starts' was not profiled" in notes and "run time" not in notes


def test_the_recorder_leaves_no_socket_behind(bench):
    recorded = bench.record("sh", "-c", "ls /tmp/callsift-$(echo $CALLSIFT_SESSION | cut -c-16)")
    assert not Path(recorded.done.stdout.strip()).exists()


@pytest.mark.parametrize("before", [[], ["sh", "-c", '"$@"; true', "-"],
                                    ["bash", "-c", '"$@"; true', "-"]], ids=["root", "sh", "bash"])
def test_a_static_launchers_work_is_not_taken_for_loading(bench, before):
    launcher = bench.program("hazards/raw_calls.c", "-static")
    recorded = without_perf(bench).record(*before, launcher, "works_then_launches",
                                          shutil.which("gdb"), "--version")
    assert recorded.under("[unsampled]") > 30_000


def test_a_process_that_no_sample_met_has_an_error_too(bench):
    recorded = bench.record("sh", "-c", f"{bench.program(STARTS)}; {commands(20)}")
    rows = [row.split() for row in recorded.output_of("report", "--by", "process").splitlines()
            if row.endswith("true")]
    assert len(rows) > 10 and all(re.fullmatch(r"\d+\.\d", row[3]) for row in rows), rows
