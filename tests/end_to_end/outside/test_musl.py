"""musl has no unwind data, yet stacks through it are whole, and hold no false frame."""
import shutil
from collections import Counter

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("musl-gcc"), reason="needs musl-gcc")

LINKINGS = {"dynamic": [], "static": ["-static"]}
WORKING = {"main own_sort", "main own_sort own_compare", "main own_allocate", "main own_print",
           "main own_raise own_handler", "own_thread own_lock", "own_destructor", "own_at_exit"}
WAITING = {"main own_sleep", "own_wait_for_lock", "own_read"}
IN_PASSING = {"", "main", "main own_raise", "own_thread"}


def record(bench, flags, *words, **options):
    program = bench.program("outside/through_libc.c", *flags, compiler="musl-gcc")
    return bench.record(program, *words, unprivileged=True, **options)


def own_paths(stacks):
    """The program's own frames in each whole stack."""
    paths = Counter()
    for stack, amount in stacks.items():
        if "[truncated]" not in stack:
            own = [name for name in stack if name == "main" or name.startswith("own_")]
            paths[" ".join(own)] += amount
    return paths


def assert_whole(stacks):
    truncated = {stack: amount for stack, amount in stacks.items() if "[truncated]" in stack}
    share = sum(truncated.values()) / sum(stacks.values())
    print(f"\nFIGURE truncated: {share:.3%}")
    assert share < 0.005, truncated


@pytest.mark.parametrize("linking", LINKINGS)
def test_stacks_through_callbacks_threads_and_handlers_are_the_true_ones(bench, linking):
    stacks = record(bench, LINKINGS[linking], frequency=2000).stacks()
    assert_whole(stacks)
    assert set(own_paths(stacks)) - IN_PASSING == WORKING, stacks


def test_musls_own_frames_lead_to_its_roots(bench):
    stacks = record(bench, ["-static"], frequency=1000).stacks()

    def callers(function):
        return {stack[:stack.index(function)] for stack in stacks if function in stack}

    start = ("_start", "libc_start_main_stage2")
    assert callers("main") == {start}
    assert callers("own_at_exit") == {(*start, "exit", "__funcs_on_exit")}
    assert callers("own_thread") == {("__clone", "start")}
    assert {path[:2] for path in callers("own_destructor")} == {("__clone", "start")}


@pytest.mark.parametrize("flags", [["-s"], ["-s", "-fno-asynchronous-unwind-tables"]], ids=" ".join)
def test_a_stripped_static_program_has_whole_stacks(bench, flags):
    stacks = record(bench, ["-static", *flags], frequency=2000).stacks()
    assert_whole(stacks)
    assert max(map(len, stacks)) >= 7


@pytest.mark.parametrize("linking", LINKINGS)
def test_threads_that_are_blocked_in_musl_have_their_callers(bench, linking):
    paths = own_paths(record(bench, LINKINGS[linking], "wait", switches=True).stacks("wall"))
    assert set(paths) - IN_PASSING == WAITING, paths
    assert all(paths[path] > 400_000 for path in WAITING), paths
