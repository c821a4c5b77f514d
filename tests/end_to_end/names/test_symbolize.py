"""Naming a real recording again."""
import shutil

import pytest

from support.commands import output_of
from support.reading import MS, stack
from support.synthetic_recording import Sample, chunk, write_recording


@pytest.fixture
def stripped(bench):
    """A recording of a stripped program, and the folder that holds its debug file."""
    folder = bench.new_folder()
    program, debug = folder / "app", folder / "elsewhere" / "app.debug"
    debug.parent.mkdir()
    output_of("objcopy", "--only-keep-debug", bench.program("splits.c"), debug)
    output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", bench.program("splits.c"),
              program)
    return bench.record(program, "two_callers", 0.2), debug.parent


def leaf_of(recorded):
    return next((row for row in recorded.json()["functions"] if row["name"] == "leaf"), None)


def test_debug_files_that_arrive_later_give_names_and_end_the_advice(stripped):
    recorded, debug = stripped
    assert leaf_of(recorded) is None and "no symbols" in recorded.done.stderr
    total = recorded.under()
    recorded.output_of("symbolize", "--debug-dir", debug, "--source-map", "/=/moved/")
    assert leaf_of(recorded)["file"].startswith("/moved/")
    assert not any("no symbols" in note for note in recorded.json()["notes"])
    assert recorded.under() == pytest.approx(total, abs=20)


def test_names_are_never_lost_for_want_of_a_binary(stripped):
    recorded, debug = stripped
    recorded.output_of("symbolize", "--debug-dir", debug)
    named = recorded.json()
    shutil.rmtree(debug.parent)
    recorded.output_of("symbolize")
    assert recorded.json() == named


def test_a_recording_that_was_cut_short_takes_names(stripped):
    recorded, debug = stripped
    recorded.recording.write_bytes(recorded.recording.read_bytes()[:-5])
    recorded.output_of("symbolize", "--debug-dir", debug)
    shutil.rmtree(debug.parent)
    assert leaf_of(recorded) is not None


def test_a_growing_recording_is_left_alone(bench):
    done = bench.record(bench.callsift, "symbolize", "run.callsift", status=2).done
    assert "still being recorded" in done.stderr


def test_the_verdict_outlives_naming_and_merging(bench):
    recorded = bench.record("valgrind", "-q", "--tool=none", "true")
    verdict = [note for note in recorded.report["notes"] if "under an emulator" in note]
    assert len(verdict) == 1
    for _ in range(2):
        recorded.output_of("symbolize")
        assert recorded.json()["notes"].count(verdict[0]) == 1
    merged = recorded.recording.with_name("merged.callsift")
    recorded.output_of("merge", "-o", merged)
    assert "under an emulator" in bench.run("symbolize", merged).stderr


def test_a_verdict_that_an_earlier_release_kept_with_the_names_stays(reader, tmp_path):
    verdict = "Timings may be off: the machine was busy (other processes took 80% of the CPUs)."
    path = write_recording(tmp_path / "r", [Sample(stack("main"), MS)], address=0x1000)
    with path.open("ab") as out:
        out.write(chunk(15, [[2, b"libold.so has no symbols.", verdict.encode()]]))
    said = reader.run("symbolize", "r").stderr
    notes = reader.json("report", "r")["notes"]
    assert verdict in notes and "libold" not in str(notes)
    assert "total may be far too low" in said and "total may be far too low" in str(notes)
