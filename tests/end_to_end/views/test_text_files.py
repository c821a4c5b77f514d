"""Reading callgrind files and folded stacks."""
import lzma

import pytest

from support.synthetic_recording import random_recursive_samples, write_recording

FOLDED = "main;größe (a b);dot 30\nmain;größe (a b) 10\nmain;</script> 2\n"
CALLGRIND = """# callgrind format
positions: instr line
events: Ir Dr
fn=(2) größe (a b)
fl=(1) a.c
fn=(1) main
0x10 3 5
cfi=(2) b.c
cfn=(2)
calls=2 +0x100 20
+2 * 40 9
jump=1 +4 +1
* *
fi=(3) a.h
+4 +1 0x2 1
fl=(2)
fn=(2)
0x110 20 30 9
part: 2
events: Dr Ir
fl=(2)
fn=(2)
-16 21 0 10
"""
COSTS = {FOLDED: {"main": (0, 42), "größe (a b)": (10, 40), "dot": (30, 30), "</script>": (2, 2)},
         CALLGRIND: {"main": (7, 47), "größe (a b)": (40, 40)}}


@pytest.mark.parametrize("text", COSTS, ids=["folded", "callgrind"])
@pytest.mark.parametrize("saved", [
    lambda text: text, lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text,
    lambda text: "\n" + text.replace("\n", " \n\n"), str.rstrip, lambda text: "# by me\n" + text,
], ids=["clean", "crlf", "bom", "blank lines", "no final newline", "comment"])
def test_how_a_file_was_saved_does_not_matter(reader, tmp_path, text, saved):
    (tmp_path / "file").write_bytes(saved(text).encode())
    assert reader.costs("file") == COSTS[text]


def test_costs_stay_in_the_files_own_unit(reader, tmp_path):
    (tmp_path / "file").write_text(CALLGRIND)
    document = reader.json("report", "file", "--event", "Dr")
    assert (document["unit"], document["total"]) == ("Dr", 10)
    assert " us" not in reader.text("report", "file")
    assert {row["name"]: row["self"] for row in reader.json("report", "file", "--by", "line")[
        "lines"]} == {"a.c:3": 5, "a.h:4": 2, "b.c:20": 30, "b.c:21": 10}
    reader.run("export", "file", "-o", "again.callgrind")
    assert reader.costs("again.callgrind") == COSTS[CALLGRIND]
    assert reader.json("report", "again.callgrind")["unit"] == "Ir"


def test_calls_are_never_passed_off_as_stacks(reader, tmp_path):
    (tmp_path / "file").write_text(CALLGRIND)
    assert reader.folded("file") == {"main": 7, "größe (a b)": 40}
    assert "no stacks" in reader.run("export", "file", "--format", "folded").stderr
    callee, = reader.json("report", "file", "--function", "main")["functions"][0]["callees"]
    assert (callee["total"], callee["line"], callee["called_at"]["line"]) == (40, 20, 3)


def test_a_pipe_is_read_and_fractions_add_up(reader):
    assert reader.json("report", "/dev/stdin", input="event::a 1.5\nb 2.5\nc 1e3")["total"] == 1004


@pytest.mark.parametrize("seed", range(3))
def test_our_own_exports_read_back_as_the_recording(reader, tmp_path, seed):
    write_recording(tmp_path / "r", random_recursive_samples(seed))
    reader.run("export", "r", "-o", "out.folded")
    reader.run("export", "r", "-o", "out.callgrind")
    assert reader.costs("out.folded") == reader.costs("r")
    read = reader.costs("out.callgrind")
    assert {name: (own + read.get(name + "'2", [0])[0], total)
            for name, (own, total) in read.items() if "'" not in name} == reader.costs("r")


def test_a_callgrind_file_cut_short_is_said(reader, tmp_path):
    (tmp_path / "file").write_text("events: Ir\nsummary: 9\nfn=f\n1 5\n")
    assert "cut short" in reader.text("report", "file")


@pytest.mark.parametrize("text, words, cause", [
    ("a 1\n\na;b\n", "", "line 3: expected frames"),
    ("a 1\r\na -2\r\n", "", "line 2: expected frames"),
    ("a nan", "", "line 1"),
    ("a 99999999999999999999", "", "too large"),
    ("a 9000000000000000\nb 9000000000000000", "", "line 2: the counts add up to too much"),
    ("\n\n", "", "is empty"),
    (lzma.compress(b"a 1"), "", "compressed"),
    ("a 1".encode("utf-16"), "", "UTF-16"),
    ("events: Ir\nfn=f\n1 x\n", "", "line 3: expected a whole number"),
    ("events: Ir\nfn=f\n1 2 3\n", "", "line 3: there are more costs than events"),
    ("events: Ir\n1 2\n", "", "line 2: a cost comes before any 'fn='"),
    ("events: Ir\nfn=(4)\n", "", "line 2: no earlier line"),
    ("events: Ir\nfn=f\ncfn=g\ncalls=1 1\nfn=g\n", "", "line 5: expected the cost of a call"),
    ("version: 1\nfn=f\n1 2\n", "", "line 3: a cost comes before the 'events:'"),
    (CALLGRIND, "--event Bc", "choose one of Ir, Dr"),
    (CALLGRIND, "--metric blocked", "--event among"),
    (CALLGRIND, "--top-down", "needs stacks"),
    (CALLGRIND, "--hide main", "needs stacks"),
    (FOLDED, "--event Ir", "is for callgrind files"),
    (FOLDED, "--from 1", "hold no threads or times"),
    (FOLDED, "--by thread", "hold no threads"),
])
def test_bad_input_names_its_line_and_cause(reader, tmp_path, text, words, cause):
    (tmp_path / "file").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert cause in reader.refusal("report", "file", *words.split())
