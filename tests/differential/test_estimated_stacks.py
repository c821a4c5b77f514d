"""`export` of callgrind files, whose stacks must be estimated."""
import re
import subprocess
from collections import Counter

import pytest

from known_split import export

# `shared` costs 400, three quarters of it for `first`. `ping` and `pong` call each other.
CALLS = """events: Ir
fn=main
1 10
cfn=first
calls=1 1
2 300
cfn=second
calls=1 1
3 120
cfn=ping
calls=1 1
4 70
fn=first
cfn=shared
calls=3 1
5 300
fn=second
6 20
cfn=shared
calls=1 1
7 100
fn=shared
8 400
fn=ping
9 30
cfn=pong
calls=2 1
9 60
fn=pong
9 40
cfn=ping
calls=1 1
9 20
"""


def folded(build, path):
    lines = export(build, path, "out.folded").read_text().splitlines()
    return {stack: int(cost) for stack, cost in (line.rsplit(" ", 1) for line in lines)}


def test_a_callgrind_files_costs_are_shared_among_callers(build, tmp_path):
    (tmp_path / "in").write_text(CALLS)
    assert folded(build, tmp_path / "in") == {
        "main": 10, "main;first;shared": 300, "main;second": 20, "main;second;shared": 100,
        "main;ping": 30, "main;ping;pong": 40}


def test_stacks_estimated_from_valgrinds_output_have_callgrind_annotates_totals(build, bench):
    path = bench.new_folder() / "callgrind.out"
    subprocess.run(["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={path}",
                    build / "callsift", "export", "--help"],
                   check=True, stdout=subprocess.DEVNULL, timeout=300)
    text = subprocess.check_output(["callgrind_annotate", "--inclusive=yes", "--auto=no", path],
                                   text=True)
    rows = [(int(cost.replace(",", "")), name)
            for cost, name in re.findall(r"^ *([\d,]+) \(.*?\)  (.*)", text, re.MULTILINE)]
    totals = Counter()
    for stack, cost in folded(build, path).items():
        totals.update(dict.fromkeys({"", *stack.split(";")}, cost))
    assert totals[""] == rows[0][0]
    for name in "main", "_dl_relocate_object", "_dl_lookup_symbol_x":
        theirs = max(cost for cost, row in rows if re.search(rf":{name}( |$)", row))
        assert totals[name] == pytest.approx(theirs, abs=totals[""] / 200), name
