"""Our Markdown as GitHub's parser reads it, and our CSV as Python's does."""
import csv
import io
import re
import subprocess
from html.parser import HTMLParser

import pytest

from support.commands import callsift
from support.gate_runs import record
from support.synthetic_recording import AWKWARD_NAMES, Function

MARKUP = ["operator|(a, b)", "a\\|b", "ends\\", "*x* _y_ ~~z~~", "[a](//b) ![c](d)", "<b>&amp;",
          "@someone #1", "www.example.org", "a,b", 'say "x"']
FORMULAS = ["=1+1", "+[Class method]", "-1+1", "@SUM(1)", "  =1", "a;=1", 'a;"=1']
NAMES = [*AWKWARD_NAMES, b"`x` <i>", b"\t=1", *(name.encode() for name in MARKUP + FORMULAS)]
OUR_TAGS = {"h3", "p", "table", "thead", "tbody", "tr", "th", "td", "code", "ul", "li"}


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.rows, self.code, self.prose, self.in_code = set(), [], [], "", False
        extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough"]
        self.feed(subprocess.run(["cmark-gfm", "--unsafe", *extensions], input=markdown, text=True,
                                 capture_output=True, check=True).stdout)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.in_code = tag == "code"
        if tag == "tr":
            self.rows.append([])

    def handle_endtag(self, tag):
        self.in_code = False

    def handle_data(self, data):
        if self.in_code:
            self.code.append(data)
        else:
            self.prose += data
        if self.rows and data.strip():
            self.rows[-1].append(data)


def rows_of(text):
    rows = list(csv.reader(io.StringIO(text), strict=True))
    assert {len(row) for row in rows} == {len(rows[0])}
    return [dict(zip(rows[0], row)) for row in rows[1:]]


def assert_no_formula(text):
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(text), delimiter=delimiter):
            for cell in row:
                assert not re.match(r"\s*[=+@-]", cell) or re.fullmatch(r"-[\d.e+-]+", cell), cell


@pytest.fixture
def awkward(reader):
    """The files' names, which hold markup too."""
    return [record(reader, file, {Function(name, name, name): count for name in NAMES},
                   notes=[file.encode() + b" <u> @someone"])
            for file, count in [("=*a*", 100), ("@someone<b>", 900)]]


def test_names_stay_text_in_markdown(reader, awkward):
    page = Rendered(reader.text("diff", *awkward, "--markdown", "--limit", "0", "--full-names"))
    assert page.tags <= OUR_TAGS and "someone" not in page.prose
    assert set(MARKUP + FORMULAS[:4] + awkward) <= set(page.code)
    assert sum(row[8:9] == ["slower"] for row in page.rows) == len(NAMES)


def test_a_comment_stays_short(reader):
    for file, count in [("a", 100), ("b", 900)]:
        record(reader, file, {f"f{n}" + "x" * 2000: count for n in range(50)},
               notes=[f"{file}{'y' * n}".encode() * 5 for n in range(150)])
    assert len(reader.text("diff", "a", "b", "--markdown")) < 65_536


def test_names_never_become_formulas(reader, awkward):
    text = reader.text("diff", *awkward, "--csv")
    assert_no_formula(text)
    assert {"'=1+1", "'@SUM(1)", "a,b", 'say "x"'} <= {row["name"] for row in rows_of(text)}


def test_csv_has_the_figures_of_json(reader, awkward):
    words = ["diff", *reversed(awkward)]
    found, rows = reader.json(*words), rows_of(reader.text(*words, "--csv"))
    changes = [found["whole"], found["wall"],
               *(row[cost] for row in found["functions"] for cost in ("self", "total"))]
    assert rows[0]["verdict"] == found["verdict"] == "not slower"
    for row, change in zip(rows[1:], changes, strict=True):
        assert row["verdict"] == change["verdict"]
        keys = ["before", "after", "change"]
        assert [float(row[key]) for key in [*keys, "change_low", "change_high"]] == pytest.approx(
            [*map(change.get, keys), *change["change_ci"]])


@pytest.mark.parametrize("command", ["stat", "compare"])
def test_commands_stay_text_too(build, tmp_path, command):
    (tmp_path / "=true").symlink_to("/bin/true")
    line = "true '<b>|`@someone;=1'"
    sides = ["--against", line, "=true"] if command == "stat" else [
        "--before", line, "--after", "./=true"]

    def output(form):
        return callsift(build, command, form, "--runs", 2, "--fail-above", "1000000%", *sides,
                        cwd=tmp_path, env={"PATH": f"{tmp_path}:/usr/bin:/bin"}).stdout

    page = Rendered(output("--markdown"))
    assert page.tags <= OUR_TAGS and "someone" not in page.prose and "not slower" in page.prose
    assert any(row[0] == "Wall time" for row in page.rows)
    text = output("--csv")
    assert_no_formula(text)
    assert "not slower" in {row["verdict"] for row in rows_of(text)}
