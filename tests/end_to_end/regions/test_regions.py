"""Regions of callsift.h: their lengths and counts, the samples inside them, and pausing."""
import math
import shutil
import signal
from functools import cache

import pytest

from support.commands import run
from support.recording import TICK_US, Recorded

WITHOUT_RSEQ = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}
LONG_PASS_CYCLES = 262_144  # from here on, a signal does not set a pass apart


@cache
def recorded(bench, source, *words, **options):
    return bench.record(bench.program(f"regions/{source}"), *words, **options)


def regions_of(recording, *flags):
    return {region["name"]: region for region in recording.json("--regions", *flags)["regions"]}


def field(recording, name, *flags):
    """That field of each region in which it is not 0."""
    return {key: region[name] for key, region in regions_of(recording, *flags).items()
            if region[name]}


def test_lengths_of_one_to_ten_measure_so_and_an_empty_region_next_to_nothing(bench):
    regions = regions_of(recorded(bench, "lengths.c", "chains"))
    assert regions["ten"]["median_ns"] / regions["one"]["median_ns"] == pytest.approx(10, rel=0.05)
    assert regions["empty"]["median_ns"] <= 10
    assert regions["empty"]["too_short"] and not regions["one"]["too_short"]
    assert [regions[name]["count"] for name in ("empty", "one", "ten", "inner")] == [
        20_000, 20_000, 20_000, 400_000]


def test_the_marks_of_nested_regions_are_subtracted_from_the_outer_one(bench):
    regions = regions_of(recorded(bench, "lengths.c", "chains"))
    # Left in, each nested pass would add more than twice the clock's cost.
    allowed = 20 * regions["shell"]["clock"]["cost_ns"] / 2
    assert regions["shell"]["median_ns"] < allowed
    assert regions["outer"]["median_ns"] == pytest.approx(
        20 * regions["inner"]["median_ns"], abs=allowed, rel=0.05)


def test_nanoseconds_agree_with_the_kernels_clock(bench):
    region = regions_of(recorded(bench, "lengths.c", "clocked"))["clocked"]
    assert region["median_ns"] == pytest.approx(20_000, rel=0.03)
    assert region["p90_ns"] == pytest.approx(60_000, rel=0.03)
    assert sum(row["count"] for row in region["histogram"]) == region["undisturbed"]
    assert region["undisturbed"] + region["set_apart"]["count"] == region["count"] == 5000


def test_a_program_built_for_the_first_interface_gets_its_own_readings_back(bench):
    region = regions_of(recorded(bench, "first_interface.c"))["old"]
    assert region["count"] == 1000
    allowed = 2 + region["set_apart"]["count"]
    for name, millions in dict(min=1, p10=100, median=500, p90=900, p99=990, max=1000).items():
        assert region[f"{name}_cycles"] / 1e6 == pytest.approx(millions, abs=allowed), name
    assert region["total_ns"] * region["clock"]["cycles_per_second"] / 1e9 == pytest.approx(
        500_500e6, rel=1e-3)


@pytest.mark.parametrize("env", [{}, WITHOUT_RSEQ], ids=["rseq", "without-rseq"])
def test_passes_that_were_switched_out_or_migrated_are_set_apart_and_counted(bench, env):
    recording = bench.record(bench.program("regions/lengths.c"), "disturbed", env=env)
    regions = regions_of(recording)
    sleepy, moving = regions["sleepy"], regions["moving"]
    assert sleepy["count"] == moving["count"] == 300
    assert 30 <= sleepy["set_apart"]["switched"] < 100 and sleepy["set_apart"]["migrated"] == 0
    assert sleepy["p99_ns"] < 500_000 < sleepy["set_apart"]["p90_ns"]
    assert moving["set_apart"]["migrated"] == int(recording.done.stdout)
    assert regions["asleep"]["undisturbed"] == 0 and regions["asleep"]["median_ns"] > 4.9e6
    assert "No pass was undisturbed (1 switched out)" in recording.output_of("report", "--regions")


