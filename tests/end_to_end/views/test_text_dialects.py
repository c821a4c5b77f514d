"""What particular tools write as callgrind files and folded stacks."""
import gzip

import pytest

PY_SPY = """<module> (app.py:40);load (app.py:7) 3
<module> (app.py:41);fit (C:\\Lib (x86)\\model.py:12) 5
<module> (app.py:41);fit (C:\\Lib (x86)\\model.py:13) 6
<module> (app.py:40);<module> (other.py) 2
 4
worker (tid 12);f(int (*)(char)) 1
"""
XDEBUG = """version: 1
creator: xdebug 3.3.1 (PHP 8.3.1)
cmd: /www/index.php
part: 1
positions: line

events: Time_(10ns) Memory_(bytes)

fl=(1) /www/index.php
fn=(1) render
4 700 -32

fl=(1)
fn=(2) {main}
1 100 64
cfl=(1)
cfn=(1)
calls=1 0 0
9 700 0

summary: 1000 4096
"""


def test_py_spys_frames_are_functions_with_lines(reader, tmp_path):
    (tmp_path / "file").write_text(PY_SPY)
    rows = reader.json("report", "file")["functions"]
    assert {(row["name"], row["file"]): (row["self"], row["total"]) for row in rows} == {
        ("<module>", "app.py"): (0, 16), ("<module>", "other.py"): (2, 2),
        ("load", "app.py"): (3, 3), ("fit", "C:\\Lib (x86)\\model.py"): (11, 11),
        ("[unknown]", None): (4, 4), ("worker (tid 12)", None): (0, 1),
        ("f(int (*)(char))", None): (1, 1)}
    lines = reader.json("report", "file", "--by", "line")["lines"]
    assert {row["line"]: row["self"] for row in lines if row["function"] == "fit"} == {12: 5, 13: 6}
    assert reader.folded("file")["<module> (app.py:40);load (app.py:7)"] == 3


def test_numbers_alone_are_no_stacks_and_two_counts_are_pointed_out(reader, tmp_path):
    (tmp_path / "file").write_text("1\n2\n")
    assert "no line has frames" in reader.refusal("report", "file")
    (tmp_path / "file").write_text("a;b 1 2\na;c 3 4\n")
    assert "two numbers" in reader.text("report", "file")


@pytest.mark.parametrize("text, total, is_cut", [
    (XDEBUG, 1000, False),
    (2 * ("\n==== NEW PROFILING FILE ====\n" + XDEBUG), 2000, False),
    (XDEBUG.replace("summary: 1000 4096\n", "").replace("}\n", "}\nsummary: 1000\n"), 1000, False),
    (XDEBUG.split("summary")[0], 800, True),
    (XDEBUG + XDEBUG.split("summary")[0], 1600, True),
], ids=["whole", "appended", "version 2", "cut", "second run cut"])
def test_only_a_file_without_its_end_is_called_cut_short(reader, tmp_path, text, total, is_cut):
    (tmp_path / "file").write_text(text)
    document = reader.json("report", "file")
    assert (document["total"], "cut short" in str(document["notes"])) == (total, is_cut)


@pytest.mark.parametrize("text", [PY_SPY, XDEBUG], ids=["folded", "callgrind"])
def test_gzipped_text_reads_as_the_plain(reader, tmp_path, text):
    (tmp_path / "plain").write_text(text)
    packed = gzip.compress(text[:50].encode()) + gzip.compress(text[50:].encode())
    (tmp_path / "packed").write_bytes(packed)
    assert reader.json("report", "packed") == reader.json("report", "plain")
    (tmp_path / "packed").write_bytes(packed[:-9])
    assert "gzip file that is damaged or cut short" in reader.refusal("report", "packed")
