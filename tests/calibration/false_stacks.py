"""Counts the whole and the false stacks of programs/outside/deep_paths.c, sampled from outside.
As a program, prints the table of docs/accuracy.md."""
import sys
import tempfile
from collections import Counter
from dataclasses import astuple, dataclass
from pathlib import Path

from support.outside import attached
from support.recording import Bench


@dataclass(frozen=True)
class Paths:
    case: str
    seconds: float = 2
    depth: int = 5000
    work_us: float = 200
    odds: float = 2


def is_true(stack, paths):
    """`stack` is whole, and holds `descend`."""
    names = [name for name in stack if name not in ("compute", "go_on") and "_[k]" not in name]
    outer = names[names.index("main") + 1:names.index("descend")] if "main" in names else ["?"]
    leaf = next((name for name in names if name.endswith("_leaf")), None)
    if paths.case == "tree":
        is_odd = outer.count("turn_right") % 2 == 1
        return set(outer) <= {"turn_left", "turn_right"} and leaf != (
            "left_leaf" if is_odd else "right_leaf")
    if leaf and names.count("descend") != paths.depth + 1:
        return False
    callers = {"left_leaf": ["by_left"], "right_leaf": ["by_right"], None: ["by_left", "by_right"]}
    return any(outer == ["with_big_frame"] * (paths.case == "big_frame") + [caller]
               for caller in callers[leaf])


def count_stacks(bench, paths, frequency=None):
    """Microseconds below `descend` that are `true`, `false` and `cut`; and how many samples."""
    recorded = bench.record(bench.program("outside/deep_paths.c"), *astuple(paths),
                            frequency=frequency, flags=["--no-export"], unprivileged=True)
    found = Counter()
    for stack, amount in recorded.stacks().items():
        if "descend" in stack:
            found["cut" if stack[0] == "[truncated]" else
                  "true" if is_true(stack, paths) else "false"] += amount
    return found, recorded.json("--focus", "^descend$", "--limit", "1")["samples"]


# At 10 kHz a copy holds about 800 of these frames.
TABLE = {
    "one of two, at random, every 10 µs": Paths("random", 25, 1500, 10),
    "the same, one of them 1 time in 100": Paths("random", 20, 1500, 10, 100),
    "one of two, every 5 ms": Paths("random", 15, 1500, 5000),
    "one of 65,535 paths, to any depth": Paths("tree", 25, 700, 10),
    "one of two, each for a second": Paths("phases", 15, 1500, 500),
    "one, which sleeps under another": Paths("naps", 10, 1500, 50),
    "one, between shallow work": Paths("visits", 15, 1500, 200),
    "one": Paths("steady", 20, 1500, 10)}


def main():
    print("| Callers beyond the copy | Samples | Whole | False |\n|---|--:|--:|--:|")
    is_any_false = False
    with tempfile.TemporaryDirectory(prefix="callsift-calibration-") as folder:
        bench = attached(Bench(Path(sys.argv[1]).resolve(), folder))
        for name, paths in TABLE.items():
            found, samples = count_stacks(bench, paths, 10_000)
            print(f"| {name} | {samples:,} | {found['true'] / found.total():.1%} | "
                  f"{-(-found['false'] * samples // found.total())} |", flush=True)
            is_any_false = is_any_false or found["false"] > 0
    return is_any_false


if __name__ == "__main__":
    sys.exit(main())
