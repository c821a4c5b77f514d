"""A script's frames where no handler can read them: from outside, and in threads that wait."""
import json
import subprocess

import pytest

from support.outside import Attachment, attached, needs_perf
from support.pythons import (SCRIPTS, WITH_DEBIANS, Frame, is_in_order, line_split, names, python,
                             script_frames, stacks_with_lines)
from support.recording import share_tolerance

OUTSIDE = ["--from-outside"]
UNREAD = "[unread frames]"
SOURCES = pytest.mark.parametrize("flags", [[], OUTSIDE], ids=["agent", "outside"])


@pytest.fixture(autouse=True)
def with_perf(bench):
    needs_perf(bench)


@pytest.mark.parametrize("version", WITH_DEBIANS)
def test_two_lines_of_an_attached_script_split_as_it_measured(bench, version):
    run = attached(bench).record(python(version), SCRIPTS / "split.py", frequency=500)
    share, truth, samples = line_split(run)
    assert samples > 100
    assert share == pytest.approx(truth, abs=share_tolerance(truth, samples))


@pytest.mark.parametrize("version", WITH_DEBIANS)
def test_stacks_from_outside_are_the_interpreters_own_tracebacks(bench, version):
    run = bench.record(python(version), SCRIPTS / "scenes.py", frequency=1000, flags=OUTSIDE)
    theirs = {tuple(Frame(*frame) for frame in json.loads(line))
              for line in run.done.stdout.splitlines()}
    callers = [stack[:names(stack).index("spin")] for stack in stacks_with_lines(run)
               if "spin" in names(stack)]
    ours = {script_frames(stack) for stack in callers if UNREAD not in names(stack)}
    assert ours <= theirs
    # A scene lasts 40 ms, for which a busy machine can keep the recorder from its CPU.
    assert len(ours) >= 9


@pytest.mark.parametrize("version", WITH_DEBIANS)
def test_a_library_lies_only_under_the_lines_that_call_it(bench, version):
    run = bench.record(python(version), SCRIPTS / "libraries.py", frequency=1000, flags=OUTSIDE)
    callers = {"deflate": {"pack_often", "pack_seldom"}, "PKCS5_PBKDF2_HMAC": {"derive"}}
    functions = {"pack_often", "pack_seldom", "derive", "count"}
    for routine, true_callers in callers.items():
        assert {function for stack in run.stacks() if routine in stack
                for function in functions & set(stack)} == true_callers
        # How many more are placed depends on how often the recorder gets a CPU.
        assert run.under(routine, UNREAD) < 0.5 * run.under(routine)
    often, seldom = map(float, run.done.stdout.split())
    truth = often / (often + seldom)
    seen = run.under("pack_often", "deflate") + run.under("pack_seldom", "deflate")
    assert run.under("pack_often", "deflate") / seen == pytest.approx(
        truth, abs=share_tolerance(truth, seen / 1000))


@pytest.mark.parametrize("version", WITH_DEBIANS)
def test_calls_too_brief_to_read_are_named_and_never_misplaced(bench, version):
    """In 3.10, `left` and `right` share their instructions."""
    run = bench.record(python(version), SCRIPTS / "tiny_calls.py", frequency=1000, flags=OUTSIDE)
    true_calls = {("work", "left"), ("work", "right"), ("left", "of_left"), ("right", "of_right")}
    calls = {call for stack in run.stacks() for call in zip(stack, stack[1:])
             if call[1].endswith(("left", "right")) and call[0] != UNREAD}
    assert calls <= true_calls
    assert run.under("work") > 0.8 * run.under()
    for function in ["left", "right", "of_left", "of_right"]:
        assert run.under(function) > 0.02 * run.under()
    if run.under(UNREAD) > 0.1 * run.under():
        assert "too brief or rare to be read from outside" in " ".join(run.done.stderr.split())


@pytest.mark.parametrize("version", WITH_DEBIANS)
def test_pointers_that_are_left_on_the_stack_name_no_line(bench, version):
    script = SCRIPTS / "siblings.py"
    run = bench.record(python(version), script, frequency=1000, flags=OUTSIDE)
    source = script.read_text().splitlines()
    placed = set()
    for stack in stacks_with_lines(run):
        routine = stack[-1].function.lstrip("_")
        if routine in ["getppid", "getuid", "getegid"] and stack[-2].file == str(script):
            assert f"os.{routine}()" in source[stack[-2].line - 1], stack
            placed.add(routine)
    assert len(placed) == 3


@pytest.mark.parametrize("version", ["3.9", "3.10", "debian", "3.13"])
def test_code_that_was_freed_keeps_its_own_samples(bench, version):
    run = bench.record(python(version), SCRIPTS / "replaced.py", "cells", flags=OUTSIDE)
    for number in range(8):
        assert 0 < run.under("run_cell", f"cell_{number}") < 150_000


@pytest.mark.parametrize("version", ["3.9", "3.10", "debian", "3.13"])
def test_code_that_comes_back_to_its_address_gets_no_samples_from_between(bench, version):
    run = bench.record(python(version), SCRIPTS / "replaced.py", "turns", frequency=1000,
                       flags=OUTSIDE)
    assert run.under("getppid") > 0
    assert run.under("usual", "getppid") == 0


def test_threads_too_brief_to_read_bring_the_note(bench):
    script = """import _thread, time
while time.process_time() < 0.5:
    _thread.start_new_thread(exec, ("for _ in range(10_000): pass", {}))
    time.sleep(0.002)"""
    run = bench.record(python("debian"), "-c", script, frequency=1000, flags=OUTSIDE)
    assert run.under(UNREAD) > 0.1 * run.under()
    assert "too brief or rare to be read from outside" in " ".join(run.done.stderr.split())