def test_a_pass_is_not_blamed_for_a_sleep_that_came_before_it(bench):
    frame = regions_of(recorded(bench, "lengths.c", "frames"))["frame"]
    assert frame["count"] == 100 and frame["undisturbed"] > 50


def test_a_signal_sets_a_short_pass_apart_without_being_called_a_switch(bench):
    region = regions_of(recorded(bench, "lengths.c", "disturbed"))["signalled"]
    apart = region["set_apart"]
    # The machine can stall a pass until it is a long one. The total says how many at most.
    long_ones = region["mean_cycles"] * region["undisturbed"] // LONG_PASS_CYCLES
    assert 30 - min(long_ones, 10) <= apart["count"] < 100
    assert apart["interrupted"] > apart["switched"]


def test_threads_count_exactly_and_what_one_leaves_open_does_not_reach_the_next(bench):
    recording = recorded(bench, "lives.c", "threads")
    assert field(recording, "count") == {"shared": 200_000}
    assert field(recording, "unfinished") == field(recording, "unmatched") == {
        "left by its thread": 200}


@pytest.mark.parametrize("preloaded", [False, True])
def test_each_process_counts_its_own_passes(bench, preloaded):
    recording = recorded(bench, "lives.c", "forks", preloaded=preloaded)
    assert field(recording, "count") == {
        "both": 123, "shared": 2000, "many": 7, "round the fork": 1, "round the raw fork": 1}
    assert field(recording, "unmatched") == {"left by its thread": 2}
    child = recording.json("--by", "thread")["threads"]
    counts = [field(recording, "count", "--process", pid).get("both", 0)
              for pid in {thread["pid"] for thread in child}]
    assert sorted(filter(None, counts)) == [20, 103]


def test_marks_without_a_partner_are_counted_and_spoil_no_other_region(bench):
    recording = recorded(bench, "lives.c", "unpaired")
    assert field(recording, "count") == {"outer": 1, "recursive": 10_000}
    assert field(recording, "unfinished") == {"jumped out of": 50_000}
    assert field(recording, "unmatched") == {"never begun": 4}
    assert regions_of(recording)["never begun"]["median_ns"] is None
    text = recording.output_of("report", "--regions")
    assert "not timed: 50,000 passes" in text and "came 4 times" in text
    assert "50,004 marks had no partner" in recording.done.stderr


def test_a_signal_handler_may_make_passes_in_the_middle_of_a_mark(bench):
    recording = recorded(bench, "lives.c", "handlers")
    assert field(recording, "count") == {"everywhere": int(recording.done.stdout)}
    assert field(recording, "unfinished") == field(recording, "unmatched") == {}


def test_a_killed_program_loses_no_pass(bench):
    recording = recorded(bench, "lives.c", "killed", status=128 + signal.SIGKILL)
    assert field(recording, "count") == {"before the kill": 12_345}


def test_memory_does_not_grow_with_the_passes(bench):
    recording = recorded(bench, "lives.c", "many", 5_000_000)
    assert field(recording, "count") == {"many": 5_000_000}
    assert int(recording.done.stdout) < 2048
    assert recording.recording.stat().st_size < 500_000


def test_names_are_told_apart_by_their_text_up_to_a_limit_that_is_reported(bench):
    recording = recorded(bench, "lives.c", "names", 1100)
    assert field(recording, "count") == {f"name {each}": each % 5 + 1 for each in range(1024)}
    assert "more than 1024 names" in " ".join(recording.report["notes"])


def test_names_stay_text(bench):
    names = ["\x1b[2Jwipe", "two\nlines", "{} %s \"\\", "größe"]
    recording = recorded(bench, "lives.c", "named", *names, "x" * 1000)
    assert set(regions_of(recording)) == {*names, "x" * 256, ""}
    for text in (recording.output_of("report", "--regions"), recording.done.stderr):
        assert "\x1b" not in text and "two\nlines" not in text


