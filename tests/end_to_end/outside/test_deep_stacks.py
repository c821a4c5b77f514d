"""Stacks deeper than a sample's copy are whole where that can be known, and never false."""
import pytest

from calibration.false_stacks import Paths, count_stacks
from support.outside import attached


@pytest.mark.parametrize("paths", [Paths("steady"), Paths("descending"),
                                   Paths("big_frame", depth=5)], ids=lambda paths: paths.case)
def test_steady_callers_are_joined(outside, paths):
    found, _ = count_stacks(outside, paths, 1000)
    assert found["false"] == 0
    # On a busy machine, the last samples may find the process gone.
    assert found["true"] > 0.97 * found.total()


@pytest.mark.parametrize("paths", [
    pytest.param(Paths("random", work_us=10), id="two_callers"),
    pytest.param(Paths("random", work_us=10, odds=50), id="a_rare_caller"),
    pytest.param(Paths("random", work_us=5000), id="changes_every_few_readings"),
    pytest.param(Paths("visits"), id="old_frames_under_new"),
    pytest.param(Paths("tree", depth=1500, work_us=10), id="many_paths")])
def test_callers_that_change_quickly_are_never_joined_falsely(bench, perf, paths):
    found, samples = count_stacks(attached(bench), paths, 2000)
    assert samples > 100
    assert found["false"] == 0


def test_callers_of_a_sleep_are_not_taken_for_those_of_the_work(bench, perf):
    found, samples = count_stacks(attached(bench), Paths("naps", 4, 2500, work_us=200), 2000)
    assert samples > 30
    assert found["false"] == 0


def test_callers_that_change_seldom_are_followed(bench, perf):
    found, _ = count_stacks(attached(bench), Paths("phases", seconds=3, work_us=2000), 1000)
    assert found["false"] == 0
    assert found["true"] > 0.85 * found.total()


@pytest.mark.parametrize("case, notes", [("random", "changed"), ("steady", "its memory")])
def test_cut_stacks_say_why(bench, perf, case, notes):
    withheld = bench.program("outside/memory_withheld.c", "-shared", "-fPIC")
    run = attached(bench).record(bench.program("outside/deep_paths.c"), case, 1, 5000, 200,
                                 through=["env", f"LD_PRELOAD={withheld}"] * (case == "steady"))
    assert list(run.report["stacks"]["truncated"]) == ["beyond_the_copy"]
    assert any("deeper than" in note and notes in note for note in run.report["notes"])


def test_fibers_end_in_their_root(outside):
    run = outside.record(outside.program("outside/fiber.c"), unprivileged=True)
    assert run.under("in_fiber") > 0.9 * run.under()
    assert run.report["stacks"]["truncated"] == {}
