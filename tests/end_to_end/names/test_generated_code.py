"""Names and stacks of code made at run time, by a program whose every frame is known."""
import os

import pytest

from support.perf_maps import record_and_tidy
from support.recording import Recorded

BASE = 0x10000000000
UNKNOWN = "[unknown code]"


def map_of(*names):
    return "".join(f"{BASE + 0x100 * number:x} 80 {name}\n" for number, name in enumerate(names))


def record(bench, kinds, text, before=None, seconds=0.1, **options):
    """`before` is a shell command that finds the map's path in $map."""
    # With frame pointers, an rbp that a generated function leaves alone leads to the root too.
    command = [bench.program("jit/generated.c", "-fno-omit-frame-pointer"), *kinds]
    if before:
        command = ["sh", "-c", f'map=/tmp/perf-$$.map; {before}; exec "$@"', "sh", *command]
    return record_and_tidy(bench, *command, input=text, env={"SECONDS_EACH": seconds}, **options)


def names_in(run):
    return {row["name"] for row in run.report["functions"]
            if row["module"] == "[jit]" or row["name"] == UNKNOWN}


def notes_of(run):
    return " ".join(run.report["notes"])


def complete_share(bench, kinds):
    """Having checked that each stack that is called complete is true."""
    truth = tuple(kind if kind.startswith("native") else f"{kind}{n}"
                  for n, kind in enumerate(kinds))
    run = record(bench, kinds, map_of(*truth), seconds=1, frequency=2000)
    complete = whole = 0
    for stack, amount in run.stacks().items():
        frames = tuple(name for name in stack if name != "compute")
        if not set(frames) & set(truth):
            continue
        whole += amount
        if frames[0] == "[truncated]":
            assert ";".join(frames[1:]) in ";".join(truth)
            continue
        complete += amount
        below = frames[frames.index("main") + 1:]
        assert below == ("drive", *truth)[:len(below)]
    assert whole > 500_000
    return complete / whole


@pytest.mark.parametrize("kinds", [
    ["framed", "littered", "framed_leaf"], ["framed", "native", "littered", "native_leaf"]])
def test_walks_pass_through_generated_frames_to_the_root(bench, kinds):
    # The first samples come before the recorder has seen where the code lies.
    assert complete_share(bench, kinds) > 0.7


@pytest.mark.parametrize("kinds", [
    ["framed", "frameless_leaf"], ["littered", "frameless", "framed_leaf"],
    ["framed", "popping_leaf"], ["frameless", "native_leaf"],
    ["framed", "clobbering", "native_leaf"]])
def test_code_without_a_frame_pointer_is_truncated_and_skips_no_caller(bench, kinds):
    assert complete_share(bench, kinds) < 0.5


def test_names_written_at_exit_stay_in_the_recording_as_text(bench):
    name = "<b>void a.B::c(int, long)</b> é"
    run = record(bench, ["framed_leaf"], map_of(name), preloaded=True, unprivileged=True)
    assert names_in(run) == {name}
    assert not os.path.exists(f"/tmp/perf-{int(run.done.stdout)}.map")
    for form in ["callgrind", "pprof", "firefox", "html"]:
        run.output_of("export", "--format", form, "-o", run.recording.with_suffix(f".{form}"))


def test_instructions_and_names_survive_merging_and_naming_again(bench):
    run = record(bench, ["framed_leaf"], map_of("spinner"), seconds=0.4)
    merged = Recorded(bench, bench.new_folder() / "merged")
    run.output_of("merge", "-o", merged.recording)
    merged.output_of("symbolize")
    for each in [run, merged]:
        listing = each.output_of("annotate", "spinner", "--asm")
        assert "push rbp" in listing and "imul rax, rax" in listing
        assert "gone before" not in listing


def test_code_without_a_map_is_unknown_and_the_note_names_the_file(bench):
    run = record(bench, ["framed_leaf"], "")
    assert names_in(run) == {UNKNOWN}
    assert f"/tmp/perf-{int(run.done.stdout)}.map" in notes_of(run)


@pytest.mark.parametrize("text, note", [
    (map_of("cut_short_he")[:-1], "Line 1 of"),
    (f"\n{BASE:x} 8z wrong\n{BASE:x}\n{BASE:x} -80 wrong\n", "like 2 more"),
    ("0 ffffffffffffffff wrong\n", "Line 1 of"),
    (map_of("one") + map_of("another"), "")])
def test_a_line_that_cannot_be_believed_names_nothing(bench, text, note):
    run = record(bench, ["framed_leaf"], text)
    assert names_in(run) == {UNKNOWN}
    assert note in notes_of(run)


def test_good_lines_survive_bad_neighbours(bench):
    run = record(bench, ["framed_leaf"], f"nonsense\n0x{BASE:016X}\t0x80  good name \r\n12")
    assert names_in(run) == {"good name"}


def test_an_earlier_processs_lines_are_passed_over(bench):
    stale = f"printf '{map_of('stale')}' > $map"
    run = record(bench, ["framed_leaf"], "", before=stale)
    assert names_in(run) == {UNKNOWN}
    assert "was left by an earlier process" in notes_of(run)
    run = record(bench, ["framed", "native_leaf"], f"{BASE + 0x800:x} 80 elsewhere\n", before=stale,
                 seconds=0.5)
    assert names_in(run) == {UNKNOWN}
    assert names_in(record(bench, ["framed_leaf"], map_of("fresh"), before=stale)) == {"fresh"}


@pytest.mark.parametrize("before, note", [
    ("umask 0", "can be written by any user"),
    ('touch own; ln -s "$PWD/own" $map', "is not a plain file"),
    pytest.param(f"printf '{map_of('planted')}' > $map; chown nobody $map; exec </dev/null",
                 "belongs to another user",
                 marks=pytest.mark.skipif(os.geteuid() != 0, reason="only root can chown"))])
def test_a_file_that_others_control_is_not_used(bench, before, note):
    run = record(bench, ["framed_leaf"], map_of("planted"), before=before)
    assert names_in(run) == {UNKNOWN}
    assert note in notes_of(run)


def test_a_fifo_in_the_maps_place_does_not_hang_the_recorder(bench):
    run = record(bench, ["framed_leaf"], "", before="mkfifo $map")
    assert "is not a plain file" in notes_of(run)


def test_a_map_written_at_exit_does_not_name_the_code_that_was_there_before(bench):
    run = record(bench, ["framed_leaf", "then", "other_leaf"], map_of("second"), seconds=1.5)
    # The second has no frame, so only a sample at its `ret` has callers, as all of the first's do.
    assert run.under(UNKNOWN, "drive") > 700_000
    assert run.under("second", "drive") < run.under("second") / 10
