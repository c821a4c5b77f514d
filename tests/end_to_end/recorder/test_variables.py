"""The CALLSIFT_ variables, under `record` and under a bare preload."""
import os
import re

import pytest

from support import ROOT
from support.commands import run
from support.recording import Recorded

MANUAL = ROOT / "docs/recording.md"


def by_hand(bench, *command, **variables):
    stem = bench.new_folder() / "run"
    settings = {f"CALLSIFT_{name.upper()}": value for name, value in variables.items()}
    done = run(command, env={"LD_PRELOAD": bench.agent, "CALLSIFT_OUTPUT": stem, **settings})
    assert done.returncode == 0, done.stderr
    return Recorded(bench, stem, done)


def test_every_flag_of_record_has_a_variable_that_the_manual_names(bench):
    flags = set(re.findall(r"^  (?:-\w \[ )?--([a-z-]+)", bench.run("record", "--help").stdout,
                           re.MULTILINE)) - {"help", "pid", "with-children"}
    assert len(flags) >= 20
    variables = {flag: "CALLSIFT_" + flag.removeprefix("no-").upper().replace("-", "_")
                 for flag in flags}
    assert set(re.findall(r"CALLSIFT_\w+", MANUAL.read_text())) == set(variables.values())
    # No flag takes this value, so a variable that is read is refused.
    for flag in flags - {"output"}:
        done = bench.run("record", "true", env={variables[flag]: "(/"}, cwd=bench.new_folder())
        assert (done.returncode, variables[flag] in done.stderr) == (2, True), flag


def test_an_unknown_variable_draws_one_warning(bench):
    for recorded in (by_hand(bench, "sh", "-c", "/bin/true; /bin/true", frequncy=500),
                     bench.record("true", env={"CALLSIFT_FREQUNCY": 500})):
        assert recorded.done.stderr.count("CALLSIFT_FREQUNCY is not one of") == 1
        assert recorded.recording.exists()


@pytest.mark.parametrize("variable", [{"export": "off"}, {"no_export": "1"}])
def test_a_bare_preload_can_leave_the_export_out(bench, variable):
    recorded = by_hand(bench, "true", **variable)
    assert (recorded.recording.exists(), recorded.callgrind.exists()) == (True, False)


def test_a_bare_preload_selects_processes(bench):
    recorded = by_hand(bench, "sh", "-c", "sleep 0; ls /; true", only="^ls$")
    assert {thread["process"] for thread in recorded.json("--by", "thread")["threads"]} == {"ls"}


def test_a_bare_preload_pins_the_program(bench):
    cpu = max(os.sched_getaffinity(0))
    recorded = by_hand(bench, "grep", "Cpus_allowed_list", "/proc/self/status", cpu=cpu)
    assert recorded.done.stdout.split()[1] == str(cpu)


def test_a_bare_preload_writes_its_files_once_the_duration_is_over(bench):
    script = 'until [ -e "$CALLSIFT_OUTPUT.callgrind" ]; do sleep 0.05; done'
    assert by_hand(bench, "timeout", 60, "sh", "-c", script, duration="100ms").callgrind.exists()


def test_a_flag_overrides_its_variable(bench):
    recorded = bench.record("sleep", 0.1, flags=["--delay", "0", "--only", "sleep"],
                            env={"CALLSIFT_PAUSED": 1, "CALLSIFT_ONLY": "("})
    assert "Nothing was recorded" not in recorded.done.stderr


def test_commands_that_compare_runs_take_whole_ones(bench):
    done = bench.run("overhead", "--runs", 2, "--warmup", 0, "--", "true",
                     env={"CALLSIFT_PAUSED": 1, "CALLSIFT_DELAY": 5})
    assert done.returncode == 0, done.stderr
