"""A metric in bytes, added as one row of the table, is right in every view and export."""
import csv
import json
import os
import re
import subprocess

import pytest

from support.browser import Page, chromium
from support.callgrind_annotate import annotate
from support.reading import MS, Reader, stack
from support.synthetic_recording import Sample, write_recording

ALLOCATED = 7
MIB = 1 << 20


def allocations(scale=1):
    """In `grow` 3 MiB on the first thread, and in `parse` 1 MiB on the second, which is later."""
    return ([Sample(stack("main grow"), scale * 3 * MIB // 64, ALLOCATED, 0, 100 * MS)] * 64
            + [Sample(stack("main parse"), MIB // 64, ALLOCATED, 1, 900 * MS)] * 64
            + [Sample(stack("main spin"), 500 * MS)])


@pytest.fixture
def reader(build, tmp_path):
    write_recording(tmp_path / "r", allocations(), workers=[b"worker"])
    return Reader(build / "tests/new_metric", tmp_path)


def test_the_usual_build_lacks_it(build, reader, tmp_path):
    assert "Choose one of" in Reader(build, tmp_path).refusal("report", "r", "--metric=bytes")
    assert "critical or bytes" in " ".join(reader.text("report", "--help").split())


def test_it_stays_out_of_the_other_metrics(reader, tmp_path):
    assert reader.costs("r") == {"spin": (500_000, 500_000), "main": (0, 500_000)}
    write_recording(tmp_path / "time", allocations()[-1:])
    assert "does not hold the metric 'bytes'" in reader.refusal("report", "time", "--metric=bytes")


@pytest.mark.parametrize("words, amounts", [
    ("report r", "3.0 3.0 1.0 1.0 4.0"),
    ("report r --by module", "4.0 4.0"),
    ("report r --by file", "4.0 4.0"),
    ("report r --by line", "3.0 3.0 1.0 1.0 4.0"),
    ("report r --by thread", "3.0 1.0"),
    ("report r --by process", "4.0"),
    ("report r --by rank", "4.0 3.0 3.0 3.0 1.0 1.0 1.0"),
    ("report r --top-down", "4.0 3.0 3.0 1.0 1.0"),
    ("report r --bottom-up", "3.0 3.0 1.0 1.0"),
    ("report r --function main", "4.0 3.0 1.0"),
    ("report r --from 500ms", "1.0 1.0 1.0"),
    ("report r --thread worker --hide parse", "1.0 1.0"),
    ("annotate r grow", "3.0 3.0 3.0 3.0"),
])
def test_each_view_shows_bytes(reader, words, amounts):
    words = [*words.split(), "--metric=bytes"]
    assert re.findall(r"([\d.]+) MiB", reader.text(*words)) == amounts.split()
    document = reader.json(*words)
    assert (document["metric"], document.get("cost_unit", document["unit"])) == ("bytes", "bytes")
    assert f": {int(float(amounts.split()[0]) * MIB)}," in json.dumps(document)


def test_merging_adds_it_up(reader, tmp_path):
    write_recording(tmp_path / "s", allocations(), workers=[b"worker"])
    reader.run("merge", "r", "s", "-o", "m")
    assert reader.costs("m.callsift", "--metric=bytes")["main"] == (0, 8 * MIB)


def test_each_form_of_a_diff_shows_bytes(reader, tmp_path):
    write_recording(tmp_path / "s", allocations(scale=3), workers=[b"worker"])
    words = ["diff", "r", "s", "--metric=bytes"]
    assert "The whole grew by 6.0 MiB (+150.0%)" in reader.text(*words)
    assert "| Bytes allocated | 4.0 MiB | 10.0 MiB |" in reader.text(*words, "--markdown")
    assert reader.json(*words)["whole"]["change"] == 6 * MIB
    whole = list(csv.DictReader(reader.text(*words, "--csv").splitlines()))[1]
    assert (whole["unit"], whole["after"], whole["verdict"]) == ("bytes", str(10 * MIB), "slower")


def test_folded_stacks_hold_bytes(reader):
    assert reader.folded("r", "--metric=bytes") == {"main;grow": 3 * MIB, "main;parse": MIB}


def test_callgrind_annotate_finds_the_event(reader, tmp_path):
    reader.run("export", "r", "-o", "r.callgrind")
    assert "event: Bytes : Bytes allocated\n" in (tmp_path / "r.callgrind").read_text()
    total, costs = annotate(tmp_path / "r.callgrind", "Bytes")
    assert (total, dict(costs)["grow"]) == (4 * MIB, 3 * MIB)


def test_pprof_knows_the_unit(reader, tmp_path):
    reader.run("export", "r", "-o", "r.pprof")
    top = subprocess.check_output(["go", "tool", "pprof", "-top", "-sample_index=bytes", "r.pprof"],
                                  cwd=tmp_path, text=True, timeout=120,
                                  env={"PATH": os.environ["PATH"], "HOME": str(tmp_path)})
    assert re.search(r"3MB +75\.00%.* grow", top), top


def test_the_firefox_profile_weighs_bytes_at_their_moments(reader):
    document = json.loads(reader.text("export", "r", "--format=firefox", "--metric=bytes"))
    tables = [thread["samples"] for thread in document["threads"]]
    assert [(one["weightType"], sum(one["weight"]), set(one["time"])) for one in tables] == [
        ("bytes", 3 * MIB, {100}), ("bytes", MIB, {900})]


def test_the_page_shows_bytes(reader, tmp_path):
    reader.run("export", "r", "-o", "r.html", "--metric=bytes")
    with chromium() as driver:
        page = Page(driver, tmp_path / "r.html")
        assert page.errors() == []
        assert "Bytes allocated" in page.text("body")
        assert "3,145,728" in page.text("tbody tr")
