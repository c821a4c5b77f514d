"""`callsift stat` agrees with hyperfine on times, and with `perf stat` on counts."""
import json
import subprocess

import pytest

from support.commands import document
from support.compiling import compiled


@pytest.fixture(scope="module")
def known_costs(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("stat"), "known_costs.c")


def hyperfine(folder, command):
    subprocess.run(["hyperfine", "--shell=none", "--runs=3", "--style=none", "--export-json",
                    folder / "times", command], check=True, capture_output=True)
    return json.loads((folder / "times").read_text())["results"][0]


def test_wall_time_agrees_with_hyperfine(build, tmp_path):
    # The fastest run of a sleep is what other work on the machine disturbs least.
    ours = document(build, "stat", "--runs", 3, "sleep", 0.3)["commands"][0]
    assert ours["wall_s"]["min"] == pytest.approx(hyperfine(tmp_path, "sleep 0.3")["min"], rel=0.1)


def test_cpu_time_agrees_with_hyperfine(build, tmp_path, known_costs):
    theirs = hyperfine(tmp_path, f"'{known_costs}' cpu 80")
    ours = document(build, "stat", "--runs", 3, known_costs, "cpu", 80)["commands"][0]
    cpu = sum(ours["user_s"]["values"] + ours["system_s"]["values"]) / 3
    assert cpu == pytest.approx(theirs["user"] + theirs["system"], rel=0.1)


def test_counts_of_a_process_tree_agree_with_perf(build, known_costs):
    command = ["sh", "-c", '"$0" touch 4000; "$0" naps 200 cpu 100', known_costs]
    perf = subprocess.run(["perf", "stat", "-x,", "-e", "page-faults,instructions", *command],
                          text=True, capture_output=True, check=False)
    ours = document(build, "stat", "--runs", 1, "--counters",
                    "page-faults,instructions,context-switches,task-clock", *command)["commands"][0]
    counters = {name: counter["median"] for name, counter in ours["counters"].items()}
    if perf.returncode != 0:
        pytest.skip("perf may not count here: " + perf.stderr)
    faults, instructions = (line.split(",")[0] for line in perf.stderr.splitlines()[-2:])
    assert counters["page-faults"] == pytest.approx(int(faults), rel=0.01)
    assert ours["minor_faults"]["median"] == pytest.approx(int(faults), rel=0.02)
    assert (counters["instructions"] is not None) == instructions.isdigit()
    assert counters["task-clock"] >= 0.9 * 100e6
    if counters["context-switches"] is not None:  # without privileges perf prints 0
        switches = ours["voluntary_switches"]["median"] + ours["involuntary_switches"]["median"]
        assert counters["context-switches"] == pytest.approx(switches, abs=10)
