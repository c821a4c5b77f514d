"""A worker's cost lies under the callers of its region, and under no others."""
import os
import shutil

import pytest

from support import PROGRAMS
from support.outside import needs_perf
from support.pythons import python
from support.recording import share_tolerance, ticks_in

# The compiler, and how it compiles and links.
TOOLCHAINS = {"libgomp": ("gcc", "-fopenmp"), "libomp": ("clang", "-fopenmp"),
              "gcc_on_libomp": ("gcc", "-fopenmp", "-Wl,--as-needed", "-l:libomp.so.5")}
BOTH = ["libgomp", "libomp"]
PASSIVE = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0"}
# Bounded, since a thread that spins for ever starves its team on a busy machine.
SPINNING = {"GOMP_SPINCOUNT": "30000", "KMP_BLOCKTIME": "1"}
FREQUENCY = 1000


def built(bench, toolchain, *flags, source="openmp/teams.c", name=None):
    compiler, *own = TOOLCHAINS[toolchain]
    return bench.program(source, *own, *flags, compiler=compiler, name=name)


def notes_of(recorded):
    return " ".join(recorded.report["notes"])


def split_of(recorded, leaf="worker_of", metric="cpu", path=(), least=1.0):
    """Checks each stack of the workers, and returns the cost of the two callers'."""
    stacks = recorded.stacks(metric)
    costs = []
    for own, other in ("ab", "ba"):
        found = {stack: cost for stack, cost in stacks.items() if f"{leaf}_{own}" in stack}
        assert [stack for stack in found if f"caller_{other}" in stack] == []
        wanted = [f"caller_{own}", *path, f"{leaf}_{own}"]
        joined = sum(cost for stack, cost in found.items()
                     if [name for name in stack if name in wanted] == wanted)
        assert found and joined >= least * sum(found.values()), found
        costs.append(joined)
    return costs


def assert_true_split(recorded, path=("region", "region")):
    first, second = split_of(recorded, path=path)
    lines = [line.split() for line in recorded.done.stdout.splitlines() if line[0].isdigit()]
    true_first, true_second = (sum(int(line[side]) for line in lines) for side in (0, 1))
    truth = true_first / (true_first + true_second)
    samples = ticks_in(first + second)  # which stand in where threads switch very often
    assert first / (first + second) == pytest.approx(truth, abs=share_tolerance(truth, samples))
    assert "OpenMP workers" not in notes_of(recorded)


@pytest.mark.parametrize("waiting", [PASSIVE, SPINNING], ids=["sleeping", "spinning"])
@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_callers_that_alternate_within_a_millisecond(bench, toolchain, waiting):
    program = built(bench, toolchain)
    assert ("libomp" in bench.execute(["ldd", program]).stdout) == (toolchain != "libgomp")
    assert_true_split(bench.record(program, "flat", 600, env=waiting, frequency=FREQUENCY))


@pytest.mark.parametrize("mode, rounds, path", [
    ("nested", 500, ("nested", "nested", "region", "region")), ("tasks", 500, ("tasks", "tasks")),
    ("pthreads", 300, ("region", "region")), ("long", 1, ("region", "region"))])
@pytest.mark.parametrize("toolchain", BOTH)
def test_other_shapes(bench, toolchain, mode, rounds, path):
    recorded = bench.record(built(bench, toolchain), mode, rounds, env=PASSIVE, frequency=FREQUENCY)
    assert_true_split(recorded, path)


@pytest.mark.parametrize("flags", [("-fno-plt",), ("-Wl,-z,now,-z,relro",), ("-no-pie", "-fno-pie"),
                                   ("-O0",)], ids=" ".join)
def test_each_way_of_binding_a_call(bench, flags):
    assert_true_split(bench.record(built(bench, "libgomp", *flags), "flat", 300, env=PASSIVE,
                                   frequency=FREQUENCY))


