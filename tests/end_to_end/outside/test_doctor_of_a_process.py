"""`callsift doctor -p` says what a user who is not root could see, and what allows the rest."""
import json
import os
import shutil
from pathlib import Path

import pytest

from support.odd_targets import (
    NO_PROGRAM,
    PROTECTED,
    as_user,
    bad_target,
    in_container,
    library,
    needs_root,
    odd_targets,
    replace,
    running,
)


def checks(bench, *words, status=0, unprivileged=True, **options):
    done = bench.run("doctor", "--json", *words, status=status, unprivileged=unprivileged,
                     **options)
    return {check["topic"]: (check["status"], check["finding"])
            for check in json.loads(done.stdout)["checks"]}


def setting(name):
    path = Path("/proc/sys/kernel", name)
    return int(path.read_text()) if path.exists() else 0


def without_perf(bench):
    return [bench.program("without_calls.c"), "perf_event_open", "--"]


def test_ones_own_process_can_be_sampled_and_the_rest_has_its_setting(bench):
    with running(odd_targets(bench)) as pid:
        found = checks(bench, "-p", pid)
        text = bench.run("doctor", "--pid", pid, status=0, unprivileged=True).stdout
    assert f"Process {pid} (odd_targets)" in text
    for topic in ("Sampling", "Binaries", "Names", "Descriptors"):
        assert found[topic][0] == "ok", found[topic]
    for topics, name, most in ((("Deep stacks", "Waits"), "yama/ptrace_scope", 0),
                               (("Kernel time", "--kernel"), "perf_event_paranoid", 1)):
        for topic in topics:
            if setting(name) > most:
                assert found[topic][0] == "limited"
                assert f"{name.replace('/', '.')} is {setting(name)}" in found[topic][1]
        assert (found[topics[0]][0] == "ok") == (setting(name) <= most)


def test_root_may_sample_the_kernel_but_needs_its_addresses(bench):
    needs_root()
    with running(odd_targets(bench)) as pid:
        found = checks(bench, "-p", pid, unprivileged=False)
        blind = checks(bench, "-p", pid, unprivileged=False,
                       through=["setpriv", "--bounding-set", "-syslog"])
    if found["--kernel"][0] != "ok" or setting("perf_event_paranoid") < 2:
        pytest.skip("here the addresses do not depend on CAP_SYSLOG")
    assert blind["Kernel time"][0] == "ok"
    assert blind["--kernel"][0] == "limited" and "kptr_restrict" in blind["--kernel"][1]


def test_a_thread_stands_for_its_process(bench):
    with running(odd_targets(bench), "thread") as tid:
        pid = Path(f"/proc/{tid}/status").read_text().split("Tgid:")[1].split()[0]
        assert f"Process {pid} " in checks(bench, "-p", tid)["Sampling"][1]


def test_a_process_whose_first_thread_has_exited_is_no_zombie(bench):
    with running(odd_targets(bench), "first_thread_exits") as pid:
        found = checks(bench, "-p", pid)
    assert {found[topic][0] for topic in ("Sampling", "Binaries", "Names")} == {"ok"}


@pytest.mark.parametrize("case", NO_PROGRAM)
def test_an_id_of_no_running_program_is_bad_input(bench, case):
    with bad_target(bench, case) as pid:
        done = bench.run("doctor", "-p", pid, status=2, unprivileged=True)
    assert not done.stdout and all(words in done.stderr for words in NO_PROGRAM[case]), done.stderr


@pytest.mark.parametrize("words, problem", [
    (["-p", "0"], "--pid takes one process ID"),
    (["-p", "redis"], "--pid takes one process ID"),
    (["-p", "1,2"], "--pid takes one process ID"),
    (["-p", "1", "true"], "not both"),
])
def test_bad_words_are_named(bench, words, problem):
    assert problem in bench.run("doctor", *words, status=2).stderr


def test_callsift_does_not_look_at_itself(bench):
    done = bench.run("doctor", "-p", through=["sh", "-c", 'exec "$@" $$', "sh"], status=2)
    assert "callsift itself" in done.stderr


@pytest.mark.parametrize("case", PROTECTED)
def test_a_process_that_cannot_be_sampled_fails_with_the_way_out(bench, case):
    with bad_target(bench, case) as pid:
        status, finding = checks(bench, "-p", pid, status=1)["Sampling"]
    assert status == "failed" and all(words in finding for words in PROTECTED[case]), finding


def test_a_filter_on_perf_event_open_is_named(bench):
    with running(odd_targets(bench)) as pid:
        _, finding = checks(bench, "-p", pid, status=1, through=without_perf(bench))["Sampling"]
    assert "seccomp" in finding and "CAP_PERFMON" in finding


