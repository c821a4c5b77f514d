"""The handler keeps to the amounts of stack that docs/sampling.md states."""
import pytest

from recording import run

ON_THE_PROGRAMS_ALTERNATE_STACK = 256


@pytest.mark.parametrize("frequency", [None, 4000])
def test_handler_uses_none_of_the_threads_stack_and_little_of_an_alternate_one(bench, frequency):
    program = bench.program("stack_use.c")
    bare, _ = map(int, run([program]).stdout.split())
    recorded = bench.record(program, frequency=frequency)
    own, alternate = map(int, recorded.done.stdout.split())
    assert recorded.under("main") > 0
    assert own == bare
    assert alternate <= ON_THE_PROGRAMS_ALTERNATE_STACK
