"""Locks that processes share, with their holders, and the path through them."""
import signal
import subprocess

import pytest

from support.commands import run
from support.processes import wait_until
from support.recording import Recorded
from support.servers import postgres


def names(entry):
    return [frame["name"] for frame in entry["stack"]]


@pytest.mark.parametrize("way, kind", [
    ("mutex", "mutex"), ("semaphore", "semaphore"), ("sysv", "semaphore"), ("flock", "file_lock"),
    ("fcntl", "file_lock"), ("until_exit", "file_lock")])
def test_the_holder_in_another_process_is_named(bench, way, kind):
    recorded = bench.record(bench.program("paths/process_locks.c"), way, switches=True)
    lock = recorded.json("--locks")["locks"][0]
    assert (lock["kind"], lock["role"]) == (kind, "lock") and lock["time"] > 350_000
    assert (lock["name"] or "the.lock").endswith("the.lock")
    assert "want" in names(lock["waiters"][0])
    holder = lock["holders"][0]
    assert "keep" in names(holder) and holder["pids"] == [int(recorded.done.stdout)]
    assert sum(one["time"] for one in lock["holders"]) == pytest.approx(lock["time"], rel=0.15)
    assert recorded.under("keep", metric="critical") > 0.9 * lock["time"]


def test_a_waiting_backend_of_postgresql_leads_to_the_one_that_it_waits_for(bench):
    folder = bench.new_folder()
    psql = ["psql", "-h", str(folder), "-U", "postgres", "-Atq"]

    def ask(*statements):
        return run([*psql, *(f"-c{one}" for one in statements)], status=0).stdout.split()

    through = [bench.callsift, "record", "--switches", "-o", "run", "--"]
    with postgres(folder, through=through) as server:
        ask("create table t as select 1 as a")
        with subprocess.Popen([*psql, "-cbegin", "-cupdate t set a = 2", "-cselect pg_sleep(1.2)",
                               "-ccommit"], stdout=subprocess.DEVNULL):
            sleepers = "select pid from pg_stat_activity where wait_event = 'PgSleep'"
            wait_until(lambda: ask(sleepers))
            holder, = ask(sleepers)
            # A backend polls only if its client is not ahead of it.
            statements = ["select pg_backend_pid()", *["select 1"] * 4, "update t set a = 3"]
            waiter = ask(*(one for each in statements for one in (each, r"\! sleep 0.03")))[0]
        server.process.send_signal(signal.SIGINT)
        server.process.wait(60)
    recorded = Recorded(bench, folder / "run")
    lock = recorded.json("--locks")["locks"][0]
    assert (lock["kind"], lock["role"]) == ("process_lock", "lock")
    assert "XactLockTableWait" in names(lock["waiters"][0])
    assert lock["waiters"][0]["pids"] == [int(waiter)]
    assert "CommitTransactionCommand" in names(lock["holders"][0])
    assert lock["holders"][0]["pids"] == [int(holder)]
    stall = next(one for one in recorded.json("--stalls")["stalls"] if one["pid"] == int(waiter))
    assert stall["duration"] == pytest.approx(lock["time"], rel=0.1)
    assert stall["held_up_by"][0]["pid"] == int(holder)
