"""A script's functions and lines, in their places among the native frames."""
import json
import re

import pytest

from support.perf_maps import record_and_tidy
from support.pythons import (SCRIPTS, WITH_DEBIANS, Frame, is_in_order, line_split, names,
                             prefix_of, python, script_frames, stacks_with_lines)
from support.recording import share_tolerance

EVALUATION = "_PyEval_EvalFrameDefault"


@pytest.mark.parametrize("version", WITH_DEBIANS)
def test_two_lines_split_their_time_as_the_script_measured_it(bench, version):
    run = bench.record(python(version), SCRIPTS / "split.py", frequency=2000)
    share, truth, samples = line_split(run)
    assert samples > 100
    assert share == pytest.approx(truth, abs=share_tolerance(truth, samples))
    assert "symbols" not in run.done.stderr


@pytest.mark.parametrize("version", WITH_DEBIANS)
def test_stacks_are_the_interpreters_own_tracebacks(bench, version):
    run = bench.record(python(version), SCRIPTS / "scenes.py", frequency=2000)
    theirs = {tuple(Frame(*frame) for frame in json.loads(line))
              for line in run.done.stdout.splitlines()}
    spinning = [stack[:names(stack).index("spin")] for stack in stacks_with_lines(run)
                if "spin" in names(stack)]
    assert len(theirs) == 12
    assert {script_frames(stack) for stack in spinning} == theirs
    for stack in spinning:
        if "compare" in names(stack):
            assert is_in_order(names(stack), "^through_c$", "ffi_call", "qsort", "^compare$"), stack
        # Before 3.11, the interpreter itself does not know who threw into a generator.
        is_cut = script_frames(stack)[0].function == "outer"
        assert is_cut == (stack[0].function == "[truncated]"), stack
    for stack in stacks_with_lines(run, "--interpreter-frames", "--no-inline"):
        for caller, frame in zip(stack, stack[1:]):
            if script_frames([frame]) and not script_frames([caller]) and version != "debian":
                assert EVALUATION in caller.function or caller.function == "[truncated]", stack


@pytest.mark.parametrize("version", ["3.9", "debian", "3.14"])
def test_code_that_takes_the_address_of_other_code_keeps_its_own_name(bench, version):
    run = bench.record(python(version), SCRIPTS / "short_lived.py", frequency=2000)
    calls = {frames[-2:] for frames in map(script_frames, stacks_with_lines(run))
             if frames and re.fullmatch(r"f\d+", frames[-1].function)}
    assert len(calls) > 50
    for caller, frame in calls:
        number = int(frame.function[1:])
        assert frame == (f"<{number}>", f"f{number}", number % 7 + 1)
        assert caller.function == ("odd" if number % 2 else "even")


def test_python_calls_numpy_which_calls_blas(bench):
    run = bench.record(python("numpy", "python=3.12", "numpy"), SCRIPTS / "matrices.py",
                       frequency=1000, env={"OPENBLAS_NUM_THREADS": "1"})
    kernels = {stack: amount for stack, amount in run.stacks().items() if "dgemm" in stack[-1]}
    assert sum(kernels.values()) > 200_000
    for stack in kernels:
        assert is_in_order(stack, "^<module>$", "^multiply$", "dgemm"), stack
        assert stack[0] == "[truncated]" or is_in_order(stack, "^multiply$", "cblas_dgemm"), stack


def test_a_thread_without_the_gil_has_its_frames_until_the_interpreter_frees_them(bench):
    for version in ["3.9", "debian", "3.13"]:
        run = bench.record(python(version), SCRIPTS / "left_running.py", frequency=4000)
        assert {stack.count("descend") for stack in run.stacks()
                if "PKCS5_PBKDF2_HMAC" in stack} - {0} == {501}


def test_a_stack_that_is_too_deep_keeps_its_inner_frames(bench):
    run = bench.record(python("3.13"), "-c", "import sys; sys.setrecursionlimit(99999)\n"
                       "def f(n): return f(n - 1) if n else sum(range(10**7))\nf(20000)")
    stack, _ = run.stacks().most_common(1)[0]
    assert stack[0] == "[truncated]" and set(stack[1:8000]) == {"f"}


def test_trampolines_do_not_show_a_function_twice(bench):
    run = record_and_tidy(bench, python("3.12"), "-X", "perf", SCRIPTS / "split.py", frequency=1000)
    stacks = stacks_with_lines(run, "--interpreter-frames")
    assert [stack for stack in stacks if any("py::" in name for name in names(stack))] == []
    assert run.under("__libc_start_main", "<module>", "work") > 0.5 * run.under()


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_program_that_embeds_python_keeps_its_own_frames(bench, is_linked):
    library = "libpython3.11.so.1.0"
    flags = ["-Wl,--no-as-needed", f"-l:{library}"] if is_linked else []
    run = bench.record(bench.program(SCRIPTS / "host.c", *flags), library)
    callers = {("in_script" in stack, "run_script" in stack) for stack in run.stacks()
               if "called_back" in stack}
    assert callers == {(True, True), (False, False)}
    for stack in run.stacks():
        if {"in_script", "called_back"} <= set(stack):
            assert is_in_order(stack, "^main$", "run_script", "<module>", "in_script", "ffi_call",
                               "called_back"), stack


def test_waits_have_the_scripts_frames(bench):
    run = bench.record(python("debian"), SCRIPTS / "waits.py", switches=True)
    for function in ["ask", "answer"]:
        assert run.under(function, "Semaphore.acquire", metric="switches") > 0


@pytest.mark.parametrize("packages, words", [
    (["3.8"], "a Python older than 3.9"),
    (["free-threaded", "python-freethreading=3.14"], "a free-threaded build of Python 3.14")])
def test_an_unknown_python_gives_native_frames_and_a_note(bench, packages, words):
    run = bench.record(prefix_of(*packages) / "bin/python3", SCRIPTS / "split.py")
    assert words in " ".join(run.done.stderr.split())
    assert run.under(EVALUATION) > 0.5 * run.under()
    assert run.under("work") == 0


def test_every_view_and_a_new_naming_keep_the_scripts_lines(bench):
    run = bench.record(python("debian"), SCRIPTS / "split.py")
    before = run.json("--by", "line")["lines"]
    run.output_of("symbolize")
    assert run.json("--by", "line")["lines"] == before
    listing = run.output_of("annotate", "work")
    assert re.search(r"ms .* 11 +for number in range\(3 \* size\)", listing)
    page = run.recording.with_suffix(".html")
    run.output_of("export", "-o", page)
    assert "split.py" in page.read_text()
    merged = run.recording.with_name("merged.callsift")
    run.output_of("merge", "-o", merged)
    for text in [run.done.stderr, run.callgrind.read_text(),
                 bench.run("report", merged, status=0).stdout]:
        assert "split.py" in text and EVALUATION not in text
    assert EVALUATION in run.output_of("report", "--interpreter-frames")
