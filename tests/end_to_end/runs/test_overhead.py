"""`callsift overhead` finds what a test injects, and cleans up after itself."""
import os
import signal
import subprocess

import pytest

from support.commands import callsift, document
from support.compiling import compiled
from support.processes import LAST_CPU, is_running, wait_until

MODES = ["bare", "samples", "stacks", "switches", "both"]


def under(flag):
    """A shell condition: the program's parent is a recorder that was given `flag`."""
    return f"grep -qzx -e {flag} /proc/$PPID/cmdline"


@pytest.fixture
def scratch(tmp_path):
    """An environment with a TMPDIR that the test must leave empty."""
    folder = tmp_path / "100%p scratch"
    folder.mkdir()
    yield {**os.environ, "TMPDIR": str(folder)}
    assert list(folder.iterdir()) == []


def test_an_injected_slowdown_is_found_in_its_modes(build, scratch):
    found = document(build, "overhead", "--warmup", 0, "sh", "-c",
                     f"if {under('--switches')}; then sleep 0.4; else sleep 0.05; fi", env=scratch)
    modes = {mode["name"]: mode for mode in found["modes"]}
    assert list(modes) == MODES
    assert (modes["bare"]["ratio"], modes["bare"]["ratio_ci"]) == (1, [1, 1])
    for slowed in (modes["switches"], modes["both"]):
        assert slowed["ratio_ci"][0] > 1 and slowed["ratio"] > 2.5 and slowed["median_s"] > 0.4
    assert modes["samples"]["ratio"] < 2 and modes["stacks"]["ratio"] < 2
    assert found["stacks_ratio"] < 2 < found["switches_ratio"]
    assert "Switches cost most" in found["verdict"]


def test_each_mode_is_prepared_fed_pinned_and_recorded_as_named(build, tmp_path, scratch):
    (tmp_path / "in").write_text("fed ")
    program = (f"{{ cat; {under('--stacks')} && printf stacks; {under('--switches')} && printf "
               "switches; test -n \"$CALLSIFT_SESSION\" && printf +; "
               "sed -n 's/^Cpus_allowed_list://p' /proc/self/status; } >>log; printf %s%s NOI SE")
    done = callsift(build, "overhead", "--runs", 1, "--warmup", 0, "--input", "in", "--cpu",
                    LAST_CPU, "--prepare", "printf 'prepared ' >>log", "sh", "-c", program,
                    cwd=tmp_path, env={**scratch, "CALLSIFT_SWITCHES": "1"})
    assert sorted((tmp_path / "log").read_text().splitlines()) == sorted(
        f"prepared fed {mode}\t{LAST_CPU}"
        for mode in ["", "+", "stacks+", "switches+", "stacksswitches+"])
    assert "NOISE" not in done.stdout + done.stderr and "[1/5]" in done.stderr
    assert "Too few runs (1)" in done.stdout and "Verdict: None" in done.stdout


def test_samples_and_the_programs_switch_rate_are_reported(build, tmp_path):
    found = document(build, "overhead", "--runs", 1, "--warmup", 0, "-F", 100,
                     compiled(tmp_path, "known_costs.c"), "cpu", 200, "naps", 100)
    bare, *recorded = found["modes"]
    assert found["frequency_hz"] == 100
    assert found["voluntary_switches_per_s"] * bare["median_s"] == pytest.approx(100, abs=8)
    assert all(2 <= mode["samples"] <= 45 and mode["handler_s_per_sample"] > 0 for mode in recorded)


def test_a_failure_names_its_mode_and_status(build, scratch):
    done = callsift(build, "overhead", "sh", "-c",
                    f"! {under('--stacks')} || ! {under('--no-switches')} || exit 9",
                    status=1, env=scratch)
    assert "status 9" in done.stderr and "mode stacks" in done.stderr and done.stdout == ""


@pytest.mark.parametrize("command", ["overhead", "scale"])
def test_a_program_that_cannot_be_sampled_is_refused(bench, build, tmp_path, command):
    static = compiled(tmp_path, "known_costs.c", "-static")
    without_perf = [bench.program("without_calls.c"), "perf_event_open", "--"]
    assert "statically linked" in callsift(build, command, static, status=2,
                                           through=without_perf).stderr


def test_a_program_that_never_reports_is_not_timed_as_if_profiled(build, tmp_path, scratch):
    source = tmp_path / "leave.c"
    source.write_text("#include <unistd.h>\nstatic void leave(void) { syscall(231, 0); }\n"
                      '__attribute__((section(".preinit_array"), used)) void (*early)() = leave;\n'
                      "int main(void) { return 1; }\n")
    done = callsift(build, "overhead", compiled(tmp_path, source), status=2, env=scratch)
    assert "was not profiled" in done.stderr


def test_a_bad_rate_and_a_bad_temporary_folder_are_named(build):
    assert "-F" in callsift(build, "overhead", "-F", 0, "true", status=2).stderr
    assert "TMPDIR" in callsift(build, "overhead", "true", status=2,
                                env={**os.environ, "TMPDIR": "/no/folder"}).stderr


def test_ctrl_c_leaves_no_file_and_no_process(build, tmp_path, scratch):
    pid = tmp_path / "pid"
    program = f"if {under('--switches')}; then echo $$ >pid; exec sleep 60; fi"
    command = ["env", "--default-signal=INT", build / "callsift", "overhead", "sh", "-c", program]
    with subprocess.Popen(command, cwd=tmp_path, env=scratch, start_new_session=True) as overhead:
        wait_until(lambda: pid.exists() and pid.read_text())
        assert os.listdir(scratch["TMPDIR"])
        os.killpg(overhead.pid, signal.SIGINT)
        assert overhead.wait(30) == -signal.SIGINT
    assert not is_running(int(pid.read_text()))
