"""`callsift stat`, and through it the run loop that `overhead` and `scale` share."""
import os
import signal
import subprocess

import pytest

from support.commands import callsift, document
from support.compiling import compiled
from support.processes import LAST_CPU, competitor, is_running, wait_until


@pytest.fixture(scope="module")
def known_costs(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("stat"), "known_costs.c")


def test_known_costs_are_measured(build, known_costs):
    found = document(build, "stat", "--runs", 6, "--", known_costs,
                     "cpu", 30, "sleep", 40, "touch", 5000, "naps", 20)["commands"][0]
    wall = found["wall_s"]
    assert 0.074 <= wall["min"] <= wall["median_ci"][0] <= wall["median"] <= wall["median_ci"][1]
    for run, elapsed in enumerate(wall["values"]):
        cpu = found["user_s"]["values"][run] + found["system_s"]["values"][run]
        assert 0.03 <= cpu <= elapsed - 0.04
    assert 5000 <= found["minor_faults"]["median"] <= 5150
    assert 20 <= found["voluntary_switches"]["median"] <= 25
    assert 0 <= found["peak_memory_bytes"]["median"] - 5000 * 4096 <= 4 << 20


def test_a_counter_has_a_value_or_a_reason(build):
    words = ("--runs", 1, "true")
    text = callsift(build, "stat", *words).stdout
    counters = document(build, "stat", *words)["commands"][0]["counters"]
    assert list(counters) == ["cycles", "instructions", "branch-misses", "cache-misses"]
    for counter in counters.values():
        assert counter["median"] or counter["unavailable"] in text


def test_rounds_are_shuffled_and_prepared_and_each_gets_the_input(build, tmp_path):
    (tmp_path / "in").write_text("a")
    done = callsift(build, "stat", "--runs", 30, "--warmup", 2, "--input", "in",
                    "--prepare", "printf . >>log", "--against", "tr a b >>log", "--",
                    "sh", "-c", "cat >>log; printf %s%s NOI SE; printf %s%s NOI SE >&2",
                    cwd=tmp_path)
    log = (tmp_path / "log").read_text()
    assert len(log) == 4 * 32
    assert {log[i:i + 4] for i in range(0, len(log), 4)} == {".a.b", ".b.a"}
    assert "NOISE" not in done.stdout + done.stderr


def test_against_gives_the_ratio_of_the_program_to_the_other(build):
    found = document(build, "stat", "--runs", 9, "--warmup", 0, "--against", "sleep '0.01'",
                     "sleep", 0.15)
    assert found["commands"][1]["command"] == ["sleep", "0.01"]
    assert 1 < found["ratio_ci"][0] <= found["ratio"] <= found["ratio_ci"][1]


def test_cpu_pins_the_program(build):
    callsift(build, "stat", "--runs", 1, "--cpu", LAST_CPU,
             "grep", "-xP", rf"Cpus_allowed_list:\t{LAST_CPU}", "/proc/self/status")


@pytest.mark.parametrize("shell", [(), ("sh", "-c", '"$@"; true', "sh")], ids=["direct", "child"])
def test_a_competitor_on_the_same_cpu_is_named_as_preemption(build, known_costs, shell):
    with competitor(LAST_CPU):
        text = callsift(build, "stat", "--runs", 3, "--warmup", 0, "--cpu", LAST_CPU,
                        *shell, known_costs, "cpu", 80).stdout
    assert "preemption" in text and "machine was busy" in text


def test_a_cold_first_run_is_named(build, tmp_path):
    found = document(build, "stat", "--runs", 4, "--warmup", 0, "sh", "-c",
                     "test -e warm || { : >warm; sleep 0.5; }", cwd=tmp_path)
    assert "cold_start" in [cause["cause"] for cause in found["commands"][0]["causes"]]


def test_too_few_runs_for_an_interval_is_said(build):
    found = document(build, "stat", "--runs", 5, "true")
    assert found["commands"][0]["wall_s"]["median_ci"] is None
    assert "--runs 6" in " ".join(found["notes"])


@pytest.mark.parametrize("words, message", [
    (["sh", "-c", "echo >>n; test $(wc -l <n) -lt 4 || exit 7"], "status 7 in run 3 of 10"),
    (["sh", "-c", "kill -KILL $$"], "killed by signal 9"),
    (["--prepare", "exit 3", "true"], "--prepare command exited with status 3"),
    (["--against", "false", "true"], "status 1 in warm-up run 1 of 1, the --against command"),
    (["sh", "-c", r"printf 'a\n\033[2Jb\n' >&2; exit 1"], r'saying "\x1b[2Jb"'),
])
def test_a_failed_run_stops_it_and_is_named(build, tmp_path, words, message):
    done = callsift(build, "stat", *words, status=1, cwd=tmp_path)
    assert message in done.stderr and done.stdout == ""


@pytest.mark.parametrize("words, message", [
    ([], "name a program"),
    (["no-such-program"], "cannot find 'no-such-program'"),
    (["sleep 1"], "separate words"),
    (["/etc/passwd"], "Permission denied"),
    (["--cpu", "0-4000000000", "true"], "--cpu: CPU "),
    (["--cpu", "9999", "true"], "CPU 9999 does not exist"),
    (["--cpu", "1-0", "true"], "not '1-0'"),
    (["--runs", "0", "true"], "--runs takes a number from 1"),
    (["--warmup", "x", "true"], "--warmup takes a number"),
    (["--input", "/no/file", "true"], "cannot read '/no/file'"),
    (["--input", "/", "true"], "is not a file"),
    (["--against", "'", "true"], "--against takes a command"),
    (["--counters", "cycle", "true"], "Choose one of: cycles"),
])
def test_bad_input_is_named(build, words, message):
    assert message in callsift(build, "stat", *words, status=2).stderr


@pytest.mark.parametrize("trap", ["", "trap '' TERM;"], ids=["willing", "stubborn"])
def test_a_signal_ends_the_program_and_its_children_too(build, tmp_path, trap):
    pid = tmp_path / "pid"
    with subprocess.Popen([build / "callsift", "stat", "sh", "-c",
                           trap + "sleep 60 & echo $! >pid; wait"], cwd=tmp_path) as stat:
        wait_until(lambda: pid.exists() and pid.read_text())
        os.kill(stat.pid, signal.SIGTERM)
        assert stat.wait(30) == -signal.SIGTERM
    wait_until(lambda: not is_running(int(pid.read_text())))


def test_the_program_starts_with_the_signals_that_callsift_did(build):
    ignoring = ("env", "--ignore-signal=HUP,CHLD", "--block-signal=USR1")
    state = subprocess.run([*ignoring, "grep", "^Sig[BI]", "/proc/self/status"], text=True,
                           capture_output=True, check=True).stdout
    for line in state.splitlines():
        callsift(build, "stat", "--runs", 1, "grep", line, "/proc/self/status", through=ignoring)
