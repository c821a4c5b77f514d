"""Rules that no loaded index leads to serve the agent, blocked threads and outside samples."""
import shutil

import pytest

from support import PROGRAMS
from support.commands import run
from support.outside import needs_perf

ONLY_DEBUG_FRAME = "-fno-asynchronous-unwind-tables"
WITHOUT_HEADER = ["-nostdlib", f"-Wl,-T,{PROGRAMS}/rules/without_header.ld,--build-id=none"]
ROUNDS = 100_000_000
CALLERS = ("main", "descend", "entry", "hidden_height")


def library_with(bench, *flags, changes=()):
    built = bench.program("rules/library.c", "-shared", "-fPIC", *flags)
    library = bench.new_folder() / "library.so"
    run(["objcopy", *changes, built, library] if changes else ["cp", built, library], status=0)
    return library


def with_debug_file(bench):
    library = library_with(bench, ONLY_DEBUG_FRAME)
    debug = library.with_suffix(".debug")
    run(["objcopy", "--only-keep-debug", "--compress-debug-sections", library, debug], status=0)
    run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", library], status=0)
    return library


def compressed(kind):
    return lambda bench: library_with(bench, ONLY_DEBUG_FRAME,
                                      changes=[f"--compress-debug-sections={kind}"])


LIBRARIES = {
    "debug_frame": lambda bench: library_with(bench, ONLY_DEBUG_FRAME),
    "expression": lambda bench: library_with(bench, ONLY_DEBUG_FRAME, "-DWITH_EXPRESSION"),
    "zlib": compressed("zlib"),
    "zlib_gnu": compressed("zlib-gnu"),
    "zstd": compressed("zstd"),
    "debug_file": with_debug_file,
    "no_index": lambda bench: library_with(bench, "-Wl,--no-eh-frame-hdr"),
    "no_header": lambda bench: library_with(bench, *WITHOUT_HEADER),
}


def record(bench, *libraries, rounds=ROUNDS, sleep_ns=0, depth=0, **options):
    return bench.record(bench.program("rules/host.c", "-fno-ipa-cp"), rounds, sleep_ns, depth,
                        *libraries, **options)


def callers_of(function, stacks):
    """Each distinct stack outside it."""
    return {stack[:stack.index(function)] for stack in stacks if function in stack}


def assert_always_whole(function, stacks, callers=CALLERS):
    found = callers_of(function, stacks)
    assert found and all(stack[0] == "_start" and stack[-len(callers):] == callers
                         for stack in found), found


@pytest.mark.parametrize("kind", LIBRARIES)
def test_every_sample_and_wait_in_a_library_opened_later_is_whole(bench, kind):
    recorded = record(bench, LIBRARIES[kind](bench), sleep_ns=200_000_000, switches=True,
                      unprivileged=True)
    assert_always_whole("spin", recorded.stacks())
    assert_always_whole("doze", recorded.stacks("blocked"))


@pytest.mark.parametrize("kind", LIBRARIES)
def test_from_outside(bench, kind):
    needs_perf(bench)
    recorded = record(bench, LIBRARIES[kind](bench), flags=["--from-outside"], unprivileged=True)
    assert_always_whole("spin", recorded.stacks())


def test_a_library_without_a_header_that_is_loaded_at_the_start(bench):
    library = LIBRARIES["no_header"](bench)
    assert_always_whole("spin", record(bench, library, env={"LD_PRELOAD": library}).stacks())


def test_debug_files_are_sought_where_the_user_says(bench):
    library = with_debug_file(bench)
    elsewhere = bench.new_folder()
    shutil.move(library.with_suffix(".debug"), elsewhere)
    assert_always_whole("spin", record(bench, library, flags=["--debug-dir", elsewhere]).stacks())


def test_without_its_rules_no_caller_is_made_up(bench):
    library = library_with(bench, ONLY_DEBUG_FRAME, changes=["--remove-section=.debug_frame"])
    assert callers_of("spin", record(bench, library).stacks()) == {("[truncated]", "hidden_height")}


def test_a_program_that_ends_before_any_rule_arrives_loses_no_caller(bench):
    recorded = record(bench, LIBRARIES["debug_frame"](bench), rounds=20_000_000, depth=300,
                      frequency=1000)
    callers = ("main", "with_numbers", *["descend"] * 301, "entry", "hidden_height")
    assert_always_whole("spin", recorded.stacks(), callers)


def test_once_the_rules_have_arrived_no_stack_is_too_deep_for_them(bench):
    """No copy holds 30,000 frames and their saved registers, so only the agent can walk these."""
    recorded = record(bench, LIBRARIES["debug_frame"](bench), rounds=6 * ROUNDS, depth=30_000)
    assert recorded.under("_start", "spin") > recorded.under("spin") / 2


def test_libraries_that_take_turns_at_one_address_keep_their_own_rules(bench):
    libraries = [library_with(bench, ONLY_DEBUG_FRAME, f"-DHEIGHT={height}")
                 for height in (200, 216)]
    assert_always_whole("spin", record(bench, *libraries * 4, rounds=ROUNDS // 4).stacks())


def test_a_return_address_that_has_been_popped(bench):
    assert_always_whole("popped", bench.record(bench.program("rules/popped.c")).stacks(), ("main",))
