"""Go's stacks reach each goroutine's entry, by Go's own tables, however the program was built."""
import math
import struct
from collections import Counter

import pytest

from support.commands import output_of
from support.go import go_program, hugo_site, line_of, traces
from support.outside import attached, needs_perf, without_perf
from support.recording import share_tolerance

ENTRIES = {"runtime.goexit", "runtime.mstart", "runtime.mcall", "runtime.rt0_go", "runtime.clone",
           "runtime.newstack", "gogo", "runtime.gogo"}
BUILDS = [("debian", "static"), ("debian", "pie"), ("debian", "cgo"), ("1.26", "static"),
          ("1.26", "cgo"), ("1.17", "pie"), ("1.15", "static"), ("debian", "external")]
BOTH_SOURCES = [(release, linking) for release in ("debian", "1.26")
                for linking in ("static", "cgo")]


@pytest.fixture
def program(bench, build, release, linking):
    if linking != "cgo":
        needs_perf(bench)
    return go_program(bench, build, release, linking)


def builds(which):
    return pytest.mark.parametrize("release, linking", which)


def holds(stack, path):
    """Whether those frames follow one another in it."""
    return any(stack[start:start + len(path)] == path for start in range(len(stack)))


def share_by_way_of(stacks, marker, *path):
    """Of the stacks that hold `marker`, the share that come from a goroutine's entry by `path`."""
    marked = {stack: cost for stack, cost in stacks.items() if marker in stack}
    assert sum(marked.values()) > 20_000, stacks
    return sum(cost for stack, cost in marked.items()
               if stack[0] == "runtime.goexit" and holds(stack, path)) / sum(marked.values())


@builds(BUILDS)
def test_a_known_split_between_two_functions(bench, program):
    recorded = bench.record(program, "split", 600, frequency=1000)
    heavy_ns, light_ns = map(int, recorded.done.stdout.split())
    stacks = recorded.stacks()
    heavy, light = (sum(cost for stack, cost in stacks.items()
                        if stack[0] == "runtime.goexit" and holds(stack, (caller, "main.spin")))
                    for caller in ("main.(*grid).heavy", "main.light"))
    truth = heavy_ns / (heavy_ns + light_ns)
    samples = recorded.report["stacks"]["walked"]
    assert heavy / (heavy + light) == pytest.approx(truth, abs=share_tolerance(truth, samples))
    assert share_by_way_of(stacks, "main.mix", "main.spin", "main.mixTwice", "main.mix") > 0.97
    assert not {"no_symbols", "no_debug_info", "bad_unwind_rules", "go_tables_unread"} & {
        note["kind"] for note in recorded.report["note_kinds"]}


@builds(BOTH_SOURCES)
@pytest.mark.parametrize("mode, marker, path", [
    ("clock", "time.now", ("main.run", "main.readClock", "time.Now")),
    ("collect", "runtime.gcBgMarkWorker.func2", ("runtime.gcBgMarkWorker", "runtime.systemstack")),
    ("panic", "main.fault.func1", ("main.fault", "runtime.sigpanic")),
    ("deep", "main.spin", ("main.main.func2", *["main.descend"] * 111, "main.main.func2.1")),
])
def test_stacks_go_on_where_the_runtime_leaves_them(bench, program, mode, marker, path):
    stacks = bench.record(program, mode, 400, frequency=1000).stacks()
    assert share_by_way_of(stacks, marker, *path) > 0.95
    in_go = [stack for stack in stacks if any(name.startswith("main.") for name in stack)]
    assert {stack[0] for stack in in_go} <= {"runtime.goexit", "[truncated]"}


@builds([("debian", "cgo"), ("1.26", "cgo")])
def test_a_growing_stack_is_charged_to_its_goroutine(bench, program):
    stacks = bench.record(program, "grow", 1000, frequency=1000).stacks()
    # Those before the agent has the rules are cut.
    assert share_by_way_of(stacks, "runtime.copystack", "main.descend", "runtime.morestack") > 0.7
    assert not any(stack[0] == "runtime.morestack" for stack in stacks)


@builds([("debian", "cgo"), ("1.26", "cgo")])
@pytest.mark.parametrize("way", ["agent", "attached"])
def test_c_is_under_its_caller_and_so_is_go_that_it_calls_back(bench, program, way):
    if way == "attached":
        needs_perf(bench)
    recorded = (attached(bench) if way == "attached" else bench).record(
        program, "callback", 600, frequency=1000)
    stacks = recorded.stacks()
    into_c = ("main.callAndBeCalled", "main._Cfunc_calls_back", "runtime.cgocall")
    assert share_by_way_of(stacks, "main.spin", *into_c) > 0.95
    path = (*into_c, "runtime.asmcgocall", "calls_back")
    whole = {stack: cost for stack, cost in stacks.items() if stack[0] != "[truncated]"}
    assert all(holds(stack, path) for stack in whole if "in_c" in stack)
    assert way == "attached" or share_by_way_of(stacks, "in_c", *path) > 0.95


