"""`callsift report --locks` on recordings and programs whose waits are known."""
from pathlib import Path

import pytest

from support.reading import MS, stack
from support.synthetic_recording import (AWKWARD_NAMES, BLOCKED, CONDITION, FUTEX, HOLDING, MUTEX,
                                         RUNNING, VOLUNTARY_SWITCHES, WAKING, Function, Lock,
                                         Sample, write_recording)

LOCK = " pthread_mutex_lock@libc.so.6 __lll_lock_wait@libc.so.6"
END = 1000 * MS
QT = Path("/usr/include/x86_64-linux-gnu/qt5")
TAIL_CALLS = "-foptimize-sibling-calls"


def locks_of(reader, samples, *words):
    write_recording(reader.folder / "r", samples, switches=True, workers=[b"a", b"b", b"c"])
    return reader.json("report", "r", "--locks", *words)


def test_a_mutex_that_was_also_seen_as_a_bare_futex_is_one_lock(reader):
    found = locks_of(reader, [
        Sample(stack("main insert" + LOCK), 20 * MS, BLOCKED, lock=Lock(b"table", FUTEX, 0x40)),
        Sample(stack("main insert" + LOCK), 30 * MS, BLOCKED, lock=Lock(b"table", MUTEX, 0x40)),
        Sample(stack("main erase" + LOCK), 10 * MS, BLOCKED, lock=Lock(b"other", FUTEX, 0x80))])
    assert [(lock["symbol"], lock["time"]) for lock in found["locks"]] == [
        ("table", 50_000), ("other", 10_000)]


def test_contention_comes_before_a_longer_idle_wait_and_names_both_sides(reader):
    table, queue = Lock(b"table", MUTEX), Lock(b"queue", CONDITION)
    contended, idle = locks_of(reader, [
        Sample(stack("pool park pthread_cond_wait@libc.so.6"), 900 * MS, BLOCKED, 2, lock=queue),
        Sample(stack("main insert" + LOCK), 30 * MS, BLOCKED, lock=table),
        Sample(stack("main insert" + LOCK), 12, VOLUNTARY_SWITCHES, lock=table),
        Sample(stack("pool erase" + LOCK), 10 * MS, BLOCKED, 3, lock=table),
        Sample(stack("run rehash pthread_mutex_unlock@libc.so.6"), 39 * MS, WAKING, 1, lock=table),
        Sample(stack("run rehash log write@libc.so.6"), 20 * MS, HOLDING, 1, lock=table),
        Sample(stack("main nap"), 5 * MS, BLOCKED),
    ])["locks"]
    assert [contended[key] for key in ("symbol", "kind", "time", "waits", "threads")] == [
        "table", "mutex", 40_000, 12, 2]
    assert [(row["function"], row["call"], row["time"]) for row in contended["waiters"]] == [
        ("insert", "pthread_mutex_lock", 30_000), ("erase", "pthread_mutex_lock", 10_000)]
    assert [frame["name"] for frame in contended["holders"][0]["stack"]] == ["rehash", "run"]
    assert contended["blocked_holders"][0]["function"] == "log"
    assert (idle["symbol"], idle["role"]) == ("queue", "idle")
    text = reader.text("report", "r", "--locks")
    order = ["mutex table: 40.0 ms", "insert", "rehash", "not contention", "queue", "5.0 ms on no"]
    assert sorted(order, key=text.index) == order


@pytest.mark.parametrize("frames, kind, role", [
    ("f QBasicMutex::lockInternal()@libQt5Core.so.5 syscall@libc.so.6", "qmutex", "lock"),
    ("f QSemaphore::acquire(int)@libQt5Core.so.5 syscall@libc.so.6", "qsemaphore", "idle"),
    ("f GOMP_critical_start@libgomp.so.1", "openmp_lock", "lock"),
    ("f GOMP_parallel@libgomp.so.1 g omp_set_lock@libgomp.so.1", "openmp_lock", "lock"),
    ("f GOMP_barrier@libgomp.so.1", "openmp_barrier", "barrier"),
    ("start_thread@libc.so.6 0x1c@libgomp.so.1", "openmp_pool", "idle"),
    ("f __pthread_clockjoin_ex@libc.so.6", "join", "idle"),
    ("QMutex::lock()@libQt5Core.so.5 f syscall@libc.so.6", "futex", "unknown"),
])
def test_a_futex_is_known_by_the_code_that_waits_on_it(reader, frames, kind, role):
    lock, = locks_of(reader, [Sample(stack(frames), MS, BLOCKED, lock=Lock(b"", FUTEX))])["locks"]
    assert (lock["kind"], lock["role"], lock["symbol"]) == (kind, role, None)


