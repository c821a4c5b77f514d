"""The recorder sees the same with few descriptors, and through another namespace's /proc."""
import copy
import os

import pytest

from support.commands import run


def behind(bench, *before):
    """A bench whose callsift is run by that command."""
    other = copy.copy(bench)
    other.execute = lambda command, **options: bench.execute([*before, *command], **options)
    return other


@pytest.fixture
def in_pid_namespace(bench):
    unshare = ["unshare", *([] if os.geteuid() == 0 else ["-Ur"]), "--pid", "--fork"]
    if run([*unshare, "true"]).returncode != 0:
        pytest.skip("no PID namespace can be made")
    return behind(bench, *unshare)


def test_more_threads_than_descriptors(bench):
    sleepers = ("import ctypes, threading\n"
                "for _ in range(300):\n"
                "  threading.Thread(target=ctypes.CDLL(None).sleep, args=[1]).start()")
    recorded = behind(bench, "prlimit", "--nofile=128:128").record(
        "/usr/bin/python3", "-c", sleepers, switches=True)
    assert recorded.under("clock_nanosleep", metric="blocked") > 0.9 * 300e6


def test_more_processes_than_descriptors(bench):
    burst = "for n in $(seq 200); do sleep 2 & done; wait"
    recorded = behind(bench, "prlimit", "--nofile=128:128").record("sh", "-c", burst, switches=True)
    processes = recorded.json("--by", "process", "--metric", "blocked", "--limit", "0")["processes"]
    assert sum(process["name"] == "sleep" for process in processes) == 200
    assert recorded.under("nanosleep", metric="blocked") > 0.95 * 200 * 2e6
    assert not [note for note in recorded.report["notes"] if "not profiled" in note]


def test_threads_are_found_in_a_foreign_proc(bench, in_pid_namespace):
    recorded = in_pid_namespace.record(bench.program("states.c"), switches=True)
    threads = {thread["name"]: thread for thread in recorded.json("--by", "thread")["threads"]}
    assert set(threads) == {"states", "rival", "starved", "late", "chain", "mixed"}
    assert threads["starved"]["runnable"] > 1_200_000
    # Half of that is in calls that only a look from outside can see.
    assert recorded.under("chain", metric="blocked") == pytest.approx(1_600_000, rel=0.05)


def test_no_stranger_is_taken_for_a_child(in_pid_namespace):
    recorded = in_pid_namespace.record("sh", "-c", "sleep 0.1; sleep 0.1; :", switches=True)
    processes = recorded.json("--by", "process", "--metric", "wall")["processes"]
    assert {process["name"] for process in processes} == {"sh", "sleep"}
