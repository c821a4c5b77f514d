"""Programs that measure their own split come out so in callgrind_annotate."""
import json

import pytest

from calibration.cpu_time import IN_STEP, skip_without_perf_clock
from support.callgrind_annotate import annotate
from support.kcachegrind import load_in_kcachegrind
from support.processes import LAST_CPU, competitor
from support.recording import share_tolerance, ticks_in

CASES = ["two_callers", "inlined", "recursion", "reading", "alternating"]
IN_KERNEL = {"reading", "alternating"}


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


@pytest.mark.parametrize("frequency", [None, 4000])
@pytest.mark.parametrize("case", CASES)
def test_split_by_the_cpu_clock_is_right_on_a_shared_cpu(bench, case, frequency):
    """Its turns end before most ticks."""
    skip_without_perf_clock(bench)
    with competitor(LAST_CPU):
        run = bench.record(bench.program("splits.c", "-DREADS_CPU_CLOCK"), case,
                           0.4 if frequency else 1, frequency=frequency, flags=["--cpu", LAST_CPU])
    truth = json.loads(run.done.stdout)
    whole = run.under()
    assert whole == pytest.approx(truth["getrusage"] * 1e6, rel=0.05)
    # The program counts our time and its own readings of the clock as the functions'.
    miscounted = (run.report["run"]["own_cost"]["handler"] + run.under("cpu_seconds")) / whole
    expected = whole / 1e6 * run.report["run"]["frequency_hz"]
    assert run.report["samples"] > expected / (10 if case in IN_KERNEL else 2)
    shares = list(truth["functions"].items())
    if case in IN_KERNEL and IN_STEP in " ".join(run.report["notes"]):
        shares = shares[1:]  # only ticks could have placed the first
    for function, share in shares:
        tolerance = share_tolerance(share, run.report["samples"]) + min(miscounted / 2, 0.03)
        assert run.under(function) / whole == pytest.approx(share, abs=tolerance), (
            function, run.report["notes"])


@pytest.mark.parametrize("frequency", [1, 20, 100, 1000, 10_000])
def test_rate_is_delivered(bench, frequency):
    skip_without_perf_clock(bench)
    seconds = 3 if frequency == 1 else 1
    run = bench.record(bench.program("splits.c"), "two_callers", seconds, frequency=frequency,
                       unprivileged=True)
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
