"""Counts the whole and the false stacks of programs/outside/deep_paths.c, sampled from outside."""
from collections import Counter
from dataclasses import astuple, dataclass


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
    """Microseconds below `descend` that are `true`, `false` and `cut`, and the number of samples."""
    recorded = bench.record(bench.program("outside/deep_paths.c"), *astuple(paths),
                            frequency=frequency, flags=["--no-export"], unprivileged=True)
    found = Counter()
    for stack, amount in recorded.stacks().items():
        if "descend" in stack:
            found["cut" if stack[0] == "[truncated]" else
                  "true" if is_true(stack, paths) else "false"] += amount
    return found, recorded.json("--focus", "^descend$", "--limit", "1")["samples"]
