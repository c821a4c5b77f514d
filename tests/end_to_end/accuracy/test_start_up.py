"""The CPU time before `main` and after `exit`, and callsift's own part in it."""
import shutil

import pytest

from support.commands import run
from support.outside import without_perf
from support.recording import Recorded

LOADER = "ld-linux-x86-64.so.2"
STARTS = "beginnings/starts.c"


@pytest.fixture(scope="module")
def many_libraries(bench):
    library = bench.program("beginnings/library.c", "-shared", "-fPIC")
    copies = [shutil.copy(library, f"{library}{number}.so") for number in range(100)]
    return bench.program(STARTS, "-rdynamic", "-Wl,--no-as-needed", *copies)


def in_loader(recorded):
    rows = recorded.json("--by", "module")["modules"]
    return sum(row["self"] for row in rows if row["name"].endswith(LOADER))


def without_stack(recorded):
    return sum(amount for stack, amount in recorded.stacks().items() if stack[0].startswith("["))


@pytest.mark.parametrize("way", ["launched", "preloaded", "exec", "child"])
def test_a_run_that_loads_a_hundred_libraries_has_stacks_throughout(bench, many_libraries, way):
    before = {"exec": [bench.program(STARTS), "exec"], "child": ["sh", "-c", "$0; true"]}
    recorded = bench.record(*before.get(way, []), many_libraries, preloaded=way == "preloaded")
    loading, constructing = (float(word) * 1e6 for word in recorded.done.stdout.split())
    if way == "exec":
        loading -= 300_000
    whole = recorded.under()
    assert whole > 0.97 * (loading + constructing + 300_000)
    assert without_stack(recorded) < 0.01 * whole
    # The program's own reading includes the agent's start, which is no part of the profile.
    own = recorded.report["run"]["own_cost"]["handler"]
    assert 0.97 * loading - own < in_loader(recorded) < loading + 30_000
    assert recorded.under("prepare_library") == pytest.approx(constructing, rel=0.15)


def test_the_work_of_a_program_that_we_cannot_enter_is_not_given_to_the_loader(bench):
    recorded = without_perf(bench).record(bench.program(STARTS, "-static"), "exec", "/bin/true")
    assert in_loader(recorded) < 50_000
    assert recorded.under("[unsampled]") > 250_000


def test_a_fork_childs_first_moments_belong_to_the_caller_of_fork(bench):
    recorded = bench.record(bench.program(STARTS), "fork", 200, frequency=1)
    rows = recorded.json("--by", "process")["processes"]
    # At this rate there is hardly a sample, yet every child has a stack.
    assert sum(row["self"] > 0 for row in rows) >= 200
    assert recorded.under("main", "have_children") > 200 * 5


def test_giving_memory_back_belongs_to_the_caller_of_exit(bench):
    recorded = bench.record(bench.program(STARTS), "exit")
    after_exit = recorded.under() - float(recorded.done.stdout) * 1e6
    assert recorded.under("leave_much_behind", "exit") > max(2000, after_exit / 2)
    assert without_stack(recorded) < 0.02 * recorded.under()


def test_joining_is_counted_as_our_cost_and_not_as_the_programs(bench):
    script = "i=0; while [ $i -lt 300 ]; do /bin/true; i=$((i+1)); done; times"
    recorded = bench.record("bash", "-c", script)
    counted = 1e6 * sum(float(word[2:-1]) for word in recorded.done.stdout.split())
    own = recorded.report["run"]["own_cost"]["handler"]
    # Joining makes dozens of system calls and page faults.
    assert own > 600 * 20
    assert recorded.under() + own == pytest.approx(counted, rel=0.05)


def test_a_program_built_for_gprof_keeps_its_own_start(bench):
    recorded = bench.record(bench.program(STARTS, "-pg"))
    assert (recorded.recording.parent / "gmon.out").exists()
    assert recorded.under("solve") > 250_000


@pytest.mark.parametrize("preloaded", [False, True])
def test_a_preload_that_is_ready_only_after_its_constructor_is_not_called_before(bench, preloaded):
    other = bench.program("beginnings/late_wrappers.c", "-shared", "-fPIC")
    stem = bench.new_folder() / "run"
    command = [bench.program(STARTS)]
    if preloaded:
        variables = {"LD_PRELOAD": f"{bench.agent}:{other}", "CALLSIFT_OUTPUT": stem}
    else:
        command, variables = [bench.callsift, "record", "-o", stem, "env", f"LD_PRELOAD={other}",
                              *command], {}
    assert run(command, env=variables).returncode == 0
    assert Recorded(bench, stem).under("solve") > 250_000
