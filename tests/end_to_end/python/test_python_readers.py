"""The readers in cpython/, against each version's headers and its own interpreter."""
import ctypes
import json
from collections import Counter

import pytest

from support.commands import output_of
from support.pythons import SCRIPTS, VERSIONS, WITH_DEBIANS, prefix_of, python


@pytest.fixture
def probe(build):
    return build / "tests/unit/cpython/libpython_probe.so"


@pytest.mark.parametrize("version", VERSIONS)
def test_the_layout_is_that_of_the_headers(bench, probe, capfd, version):
    def offsets(text):
        return {name: value for name, value in map(str.split, text.splitlines()) if value != "0"}

    headers = prefix_of(version) / f"include/python{version}"
    theirs = offsets(output_of(bench.program(SCRIPTS / "layout.c", f"-I{headers}")))
    capfd.readouterr()
    ctypes.CDLL(probe).print_layout(int(version[2:]))
    assert len(theirs) > 15
    assert offsets(capfd.readouterr().out) == theirs


@pytest.mark.parametrize("version", VERSIONS)
def test_every_instruction_has_the_line_that_the_interpreter_gives(probe, version):
    assert int(output_of(python(version), SCRIPTS / "lines.py", probe)) > 5000


@pytest.mark.parametrize("version", WITH_DEBIANS)
def test_no_machine_instruction_shows_a_stack_that_a_tracer_does_not_see(probe, version):
    first, *runs = output_of(python(version), SCRIPTS / "stepped.py", probe).splitlines()
    traced = {tuple(stack) for stack in json.loads(first) if stack[0] == "<module>"}
    steps = Counter()
    for count, *frames in map(str.split, runs):
        steps[tuple(frame.split(":")[0] for frame in frames)] += int(count)
    unread = steps.pop((), 0)
    assert len(steps) > 20 and steps.total() > 30_000
    assert {stack: count for stack, count in steps.items() if stack not in traced} == {}
    assert unread < 0.03 * steps.total()
