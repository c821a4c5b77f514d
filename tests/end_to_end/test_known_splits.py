"""Programs that measure their own split come out so in callgrind_annotate."""
import json

import pytest

from callgrind_annotate import annotate
from kcachegrind import load_in_kcachegrind
from recording import share_tolerance, ticks_in

CASES = ["two_callers", "inlined", "recursion", "reading", "alternating"]
IN_KERNEL = {"reading", "alternating"}


def faster_clock_was_refused(run):
    return any("perf_event_open was refused" in note for note in run.report["notes"])


@pytest.mark.parametrize("preloaded", [False, True], ids=["launched", "preloaded"])
@pytest.mark.parametrize("unprivileged", [False, True], ids=["as_is", "unprivileged"])
@pytest.mark.parametrize("frequency", [None, 4000])
@pytest.mark.parametrize("case", CASES)
def test_split_is_right(bench, case, frequency, unprivileged, preloaded):
    seconds = 0.6 if frequency and case not in IN_KERNEL else 1.5
    run = bench.record(bench.program("splits.c"), case, seconds, frequency=frequency,
                       preloaded=preloaded, unprivileged=unprivileged)
    truth = json.loads(run.done.stdout)
    total, rows = annotate(run.callgrind, inclusive="yes")
    # Time in the kernel is sampled by ticks at any rate.
    samples = ticks_in(total) if case in IN_KERNEL else run.report["samples"]
    for function, share in truth["functions"].items():
        assert dict(rows)[function] / total == pytest.approx(
            share, abs=share_tolerance(share, samples)), function
    assert max(cost for _, cost in rows) <= total
    assert total == pytest.approx(truth["getrusage"] * 1e6, rel=0.03)
    assert run.report["stacks"]["truncated"] == {}


@pytest.mark.parametrize("frequency", [1, 20, 100, 1000, 10_000])
def test_rate_is_delivered(bench, frequency):
    seconds = 3 if frequency == 1 else 1
    run = bench.record(bench.program("splits.c"), "two_callers", seconds, frequency=frequency,
                       unprivileged=True)
    if faster_clock_was_refused(run):
        pytest.skip("this system refuses perf_event_open")
    assert run.report["run"]["frequency_hz"] == frequency
    assert run.report["samples"] == pytest.approx(frequency * seconds, rel=0.2, abs=1)
    assert run.report["total"] == pytest.approx(seconds * 1e6, rel=0.03)


def test_without_stacks_nothing_is_unwound(bench):
    run = bench.record(bench.program("splits.c"), "two_callers", 0.3, stacks=False)
    assert run.under("leaf") > 0.9 * run.under()
    assert run.under("main") == 0
    assert run.report["run"]["own_cost"]["unwind"] == 0
    assert run.report["run"]["own_cost"]["handler"] > 0


def test_kcachegrind_loads_a_real_profile(bench):
    run = bench.record(bench.program("splits.c"), "recursion", 0.3, switches=True)
    title, complaints = load_in_kcachegrind(run.callgrind)
    assert run.callgrind.name in title
    assert complaints == []
