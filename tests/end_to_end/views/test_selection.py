"""Selecting part of a profile and reshaping its stacks, which reports and exports do alike."""
from collections import Counter

import pytest

from support.reading import MS, names_of, stack
from support.synthetic_recording import (BLOCKED, VOLUNTARY_SWITCHES, Sample,
                                         random_recursive_samples, write_recording)


@pytest.fixture
def recording(tmp_path):
    return write_recording(tmp_path / "r", [
        Sample(stack("main load+parse"), 4 * MS, time=100 * MS),
        Sample(stack("main sort qsort@libc.so.6 msort+copy@libc.so.6"), 8 * MS, time=500 * MS),
        Sample(stack("main sort qsort@libc.so.6 msort@libc.so.6 less"), 16 * MS, time=600 * MS),
        Sample(stack("work"), 32 * MS, thread=1, time=900 * MS),
        Sample(stack("child"), 64 * MS, thread=2, time=900 * MS),
        Sample(stack("main nap"), 300 * MS, BLOCKED, time=400 * MS),
        Sample(stack("main nap"), 7, VOLUNTARY_SWITCHES, time=400 * MS),
        Sample(stack("[unplaced]"), 9 * MS, BLOCKED, time=1000 * MS, count=0),
    ], switches=True, workers=[b"worker"], children=[b"worker"])


@pytest.mark.parametrize("words, stacks", [
    ("--thread worker", {"work": 32000, "child": 64000}),
    ("--thread 11", {"work": 32000}),
    ("--thread 11 --thread 12", {"work": 32000, "child": 64000}),
    ("--process 11", {"child": 64000}),
    ("--process 10 --thread worker", {"work": 32000}),
    ("--to 0.2", {"main;load;parse": 4000}),
    ("--from 884000us --to 3h", {"work": 16000, "child": 16000}),
    ("--from 884ms", {"work": 16000, "child": 16000}),
    ("--from 0.2s --to 250ms --metric blocked", {"main;nap": 50000}),
    ("--from 0 --metric blocked", {"main;nap": 300000}),
    ("--from 0.3 --metric switches", {"main;nap": 7}),
    ("--from 0.5 --metric switches", {}),
    ("--focus ^(parse|work)$", {"main;load;parse": 4000, "work": 32000}),
    ("--focus less --hide sort", {"main;less": 16000}),
    ("--focus sort --collapse libc", {"main;sort;qsort": 8000, "main;sort;qsort;less": 16000}),
    ("--focus parse --no-inline", {"main;load": 4000}),
    ("--thread 11 --hide work", {"[hidden]": 32000}),
])
def test_reports_and_exports_see_the_same_part(reader, recording, words, stacks):
    assert reader.folded("r", *words.split()) == stacks
    assert reader.json("report", "r", *words.split())["total"] == sum(stacks.values())
    callgrind = reader.text("export", "r", "--format", "callgrind", "--metric", "cpu",
                            *words.split())
    assert f"\ntotals: {sum(stacks.values())}\n" in callgrind


def without_recursion(names):
    kept = []
    for name in names:
        kept = (kept[:kept.index(name)] if name in kept else kept) + [name]
    return kept


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("words, reshaped", [
    ("--hide f[12]", lambda s: [n for n in names_of(s) if n not in ("f1", "f2")] or ["[hidden]"]),
    ("--collapse-recursion", lambda s: without_recursion(names_of(s))),
    ("--no-inline", lambda s: [frames[0].name.decode() for frames in s.stack]),
    ("--collapse app", lambda s: names_of(s)[:1]),
])
def test_random_stacks_are_reshaped_as_the_manual_says(reader, tmp_path, seed, words, reshaped):
    samples = [s._replace(weight=s.weight * 1000) for s in random_recursive_samples(seed)]
    write_recording(tmp_path / "r", samples)
    expected = Counter()
    for sample in samples:
        expected[";".join(reshaped(sample))] += sample.weight // 1000
    assert reader.folded("r", *words.split()) == expected


def test_a_range_rebuilds_each_threads_life_and_owns_up_to_what_has_no_time(reader, recording):
    document = reader.json("report", "r", "--by", "thread", "--thread", "app", "--to", "550ms")
    thread, = document["threads"]
    assert (thread["lifetime"], thread["running"], thread["voluntary_switches"]) == (
        550_000, 12_000, 7)
    assert "9.0 ms that the kernel counted" in document["notes"][0]
    assert "only what --thread app --to 550ms selects" in document["notes"][1]


@pytest.mark.parametrize("words, note", [("--focus prase", "Did you mean 'parse'?"),
                                         ("--hide prase", "--hide matches no function"),
                                         ("--collapse libm", "There are: app, libc.so.6")])
def test_a_pattern_that_matches_nothing_is_said(reader, recording, words, note):
    assert note in reader.text("report", "r", *words.split())


@pytest.mark.parametrize("words, cause", [
    ("--thread nobody", "app (10), worker (11), worker (12)"),
    ("--process 99", "no process has the name or ID '99'"),
    ("--from soon", "such as 1.5s"),
    ("--to 3MB", "such as 1.5s"),
    ("--from 0.5 --to 0.2", "earlier than --to"),
    ("--from 7", "took 1.00 s"),
    ("--focus a(", "not a regular expression"),
])
def test_a_bad_selection_names_its_cause(reader, recording, words, cause):
    assert cause in reader.refusal("report", "r", *words.split())
