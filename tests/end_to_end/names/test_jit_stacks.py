"""Stacks through the JVM, V8 and Erlang, in programs where each function has one true depth."""
import re
import subprocess
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT
from support.commands import output_of, run
from support.outside import attached, needs_perf
from support.perf_maps import JVM_FLAGS, record_and_tidy

INTERPRETED = [f"-XX:CompileCommand=exclude,Ladder::level{level}" for level in (2, 4)]
JAVA_MODES = {"optimised": [], "first_tier": ["-XX:TieredStopAtLevel=3"],
              "mixed": ["-XX:CompileCommand=quiet", *INTERPRETED]}
# A few instructions look like others with a return address left over on the stack. A rule that is
# wrong for a whole prologue or stub is wrong in twenty times as many samples.
MOST_WRONG = 0.002


def from_conda(name, package):
    prefix = output_of(ROOT / "scripts/conda-prefix", name, package, timeout=900)
    return Path(prefix.strip()) / "bin"


def jdk(version):
    return Path("/usr/bin") if version == "debian" else from_conda(f"jdk{version}",
                                                                   f"openjdk={version}")


def whole(stacks):
    return {stack: amount for stack, amount in stacks.items() if stack[0] != "[truncated]"}


def share(stacks, holds):
    assert stacks
    return sum(amount for stack, amount in stacks.items() if holds(stack)) / sum(stacks.values())


def assert_whole_and_right(stacks, is_right, least_whole=0.98):
    assert sum(stacks.values()) > 200_000
    assert share(stacks, lambda stack: stack[0] != "[truncated]") >= least_whole, [
        stack for stack in stacks if stack[0] == "[truncated]"]
    assert share(whole(stacks), is_right) >= 1 - MOST_WRONG, [
        stack for stack in whole(stacks) if not is_right(stack)]


@pytest.fixture(params=["agent", "attached"])
def recorder(request, bench):
    if request.param == "agent":
        return bench
    needs_perf(bench)
    return attached(bench)


@pytest.fixture(scope="module")
def ladder(bench):
    folder = bench.new_folder()
    run(["javac", "-J-XX:TieredStopAtLevel=1", "--release", "8", "-d", folder,
         PROGRAMS / "jit/Ladder.java"], status=0)
    return ["-cp", folder, "-XX:-Inline", "-XX:-UsePerfData"]


def java_frames(stack):
    """From `main` on. The stub by which C++ calls Java comes before it."""
    entry = next((n for n, frame in enumerate(stack) if "JavaCalls::call_helper" in frame), None)
    return stack[entry + 2:] if entry is not None and "JavaMain" in stack else ()


def levels_in(frames):
    return [(depth, int(found[1])) for depth, frame in enumerate(frames)
            if (found := re.search(r"\blevel(\d)\b", frame))]


def check_ladder(recorded):
    stacks = {stack: amount for stack, amount in recorded.stacks().items() if levels_in(stack)}
    assert_whole_and_right(stacks, lambda stack: java_frames(stack) and all(
        depth == level for depth, level in levels_in(java_frames(stack))))


@pytest.mark.parametrize("mode", JAVA_MODES)
@pytest.mark.parametrize("version", ["debian", "21"])
def test_each_java_method_is_at_its_true_depth(bench, ladder, version, mode):
    check_ladder(record_and_tidy(bench, jdk(version) / "java", *ladder, *JVM_FLAGS,
                                 *JAVA_MODES[mode], "Ladder", 600, frequency=4000))


def test_and_from_outside(bench, ladder):
    needs_perf(bench)
    check_ladder(record_and_tidy(attached(bench), "java", *ladder, *JVM_FLAGS,
                                 *JAVA_MODES["mixed"], "Ladder", 1500, frequency=1000))


@pytest.mark.parametrize("version", ["8", "debian", "21"])
def test_a_sleeping_thread_is_as_deep_as_the_jvm_says(recorder, ladder, version):
    recorded = recorder.record(jdk(version) / "java", *ladder, "Ladder", 200, "sleep",
                               switches=True, unprivileged=False)
    # Below `level6` come `parkNanos` and the native `park`.
    depth = int(recorded.done.stdout.split()[0]) + 2
    parked = {stack: amount for stack, amount in recorded.stacks("blocked").items()
              if "Unsafe_Park" in stack and (java_frames(stack) or stack[0] == "[truncated]")}
    assert sum(parked.values()) > 30_000
    assert share(parked, lambda stack: stack[0] != "[truncated]") > 0.9
    assert {java_frames(stack).index("Unsafe_Park") for stack in whole(parked)} == {depth}


@pytest.mark.parametrize("tool", ["javac", "javap"])
def test_the_jdks_own_tools_have_whole_stacks_from_their_start(bench, recorder, tool):
    words = {"javac": ["-d", bench.new_folder(), *(PROGRAMS / "jit").glob("*.java")],
             "javap": ["-c", "java.lang.String"]}[tool]
    recorded = recorder.record(tool, *words, frequency=2000, unprivileged=False)
    stacks = recorded.report["stacks"]
    # Under 1% are cut short. This allows four standard errors, in the 300 samples of a short run.
    assert stacks["complete"] >= 0.965 * stacks["walked"] > 0, recorded.done.stderr


