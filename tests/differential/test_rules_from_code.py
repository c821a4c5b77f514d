"""With a library's unwind data hidden, the rules that its code gives are the written ones."""
import pytest

from support import PROGRAMS
from support.inferred_rules import against_a_run, against_tables, library_path


@pytest.mark.parametrize(("name", "symbols", "most_refused"), [
    ("libc.so.6", "stripped", 0.03), ("libc.so.6", "symbols", 0.03),
    ("libstdc++.so.6", "stripped", 0.15), ("libcrypto.so.3", "stripped", 0.03)])
def test_rules_from_code_equal_the_written_ones(build, name, symbols, most_refused):
    counts, wrong = against_tables(build, library_path(name), symbols, every=7)
    print(f"\nFIGURE {name}, {symbols}: {dict(counts)}")
    assert not wrong, "\n".join(wrong)
    assert counts["refused"] < most_refused * counts.total() and counts["right"] > 10_000


@pytest.mark.parametrize("flags", [[], ["-s"]], ids=["symbols", "stripped"])
def test_at_each_step_of_assembly_the_rule_leads_to_the_true_caller(build, bench, flags):
    program = bench.program("assembly/shapes.c", PROGRAMS / "assembly/shapes.S", "-static", *flags)
    counts, wrong = against_a_run(build, 1_000_000, 0, program, 0, 3)
    assert not wrong, "\n".join(wrong)
    assert counts["shapes"]["right"] > 20_000 and counts["shapes"]["refused"] > 0