def test_a_pool_is_idle_even_if_its_owner_once_waited_for_it(reader):
    dock = Lock(b"", FUTEX)
    lock, = locks_of(reader, [
        Sample(stack("start_thread@libc.so.6 0x1c@libgomp.so.1"), 400 * MS, BLOCKED, 1, lock=dock),
        Sample(stack("main GOMP_parallel@libgomp.so.1"), 3 * MS, BLOCKED, lock=dock)])["locks"]
    assert lock["kind"] == "openmp_pool"


def stuck(thread, holds, wants, until=END):
    frames = stack(f"step{thread}" + LOCK)
    return [Sample(frames, 100 * MS, state, thread, until, Lock(symbol, MUTEX))
            for state, symbol in [(BLOCKED, wants), (HOLDING, holds)]]


@pytest.mark.parametrize("samples, cycles", [
    (stuck(0, b"a", b"b") + stuck(1, b"b", b"a"), [{"step0", "step1"}]),
    (stuck(0, b"a", b"a"), [{"step0"}]),
    (stuck(0, b"z", b"y") + stuck(1, b"a", b"b") + stuck(2, b"b", b"y") + stuck(3, b"y", b"a"),
     [{"step1", "step2", "step3"}]),
    (stuck(0, b"a", b"b") + stuck(1, b"b", b"c"), []),
    (stuck(0, b"a", b"b", END // 2) + stuck(1, b"b", b"a", END // 2), []),
    (stuck(0, b"a", b"b", END - MS) + stuck(1, b"b", b"a", END - MS)
     + [Sample(stack("step0"), MS, RUNNING, 0, END)], []),
], ids=["pair", "itself", "three and a bystander", "chain", "timed out", "ran on"])
def test_only_a_cycle_that_lasts_is_a_deadlock(reader, samples, cycles):
    deadlocks = locks_of(reader, samples)["deadlocks"]
    assert [{link["function"] for link in links} for links in deadlocks] == cycles
    for links in deadlocks:
        assert [link["waits_for"] for link in links] == [
            link["holds"] for link in links[1:] + links[:1]]
    assert ("Deadlock" in reader.text("report", "r", "--locks")) == bool(cycles)


def test_awkward_names_stay_text(reader):
    locks_of(reader, [Sample([(Function(name, name),)], MS, state, 0, END, Lock(name, MUTEX))
                      for name in AWKWARD_NAMES[::-1] for state in (BLOCKED, WAKING, HOLDING)])
    lines = reader.text("report", "r", "--locks").split("\n")
    assert all(line.isprintable() and not line.startswith("break") for line in lines)


def sides_of(lock):
    return lock["kind"], lock["waiters"][0]["function"], lock["holders"][0]["function"]


@pytest.mark.parametrize("case, symbol, kind", [
    ("mutex", "ledger_lock", "mutex"), ("busy_mutex", "ledger_lock", "mutex"),
    ("rwlock", "table_lock", "rwlock"), ("condition", "news", "condition"),
    ("semaphore", "tokens", "semaphore"), ("barrier", "meeting", "barrier")])
def test_a_pthread_object_is_named_with_its_waiter_and_its_holder(bench, case, symbol, kind):
    locks = bench.record(bench.program("waits.c", TAIL_CALLS), case, switches=True).json("--locks")
    lock, = (lock for lock in locks["locks"] if lock["symbol"] == symbol)
    assert sides_of(lock) == (kind, "waiting_function", "holding_function")
    assert locks["deadlocks"] == []


def test_a_deadlock_ended_by_sigkill_is_found(bench):
    run = bench.record(bench.program("waits.c", TAIL_CALLS), "deadlock", switches=True, status=None)
    links, = run.json("--locks")["deadlocks"]
    assert {(link["function"], link["holds"]["symbol"], link["waits_for"]["symbol"])
            for link in links} == {("ledger_then_stock", "ledger_lock", "stock_lock"),
                                   ("stock_then_ledger", "stock_lock", "ledger_lock")}


def test_a_qmutex_is_named_with_its_waiter_and_a_holder_that_left_no_frame(bench):
    program = bench.program("qt_locks.cpp", TAIL_CALLS, "-fPIC", f"-I{QT}", "-lQt5Core")
    first, *others = bench.record(program, switches=True).json("--locks")["locks"]
    assert first["symbol"] == "model_lock"
    assert sides_of(first) == ("qmutex", "waiting_function()", "holding_function()")
    assert ("qwaitcondition", "idle") in [(lock["kind"], lock["role"]) for lock in others]


def test_openmp_locks_barriers_and_the_idle_pool_are_told_apart(bench):
    program = bench.program("openmp_waits.c", TAIL_CALLS, "-fopenmp")
    run = bench.record(program, switches=True, env={"OMP_WAIT_POLICY": "passive"})
    locks = run.json("--locks")["locks"]
    assert {sides_of(lock) for lock in locks if lock["role"] == "lock"} == {
        ("openmp_lock", name, name) for name in ("in_critical", "under_lock")}
    assert [lock["kind"] for lock in locks[2:]] == ["openmp_barrier", "openmp_pool"]