@builds([("debian", "cgo")])
def test_callers_are_read_afterwards_where_c_breaks_the_frame_pointers(bench, program):
    needs_perf(bench)
    stacks = bench.record(program, "c", 1500, flags=["--from-outside"]).stacks()
    # That takes a thread which is running just then, so a busy machine leaves fewer.
    assert share_by_way_of(stacks, "in_c", "main.callC", "main._Cfunc_in_c") > 0.2


@builds([("debian", "cgo")])
def test_deep_stacks_are_whole_under_a_seccomp_filter(bench, program):
    stacks = without_perf(bench).record(program, "deep", 200).stacks()
    assert share_by_way_of(stacks, "main.spin", "main.main.func2", *["main.descend"] * 111) > 0.95


@builds(BOTH_SOURCES)
def test_blocked_threads_have_whole_stacks(bench, program):
    stacks = bench.record(program, "nap", 10, switches=True).stacks("blocked")
    assert share_by_way_of(stacks, "syscall.Nanosleep", "main.run", "main.nap") == 1
    assert share_by_way_of({("runtime.goexit", *stack): cost for stack, cost in stacks.items()},
                           "runtime.sysmon", "runtime.goexit", "runtime.mstart") == 1


def own_part(stack):
    """From our outermost function, short of the innermost, whose line varies by the sample."""
    hidden_by_go = ("runtime.deferCallSave", "runtime.runOpenDeferFrame")
    stack = tuple(frame for frame in stack if frame[0] not in hidden_by_go)
    names = [name for name, _ in stack]
    return stack[names.index("main.run"):names.index("main.spin")] if "main.spin" in names else None


@builds(BOTH_SOURCES)
@pytest.mark.parametrize("mode", ["split", "panic"])
def test_stacks_and_lines_are_those_of_gos_own_profiler(bench, program, mode):
    theirs = bench.new_folder() / "go.pprof"
    recorded = bench.record(program, mode, 1000, theirs, frequency=1000)
    ours = theirs.with_name("our.pprof")
    recorded.output_of("export", "--format", "pprof", "-o", ours)
    shares = []
    for profile in (theirs, ours):
        parts = Counter()
        for stack, cost in traces(profile).items():
            if stack and stack[0][0] != "[truncated]" and ("main.run" in dict(stack)):
                parts[own_part(stack)] += cost
        del parts[None]
        shares.append({part: cost / parts.total() for part, cost in parts.items()})
    assert shares[0] and shares[0].keys() == shares[1].keys()
    for part, share in shares[1].items():
        assert shares[0][part] == pytest.approx(share, abs=share_tolerance(0.5, 80))
    if mode == "panic":
        assert all(("main.fault", line_of("the line of the fault")) in part for part in shares[1])


@pytest.mark.parametrize("flags", [(), ("--from-outside",)])
def test_hugo_has_whole_stacks(bench, flags):
    if flags:
        needs_perf(bench)
    recorded = bench.record(*hugo_site(bench.new_folder(), 6), flags=flags)
    stacks = recorded.report["stacks"]
    assert stacks["walked"] > 100
    assert stacks["complete"] / stacks["walked"] > 0.99 - 4 * math.sqrt(0.01 / stacks["walked"])
    assert recorded.under("runtime.goexit", "github.com/yuin/goldmark/ast.Walk") > 0
    in_go = [stack for stack in recorded.stacks() if any("runtime." in name for name in stack)]
    assert {stack[0] for stack in in_go} - ENTRIES <= {"[truncated]", "clone3", "__clone3", "clone"}


def changed_copy(bench, program, change):
    """`change` gets the file's bytes, and where in them the table begins."""
    content = bytearray(program.read_bytes())
    headers = output_of("readelf", "-SW", program)
    change(content, int(headers.split(".gopclntab")[1].split()[2], 16))
    copy = bench.new_folder() / "changed"
    copy.write_bytes(content)
    copy.chmod(0o755)
    return copy


def heighten_light(content, table):
    """Says that `main.light` has a frame of 8 bytes more. Go itself has no cause to look."""
    count, _, _, names, _, _, values, functions = struct.unpack_from("<8Q", content, table + 8)
    for index in range(count):
        fields = table + functions + struct.unpack_from("<I", content,
                                                        table + functions + 8 * index + 4)[0]
        _, name, _, _, heights = struct.unpack_from("<5I", content, fields)
        if content.startswith(b"main.light\0", table + names + name):
            # Other functions may share these bytes: a change to 0, a length, and the next change.
            content[table + values + heights + 2] += 16


@builds([("debian", "static")])
def test_a_wrong_height_gives_no_wrong_caller(bench, program):
    damaged = changed_copy(bench, program, heighten_light)
    stacks = bench.record(damaged, "split", 300, frequency=1000,
                          env={"GODEBUG": "asyncpreemptoff=1", "GOGC": "off"}).stacks()
    callers = {stack[stack.index("main.light") - 1] for stack in stacks if "main.light" in stack}
    assert "main.main.func1" in callers  # by its instructions
    assert callers <= {"main.main.func1", "[truncated]"}
