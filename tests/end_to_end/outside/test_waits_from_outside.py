"""`--switches` without the agent: the kernel's totals, the stacks of waits, and the locks."""
import json

import pytest

from support.outside import attached


@pytest.mark.parametrize("case, function", [
    ("long_sleep", "long_sleep"), ("short_polls", "short_polls"), ("inline_futex", "inline_futex"),
    ("read_line", "read_line"), ("mutex", "waiting_function")])
def test_known_wait_lands_on_its_stack(outside, case, function):
    run = outside.record(outside.program("waits.c"), case, switches=True, unprivileged=True)
    measured = json.loads(run.done.stdout)["blocked"] * 1e6
    assert run.under("main", function, metric="blocked") == pytest.approx(measured, rel=0.15)
    stacks = run.json("--metric", "blocked")["stacks"]
    assert stacks["complete"] >= 0.95 * stacks["walked"]


@pytest.mark.parametrize("case, kind, symbol, holders", [
    ("mutex", "mutex", "ledger_lock", "blocked_holders"),
    ("busy_mutex", "mutex", "ledger_lock", "holders"),
    ("rwlock", "rwlock", "table_lock", "blocked_holders")])
def test_lock_and_its_holder_are_named(outside, case, kind, symbol, holders):
    run = outside.record(outside.program("waits.c"), case, switches=True, unprivileged=True)
    lock = run.json("--locks")["locks"][0]
    assert (lock["kind"], lock["symbol"]) == (kind, symbol)
    assert "waiting_function" in json.dumps(lock["waiters"][0])
    assert "holding_function" in json.dumps(lock[holders][0])


@pytest.mark.parametrize("case, symbol", [("condition", "news"), ("semaphore", "tokens"),
                                          ("barrier", "meeting")])
def test_other_objects_have_their_kind(outside, case, symbol):
    run = outside.record(outside.program("waits.c"), case, switches=True, unprivileged=True)
    assert (case, symbol) in [(lock["kind"], (lock["symbol"] or "").split("+")[0])
                              for lock in run.json("--locks")["locks"]]


def test_each_threads_life_adds_up(outside):
    run = outside.record(outside.program("lives.c"), switches=True, unprivileged=True)
    threads = {thread["name"]: thread for thread in run.json("--by", "thread")["threads"]}
    lives = [json.loads(line) for line in run.done.stdout.splitlines()]
    assert len(lives) == 3
    for life in lives:
        thread = threads[life["name"]]
        for state in ["running", "blocked", "runnable"]:
            assert thread[state] == pytest.approx(life[state] * 1e6, rel=0.1,
                                                  abs=thread["lifetime"] / 50), life
        for count in ["voluntary_switches", "involuntary_switches"]:
            assert thread[count] == pytest.approx(life[count], rel=0.05, abs=5), life


def test_where_memory_is_withheld_cpu_time_and_totals_still_work(bench, perf):
    """As under Yama, which lets only a process's ancestors read its memory and system calls."""
    withheld = bench.program("outside/memory_withheld.c", "-shared", "-fPIC")
    run = attached(bench).record(bench.program("waits.c"), "busy_mutex", switches=True,
                                 through=["env", f"LD_PRELOAD={withheld}"])
    measured = json.loads(run.done.stdout)["blocked"] * 1e6
    assert run.under("[unplaced]", metric="blocked") > 0.85 * measured
    assert run.under("holding_function") > 0.9 * run.under()
    assert run.report["stacks"]["truncated"] == {}
    assert any("no stacks and no locks" in note for note in run.report["notes"])