def test_a_few_unread_samples_at_the_start_bring_no_note(bench):
    script = """import _thread, time
for _ in range(20):
    _thread.start_new_thread(exec, ("for _ in range(30_000): pass", {}))
    time.sleep(0.002)
while time.process_time() < 3:
    for _ in range(100_000): pass"""
    run = bench.record(python("debian"), "-c", script, frequency=4000, flags=OUTSIDE)
    is_noted = "too brief or rare to be read from outside" in " ".join(run.done.stderr.split())
    # Young threads are sampled more often, so their share of the samples is above that of the time.
    assert not is_noted or run.under(UNREAD) > 0.01 * run.under()


@pytest.mark.parametrize("version", ["3.9", "debian", "3.13"])
def test_bursts_and_system_calls_take_no_time_from_other_lines(bench, version):
    """An ordinary user's samples lack the kernel's time, in which the script is read too."""
    run = attached(bench).record(python(version), SCRIPTS / "uneven.py", frequency=1000)
    bursts, long_runs = (float(word) * 1e6 for word in run.done.stdout.split())
    samples = (bursts + long_runs) / 1000
    assert run.under("helper") == pytest.approx(bursts + long_runs, rel=4 / samples ** 0.5)
    truth = bursts / (bursts + long_runs)
    assert run.under("bursts", "helper") / run.under("helper") == pytest.approx(
        truth, abs=share_tolerance(truth, samples))


def test_a_script_that_was_edited_before_we_attached_gets_a_note(bench):
    script = bench.new_folder() / "edited.py"
    script.write_text("print(flush=True)\nwhile True: pass\n")
    with subprocess.Popen([python("debian"), script], stdout=subprocess.PIPE) as target:
        def is_noted():
            run = Attachment(bench, target.pid, "--duration", "0.2s", unprivileged=False).finish()
            return f"'{script}' was changed after its process started" in " ".join(
                run.report["notes"])

        try:
            target.stdout.readline()
            assert not is_noted()
            script.write_text("\n" + script.read_text())
            assert is_noted()
        finally:
            target.kill()


def test_an_attached_script_calls_numpy_which_calls_blas(bench):
    run = attached(bench).record("env", "OPENBLAS_NUM_THREADS=1",
                                 python("numpy", "python=3.12", "numpy"), SCRIPTS / "matrices.py")
    kernels = {stack: amount for stack, amount in run.stacks().items() if "dgemm" in stack[-1]}
    placed = sum(amount for stack, amount in kernels.items()
                 if is_in_order(stack, "^<module>$", "^multiply$", "cblas_dgemm"))
    assert placed > 0.9 * sum(kernels.values()) > 200_000


def test_a_script_that_may_not_be_read_gives_native_frames_and_a_note(bench):
    withheld = bench.program("outside/memory_withheld.c", "-shared", "-fPIC")
    run = attached(bench).record(python("debian"), SCRIPTS / "split.py",
                                 through=["env", f"LD_PRELOAD={withheld}"])
    assert "may not be read" in " ".join(run.done.stderr.split())
    assert run.under("_PyEval_EvalFrameDefault") > 0.5 * run.under()
    assert run.under("work") == 0


@SOURCES
@pytest.mark.parametrize("version", WITH_DEBIANS)
def test_threads_that_wait_long_have_the_scripts_frames(bench, version, flags):
    run = bench.record(python(version), SCRIPTS / "blocked.py", switches=True, flags=flags)
    for function in ["nap", "await_job", "await_byte"]:
        assert run.under(function, metric="blocked") > 400_000, function
    for stack in run.stacks("blocked"):
        assert len({"nap", "await_job", "await_byte"} & set(stack)) <= 1, stack


@SOURCES
@pytest.mark.parametrize("version", WITH_DEBIANS)
def test_the_gil_is_a_lock_that_is_held_by_the_line_that_keeps_it(bench, version, flags):
    run = bench.record(python(version), SCRIPTS / "gil.py", switches=True, flags=flags)
    gil, = (lock for lock in run.json("--locks")["locks"] if lock["kind"] == "gil")
    late_us = float(run.done.stdout) * 1e6
    assert gil["role"] == "lock"
    assert gil["waiters"][0]["function"] == "victim"
    # It is late by its waits for a CPU too.
    runnable_us = run.under(metric="runnable") - run.under("work", metric="runnable")
    assert 0.7 * late_us - runnable_us < gil["waiters"][0]["time"] < 1.2 * late_us
    held = {function: sum(one["time"] for one in gil["holders"] if one["function"] == function)
            for function in ["hog", "without_gil"]}
    assert held["hog"] > 0.7 * gil["time"]
    assert held["without_gil"] < 0.05 * gil["time"]
    assert "Python's GIL" in run.output_of("report", "--locks")


def test_an_extension_that_wants_the_gil_back_waits_in_no_function_of_the_interpreters(bench):
    script = """import hashlib, threading
def derive():
    for _ in range(40): hashlib.pbkdf2_hmac("sha256", b"word", b"salt", 100)
worker = threading.Thread(target=derive)
worker.start()
while worker.is_alive(): pass"""
    run = bench.record(python("debian"), "-c", script, switches=True)
    gil, = (lock for lock in run.json("--locks")["locks"] if lock["kind"] == "gil")
    functions = [frame["name"] for frame in gil["waiters"][0]["stack"]]
    assert "derive" in functions and "PyEval_RestoreThread" not in functions