def test_tallies_that_the_program_overwrote_harm_neither_it_nor_the_recording(bench):
    recording = bench.record(bench.program("regions/scribbler.cpp", "-std=c++20"))
    assert len(regions_of(recording)) >= 12
    assert recording.output_of("report", "--regions")
    assert recording.report["run"]["finished"] and recording.under("main") > 100_000


def totals(recording, *flags):
    return {row["name"]: row["total"] for row in recording.json(*flags)["functions"]}


def cpu_tolerance(microseconds):
    return 4 * math.sqrt(microseconds * TICK_US)


def test_region_selects_the_samples_inside_it_at_any_depth(bench):
    recording = recorded(bench, "phases.c", "nested", switches=True)
    whole = totals(recording)
    for region, inside in {"outer": {"in_outer", "in_inner"}, "inner": {"in_inner"}}.items():
        selected = totals(recording, "--region", region)
        for function in ("outside", "in_outer", "in_inner"):
            assert selected.get(function, 0) == pytest.approx(  # each stack is rounded
                whole[function] if function in inside else 0, abs=20)
    waits = totals(recording, "--region", "outer", "--metric", "blocked")
    assert waits["nap_inside"] > 150_000 and waits.get("nap_outside", 0) == 0
    assert set(regions_of(recording, "--region", "inner")) == {"inner"}


def test_merge_adds_up_the_passes_and_keeps_each_samples_region(bench):
    first = recorded(bench, "phases.c", "paused", switches=True)
    second = recorded(bench, "phases.c", "nested", switches=True)
    merged = Recorded(bench, bench.new_folder() / "all")
    copy = shutil.copy(second.recording, merged.recording.with_stem("copy"))
    done = bench.run("merge", first.recording, second.recording, copy, "-o", merged.recording)
    assert done.returncode == 0, done.stderr
    assert field(merged, "count") == {"while paused": 3, "outer": 2, "inner": 2}
    assert merged.json("--region", "inner")["total"] == pytest.approx(
        2 * second.json("--region", "inner")["total"], abs=20)


@pytest.mark.parametrize("flags, message", [
    (["--region", "middle"], "no region is named 'middle'. Choose among: inner, outer."),
    (["--regions", "--thread", "phases"], "but not --thread"),
    (["--regions", "--locks"], "different views")])
def test_bad_flags_are_refused(bench, flags, message):
    recording = recorded(bench, "phases.c", "nested", switches=True)
    done = bench.run("report", recording.recording, *flags)
    assert done.returncode == 2 and message in done.stderr and not done.stdout


@pytest.mark.parametrize("options", [{"switches": True}, {"frequency": 4000}], ids=str)
def test_paused_time_is_neither_shown_nor_scaled_into_the_rest(bench, options):
    recording = recorded(bench, "phases.c", "paused", **options)
    assert recording.under("unwanted") == 0
    # Of 1 s in all. Only the ends of each stretch are uncertain.
    assert recording.under() == pytest.approx(400_000, abs=cpu_tolerance(400_000) / 2)
    assert recording.under("kept") > recording.under() / 3
    assert field(recording, "count") == {"while paused": 3}
    assert "paused its own sampling" in " ".join(recording.report["notes"])
    if "switches" in options:
        assert recording.under("nap_outside", metric="blocked") > 50_000
        assert recording.under(metric="blocked") < 700_000  # it slept for over 1 s while paused


def test_passes_are_not_counted_while_nothing_is_recorded(bench):
    recording = recorded(bench, "lives.c", "unpaired", flags=("--paused",))
    assert regions_of(recording) == {}
    assert "No regions were recorded" in recording.output_of("report", "--regions")


@pytest.mark.parametrize("case", ["forks", "unpaired", "threads"])
def test_marks_do_nothing_without_the_profiler(bench, case):
    done = run([bench.program("regions/lives.c"), case])
    assert (done.returncode, done.stderr) == (0, "")
