"""With switches on, known waits land on their stacks, and each thread's life adds up."""
import json
import os
import subprocess

import pytest

from support.callgrind_annotate import annotate

OPTIMISATION = pytest.mark.parametrize("level", ["-O2", "-O0"])


def complete_share(run, metric):
    stacks = run.json("--metric", metric)["stacks"]
    return stacks["complete"] / stacks["walked"]


@OPTIMISATION
@pytest.mark.parametrize("case, function", [
    ("long_sleep", "long_sleep"), ("short_polls", "short_polls"), ("inline_futex", "inline_futex"),
    ("read_line", "read_line"), ("mutex", "waiting_function")])
def test_known_wait_lands_on_its_stack(bench, case, function, level):
    run = bench.record(bench.program("waits.c", level), case, switches=True, unprivileged=True)
    measured = json.loads(run.done.stdout)["blocked"] * 1e6
    assert run.under("main", function, metric="blocked") == pytest.approx(measured, rel=0.15)
    assert complete_share(run, "blocked") >= 0.95


@OPTIMISATION
def test_deadlock_ended_by_sigkill_keeps_its_stacks(bench, level):
    run = bench.record(bench.program("waits.c", level), "deadlock", switches=True, status=137)
    measured = json.loads(run.done.stdout)["blocked"] * 1e6
    for function in ["ledger_then_stock", "stock_then_ledger"]:
        assert run.under(function, metric="blocked") == pytest.approx(measured, rel=0.15)
    assert complete_share(run, "blocked") >= 0.95


@pytest.mark.parametrize("preloaded", [False, True], ids=["launched", "preloaded"])
@pytest.mark.parametrize("stacks", [False, True], ids=["no_stacks", "stacks"])
@pytest.mark.parametrize("switches", [False, True], ids=["no_switches", "switches"])
def test_the_two_toggles_are_independent(bench, stacks, switches, preloaded):
    run = bench.record(bench.program("waits.c"), "inline_futex", stacks=stacks, switches=switches,
                       preloaded=preloaded, unprivileged=True)
    assert (run.report["run"]["stacks"], run.report["run"]["switches"]) == (stacks, switches)
    if switches:
        total, rows = annotate(run.callgrind, "BlockedUs")
        assert dict(rows)["inline_futex"] > 0.85 * total > 600_000
        assert (run.under("main", metric="blocked") > 0) == stacks
    else:
        refused = bench.run("report", run.recording, "--metric", "blocked")
        assert refused.returncode == 2 and "--switches" in refused.stderr
        assert preloaded or "mostly waited" in run.done.stderr and "--switches" in run.done.stderr


def test_switches_of_microseconds_are_counted_and_placed(bench):
    run = bench.record(bench.program("handover.c"), 400_000, "pinned", switches=True)
    counted = json.loads(run.done.stdout)
    threads = run.json("--by", "thread")["threads"]
    for kind in ["voluntary", "involuntary"]:
        assert sum(thread[f"{kind}_switches"] for thread in threads) == pytest.approx(
            counted[kind], rel=0.01, abs=3)
    switches = counted["voluntary"] + counted["involuntary"]
    assert run.under(metric="switches") == pytest.approx(switches, rel=0.01)
    assert run.under("hand_over", metric="switches") >= 0.9 * switches


def test_each_threads_life_adds_up(bench):
    run = bench.record(bench.program("lives.c"), switches=True, unprivileged=True)
    threads = {thread["name"]: thread for thread in run.json("--by", "thread")["threads"]}
    lives = [json.loads(line) for line in run.done.stdout.splitlines()]
    assert len(lives) == 3
    for life in lives:
        thread = threads[life["name"]]
        # A part that is truly nothing is held to a fiftieth of the life.
        for state in ["running", "blocked", "runnable"]:
            assert thread[state] == pytest.approx(life[state] * 1e6, rel=0.1,
                                                  abs=thread["lifetime"] / 50), life
        for count in ["voluntary_switches", "involuntary_switches"]:
            assert thread[count] == pytest.approx(life[count], rel=0.01, abs=3), life
    assert run.under(metric="wall") == pytest.approx(
        sum(thread["lifetime"] for thread in threads.values()), rel=0.02)


def test_threads_that_live_for_milliseconds_are_counted(bench):
    run = bench.record(bench.program("lives.c"), "brief", switches=True)
    threads = [each for each in run.json("--by", "thread")["threads"] if each["name"] == "brief"]
    lives = [json.loads(line) for line in run.done.stdout.splitlines()]
    assert len(threads) == len(lives) == 200
    assert sum(thread["running"] for thread in threads) == pytest.approx(
        sum(life["running"] for life in lives) * 1e6, rel=0.1)
    for thread, life in zip(sorted(threads, key=lambda thread: thread["start"]), lives):
        assert thread["voluntary_switches"] == pytest.approx(life["voluntary_switches"], abs=3)
    # The wait for a CPU that ends a thread's last sleep can be seen only from outside, in time.
    slept = sum(life["blocked"] for life in lives) * 1e6
    delayed = sum(life["runnable"] for life in lives) * 1e6
    assert 0.9 * slept <= run.under("live", metric="blocked") <= 1.1 * slept + delayed


def test_a_program_that_was_only_kept_off_the_cpu_is_not_said_to_wait(bench):
    one_cpu = {min(os.sched_getaffinity(0))}
    rival = [bench.program("splits.c"), "two_callers", "60"]
    rivals = [subprocess.Popen(rival) for _ in range(3)]
    try:
        for each in rivals:
            os.sched_setaffinity(each.pid, one_cpu)
        run = bench.record(*rival[:2], 0.2, flags=["--cpu", *one_cpu])
    finally:
        for each in rivals:
            each.kill()
            each.wait()
    assert run.report["run"]["duration"] > 2 * run.report["total"]
    assert "mostly waited" not in run.done.stderr


def test_a_library_without_build_id_is_one_module_by_whichever_path_it_is_seen(bench):
    # The agent names it by the link, and the look at its blocked thread by the file.
    source = bench.new_folder() / "napper.c"
    source.write_text("""#include <unistd.h>
        #include "tests/programs/work.h"
        __attribute__((destructor)) static void work_and_nap(void) { burn(0.1); sleep(1); }""")
    link = source.with_name("link.so")
    link.symlink_to(bench.program(source, "-shared", "-fPIC", "-Wl,--build-id=none"))
    recorded = bench.record(bench.program("hazards/hello.c", "-Wl,--no-as-needed", link), status=3,
                            switches=True)
    rows = [row for row in recorded.json("--metric", "wall")["functions"]
            if row["name"] == "work_and_nap"]
    assert len(rows) == 1 and rows[0]["total"] > 1_000_000


def test_an_exec_during_a_long_round_of_looks_counts_no_time_twice(bench):
    run = bench.record(bench.program("exec_beside_threads.c"), switches=True)
    pid, cpu = map(int, run.done.stdout.split())
    lives = [one for one in run.json("--by", "thread")["threads"] if one["pid"] == pid]
    # These are the kernel's counts, not samples. One image of the 120 counted twice is 0.8%.
    assert sum(one["running"] for one in lives) == pytest.approx(cpu, rel=0.02)
