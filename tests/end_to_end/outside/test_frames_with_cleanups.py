"""Unwind rules that name a personality routine point into writable data, which no sample copies."""
from support.outside import needs_perf


def test_stacks_are_whole_through_a_function_that_catches(bench):
    needs_perf(bench)
    recorded = bench.record(bench.program("outside/with_cleanups.cpp"), flags=["--from-outside"],
                            frequency=1000, unprivileged=True)
    whole = recorded.under("_start", "main", "may_throw(int)")
    assert whole == recorded.under("may_throw(int)") > 0, recorded.stacks()
