"""Stacks are whole through assembly that has no unwind data, and hold no false caller."""
import pytest

from support import PROGRAMS
from support.inferred_rules import blas_kernels, write_film
from support.outside import needs_perf
from support.recording import share_tolerance

SHAPES = ["old_stack_in_rbx", "old_stack_in_rbp", "old_stack_in_r11", "old_stack_in_slot",
          "by_table", "by_tail_jump", "beside_a_dead_end", "unrolled", "probes_its_stack"]
INSIDE = {"old_stack_in_r11": ("old_stack_in_r11", "helper"),
          "old_stack_in_slot": ("old_stack_in_slot", "helper"),
          "by_tail_jump": ("beside_a_dead_end",)}
each_source = pytest.mark.parametrize("outside", [False, True], ids=["agent", "outside"])


def record(bench, outside, *command, **options):
    if outside:
        needs_perf(bench)
    return bench.record(*command, flags=["--no-export", *["--from-outside"] * outside],
                        unprivileged=True, **options)


def record_shapes(bench, outside, *flags):
    program = bench.program("assembly/shapes.c", PROGRAMS / "assembly/shapes.S",
                            "-fno-omit-frame-pointer", *flags)
    return record(bench, outside, program, 0.1, 5_000_000, frequency=1000).stacks()


def assert_whole(stacks):
    cut = {stack: amount for stack, amount in stacks.items() if stack[0] == "[truncated]"}
    share = sum(cut.values()) / stacks.total()
    print(f"\nFIGURE whole: {1 - share:.2%}")
    assert share <= 0.01, cut


@each_source
def test_each_shape_of_frame_has_its_true_callers_or_none(bench, outside):
    stacks = record_shapes(bench, outside)
    true = {("main", f"calls_{shape}", *INSIDE.get(shape, [shape])) for shape in SHAPES}
    on_the_way = {("main", f"calls_{shape}", shape) for shape in SHAPES}
    seen = {stack[stack.index("main"):] for stack in stacks
            if stack[0] == "_start" and stack[-1] in [*SHAPES, "helper", "of_unknown_height"]}
    assert true <= seen
    assert seen <= true | on_the_way | {("main", "calls_of_unknown_height", "of_unknown_height")}
    assert {stack for stack in stacks if stack[0] == "[truncated]"} == {
        ("[truncated]", "of_unknown_height")}


@each_source
def test_the_shapes_need_no_symbols(bench, outside):
    stacks = record_shapes(bench, outside, "-s")
    cut = [stack for stack in stacks if stack[0] == "[truncated]"]
    assert cut and all(len(stack) == 2 for stack in cut), cut
    assert sum(stacks[stack] for stack in cut) < 1.8 * stacks.total() / (len(SHAPES) + 1), cut


def record_blas(bench, outside, seconds, kernel, threads=1):
    return record(bench, outside, bench.program("assembly/blas.c", "-lopenblas"), seconds, 256,
                  frequency=1000,
                  env={"OPENBLAS_CORETYPE": kernel, "OPENBLAS_NUM_THREADS": threads})


@each_source
def test_two_callers_of_one_blas_routine_get_their_shares(bench, outside):
    recorded = record_blas(bench, outside, 2, blas_kernels()[:5][-1])
    three, one = (recorded.under("main", caller, "cblas_dgemm") for caller in ("three", "one"))
    print(f"\nFIGURE three: {three / (three + one):.1%} of {(three + one) // 1000} samples")
    assert three + one > 400_000
    assert three / (three + one) == pytest.approx(
        0.75, abs=share_tolerance(0.75, (three + one) / 1000))
    assert_whole(recorded.stacks())


@pytest.mark.parametrize("kernel", blas_kernels())
def test_each_kernel_of_openblas_in_several_threads(bench, kernel):
    assert_whole(record_blas(bench, False, 0.4, kernel, threads=2).stacks())


def test_x264(bench):
    film = write_film(bench.new_folder() / "film.y4m", 250)
    stacks = record(bench, False, "x264", "--threads", 2, "--preset", "slow", "-o", "/dev/null",
                    film).stacks()
    assert_whole(stacks)


@each_source
@pytest.mark.parametrize("work", ["ecdhp256 sha1 aes-128-cbc", "-evp aes-256-gcm"])
def test_openssl_speed(bench, outside, work):
    assert_whole(record(bench, outside, "openssl", "speed", "-seconds", 1, "-bytes", 4096,
                        *work.split(), frequency=1000).stacks())


def test_a_copy_of_the_stack_stops_at_a_protected_page(bench):
    recorded = bench.record(bench.program("assembly/guarded.c"))
    assert recorded.under("main", "spin") > 0.5 * recorded.under()
