"""callgrind_annotate and KCachegrind read our callgrind files as we mean them."""
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support import GOLDEN
from support.callgrind_annotate import annotate
from support.commands import export, run
from support.kcachegrind import load_in_kcachegrind
from support.synthetic_recording import (Function, Sample, awkward_samples,
                                         random_recursive_samples, write_recording)

VERSION1 = GOLDEN / "version1.callsift"


def as_callgrind(build, recording):
    return export(build, recording, f"{recording.stem}.callgrind")


def quiet_output_of(*command, cwd=None):
    done = run(command, status=0, cwd=cwd)
    assert done.stderr == ""
    return done.stdout


@pytest.mark.parametrize("seed", range(20))
def test_costs_of_a_random_recursive_profile_equal_the_reports(build, tmp_path, seed):
    metric, event = [("cpu", "CpuUs"), ("blocked", "BlockedUs"), ("runnable", "RunnableUs"),
                     ("switches", "Switches")][seed % 4]
    recording = write_recording(tmp_path / "r.callsift", random_recursive_samples(seed, range(4)),
                                switches=True)
    ours = json.loads(quiet_output_of(build / "callsift", "report", recording, "--json",
                                      "--metric", metric))
    exported = as_callgrind(build, recording)

    total, rows = annotate(exported, event)
    self_costs = Counter()
    for name, cost in rows:
        self_costs[name.removesuffix("'2")] += cost
    assert total == ours["total"] == self_costs.total() > 0
    assert self_costs == Counter({row["name"]: row["self"] for row in ours["functions"]})

    inclusive = dict(annotate(exported, event, inclusive="yes")[1])
    assert max(inclusive.values()) == inclusive["[all]"] == total
    for row in ours["functions"]:
        assert inclusive[row["name"]] == row["total"], row["name"]


def test_functions_with_awkward_names_stay_apart(build, tmp_path):
    samples = awkward_samples()
    total, rows = annotate(as_callgrind(build, write_recording(tmp_path / "r.callsift", samples)))
    assert total == 1000 * len(samples)
    assert [cost for _, cost in rows if cost] == [1000] * len(samples)
    assert ("(12) x", 1000) in rows


def test_namesakes_in_two_modules_stay_apart(build, tmp_path):
    samples = [Sample([(Function(b"init", module=b"/opt/liba.so"),)], 3000),
               Sample([(Function(b"init", module=b"/opt/libb.so"),)], 2000)]
    _, rows = annotate(as_callgrind(build, write_recording(tmp_path / "r.callsift", samples)))
    assert rows[:2] == [("init", 3), ("init #2", 2)]


def test_a_function_under_the_current_folder_is_listed_once(build, tmp_path):
    samples = [Sample([(Function(b"f", bytes(tmp_path / "f.c")),)], 3000)]
    exported = as_callgrind(build, write_recording(tmp_path / "r.callsift", samples))
    assert sorted(annotate(exported, inclusive="yes")[1]) == [("[all]", 3), ("f", 3)]


def test_a_profile_without_samples_reads_as_zero(build, tmp_path):
    assert annotate(as_callgrind(build, write_recording(tmp_path / "r.callsift", [])))[0] == 0


@pytest.mark.parametrize("samples", [[], awkward_samples() + random_recursive_samples(0)],
                         ids=["empty", "awkward and recursive"])
def test_kcachegrind_loads_a_generated_profile_without_complaint(build, tmp_path, samples):
    exported = as_callgrind(build, write_recording(tmp_path / "r.callsift", samples, name=b"a\nb"))
    title, complaints = load_in_kcachegrind(exported)
    assert exported.name in title
    assert complaints == []


def test_kcachegrind_loads_all_four_events_without_complaint(build, tmp_path):
    exported = as_callgrind(build, Path(shutil.copy(VERSION1, tmp_path)))
    title, complaints = load_in_kcachegrind(exported)
    assert "./solver" in title
    assert complaints == []


def test_kcachegrinds_complaints_are_heard(build, tmp_path):
    exported = as_callgrind(build, Path(shutil.copy(VERSION1, tmp_path)))
    exported.write_text(exported.read_text().replace("\ntotals:", "\nfn=(99)\n0x1 1 1\ntotals:"))
    assert load_in_kcachegrind(exported)[1] != []
