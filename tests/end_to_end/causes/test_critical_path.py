"""The critical path of programs that know their own, and what it predicts."""
import json
import math
import os
import signal
import subprocess
import time

import pytest

from support import ROOT
from support.commands import export
from support.processes import LAST_CPU, wait_until
from support.recording import Recorded, share_tolerance

GOLDEN = ROOT / "tests/golden/version1.callsift"


@pytest.fixture(scope="module")
def program(bench):
    return bench.program("paths/known_paths.c")


def truths(recorded):
    """The seconds that each process measured for itself."""
    return [json.loads(line) for line in recorded.done.stderr.splitlines() if line[:1] == "{"]


def record(bench, *command, **options):
    return bench.record(*command, switches=True, **options)


def path_of(recorded, *flags):
    return recorded.json("--metric", "critical", *flags)


def rivals(recorded):
    """The one that took longer first. On a shared CPU that may be the one with less work, and in a
    dead heat either is right."""
    truth, = truths(recorded)
    if truth["slow"] == pytest.approx(truth["quick"], rel=0.03):
        truth = {name: recorded.under(name, metric="critical") for name in ("slow", "quick")}
    return sorted(["slow", "quick"], key=truth.get, reverse=True)


def check_shares(path, seconds, overtaken=0):
    """`seconds` is each function's time on the true path. No other may be on it, except for
    the `overtaken` seconds in which it had the CPU that the path needed."""
    assert path["total"] == pytest.approx(path["run"]["duration"], rel=0.001)
    totals = {row["name"]: row["total"] for row in path["functions"]}
    samples = path["total"] / 1e6 * path["run"]["frequency_hz"]
    # With a CPU short, threads that had been ahead fall behind, and rightly come onto the path.
    queued = path["critical_path"]["causes"]["cpu_queue"] / path["total"]
    for name in ("prepare", "slow", "quick", "finish", "decoy", "nap"):
        true = min(seconds.get(name, 0) * 1e6 / path["total"], 1)
        tolerance = max(0.05, share_tolerance(true, samples) if name == "slow" else 0, queued)
        if true == 0:
            tolerance = max(tolerance, overtaken * 1e6 / path["total"])
        assert totals.get(name, 0) / path["total"] == pytest.approx(true, abs=tolerance), name


@pytest.mark.parametrize("scene, on_path", [
    ("close_rival", None), ("pipeline", ["slow"]), ("pool", ["prepare", "slow", "finish"]),
    ("told_to_stop", ["slow", "quick"]), ("timed_join", ["slow"]), ("interrupted_read", ["slow"])])
def test_only_what_the_end_waited_for_is_on_the_path(bench, program, scene, on_path):
    recorded = record(bench, program, scene, frequency=1000)
    truth, = truths(recorded)
    seconds = {name: truth[name] for name in on_path or rivals(recorded)[:1]}
    # If the kernel keeps all threads on one CPU, the run is longer by the others' work.
    check_shares(path_of(recorded), seconds, overtaken=truth["seconds"] - sum(seconds.values()))


@pytest.mark.parametrize("scene, absent", [
    ("convoy", "quick"), ("barriers", "quick"), ("chance_contention", "decoy")])
def test_work_beside_a_lock_or_before_a_barrier_is_not_on_it(bench, program, scene, absent):
    # With a CPU short, the lock's queue or the barrier's order would rightly be another.
    path = path_of(record(bench, program, scene, frequency=1000))
    self_time = {row["name"]: row["self"] for row in path["functions"]}
    queued = path["critical_path"]["causes"]["cpu_queue"]
    assert self_time.get(absent, 0) <= 0.05 * path["total"] + queued
    assert self_time["slow"] >= 0.85 * (path["total"] - 2 * queued)


@pytest.fixture(scope="module")
def forked(bench, program):
    return record(bench, program, "fork_and_join", frequency=1000)


def test_a_busy_decoy_leads_cpu_time_and_is_not_on_the_path(forked):
    truth, = truths(forked)
    assert forked.report["functions"][0]["name"] == "decoy"
    check_shares(path_of(forked), {**truth, "decoy": 0, "nap": truth["nap"] / 2})


@pytest.mark.parametrize("way, pinned", [
    ("condition", False), ("futex", False), ("semaphore", False), ("pipe", False),
    ("socket", False), ("condition", True), ("pipe", True), ("socket", True)])
