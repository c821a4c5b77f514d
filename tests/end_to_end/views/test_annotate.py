"""`callsift annotate`, on a real program and on sources that have gone or changed."""
import os
import re
import shutil
import subprocess

import pytest

from support import PROGRAMS
from support.recording import share_tolerance
from support.synthetic_recording import Function, Sample, write_recording


@pytest.fixture(scope="module")
def program(bench):
    return bench.program("hot_lines.c")


@pytest.fixture(scope="module")
def recording(bench, program):
    return bench.record(program).recording


def annotated(reader, *words):
    function, = reader.json("annotate", *words)["functions"]
    return function


def test_lines_have_their_known_shares(reader, recording):
    stir = annotated(reader, recording, "stir")
    source = (PROGRAMS / "hot_lines.c").read_text().splitlines()
    assert all(row["text"] == source[row["line"] - 1] for row in stir["lines"])
    assert stir["lines"][0]["text"].startswith("KEPT_APART void stir") and not stir["notes"]
    hot, call = ([row for row in stir["lines"] if mark in row["text"]][0]
                 for mark in ("the hot line", "the call"))
    assert hot["total"] / stir["total"] == pytest.approx(
        0.75, abs=share_tolerance(0.75, stir["total_samples"]))
    assert call["total"] == reader.costs(recording)["rest"][1]
    assert re.search(r"% .* 7 +burn\(3 \* seconds\);", reader.text("annotate", recording, "stir"))


def test_instructions_are_objdumps_and_hold_all_the_cost(reader, program, recording):
    stir = annotated(reader, recording, "stir", "--asm")
    dump = subprocess.check_output(["objdump", "--disassemble=stir", "-Mintel",
                                    "--no-show-raw-insn", program], text=True)
    theirs = {int(a, 16): text for a, text in re.findall(r"^ +(\w+):\t(.*)", dump, re.MULTILINE)}
    ours = {int(row["address"], 16): row for row in stir["instructions"]}
    assert list(ours) == list(theirs)
    assert sum(row["total"] for row in ours.values()) == stir["total"]
    call, = (ours[address] for address, text in theirs.items() if "<rest>" in text)
    assert re.fullmatch(r"call 0x\w+ <rest>", call["text"]) and call["line"] == 8
    assert call["total"] == reader.costs(recording)["rest"][1]


def test_an_inlined_function_shows_only_its_own_instructions(reader, recording):
    compute = annotated(reader, recording, "compute", "--asm")
    assert sum(row["self"] for row in compute["instructions"]) == compute["self"] > 0
    assert any(row["text"].startswith("imul") for row in compute["instructions"])
    assert not any(row["text"].startswith(("call", "ret")) for row in compute["instructions"])


def test_a_replaced_binary_is_not_disassembled(bench, reader, program):
    copy = shutil.copy(program, bench.new_folder())
    recording = bench.record(copy).recording
    shutil.copy(bench.program("hot_lines.c", "-O1"), copy)
    stir = annotated(reader, recording, "stir", "--asm")
    assert not stir["instructions"] and "No instructions can be shown" in stir["notes"][0]


def test_a_source_that_moved_or_changed_is_said(reader, recording, tmp_path):
    words = [recording, "stir", "--source-map", f"{PROGRAMS}={tmp_path}"]
    stir = annotated(reader, *words)
    assert "is missing: No such file" in stir["notes"][0]
    assert sum(row["total"] for row in stir["lines"]) == stir["total"]
    copy = shutil.copy2(PROGRAMS / "hot_lines.c", tmp_path)
    assert annotated(reader, *words)["notes"] == []
    os.truncate(copy, 100)
    changed, short = annotated(reader, *words)["notes"]
    assert "changed after the profiled program was built" in changed and "has no line" in short


def test_a_source_stays_text_and_a_fifo_is_not_read(reader, tmp_path):
    (tmp_path / "a.c").write_bytes(b"\xef\xbb\xbf" + b"\tx = '\x1b[2J\xff';\r\n" * 20)
    os.mkfifo(tmp_path / "fifo.c")
    write_recording(tmp_path / "r", [Sample([(Function(b"f", name),)], 1000)
                                     for name in (b"a.c", b"fifo.c")])
    text = reader.text("annotate", "r", "f", "--asm")
    assert "12          x = '\\x1b[2J\\xff';\n" in text and "Not a regular file" in text
    assert all(line.isprintable() for line in text.split("\n"))


def test_a_callgrind_file_is_annotated_with_its_calls(reader, tmp_path):
    (tmp_path / "a.c").write_text("int f() {\n  g();\n}\n")
    (tmp_path / "cg").write_text(
        "events: Ir\nfl=a.c\nfn=f\n2 5\ncfn=g\ncalls=1 9\n2 7\nfn=g\n9 7\n")
    assert [(row["self"], row["total"]) for row in annotated(reader, "cg", "f")["lines"]] == [
        (0, 0), (5, 12), (0, 0)]


@pytest.mark.parametrize("words, cause", [([], "then one function"),
                                          (["stirr"], "Did you mean 'stir'")])
def test_a_bad_request_names_the_way_out(reader, recording, words, cause):
    assert cause in reader.refusal("annotate", recording, *words)
