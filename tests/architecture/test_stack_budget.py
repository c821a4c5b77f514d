"""The handler uses no stack of the program's."""
import pytest

from support.commands import run


@pytest.mark.parametrize("frequency", [None, 4000])
def test_handler_uses_none_of_the_threads_stack_or_of_its_alternate_one(bench, frequency):
    program = bench.program("stack_use.c")
    bare, _ = map(int, run([program]).stdout.split())
    recorded = bench.record(program, frequency=frequency)
    own, alternate = map(int, recorded.done.stdout.split())
    assert recorded.under("main") > 0
    assert own == bare
    assert alternate == 0
