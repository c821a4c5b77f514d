"""`--metric user` and `--metric kernel` divide `cpu` exactly, in every view and export."""
import gzip
import json
import random
from collections import Counter

import pytest

from support import ROOT
from support.browser import Page, chromium
from support.callgrind_annotate import annotate
from support.reading import MS, stack
from support.synthetic_recording import (BLOCKED, RUNNING, WAKING, Sample, random_recursive_samples,
                                         write_recording)


def odd_samples(seed):
    draw = random.Random(seed)
    return [sample._replace(in_kernel=draw.random() < 0.4, thread=draw.randrange(2),
                            time=draw.randrange(10**9))
            for sample in 3 * random_recursive_samples(seed, (RUNNING, RUNNING, BLOCKED, WAKING))]


@pytest.fixture(autouse=True)
def recordings(tmp_path):
    for seed, name in enumerate("ab"):
        write_recording(tmp_path / name, odd_samples(seed), switches=True, workers=[b"worker"])
    write_recording(tmp_path / "r", [
        Sample(stack("main compute"), 300 * MS, time=300 * MS),
        Sample(stack("main read"), 50 * MS, time=350 * MS),
        Sample(stack("main read"), 100 * MS, time=450 * MS, in_kernel=True),
        Sample(stack("main read"), 200 * MS, thread=1, time=900 * MS, in_kernel=True)],
        workers=[b"worker"])


def assert_divided(amounts_in):
    cpu, user, kernel = (Counter(amounts_in(f"--metric={word}"))
                         for word in ("cpu", "user", "kernel"))
    assert +user and +kernel and user + kernel == +cpu


def test_each_has_its_own_samples(reader):
    assert reader.folded("r", "--metric=user") == {"main;compute": 300_000, "main;read": 50_000}
    assert reader.folded("r", "--metric=kernel") == {"main;read": 300_000}
    assert "Kernel time by function" in reader.text("report", "r", "--metric=kernel")


@pytest.mark.parametrize("flags", ["", "--from=0.2 --to=0.7", "--thread=worker", "--focus=f1",
                                   "--hide=f2 --collapse-recursion"])
def test_rounding_and_selecting_lose_nothing(reader, flags):
    assert_divided(lambda metric: reader.folded("a", metric, "--threads", *flags.split()))
    assert_divided(lambda metric: {
        name: total for name, (_, total) in reader.costs("a", metric, *flags.split()).items()})


def test_merge_and_diff_keep_them_apart(reader):
    reader.run("merge", "a", "b", "-o", "m")
    assert_divided(lambda metric: reader.folded("m.callsift", metric))
    assert_divided(lambda metric: {
        (row["name"], side): row["self"][side] for side in ("before", "after")
        for row in reader.json("diff", "a", "b", metric)["functions"]})


def test_a_diff_does_not_take_a_part_for_an_exact_count(reader, tmp_path):
    for name, ticks in ("few", 2), ("more", 5):
        write_recording(tmp_path / name, [Sample(stack("main"), 4 * MS, in_kernel=index < ticks)
                                          for index in range(250)])
    assert reader.json("diff", "few", "more", "--metric=kernel")["whole"]["verdict"] != "slower"


def test_threads_are_shown_and_ordered_by_it(reader):
    threads = reader.json("report", "r", "--by=thread", "--metric=kernel")["threads"]
    costs = [(one["name"], one["cost"]) for one in threads]
    assert costs == [("worker", 200_000), ("app", 100_000)]
    assert "Kernel time" in reader.text("report", "r", "--by=thread", "--metric=kernel")


def test_exports_have_them_only_when_asked(reader, tmp_path):
    def pprof(*flags):
        reader.run("export", "r", "-o", "r.pprof", *flags)
        return gzip.decompress((tmp_path / "r.pprof").read_bytes())

    assert b"kernel" in pprof("--metric=kernel") and b"kernel" not in pprof()
    assert "\nevents: CpuUs\n" in reader.text("export", "r", "--format=callgrind")
    assert '"Kernel time"' not in reader.text("export", "r", "--format=html")
    reader.run("export", "r", "-o", "r.callgrind", "--metric=user")
    assert annotate(tmp_path / "r.callgrind", "UserUs")[0] == 350_000
    firefox = json.loads(reader.text("export", "r", "--format=firefox", "--metric=kernel"))
    assert [round(sum(one["samples"]["weight"])) for one in firefox["threads"]] == [100, 200]


def test_the_page_offers_both(reader, tmp_path):
    for metric in "cpu", "kernel":
        reader.run("export", "r", "-o", f"{metric}.html", "--metric", metric)
    lanes = ("return [...document.querySelectorAll('#tracks canvas')]"
             ".map(canvas => canvas.toDataURL())")
    with chromium() as driver:
        Page(driver, tmp_path / "cpu.html")
        undivided = driver.execute_script(lanes)
        page = Page(driver, tmp_path / "kernel.html")
        assert undivided and driver.execute_script(lanes) == undivided
        assert "Kernel time 300.0 ms" in page.text("#facts")
        for label, amount in ("User", 350), ("CPU", 650):
            page.press(label)
            assert f"{label} time {amount}.0 ms" in page.text("#facts")
        assert page.errors() == []


def test_the_first_releases_recording_has_them(reader):
    old = ROOT / "tests/golden/version1.callsift"
    cpu, user, kernel = (reader.json("report", old, "--metric", word)["total"]
                         for word in ("cpu", "user", "kernel"))
    assert user + kernel == cpu > 0


def test_other_tools_files_do_not(reader, tmp_path):
    (tmp_path / "f").write_text("main;read 5\n")
    assert "does not hold the metric 'user'" in reader.refusal("report", "f", "--metric=user")
