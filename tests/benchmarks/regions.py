#!/usr/bin/python3
"""Measures what regions cost and how exact they are: regions.py BUILD_FOLDER [--billion]

Ends with status 1 if a target is missed. --billion also makes 10^9 passes, which takes minutes."""
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from support.commands import run  # noqa: E402
from support.recording import Bench  # noqa: E402


def regions_of(recorded):
    return {region["name"]: region for region in recorded.json("--regions")["regions"]}


def figures(bench, with_billion):
    """Yields what was measured, its value, and the most that it may be."""
    program = bench.program(HERE / "regions.c")
    yield "ns a pair, without the profiler", float(run([program]).stdout.split()[0]), 2
    marks, readings, ratio = map(float, bench.record(program).done.stdout.split())
    yield f"a pair over two fenced readings ({marks:.1f} and {readings:.1f} ns)", ratio, 1.5

    regions = regions_of(bench.record(bench.program("regions/lengths.c"), "chains"))
    median = {name: region["median_ns"] for name, region in regions.items()}
    yield "ns in an empty region", median["empty"], 10
    ratio = median["ten"] / median["one"]
    yield f"% error in 1:10 (1:{ratio:.3f})", abs(ratio - 10) * 10, 5
    error = median["outer"] / 20 - median["inner"]
    yield f"ns of error in an outer region for each nested pass ({error:+.1f})", abs(error), 10

    if with_billion:
        recorded = bench.record(bench.program("regions/lives.c"), "many", 10**9, timeout=3600)
        yield "passes miscounted in 10^9", abs(regions_of(recorded)["many"]["count"] - 10**9), 0
        yield "KiB by which the program grew over them", int(recorded.done.stdout), 1024


def main():
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--billion"]):
        sys.exit(__doc__)
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        for what, value, limit in figures(Bench(Path(sys.argv[1]), folder), len(sys.argv) > 2):
            missed |= value > limit
            print(f"{value:8.2f}  {'MISSES' if value > limit else 'within'} {limit:<5} {what}")
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
