"""The verdicts of `callsift diff`. tests/unit/analysis/change_test.cpp has their rates of error."""
import itertools
import math
import os
import platform
import re
from pathlib import Path
from statistics import NormalDist

import pytest

from support.gate_runs import gate, record, runs
from support.reading import MS
from support.synthetic_recording import Function, Machine

# The CPU times of one Ruby script, in milliseconds, on a machine that others were using.
UNEVEN = [240, 287, 233, 301, 252]


@pytest.mark.parametrize("times", [2, 3])
def test_twice_the_work_is_slower_with_any_numbers_of_runs(reader, times):
    old = runs(reader, "old", UNEVEN)
    new = runs(reader, "new", [times * ms for ms in reversed(UNEVEN)])
    for before, after in itertools.product(range(1, 6), repeat=2):
        assert gate(reader, old[:before], new[:after], "slower")["whole"]["verdict"] == "slower"


def test_twice_the_work_is_slower_in_real_runs_of_a_few_samples(bench):
    program = bench.program("runs/known_costs.c")
    old, new = ([bench.record(program, "cpu", ms).recording for _ in range(2)] for ms in (40, 80))
    for before, after in itertools.product([1, 2], repeat=2):
        done = bench.run("diff", "--fail-above", "5%", "--as-measured", "--before", *old[:before],
                         "--after", *new[:after])
        assert done.returncode == 1, done.stdout + done.stderr


def test_a_wild_run_does_not_hide_what_one_pair_finds(reader):
    old, new = runs(reader, "old", [400, 20]), runs(reader, "new", [800, 9000])
    gate(reader, old[:1], new[:1], "slower")
    assert gate(reader, old, new, "slower")["whole"]["change_ci"][0] > 0


def test_a_disturbed_run_of_the_old_program_hides_nothing_either(reader):
    gate(reader, runs(reader, "old", [103, 102, 163]), runs(reader, "new", [204]), "slower")


def test_one_pair_allows_for_the_variation_of_any_machine(reader):
    files = runs(reader, "run", [40 * ms for ms in UNEVEN])  # too long for sampling to explain
    for before, after in itertools.permutations(files, 2):
        assert not reader.json("diff", before, after, "--fail-above", "5%")["regression"]
    whole = reader.json("diff", files[0], files[1])["whole"]
    margin = NormalDist().inv_cdf(0.975) * 0.1 * math.sqrt(2)
    assert whole["smallest_detectable"] == pytest.approx(whole["before"] * math.expm1(margin), 1e-3)
    assert [whole["before"] + end for end in whole["change_ci"]] == pytest.approx(
        [whole["after"] * math.exp(sign * margin) for sign in (-1, 1)], 1e-3)


def test_cannot_tell_is_loud_and_passes_unless_the_gate_is_strict(reader):
    a, b = runs(reader, "run", [1000, 1010])
    text = reader.text("diff", a, b, "--fail-above", "5%")
    assert re.search(r"Verdict: CANNOT TELL\..* found is 31\.9%\. About \d+ more runs", text)
    assert "CANNOT TELL" in reader.run("diff", a, b, "--fail-above", "5%", "--json").stderr
    gate(reader, [a], [b], "cannot tell")
    assert reader.json("diff", a, b)["regression"] is None