def test_a_jvm_is_found_though_no_sample_falls_in_its_library(bench, ladder):
    recorded = bench.record("java", *ladder, "Ladder", 2500, flags=["--delay", "1500ms"])
    stacks = recorded.report["stacks"]
    assert stacks["complete"] >= 0.8 * stacks["walked"] > 0


def test_a_virtual_threads_frames_in_the_heap_are_not_passed_over_in_silence(bench):
    folder = bench.new_folder()
    run([jdk("21") / "javac", "-d", folder, PROGRAMS / "jit/virtual/Yielding.java"], status=0)
    recorded = record_and_tidy(bench, jdk("21") / "java", "-cp", folder, "-XX:-Inline", *JVM_FLAGS,
                               "Yielding", frequency=1000)
    working = {stack: amount for stack, amount in recorded.stacks().items()
               if "Yielding.work" in stack[-1]}
    # Its caller is on the stack. Beyond that is the stub that would bring `outer` back.
    assert share(working, lambda stack: stack[0] == "[truncated]" and len(stack) == 4) > 0.8
    assert "Stacks of virtual threads" in recorded.done.stderr


def test_advice_for_names_suits_the_jvm_and_its_launcher(bench):
    old = bench.record(jdk("8") / "javap", "java.lang.String", frequency=1000).done.stderr
    assert "This JVM cannot write them" in old
    said = bench.record("javap", "java.lang.String", frequency=1000).done.stderr
    setting = re.search(r"Set JAVA_TOOL_OPTIONS='(.*)'", said)
    assert setting, said
    again = record_and_tidy(bench, "javap", "java.lang.String", frequency=1000,
                            env={"JAVA_TOOL_OPTIONS": setting[1]})
    assert again.under("Interpreter") > 0


@pytest.mark.parametrize("recorder, mode, milliseconds", [
    ("agent", [], 800), ("agent", ["--no-opt"], 800),
    ("attached", [], 4000)  # a slow recorder may lose a second while it reads node's file
], indirect=["recorder"], ids=["optimised", "baseline", "attached"])
def test_each_javascript_function_has_its_true_callers(recorder, mode, milliseconds):
    options = subprocess.check_output(["node", "--v8-options"], text=True)
    inlining = [f"--no-{tier}-inlining" for tier in ("turbo", "maglev")
                if f"--{tier}-inlining " in options]
    recorded = record_and_tidy(recorder, "node", "--perf-basic-prof", "--logfile=/dev/null",
                               "--no-logfile-per-isolate", "--interpreted-frames-native-stack",
                               *inlining, *mode, PROGRAMS / "jit/ladder.js", milliseconds,
                               frequency=2000, unprivileged=False)

    def is_right(stack):
        levels = [level for _, level in levels_in(stack)]
        return levels == list(range(len(levels))) and any("node::Start" in name for name in stack)

    assert_whole_and_right({stack: amount for stack, amount in recorded.stacks().items()
                            if levels_in(stack)}, is_right)


def test_node_has_whole_stacks_as_it_starts(bench):
    script = "for (const name of require('module').builtinModules) try { require(name) } catch {}"
    stacks = bench.record("node", "-e", script, frequency=4000).report["stacks"]
    assert stacks["complete"] >= 0.95 * stacks["walked"] > 0


def erlang(bench, version="debian"):
    tools = Path("/usr/bin") if version == "debian" else from_conda("erlang", "erlang")
    folder = bench.new_folder()
    run([tools / "erlc", "-o", folder, PROGRAMS / "jit/hot.erl"], status=0)
    return [tools / "erl", "-noshell", "-pa", folder, "-s", "hot", "main"]


def erlang_functions(stack):
    return [found[1] for frame in stack if (found := re.search(r"\b(?:hot|erts_beamasm):([^/]+)",
                                                               frame))]


@pytest.mark.parametrize("version", ["debian", "newest"])
def test_an_erlang_process_is_walked_to_its_first_function_even_from_c(bench, version):
    recorded = record_and_tidy(bench, *erlang(bench, version), "+JPperf", "true", frequency=2000)
    stacks = {stack: amount for stack, amount in recorded.stacks().items()
              if "innermost" in erlang_functions(stack) or "phash2_2" in stack}
    chain = ["normal_exit", "'-main", "outermost", "middle", "innermost"]
    assert_whole_and_right(stacks, lambda stack: erlang_functions(stack) == chain)
    assert recorded.under("phash2_2") > 0


def test_erlang_without_its_flag_is_told_of_it_and_given_no_root(bench):
    recorded = bench.record(*erlang(bench))
    assert "Run erl with +JPperf true" in recorded.done.stderr
    assert {stack[0] for stack in recorded.stacks() if "phash2_2" in stack} == {"[truncated]"}


def test_from_outside_erlang_code_has_callers_and_a_note_says_that_c_has_none(bench):
    needs_perf(bench)
    recorded = record_and_tidy(attached(bench), *erlang(bench), "+JPperf", "true", frequency=1000,
                               unprivileged=False)
    assert_whole_and_right({stack: amount for stack, amount in recorded.stacks().items()
                            if "hot:innermost" in stack[-1]},
                           lambda stack: len(erlang_functions(stack)) == 5, least_whole=0.8)
    assert "has no Erlang callers" in recorded.done.stderr
