"""The JVM, node and Python, each running a chain of three functions that it may not inline."""
import pytest

from support import PROGRAMS
from support.commands import tool
from support.perf_maps import JVM_FLAGS, java_classes, record_and_tidy

CHAIN = ["outermost", "middle", "innermost"]


def chain_in(stack):
    return [name for frame in stack for name in CHAIN if name in frame]


def share_complete(run, *beyond):
    """Of the stacks in `innermost`; those called complete must have every caller."""
    hot = {stack: amount for stack, amount in run.stacks().items()
           if "innermost" in chain_in(stack)}
    assert sum(hot.values()) > 200_000
    complete = {stack: amount for stack, amount in hot.items() if stack[0] != "[truncated]"}
    for stack in complete:
        assert stack[0] in ("_start", "clone3", "__clone3", "clone") or "libc.so" in stack[0], stack
        assert all(any(name in frame for frame in stack) for name in beyond), stack
    return complete, sum(complete.values()) / sum(hot.values())


@pytest.fixture(scope="module")
def java(bench):
    return ["java", *java_classes(bench, PROGRAMS / "jit/Hot.java"), "-XX:CompileCommand=quiet",
            "-XX:CompileCommand=dontinline,Hot::*"]


def test_java_methods_are_named_and_walked_into_the_jvm(bench, java):
    run = record_and_tidy(bench, *java, *JVM_FLAGS, "Hot", frequency=1000)
    complete, share = share_complete(run)
    assert share > 0.9
    for stack in complete:
        # A method that is still interpreted has the interpreter's name.
        last = next(n for n, frame in enumerate(stack) if "innermost" in frame)
        callers = stack[last - 3:last]
        assert all(name in frame or frame == "Interpreter"
                   for name, frame in zip(["main", *CHAIN], callers)), stack
        assert stack[last - 4].startswith("StubRoutines"), stack
    assert "-XX:" not in " ".join(run.report["notes"])


def test_a_jvm_without_a_map_is_told_the_flags(bench, java):
    run = record_and_tidy(bench, *java, "Hot")
    assert "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" in run.done.stderr
    assert "PreserveFramePointer" not in run.done.stderr


def test_javascript_functions_are_named_and_walked_into_node(bench):
    run = record_and_tidy(bench, "node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                          "--no-turbo-inlining", PROGRAMS / "jit/hot.js", frequency=1000)
    complete, share = share_complete(run, "node::Start")
    assert share > 0.9
    assert {tuple(chain_in(stack)) for stack in complete} == {tuple(CHAIN)}
    assert "--perf-basic-prof" not in " ".join(run.report["notes"])


def test_node_without_a_map_is_told_the_flag(bench):
    run = bench.record("node", PROGRAMS / "jit/hot.js")
    assert "Run node with --perf-basic-prof" in run.done.stderr


def test_python_functions_are_whole_through_their_trampolines(bench, build):
    python = tool(build, "python/bin/python3")
    run = record_and_tidy(bench, python, "-X", "perf", PROGRAMS / "jit/hot.py")
    complete, share = share_complete(run, "<module>")
    assert share > 0.9
    assert {tuple(chain_in(stack)) for stack in complete} == {tuple(CHAIN)}