def test_the_runs_that_it_asks_for_settle_it(reader):
    scatter = [1000, 1060, 940] * 20
    old, new = runs(reader, "old", scatter), runs(reader, "new", scatter)
    more = gate(reader, old[:3], new[:3], "cannot tell")["more_runs"]
    gate(reader, old[:3 + more], new[:3 + more], "not slower")
    gate(reader, old[:3 + more // 3], new[:3 + more // 3], "cannot tell")


@pytest.mark.parametrize("factor, verdict", [
    (0.5, "not slower"), (1, "not slower"), (1.02, "not slower"), (1.045, "cannot tell"),
    (1.07, "slower")])
def test_steady_runs_tell_small_changes_apart(reader, factor, verdict):
    steady = [1000, 1004, 997, 1002, 998, 1001, 999, 1003, 996, 1000]
    whole = gate(reader, runs(reader, "old", steady),
                 runs(reader, "new", [factor * ms for ms in steady]), verdict)["whole"]
    low, high = whole["change_ci"]
    assert low < whole["change"] < high
    assert (high <= 0.05 * whole["before"]) == (verdict == "not slower")


def test_each_function_has_its_own_verdict(reader):
    record(reader, "a", {"main grew": 1000, "main same": 1000, "main small": 10})
    record(reader, "b", {"main grew": 3000, "main same": 1000, "main small": 12})
    rows = {row["name"]: row for row in gate(reader, "a", "b", "slower")["functions"]}
    assert [rows[name]["verdict"] for name in ("grew", "same", "small")] == [
        "slower", "cannot tell", "not slower"]
    assert rows["same"]["self"]["more_runs"] > 0
    assert re.search(r"\+8\.00 s\* +\+\d+\.\.\+\d+% .* slower +grew", reader.text("diff", "a", "b"))


def test_shares_pass_only_when_every_function_is_cleared(reader):
    record(reader, "a", {"f": 100, "g": 100})
    record(reader, "b", {"f": 200, "g": 200})
    gate(reader, "a", "b", "cannot tell", "--normalize")
    gate(reader, "a", "b", "not slower", "--normalize", "--fail-above", "50%")


def test_a_selection_is_only_as_sure_as_its_samples(reader):
    record(reader, "a", {"main f": 3, "main g": 1000})
    record(reader, "b", {"main f": 7, "main g": 1000})
    gate(reader, "a", "b", "cannot tell", "--focus", "^f$")


def test_simulated_counts_need_no_allowance(reader):
    for name, count in [("a", 10**9), ("b", 107 * 10**7), ("c", 10**9)]:
        (reader.folder / name).write_text(f"version: 1\nevents: Ir\nfn=f\n1 {count}\n")
    gate(reader, "a", "b", "slower")
    gate(reader, "a", "c", "not slower")


@pytest.mark.parametrize("form", ["", "--json", "--markdown", "--csv"])
def test_a_new_sleep_is_shown_and_warned_of(reader, form):
    record(reader, "a", {"f": 2500})
    record(reader, "b", {"f": 2505}, wall_ms=12_020)
    done = reader.run("diff", "a", "b", "--fail-above", "5%", *form.split(), env={})
    assert "Wall time grew in these runs (+20.2%), and CPU time" in done.stdout + done.stderr
    assert re.search(r"12\.02 s|12020000", done.stdout)
    assert "Wall time grew" not in reader.text("diff", "b", "a", *form.split())


@pytest.mark.parametrize("cpu_ms, wall_ms, warns", [
    ((20, 25), (1000, 1250), True), ((1000, 1600), (1000, 1750), False),
    ((4000, 4800), (1000, 1200), False), ((4000, 4000), (1000, 4000), True)])
def test_the_warning_weighs_times_and_not_percentages(reader, cpu_ms, wall_ms, warns):
    for name, cpu, wall in zip("ab", cpu_ms, wall_ms):
        record(reader, name, {"f": cpu / 4}, wall_ms=wall)
    assert ("WARNING" in reader.text("diff", "a", "b")) == warns


def test_a_real_sleep_is_warned_of(bench):
    program = bench.program("runs/known_costs.c")
    old, new = (bench.record(program, "cpu", 100, "sleep", ms).recording for ms in (0, 2000))
    assert "WARNING: Wall time grew" in bench.run("diff", old, new, "--as-measured").stdout


def test_sides_recorded_apart_are_said_to_allow_drift(reader):
    old, new = runs(reader, "old", [1000] * 5), runs(reader, "new", [1100] * 5)
    assert "in turns" in " ".join(gate(reader, old, new, "slower")["notes"])
    assert not gate(reader, old + runs(reader, "late", [1000]), new, "slower")["notes"]


def test_rebuilt_code_without_symbols_is_not_new_code(reader):
    for name, address in [("old", 0x100), ("new", 0x180)]:
        program = name.encode()
        function = Function(b"%s+%#x" % (program, address), b"", b"/ci/" + program)
        record(reader, name, {function: 500}, program=program)
    rows = gate(reader, ["old"], ["new"], "cannot tell")["functions"]
    assert [row["name"] for row in rows] == ["[no symbols in the program]"]


def spread_out(reader, name, ms, probe, functions=400, **run):
    counts = {f"f{n}": ms / functions for n in range(functions)}
    return [record(reader, name, counts, period=MS, probe=probe, **{"machine": Machine(), **run})]


def test_a_slow_cpu_is_not_a_slow_program(reader):
    fast, slow = spread_out(reader, "fast", 4000, 570), spread_out(reader, "slow", 7600, 1083)
    found = gate(reader, fast, slow, "cannot tell")
    assert found["speed_corrected"] and "1.90 times slower" in found["notes"][0]
    assert found["whole"]["after"] == 7_600_000
    assert abs(found["whole"]["change"]) < 1000 and abs(found["wall"]["change"]) < 1000
    assert not gate(reader, fast, slow, "slower", "--as-measured")["speed_corrected"]


def test_a_fast_cpu_does_not_hide_twice_the_work(reader):
    gate(reader, spread_out(reader, "a", 7600, 1083), spread_out(reader, "b", 8000, 570), "slower")


def test_a_tight_loop_is_not_taken_to_follow_the_cpus_speed(reader):
    fast, slow, twice = (spread_out(reader, str(n), ms, probe, functions=1) for n, (ms, probe)
                         in enumerate([(4000, 570), (4000, 1083), (8000, 1083)]))
    gate(reader, slow, fast, "cannot tell")
    gate(reader, fast, twice, "slower")


def test_the_runs_show_how_far_a_program_follows_the_cpus_speed(reader):
    probes = [570, 1100, 600, 900, 1050, 580]
    old, new = ([spread_out(reader, f"{ms}-{probe}", ms * (probe / 570) ** 0.4, probe)[0]
                 for probe in order] for ms, order in [(4000, probes), (4400, probes[::-1])])
    gate(reader, old, new, "cannot tell", "--as-measured")
    whole = gate(reader, old, new, "slower")["whole"]
    assert whole["change"] / whole["before"] == pytest.approx(0.1, abs=0.002)


def test_speeds_of_different_processors_are_not_compared(reader):
    other = spread_out(reader, "b", 7600, 1083, machine=Machine(processor=b"6502"))
    assert not gate(reader, spread_out(reader, "a", 4000, 570), other, "slower")["speed_corrected"]


def test_a_recording_knows_its_machine_and_the_cpus_speed(bench):
    program = bench.program("runs/known_costs.c")
    run = bench.record(program, "cpu", 100).report["run"]
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    assert run["machine"] == {"host": platform.node(), "processor": model.strip(),
                              "kernel": platform.release(), "cpus": len(os.sched_getaffinity(0))}
    # The probe has 512 rounds, and no core makes five in one cycle of its counter.
    assert run["probe_cycles"] > 100 and not run["partial"]
