"""Sampled stacks equal glibc's `backtrace`, and reach the root in real programs."""
import pytest

from support import ROOT
from support.commands import output_of

PYTHON_WORK = """
import json, re, time, zlib, decimal
while time.process_time() < 1:
    text = json.dumps([{"n": n, "s": str(decimal.Decimal(n).sqrt())} for n in range(2000)])
    sorted(re.findall(r"\\d+", text), key=int), zlib.compress(text.encode()), json.loads(text)
"""


@pytest.mark.parametrize("compiler, level", [("g++", "-O2"), ("g++", "-O0"), ("clang++", "-O2")])
def test_sampled_stacks_equal_backtraces(bench, build, compiler, level):
    program = bench.program("own_backtraces.cpp", level, "-std=c++20", compiler=compiler)
    recorded = bench.record(program, frequency=4000)
    theirs = {line.strip() for line in recorded.done.stdout.splitlines()}
    listing = output_of(build / "tests/unit/recorder/list_stacks", recorded.recording)
    ours = {line.split("\t")[1].strip() for line in listing.splitlines()
            if line.startswith("spin_at_end\t")}
    assert ours <= theirs
    assert len(ours) > len(theirs) / 3 > 50


@pytest.mark.parametrize("command", [
    ["g++", "-std=c++20", "-O2", f"-I{ROOT}", "-S", ROOT / "model/trees/call_graph.cpp",
     "-o", "out"],
    ["/usr/bin/python3", "-c", PYTHON_WORK]], ids=["cc1plus", "cpython"])
def test_nearly_all_stacks_reach_the_root(bench, command):
    stacks = bench.record(*command, frequency=4000).report["stacks"]
    assert stacks["walked"] > 100
    assert stacks["complete"] >= 0.995 * stacks["walked"], stacks