def test_a_filter_that_kills_for_the_call_does_not_end_doctor(bench):
    sandbox = [bench.program("outside/perf_refused.c"), "kill"]
    with running(odd_targets(bench)) as pid:
        assert "seccomp" in checks(bench, "-p", pid, status=1, through=sandbox)["Sampling"][1]


def showing(bench, settings):
    """A container in which the kernel's settings seem to be these."""
    folder = bench.new_folder()
    for name, value in settings.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"{value}\n")
    return ["bwrap", "--bind", "/", "/", "--ro-bind", folder, "/proc/sys/kernel"]


@pytest.mark.parametrize("level", [3, 4])
def test_the_levels_of_debian_and_ubuntu_are_named(bench, level):
    needs_root()
    sandbox = [*showing(bench, {"perf_event_paranoid": level}),
               bench.program("outside/perf_refused.c"), "deny"]
    with running(odd_targets(bench)) as pid:
        _, finding = checks(bench, "-p", pid, status=1, through=sandbox,
                            unprivileged=False)["Sampling"]
    assert f"perf_event_paranoid is {level}" in finding and "perf_event_paranoid=2" in finding


@pytest.mark.parametrize("scope, way_out", [(1, "ptrace_scope=0"), (3, "restart")])
def test_yama_is_named_where_it_withholds_the_memory(bench, scope, way_out):
    needs_root()
    closed = bench.new_folder() / "closed"
    closed.touch(0o000)
    user = as_user()
    with running(odd_targets(bench)) as pid:
        sandbox = [*showing(bench, {"yama/ptrace_scope": scope}),
                   "--ro-bind", closed, f"/proc/{pid}/task/{pid}/syscall",
                   "setpriv", "--reuid", user["user"], "--regid", user["group"], "--clear-groups"]
        found = checks(bench, "-p", pid, through=sandbox, unprivileged=False)
    assert found["Sampling"][0] == "ok"
    for status, finding in (found["Deep stacks"], found["Waits"]):
        assert status == "limited" and f"ptrace_scope is {scope}" in finding and way_out in finding


def test_too_few_descriptors_cost_threads(bench):
    cpus = os.sysconf("SC_NPROCESSORS_ONLN")
    with running(odd_targets(bench), "threads", 100) as pid:
        status, finding = checks(bench, "-p", pid,
                                 through=["prlimit", f"--nofile={80 * cpus}"])["Descriptors"]
    assert status == "limited" and "Only 40 of" in finding and f"to {200 * cpus} or" in finding


def test_locked_memory_that_is_used_up_is_found(bench):
    needs_root()  # for a user whose allowance no other test shares
    options = {"unprivileged": False, **as_user(54322)}
    with running("prlimit", "--memlock=0", odd_targets(bench), "hoard_rings", user=54322) as pid:
        for limit, status, health in ((0, 1, "failed"), (64 << 10, 0, "limited")):
            limit *= os.sysconf("SC_NPROCESSORS_ONLN")
            found = checks(bench, "-p", pid, status=status,
                           through=["prlimit", f"--memlock={limit}"], **options)["Memory"]
            assert found[0] == health and "ulimit -l" in found[1]


def test_a_replaced_library_is_named_and_a_replaced_program_is_no_loss(bench):
    folder = bench.new_folder()
    program = shutil.copy(odd_targets(bench), folder)
    path = shutil.copy(library(bench, "old"), folder / "libspin.so")
    with running(program, "library", path) as pid:
        replace(program, "/bin/true")
        found = checks(bench, "-p", pid)
        assert found["Binaries"][0] == found["Names"][0] == "ok"
        replace(path, library(bench, "new"))
        status, finding = checks(bench, "-p", pid)["Binaries"]
    assert status == "limited" and str(path) in finding and "as root" in finding


def test_a_containers_program_is_its_own(bench):
    stripped = shutil.copy("/bin/true", bench.new_folder())
    with in_container(stripped, mounts={stripped: odd_targets(bench)}) as pid:
        found = checks(bench, "-p", pid)
    assert found["Binaries"][0] == found["Names"][0] == "ok" and "container" in found["Binaries"][1]


@pytest.mark.parametrize("flags, cause", [
    (["-static"], "is statically linked"),
    (["-Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1"], "uses musl"),
    (["-nostdlib", "-Wl,-e,main,--unresolved-symbols=ignore-all"], "uses no C library"),
])
def test_a_program_that_cannot_be_entered_is_sampled_from_outside(bench, flags, cause):
    program = bench.program("outside/spinning_library.c", "-Dspin_in_library=main", "-w", *flags)
    status, finding = checks(bench, program)["Entry"]
    assert status != "failed" and f"{cause}, so it will be sampled from outside" in finding
    status, finding = checks(bench, program, status=1, through=without_perf(bench))["Entry"]
    assert status == "failed" and cause in finding and "seccomp" in finding
