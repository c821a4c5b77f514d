"""One run of a program whose split is known, and what callsift made of it."""
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    """Shares are fractions. `error` is half the width of the stated 95% interval."""
    label: str
    truth: float
    share: float
    error: float
    warned: bool = False

    @property
    def holds(self):
        return abs(self.share - self.truth) <= self.error


def stated_share(recorded, function, within, *flags):
    """The share of `function` in the time under `within`, and its stated error."""
    report = recorded.json("--focus", f"^{within}$", "--limit", "0", *flags)
    row = next((row for row in report["functions"] if row["name"] == function), None)
    return (row["total"] / report["total"], row["total_error"] or 0) if row else (0, 0)


@contextmanager
def machine(is_busy):
    """A busy one has a spinning process on every CPU."""
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"])
            for _ in (os.sched_getaffinity(0) if is_busy else ())]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
