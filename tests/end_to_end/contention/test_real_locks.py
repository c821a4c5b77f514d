"""`report --locks` names the object, the waiter and the holder in real runs."""
import os
import re

import pytest

from support import ROOT
from support.commands import run
from support.recording import Recorded


def section_of(recorded, title):
    """The waiters' part and the holders' part of what is printed for one object."""
    text = recorded.output_of("report", "--locks")
    section = re.search(rf"^.*{title}.*\n(?: .*\n)+", text, re.M)
    assert section, text
    return re.split(r"\n  (?:Held|Woken|Kept|Meanwhile).*:\n", section[0], maxsplit=1)


@pytest.mark.parametrize("case, title", [
    ("mutex", "mutex ledger_lock"), ("busy_mutex", "mutex ledger_lock"),
    ("rwlock", "lock table_lock"), ("condition", "variable news"),
    ("semaphore", "semaphore tokens"), ("barrier", "barrier meeting")])
def test_pthread_objects(bench, case, title):
    recorded = bench.record(bench.program("waits.c"), case, switches=True, unprivileged=True)
    waiters, holders = section_of(recorded, title)
    assert "waiting_function" in waiters
    assert "holding_function" in holders.splitlines()[0]


def test_a_cycle_of_mutexes_is_a_deadlock_and_contention_is_not(bench):
    def says_deadlock(case):
        recorded = bench.record(bench.program("waits.c"), case, switches=True, status=None)
        return "Deadlock of 2 threads" in recorded.output_of("report", "--locks")

    assert says_deadlock("deadlock") and not says_deadlock("mutex")


@pytest.mark.parametrize("holder", ["busy", "sleeping"])
def test_openmp_critical_section(bench, holder):
    recorded = bench.record(bench.program("openmp_critical.c", "-fopenmp"), holder, switches=True,
                            env={"OMP_WAIT_POLICY": "passive"})
    waiters, holders = section_of(recorded, "OpenMP.*ledger")
    assert "waiting_function" in waiters
    assert "holding_function" in holders


def test_the_qt_walkthrough_finds_the_lock_and_its_holder(bench):
    folder = bench.new_folder()
    (folder / "examples").symlink_to(ROOT / "examples")
    for command in re.findall(r"^\$ (.*)", (ROOT / "docs/lock-holder.md").read_text(), re.M):
        # The last command alone would run the program 35 times.
        done = run(["sh", "-c", re.sub(r"(overhead .*-- ).*", r"\1true", command)], cwd=folder,
                   env={"PATH": f"{bench.folder}:{os.environ['PATH']}"})
        assert done.returncode == 0, command + "\n" + done.stderr
    waiters, holders = section_of(Recorded(bench, folder / "waits"), "QMutex catalogueLock")
    assert "Catalogue::contains" in waiters
    assert "Catalogue::rebuildIndex" in holders
