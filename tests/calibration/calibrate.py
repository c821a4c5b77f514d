"""Runs families of programs whose split is known, and prints the tables of docs/accuracy.md."""
import argparse
import random
import re
import statistics
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from calibration import blocked_time, cpu_time
from support.outside import WAYS
from support.recording import Bench

LEAST_HELD = 0.92
MOST_OFF = 0.02


@dataclass(frozen=True)
class Suite:
    families: object
    trial: object  # takes the bench, a family's name and a random.Random
    warning_is_right: bool = False


def from_outside(way, trial):
    return lambda bench, family, random: trial(way(bench), family, random)


OUTSIDE_TRIAL = partial(cpu_time.trial, is_outside=True)
RAW_WAITS = [family for family in blocked_time.FAMILIES if family.endswith(", raw")]
SUITES = {
    "cpu": Suite(cpu_time.FAMILIES, cpu_time.trial),
    "tick": Suite(cpu_time.FAMILIES, partial(cpu_time.trial, tick_alone=True), True),
    "blocked": Suite(blocked_time.FAMILIES, blocked_time.trial),
    **{name: Suite(cpu_time.FAMILIES, from_outside(way, OUTSIDE_TRIAL))
       for name, way in WAYS.items()},
    **{f"{name}-blocked": Suite(RAW_WAITS, from_outside(way, blocked_time.trial))
       for name, way in WAYS.items()},
}


def row(name, outcomes, suite):
    """Returns the table's line, the share of runs that were right, and the mean miss."""
    excused = [suite.warning_is_right and outcome.warned for outcome in outcomes]
    right = sum(ok or outcome.holds for ok, outcome in zip(excused, outcomes))
    misses = [outcome.share - outcome.truth for ok, outcome in zip(excused, outcomes) if not ok]
    mean = statistics.fmean(misses) if misses else 0
    error = statistics.stdev(misses) / len(misses) ** 0.5 if len(misses) > 1 else None
    cells = [name, len(outcomes), f"{right / len(outcomes):.0%}",
             sum(outcome.warned for outcome in outcomes),
             f"{100 * mean:+.1f} ± {100 * error:.1f}" if error is not None else "",
             f"±{100 * statistics.median(outcome.error for outcome in outcomes):.1f}"]
    return "| " + " | ".join(map(str, cells)) + " |", right / len(outcomes), mean


def run_suite(bench, name, options):
    suite = SUITES[name]
    families = [family for family in suite.families if re.search(options.families, family)]
    runs = options.runs or max(20, -(-200 // len(suite.families)))
    print(f"\n{name}\n\n| Family | Runs | Right | Warned | Mean miss, points | Median interval |\n"
          "|---|--:|--:|--:|--:|--:|", flush=True)
    everything, passes = [], True
    for family in families:
        outcomes = []
        for run in range(runs):
            found = suite.trial(bench, family, random.Random(f"{options.seed} {family} {run}"))
            outcomes.append(found)
            if options.verbose or not found.holds:
                print(f"  {found.label}: {found.share:.1%} ± {found.error:.1%} for "
                      f"{found.truth:.1%}{', warned' * found.warned}", file=sys.stderr, flush=True)
        line, _, mean = row(family, outcomes, suite)
        print(line, flush=True)
        everything += outcomes
        passes = passes and abs(mean) <= MOST_OFF
    line, right, _ = row("**all**", everything, suite)
    print(line, flush=True)
    return passes and right >= LEAST_HELD


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--families", default="", help="a pattern")
    parser.add_argument("--runs", type=int, help="of each family")
    parser.add_argument("--seed", type=int, default=random.randrange(1000))
    parser.add_argument("--verbose", action="store_true", help="list right runs too")
    options = parser.parse_args()
    print(f"Seed {options.seed}")
    with tempfile.TemporaryDirectory(prefix="callsift-calibration-") as folder:
        bench = Bench(options.build.resolve(), folder)
        return not all([run_suite(bench, name, options) for name in options.suites])


if __name__ == "__main__":
    sys.exit(main())
