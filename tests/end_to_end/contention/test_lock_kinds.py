"""`report --locks` finds the lock and its holder where no pthread call of one process tells."""
import pytest

from support import PROGRAMS
from support.compiling import compile_to


def locks_of(recorded):
    return [lock for lock in recorded.json("--locks")["locks"] if lock["role"] == "lock"]


def share_in(function, entries):
    inside = [entry for entry in entries
              if any(function in frame["name"] for frame in entry["stack"])]
    return sum(entry["time"] for entry in inside) / sum(entry["time"] for entry in entries)


def assert_blames_the_holder(lock):
    assert share_in("waiting_function", lock["waiters"]) > 0.5
    assert share_in("holding_function", lock["holders"]) > 0.5


@pytest.mark.parametrize("kind", ["mutex", "rwlock"])
def test_rusts_locks_without_debug_information(bench, kind):
    program = bench.new_folder() / "ledger"
    compile_to(program, ["rustc", "-O", "--cfg", kind, PROGRAMS / "locks/mutex.rs"])
    lock = locks_of(bench.record(program, switches=True))[0]
    assert lock["kind"] == kind and "LEDGER" in lock["symbol"]
    assert_blames_the_holder(lock)


@pytest.mark.parametrize("library, kind, symbol", [
    ("tbb", "mutex", "tbb_ledger"), ("tbb_rw", "rwlock", "tbb_table"), ("abseil", "mutex", None),
    ("atomic", "futex_lock", "atomic_ledger"), ("futex", "futex_lock", "futex_ledger")])
def test_locks_built_on_a_futex(bench, library, kind, symbol):
    program = bench.program("locks/libraries.cpp", "-std=c++20", "-ltbb", "-labsl_synchronization")
    lock = locks_of(bench.record(program, library, switches=True))[0]
    assert (lock["kind"], lock["symbol"]) == (kind, symbol)
    assert_blames_the_holder(lock)
    assert share_in("idle_function", lock["waiters"]) < 0.1


def test_locks_that_are_each_waited_for_once_are_one_entry(bench):
    recorded = bench.record(bench.program("locks/crowded.c"), "fresh", 200, 3000, switches=True)
    lock, = locks_of(recorded)
    assert lock["identity"] == "crowd" and 8 <= lock["objects"] <= 3000
    assert_blames_the_holder(lock)
    assert "or more addresses" in recorded.output_of("report", "--locks")


@pytest.mark.parametrize("case, hold_us, rounds", [
    ("asleep", 300, 1500), ("asleep", 20_000, 20), ("busy", 10_000, 40), ("rwlock", 3000, 100)])
def test_a_holder_in_another_process(bench, case, hold_us, rounds):
    recorded = bench.record(bench.program("locks/crowded.c"), case, hold_us, rounds, switches=True)
    lock = locks_of(recorded)[0]
    assert_blames_the_holder(lock)
    assert share_in("innocent_function", lock["holders"]) < 0.1
    assert "Held by another process" in recorded.output_of("report", "--locks")
