"""Valgrind's own callgrind files, read by us and by callgrind_annotate."""
import re
import subprocess
from collections import Counter

import pytest

ROW = re.compile(r"^ *([\d,]+) (?:\( *[\d.]+%\))? +(.*?)(?: \[[/?].*\])?$", re.MULTILINE)


@pytest.fixture(scope="module", params=[
    "--dump-instr=yes --collect-jumps=yes --cache-sim=yes",
    "--compress-strings=no --compress-pos=no --cache-sim=yes"])
def valgrind_file(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("valgrind") / "out"
    subprocess.run(["valgrind", "-q", "--tool=callgrind", *request.param.split(),
                    f"--callgrind-out-file={path}", "ls", "-l", "/usr"],
                   check=True, capture_output=True, timeout=120)
    return path


def annotated(path, event, inclusive):
    """The program's total, and each (file, function)'s cost."""
    text = subprocess.check_output(
        ["callgrind_annotate", "--threshold=100", "--auto=no", f"--show={event}",
         f"--sort={event}", f"--inclusive={inclusive}", path], text=True, cwd=path.parent)
    rows = {name: int(cost.replace(",", "")) for cost, name in ROW.findall(text)}
    return rows.pop("PROGRAM TOTALS"), {tuple(k.split(":", 1)): v for k, v in rows.items()}


@pytest.mark.parametrize("event", ["Ir", "Dw"])
def test_costs_equal_callgrind_annotates(reader, valgrind_file, event):
    words = ["report", valgrind_file] + ["--event", event] * (event != "Ir")
    total, own = annotated(valgrind_file, event, "no")
    document = reader.json(*words)
    assert len(document["functions"]) > 200 and not document["notes"]
    assert document["total"] == total

    # callgrind_annotate gives the lines that a function has in each file a row of their own.
    ours = Counter()
    for row in reader.json(*words, "--by", "line")["lines"]:
        ours[row["file"] or "???", row["function"]] += row["self"]
    del ours["???", "[unplaced]"]
    assert +ours == +Counter(own)

    # It merges namesakes of different modules, and counts recursive calls again and again.
    _, inclusive = annotated(valgrind_file, event, "yes")
    namesakes = Counter(row["name"] for row in document["functions"])
    totals = {(row["file"] or "???", row["name"]): row["total"] for row in document["functions"]
              if namesakes[row["name"]] == 1 and "'" not in row["name"]
              and row["name"] != "[unplaced]"}
    assert totals == {key: inclusive[key] for key in totals}


def test_the_total_is_the_programs_with_instructions_and_jumps(reader, tmp_path):
    subprocess.run(["valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes",
                    "--callgrind-out-file=out", "sort", __file__],
                   check=True, capture_output=True, cwd=tmp_path, timeout=120)
    assert reader.json("report", "out")["total"] == annotated(tmp_path / "out", "Ir", "no")[0]
