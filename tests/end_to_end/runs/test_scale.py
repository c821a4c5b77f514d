"""`callsift scale` tells apart programs that scale badly for known reasons."""
import os
import statistics
import subprocess

import pytest

from support.commands import callsift, document
from support.compiling import compiled
from support.processes import LAST_CPU, competitor

QUICK = ("--threads", "1,2", "--warmup", 0)
# Waiting for a CPU is up to whatever else the machine is doing.
OWN_CAUSES = ["more_cpu", "locks", "serial"]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("scale"), "thread_shapes.c", "-O2 -g -pthread")


@pytest.fixture(scope="module", params=["", "-DREADS_CPU_CLOCK"], ids=["counting", "by_cpu_clock"])
def pace(request):
    return request.param


def own_cause(found):
    return max(OWN_CAUSES, key=found["points"][-1]["lost_s"].get)


def own_function(found):
    """The first in the list, had the program been alone on the machine."""
    totals = [function["lost_s"]["total"] for function in found["functions"]]
    assert totals == sorted(totals, reverse=True)
    return max(found["functions"],
               key=lambda function: sum(map(function["lost_s"].get, OWN_CAUSES)))["name"]


@pytest.mark.parametrize("shape, cause, function, next_flag", [
    ("dearer", "more_cpu", "repeat_for_each_thread", "record --sharing"),
    ("mutex", "locks", "take_mutex", "report --locks"),
    ("spin", "locks", "take_turns_spinning", "report --locks"),
    ("serial", "serial", "work_alone", "report --by thread"),
])
def test_the_cause_and_its_function_come_first(build, tmp_path, pace, shape, cause, function,
                                               next_flag):
    shapes = compiled(tmp_path, "thread_shapes.c", f"-O2 -g -pthread {pace}")
    found = document(build, "scale", *QUICK, "--runs", 3, shapes, shape, "{threads}")
    assert (own_cause(found), own_function(found)) == (cause, function), found
    assert next_flag in " ".join(found["next"])


def test_the_programs_own_loss_is_pursued_on_a_busy_machine(build, shapes):
    with competitor(LAST_CPU), competitor(LAST_CPU), competitor(LAST_CPU):
        found = document(build, "scale", *QUICK, "--runs", 3, "--cpu", LAST_CPU, shapes, "dearer",
                         "{threads}")
    assert (found["cause"], own_cause(found)) == ("cpu_wait", "more_cpu"), found
    assert "record --sharing" in " ".join(found["next"])


def test_false_sharing_costs_the_cpu_time_that_the_program_itself_sees(build, shapes, tmp_path):
    found = document(build, "scale", *QUICK, "--runs", 3, shapes, "sharing", "{threads}",
                     tmp_path / "log")
    runs = [[float(word) for word in line.split()] for line in (tmp_path / "log").open()]
    # Of three runs, `scale` splits the middle one.
    one, two = (statistics.median(run for run in runs if run[0] == n)[2] for n in (1, 2))
    if two < 1.5 * one:
        pytest.skip("the threads seldom ran at once, so they did not contend")
    assert (own_cause(found), own_function(found)) == ("more_cpu", "count_side_by_side")
    assert found["points"][1]["lost_s"]["more_cpu"] == pytest.approx((two - one) / 2, rel=0.5)


@pytest.mark.parametrize("shape, cause, function", [
    ("critical", "locks", "enter_critical"), ("unbalanced", "serial", "long_piece")])
def test_openmp_takes_its_count_from_the_environment(build, tmp_path, pace, shape, cause,
                                                     function):
    program = compiled(tmp_path, "openmp_shapes.c", f"-O2 -g -fopenmp {pace}")
    found = document(build, "scale", *QUICK, "--runs", 3, program, shape)
    assert [point["threads_seen"] for point in found["points"]] == [1, 2]
    assert own_cause(found) == cause, found
    assert own_function(found) == function, found


def test_more_threads_than_cpus_is_said_and_shows_as_waiting_for_one(build, shapes):
    found = document(build, "scale", *QUICK, "--runs", 3, "--cpu", LAST_CPU, shapes, "parallel",
                     "{threads}")
    assert "more threads (2) than CPUs (1)" in " ".join(found["notes"])
    assert found["cause"] == "cpu_wait", found


def test_a_true_speed_up_is_found_and_plotted(build, shapes, tmp_path):
    found = document(build, "scale", "--threads", "4,1", "--warmup", 0, "-o", tmp_path / "p.html",
                     shapes, "sleeping", "{threads}")
    four = found["points"][1]
    assert 1 < four["speed_up_ci"][0] and four["speed_up"] == pytest.approx(4, rel=0.3)
    assert four["efficiency"] == four["speed_up"] / 4
    assert "Time lost against a perfect speed-up" in (tmp_path / "p.html").read_text()


def test_the_next_command_gives_a_shell_the_same_arguments(build, shapes, tmp_path):
    odd = ["--j={threads}", "", "$(touch hurt) 'a'", "\x1b[2J"]
    script = 'printf "%s\\0" "$@" >seen; exec "$0" serial $OMP_NUM_THREADS'
    text = callsift(build, "scale", *QUICK, "--runs", 1, "sh", "-c", script, shapes, *odd,
                    cwd=tmp_path).stdout
    assert "\x1b" not in text
    subprocess.run(["bash", "-c", text.partition("Next: ")[2].splitlines()[0]], check=True,
                   cwd=tmp_path, env={**os.environ, "PATH": f"{build}:{os.environ['PATH']}"})
    assert (tmp_path / "seen").read_text().split("\0")[:-1] == ["--j=2", *odd[1:]]


def test_a_thread_count_that_does_not_change_is_said(build):
    assert "Put {threads}" in callsift(build, "scale", *QUICK, "true", status=2).stderr
    text = callsift(build, "scale", *QUICK, "--runs", 1, "true", "{threads}").stdout
    assert "did not change" in text


@pytest.mark.parametrize("words, message", [
    (["--threads", "2,2"], "two counts"), (["--threads", "0,1"], "not '0'"),
    (["--threads", "1,,2"], "not ''"), (["-o", "/no/folder/p.html"], "/no/folder")])
def test_bad_input_is_named_before_any_run(build, tmp_path, words, message):
    assert message in callsift(build, "scale", *words, "touch", tmp_path / "ran", status=2).stderr
    assert not (tmp_path / "ran").exists()


def test_as_many_processes_but_more_at_once_is_a_change(build, tmp_path):
    (tmp_path / "jobs").write_text("0.15 0.15")
    found = document(build, "scale", *QUICK, "--runs", 1, "--input", tmp_path / "jobs",
                     "xargs", "-n1", "-P{threads}", "sleep")
    assert "did not change" not in " ".join(found["notes"])