@pytest.mark.parametrize("binding", ["now", "lazy"])
def test_three_runtimes_that_libraries_bring_privately(bench, binding):
    libraries = [built(bench, toolchain, "-shared", "-fPIC") for toolchain in BOTH]
    # As a Python wheel does: a copy of libgomp under another name.
    wheel = bench.new_folder()
    runtime = bench.execute(["gcc", "-print-file-name=libgomp.so.1"]).stdout.strip()
    for source, name in ((runtime, "libgomp-a3.1"), (libraries[0], "wheel.so")):
        copy = shutil.copy(source, wheel / name)
        copy.write_bytes(copy.read_bytes().replace(b"libgomp.so.1\0", b"libgomp-a3.1\0"))
    recorded = bench.record(bench.program("openmp/host.c", "-ldl"), binding, "flat", 200,
                            *libraries, wheel / "wheel.so", frequency=FREQUENCY,
                            env={**PASSIVE, "LD_LIBRARY_PATH": wheel})
    assert_true_split(recorded)
    assert recorded.done.stdout.count("found 0 0 0 0 0") == 2


@pytest.mark.parametrize("toolchain", BOTH)
def test_a_worker_that_spins_between_regions_is_in_none(bench, toolchain):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("the runtimes do not spin on one CPU")
    recorded = bench.record(built(bench, toolchain), "idle", 1,
                            env={"OMP_WAIT_POLICY": "active", "KMP_USE_YIELD": "0"})
    stacks = recorded.stacks()
    idle = sum(cost for stack, cost in stacks.items() if "main" not in stack)
    in_regions = sum(cost for stack, cost in stacks.items() if "region" in stack)
    assert idle > 2 * in_regions, stacks


@pytest.mark.parametrize("toolchain", BOTH)
def test_a_worker_that_blocks_in_a_region(bench, toolchain):
    recorded = bench.record(built(bench, toolchain), "sleep", 20, env=PASSIVE, switches=True)
    split_of(recorded, "sleeper_of", "blocked", ("region", "region"), least=0.95)


def test_the_calls_of_gcc_before_4_9(bench):
    program = bench.program("openmp/constructs.cpp", "-fopenmp", "-ldl")
    recorded = bench.record(program, "old", env=PASSIVE, frequency=FREQUENCY)
    assert recorded.under("main", "old_region(long)", "on_worker(long)") == \
        recorded.under("on_worker(long)") > 0


def test_a_region_that_was_opened_unseen_is_not_taken_for_the_last(bench):
    program = bench.program("openmp/constructs.cpp", "-fopenmp", "-ldl")
    recorded = bench.record(program, "dlsym", env=PASSIVE)
    assert recorded.under("on_worker(long)") > 0 == recorded.under("main", "on_worker(long)")
    assert "OpenMP workers whose callers are not known" in notes_of(recorded)


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_from_outside_the_writer_has_the_cost_and_a_note_says_what_is_left(bench, flags):
    needs_perf(bench)
    recorded = bench.record(built(bench, "libgomp", *flags), "flat", 400, env=PASSIVE,
                            flags=["--from-outside"], frequency=FREQUENCY)
    split_of(recorded, least=0)
    assert recorded.under("region", "worker_of_a") == recorded.under("worker_of_a") > 0
    assert "OpenMP workers whose callers are not known" in notes_of(recorded)


def test_workers_lie_under_the_python_functions_that_called(bench):
    script = f"""
import ctypes
library = ctypes.CDLL("{built(bench, "libgomp", "-shared", "-fPIC")}")
def first(): library.run_teams(b"flat", 200)
def second(): library.run_teams(b"tasks", 200)
first()
second()
"""
    recorded = bench.record("/usr/bin/python3", "-c", script, env=PASSIVE, frequency=FREQUENCY)
    for caller, writer in (("first", "region"), ("second", "tasks")):
        assert recorded.under(caller, writer, "worker_of_a") == \
            recorded.under(writer, "worker_of_a") > 0


@pytest.mark.parametrize("leaf, metric", [("worker_spins", "cpu"), ("worker_sleeps", "blocked")])
@pytest.mark.parametrize("version", ["3.9", "debian", "3.13"])
def test_workers_do_not_see_the_python_that_their_master_calls_back(bench, version, leaf, metric):
    library = built(bench, "libgomp", "-shared", "-fPIC", source="openmp/calling_back.c")
    sleeps = metric == "blocked"
    recorded = bench.record(python(version), PROGRAMS / "openmp/calling_back.py", library,
                            int(sleeps), env=PASSIVE, frequency=4000, switches=sleeps)
    assert recorded.under(leaf, "callback", metric=metric) == 0
    assert recorded.under(leaf, "<module>", "caller", metric=metric) > \
        0.95 * recorded.under(leaf, metric=metric)
