"""Runs the stress program at the highest rate, with one seed after another.

    PYTHONPATH=tests /usr/bin/python3 -m support.stress BUILD_FOLDER [RUNS [FIRST_SEED]]
"""
import sys
import tempfile
from pathlib import Path

from support.hazards import HANG_S, Hazard, await_files, command_of
from support.recording import Bench


def run_seed(bench, seed):
    """Raises if the run hangs, crashes, or finds a wrong result."""
    hazard = Hazard("stress.cpp", "stress", (seed, "PLUGIN", "OTHER_PLUGIN"))
    mode = {"frequency": 10_000, "switches": seed % 2 == 1, "preloaded": seed % 8 >= 6}
    recorded = bench.record(*command_of(bench, hazard), flags=["--quiet"], timeout=HANG_S, **mode)
    assert (recorded.done.stdout, recorded.done.stderr) == ("done\n", ""), recorded.done
    await_files(recorded)
    return recorded


def main(build, runs=1000, first=0):
    failures = samples = complete = 0
    with tempfile.TemporaryDirectory(prefix="callsift-stress-") as folder:
        bench = Bench(Path(build), folder)
        for seed in range(int(first), int(first) + int(runs)):
            try:
                stacks = run_seed(bench, seed).report["stacks"]
                samples += stacks["walked"]
                complete += stacks["complete"]
            except Exception as error:
                failures += 1
                print(f"seed {seed}: {error!r}", flush=True)
            if (seed + 1) % 50 == 0:
                print(f"up to seed {seed}: {failures} failed", flush=True)
            for used in bench.folder.glob("work*/*"):
                used.unlink()
    print(f"{runs} runs, {failures} failed; {complete} of {samples} stacks complete")
    return failures != 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
