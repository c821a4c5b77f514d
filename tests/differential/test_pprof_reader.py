"""Go's own pprof reads our export, and finds the costs that were recorded."""
import os
import pty
import re
import subprocess
from collections import Counter

import pytest

from support.commands import callsift, export
from support.known_split import NOTE, write_known_split
from support.recording import share_tolerance
from support.synthetic_recording import awkward_samples, random_recursive_samples, write_recording


def pprof(path, *flags):
    done = subprocess.run(["go", "tool", "pprof", *flags, path], capture_output=True,
                          encoding="utf-8", timeout=120,
                          env={"PATH": os.environ["PATH"], "HOME": str(path.parent)})
    assert done.returncode == 0, done.stderr
    assert done.stderr in ("", "Main binary filename not available.\n")  # as for folded stacks
    return done.stdout


def costs(path, *flags, unit="ms"):
    """Each function's self and total cost."""
    text = pprof(path, "-top", "-nodefraction=0", f"-unit={unit}", *flags)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*?)(?: \(\S*inline\))?$", text,
                      re.MULTILINE)
    return {name: (int(own), int(total)) for own, total, name in rows}


@pytest.fixture
def known(build, tmp_path):
    return export(build, write_known_split(tmp_path / "r.callsift"), "r.pb.gz")


def test_pprof_finds_the_known_split(known):
    assert costs(known) == {"dot": (400, 400), "solve(Grid&)": (200, 500), "main": (0, 500),
                            "run": (0, 100)}


def test_pprof_finds_the_split_of_a_real_run(build, bench):
    recorded = bench.record(bench.program("three_to_one.c"))
    found = costs(export(build, recorded.recording, "r.pb.gz"), unit="us")
    assert found["most"][1] / found["main"][1] == pytest.approx(
        0.75, abs=share_tolerance(0.75, recorded.report["samples"]))
    assert found["most"][1] == recorded.under("most")


@pytest.mark.parametrize("metric, unit, function, cost", [
    ("samples", "count", "dot", 100), ("blocked", "ms", "wait", 1000),
    ("runnable", "ms", "dot", 400), ("wall", "ms", "dot", 800), ("switches", "count", "wait", 7)])
def test_every_recorded_metric_is_a_sample_type(known, metric, unit, function, cost):
    assert costs(known, f"-sample_index={metric}", unit=unit)[function] == (cost, cost)


def test_a_chosen_metric_is_the_default(build, tmp_path):
    path = export(build, write_known_split(tmp_path / "r.callsift"), "r.pprof", "--metric=blocked")
    assert costs(path)["wait"] == (1000, 1000)


def test_threads_are_tags(known):
    assert costs(known, "-tagfocus=thread=worker") == {"dot": (100, 100), "run": (0, 100)}


def test_lines_inlining_and_notes_arrive(known):
    assert "dot /src/vector.h:12 (inline)" in pprof(known, "-traces", "-lines")
    assert NOTE in pprof(known, "-comments")


@pytest.mark.parametrize("seed", range(3))
def test_recursive_stacks_keep_their_costs(build, tmp_path, seed):
    samples = [s._replace(weight=s.weight * 1000) for s in random_recursive_samples(seed)]
    own, total = Counter(), Counter()
    for sample in samples:
        names = [function.name.decode() for frames in sample.stack for function in frames]
        own[names[-1]] += sample.weight // 1000
        total.update(dict.fromkeys(names, sample.weight // 1000))
    path = export(build, write_recording(tmp_path / "r.callsift", samples), "r.pprof")
    assert costs(path, unit="us") == {name: (own[name], total[name]) for name in total}


def test_another_tools_file_keeps_its_own_unit(build, tmp_path):
    (tmp_path / "in").write_text("main;a 30\nmain;b 10\n")
    assert costs(export(build, tmp_path / "in", "r.pprof"), unit="count") == {
        "a": (30, 30), "b": (10, 10), "main": (0, 40)}


def test_awkward_names_stay_text(build, tmp_path):
    recording = write_recording(tmp_path / "r.callsift", awkward_samples(), name=b"\x1b]0;\n\xff")
    path = export(build, recording, "r.pprof")
    assert all(line.isprintable() for line in pprof(path, "-raw").split("\n"))
    assert {"a;b", r"line\x0abreak\x0d", r"bad\xff\xc3", "größe 計算"} <= set(costs(path))


def test_a_terminal_is_spared_the_binary(build, tmp_path):
    ours, theirs = pty.openpty()
    done = callsift(build, "export", write_known_split(tmp_path / "r"), "--format", "pprof",
                    stdout=theirs, status=2)
    os.close(theirs)
    os.close(ours)
    assert "name a file with -o" in done.stderr