def test_it_follows_each_of_100_000_short_hand_overs(bench, program, way, pinned):
    recorded = record(bench, program, f"by_{way}", frequency=1000,
                      flags=["--cpu", LAST_CPU] if pinned else [])
    truth, = truths(recorded)
    path = path_of(recorded)
    check_shares(path, truth)
    # A thread that was preempted until its turn had come has no wait to be woken from.
    threads = recorded.json("--by", "thread")["threads"]
    preempted = sum(thread["involuntary_switches"] for thread in threads)
    assert 99_000 - 2 * preempted <= path["critical_path"]["hand_overs"] <= 101_000 + preempted
    assert path["critical_path"]["causes"]["unknown_waker"] <= 0.02 * path["total"]


def test_it_crosses_a_shell_pipeline_whose_programs_use_stdio(bench, program):
    lines = bench.new_folder() / "lines"
    lines.write_text(("x" * 1000 + "\n") * 2000)
    recorded = record(bench, "sh", "-c", f"cat {lines} | {program} quick_filter | {program} "
                      f"slow_filter | {program} quick_filter >/dev/null")
    truth = next(truth for truth in truths(recorded) if "slow" in truth)
    check_shares(path_of(recorded), truth, overtaken=truth["seconds"] - truth["slow"])


def test_it_is_the_longest_chain_of_jobs_under_make(bench, program):
    makefile = bench.new_folder() / "Makefile"
    makefile.write_text("".join(f"{rule}\n\t{program} only_{job}\n" for rule, job in [
        ("all: a b c", "finish"), ("a: p", "slow"), ("b c: p", "quick"), ("p:", "prepare")]))
    recorded = record(bench, "make", "-s", "-j2", "-f", makefile)
    seconds = {name: time for truth in truths(recorded) for name, time in truth.items()}
    check_shares(path_of(recorded), {**seconds, "quick": 0})


@pytest.mark.parametrize("caller", [
    "import os, sys; os.system(' '.join(sys.argv[1:]))",
    "import subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.PIPE)",
    "import subprocess, sys; subprocess.Popen(sys.argv[1:]).wait(timeout=60)"])
def test_it_enters_a_child_however_that_is_awaited(bench, program, caller):
    recorded = record(bench, "/usr/bin/python3", "-c", caller, program, "only_slow")
    check_shares(path_of(recorded), truths(recorded)[0])


def test_it_ends_in_the_last_thread_if_the_first_has_left(bench, program):
    recorded = record(bench, program, "main_leaves")
    assert recorded.under("slow", metric="critical") > 0.9 * path_of(recorded)["total"]


def test_a_wait_that_a_handler_interrupts_with_a_call_keeps_its_stack(bench, program):
    recorded = record(bench, program, "interrupted_read")
    assert recorded.under("await_byte", metric="blocked") > 0.95e6 * truths(recorded)[0]["slow"]


def test_an_openmp_spin_goes_to_the_thread_at_work(bench):
    recorded = record(bench, bench.program("paths/uneven_team.c", "-fopenmp"))
    path = path_of(recorded)
    queued = sum(thread["runnable"] for thread in recorded.json("--by", "thread")["threads"])
    assert recorded.under("heavy", metric="critical") > 0.75 * (path["total"] - 2 * queued)
    assert path["critical_path"]["functions"][0]["won_if_halved"] is None


def test_from_outside_it_follows_joins(bench, program):
    recorded = record(bench, program, "close_rival", flags=["--from-outside"])
    truth, = truths(recorded)
    check_shares(path_of(recorded), {name: truth[name] for name in rivals(recorded)[:1]})


def test_time_stays_on_a_wait_whose_waker_is_unknown(bench, program):
    recorded = record(bench, program, "unknown_waker")
    truth, = truths(recorded)
    path = path_of(recorded)
    check_shares(path, {"finish": truth["finish"]})
    unknown = path["critical_path"]["causes"]["unknown_waker"]
    assert unknown == pytest.approx(truth["slow"] * 1e6, abs=0.05 * path["total"])
    assert recorded.under("await_futex", metric="critical") >= 0.95 * unknown
    assert "the waker is unknown" in recorded.output_of("report", "--metric", "critical")


def test_the_story_tells_each_stretch_and_who_waited_for_it(forked):
    first, branch, last = path_of(forked)["critical_path"]["stretches"]
    assert [[doing["function"] for doing in one["functions"]] for one in (first, branch, last)] == [
        ["prepare"], ["slow"], ["finish", "nap"]]
    assert first["tid"] == last["tid"] == first["pid"] != branch["tid"]
    assert [first["waiter"]["tid"], branch["waiter"]["tid"], last["waiter"]] == [
        branch["tid"], last["tid"], None]
    assert branch["start"] == pytest.approx(first["start"] + first["duration"], abs=10_000)


