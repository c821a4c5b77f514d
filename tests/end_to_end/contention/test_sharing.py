"""`record --sharing` and `report --sharing`, against the addresses that the program prints.

Nothing here needs the threads to slow each other down, or even to have a CPU each.
"""
import os
import shutil
from pathlib import Path

import pytest

from support import PROGRAMS
from support.recording import Recorded

SOURCE = "sharing/counters.cpp"


def record(bench, layout, manner, *build, compiler=None, **options):
    program = bench.program(SOURCE, "-std=c++20", *build, compiler=compiler)
    return bench.record(program, layout, manner, **{"flags": ["--sharing"], **options})


def source_line(mark):
    lines = (PROGRAMS / SOURCE).read_text().splitlines()
    return 1 + next(n for n, line in enumerate(lines) if line.endswith(f"// line: {mark}"))


def the_line(run):
    """The one shared line, having checked that each thread is seen where it says it counted."""
    [line] = run.json("--sharing")["lines"]
    seen = {(use["tid"], int(line["address"], 16) + use["offset"]) for use in line["uses"]}
    assert sorted(address for _, address in seen) == [int(a, 16) for a in run.done.stdout.split()]
    assert len({tid for tid, _ in seen}) == 2
    assert {use["size"] for use in line["uses"]} == {8}
    return line


def data_of(line):
    return {use["data"] for use in line["uses"]}


@pytest.fixture(scope="module")
def neighbours(bench):
    return record(bench, "tallies", "atomic")


@pytest.mark.parametrize("manner", ["store", "atomic"])
@pytest.mark.parametrize("layout, kind, symbol, data", [
    ("tallies", "false", "tallies", {"tallies[0].hits", "tallies[1].hits"}),
    ("common", "true", "common", {"common[0]"}),
    ("heap", "false", "[heap]", {None}),
    ("common-heap", "true", "[heap]", {None})])
def test_counters_on_one_line_are_reported(bench, layout, manner, kind, symbol, data):
    line = the_line(record(bench, layout, manner))
    assert (line["kind"], line["symbol"], data_of(line)) == (kind, symbol, data)
    assert {use["access"] for use in line["uses"]} == {"atomic" if manner == "atomic" else "write"}
    assert {(Path(use["function"]["file"]).name, use["function"]["line"])
            for use in line["uses"]} == {("counters.cpp", source_line(manner))}
    assert ("alignas(64)" in line["fix"]) == (kind == "false")


@pytest.mark.parametrize("layout, manner", [
    ("padded", "store"), ("padded", "atomic"), ("padded-heap", "atomic"), ("common", "read"),
    ("tallies", "read"), ("tallies", "in-turn"), ("common-heap", "in-turn")])
def test_harmless_layouts_are_not_reported(bench, layout, manner):
    run = record(bench, layout, manner)
    report = run.json("--sharing")
    assert report["lines"] == []
    assert report["decoded"]["access"] >= 40, "an empty list would prove nothing"
    assert "No shared cache line" in run.output_of("report", "--sharing")


def test_a_reader_beside_a_writer_shares_falsely(bench):
    line = the_line(record(bench, "grid", "write-and-read"))
    assert line["kind"] == "false"
    assert {use["access"] for use in line["uses"] if use["data"] == "grid[1][2]"} == {"read"}
    assert "write" in {use["access"] for use in line["uses"] if use["data"] == "grid[0][3]"}


@pytest.mark.parametrize("compiler, options", [("g++", ["-gdwarf-4", "-no-pie"]), ("clang++", [])])
def test_members_are_named_without_the_insides_of_std_atomic(bench, compiler, options):
    line = the_line(record(bench, "members", "atomic", *options, compiler=compiler))
    assert data_of(line) == {"shop::queue.taken", "shop::queue.given"}
    assert "Put shop::queue.given and shop::queue.taken on different cache lines" in line["fix"]


def test_offsets_stand_in_for_members_and_names_outlive_the_binary(bench):
    program = shutil.copy(bench.program(SOURCE, "-std=c++20", "-g0"), bench.new_folder())
    run = bench.record(program, "tallies", "atomic", flags=["--sharing"])
    os.remove(program)
    assert data_of(the_line(run)) == {"tallies+0x8", "tallies+0x18"}


def test_the_variable_turns_it_on_under_a_bare_preload_at_the_kernels_tick(bench):
    run = record(bench, "tallies", "atomic", preloaded=True, frequency=250, unprivileged=True,
                 env={"CALLSIFT_SHARING": "1"})
    assert the_line(run)["symbol"] == "tallies"


def test_the_text_gives_the_same_findings(neighbours):
    text = neighbours.output_of("report", "--sharing")
    for part in ["False sharing in tallies", "8-15", "24-31", "tallies[1].hits", "add_atomically",
                 f"counters.cpp:{source_line('atomic')}", "Fix: Give each element of tallies"]:
        assert part in text
    assert "report --sharing" in neighbours.done.stderr


def test_a_lines_time_is_that_of_the_code_that_uses_it(neighbours):
    [total] = [row["total"] for row in neighbours.report["functions"]
               if row["name"].startswith("add_atomically")]
    assert total / 4 < the_line(neighbours)["time"] <= total * 1.001


def test_selecting_one_thread_or_a_time_applies_to_lines(neighbours):
    whole = the_line(neighbours)
    tids = sorted({use["tid"] for use in whole["uses"]})
    assert neighbours.json("--sharing", "--thread", tids[0])["lines"] == []
    both = neighbours.json("--sharing", "--thread", tids[0], "--thread", tids[1])
    assert both["lines"] == [whole]
    assert neighbours.json("--sharing", "--to", "5ms")["lines"] == []


def test_merging_says_that_it_drops_the_registers(bench, neighbours):
    merged = Recorded(bench, bench.new_folder() / "merged")
    neighbours.output_of("merge", "-o", merged.recording)
    assert "Merging dropped the registers" in " ".join(merged.report["notes"])
    assert bench.run("report", "--sharing", merged.recording).returncode != 0


def test_a_recording_without_registers_names_the_flag(bench):
    run = bench.record("true", flags=["--no-sharing"], env={"CALLSIFT_SHARING": "1"})
    for flags in [[], ["--json"]]:
        done = bench.run("report", "--sharing", *flags, run.recording)
        assert (done.returncode != 0, done.stdout) == (True, "")
        assert "callsift record --sharing" in done.stderr


def test_flags_that_cannot_apply_and_a_bad_variable_are_refused(bench, neighbours):
    done = bench.run("report", "--sharing", "--hide", "main", neighbours.recording)
    assert done.returncode != 0 and "--hide does not apply to --sharing" in done.stderr
    done = bench.run("record", "--", "true", env={"CALLSIFT_SHARING": "maybe"})
    assert done.returncode != 0 and "CALLSIFT_SHARING is 'maybe'" in done.stderr