@pytest.mark.parametrize("scene", ["close_rival", "pool", "pipeline", "told_to_stop"])
def test_what_could_be_won_ends_where_another_path_is_longest(bench, program, scene):
    """A second run would be a timed test. `scripts/benchmark predictions` makes such runs."""
    recorded = record(bench, program, scene)
    truth, = truths(recorded)
    path = path_of(recorded)["critical_path"]
    first, queued = path["functions"][0], path["causes"]["cpu_queue"] / 1e6
    leader, stays = rivals(recorded) if scene == "close_rival" else ("slow", None)
    assert first["function"] == leader
    won = min(truth[leader] / 2, truth[leader] - truth.get(stays, 0))
    assert first["won_if_halved"] / 1e6 == pytest.approx(won, rel=0.2, abs=0.02 + queued)
    assert first["won_if_halved"] <= first["won_at_most"] <= first["time"]


def test_ranges_of_time_divide_the_path_exactly(forked):
    whole = path_of(forked)
    cut = math.floor(truths(forked)[0]["prepare"] * 1e6 / 2)
    early, late = path_of(forked, "--to", f"{cut}us"), path_of(forked, "--from", f"{cut}us")
    assert (early["total"], late["total"]) == pytest.approx((cut, whole["total"] - cut), abs=2)
    assert early["critical_path"]["functions"][0]["function"] == "prepare"
    assert "slow" not in [row["name"] for row in early["functions"]]
    assert {finding["metric"] for finding in late["findings"]} == {"critical"}
    assert late["critical_path"]["functions"][0]["won_at_most"] is None


def test_every_view_and_export_has_the_same_path(bench, build, forked):
    whole = path_of(forked)
    slow = next(row for row in whole["functions"] if row["name"] == "slow")
    for view in (["--by", "line"], ["--by", "module"], ["--by", "process"], ["--top-down"],
                 ["--bottom-up"], ["--own-code"], ["--function", "slow"]):
        assert path_of(forked, *view)["total"] == whole["total"], view
    threads = path_of(forked, "--by", "thread")["threads"]
    assert sum(thread["cost"] for thread in threads) == whole["total"]
    assert forked.under("slow", metric="critical") == slow["total"]
    assert "Critical path" in forked.output_of("annotate", "slow", "--metric", "critical")
    callgrind = export(build, forked.recording, "path.callgrind", "--metric", "critical")
    assert json.loads(bench.run("report", "--json", callgrind).stdout)["total"] == whole["total"]
    for name in ("path.html", "path.json", "path.pprof"):
        assert export(build, forked.recording, name, "--metric", "critical").stat().st_size > 0
    merged = forked.recording.parent / "merged"
    bench.run("merge", forked.recording, "-o", merged, status=0)
    assert Recorded(bench, merged).stacks("critical") == forked.stacks("critical")


def test_diff_sees_the_path_shorten_and_not_the_decoy(bench, program, forked):
    def change_in(halved):
        after = record(bench, program, "fork_and_join", halved, frequency=1000)
        rows = json.loads(bench.run("diff", "--json", "--metric", "critical", forked.recording,
                                    after.recording, status=0).stdout)["functions"]
        return {row["name"]: row["self"] for row in rows}

    slow = change_in("slow")["slow"]
    assert slow["after"] / slow["before"] == pytest.approx(0.5, abs=0.2)
    assert "decoy" not in change_in("decoy")


def test_a_cut_recording_gives_the_path_so_far(bench, program):
    stem = bench.new_folder() / "run"
    recorded = Recorded(bench, stem)
    with subprocess.Popen([bench.callsift, "record", "--switches", "-o", stem, "--", program,
                           "endless"], start_new_session=True) as recorder:
        try:
            wait_until(recorded.recording.exists)
            time.sleep(1.6)
        finally:
            os.killpg(recorder.pid, signal.SIGKILL)
    path = path_of(recorded)
    totals = {row["name"]: row["total"] for row in path["functions"]}
    assert not path["run"]["finished"] and path["total"] == path["run"]["duration"]
    assert totals["slow"] + totals["prepare"] >= 0.9 * path["total"]


@pytest.mark.parametrize("flags", [["--metric", "critical"], ["--stalls"], ["--io"]])
def test_a_recording_that_lacks_something_is_told_what(bench, flags):
    plain = bench.run("report", bench.record("true").recording, *flags, status=2)
    assert "callsift record --switches" in plain.stderr
    old = bench.run("report", GOLDEN, *flags, status=2)
    assert "older callsift" in old.stderr and "Record again" in old.stderr
