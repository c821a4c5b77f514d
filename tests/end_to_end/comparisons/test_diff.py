"""`callsift diff`. tests/unit/analysis/difference_test.cpp measures its rates of error."""
import math
import re

import pytest

from support.gate_runs import record
from support.reading import MS
from support.synthetic_recording import Function, awkward_samples, write_recording


def rows_of(reader, *words, **options):
    return {row["name"]: row for row in reader.json("diff", *words, **options)["functions"]}


def flagged(reader, *words):
    return {name for name, row in rows_of(reader, *words).items() if row["significant"]}


@pytest.fixture
def pair(reader):
    record(reader, "a", {"main solve dot": 400, "main solve": 100, "main io": 500, "main old": 3})
    record(reader, "b", {"main solve dot": 600, "main solve": 104, "main io": 490, "main new": 2})


def test_costs_are_absolute_and_self_and_total_are_judged_apart(reader, pair):
    rows = rows_of(reader, "a", "b")
    assert {name: (row["before"], row["after"]) for name, row in rows.items()} == {
        "dot": (1_600_000, 2_400_000), "solve": (400_000, 416_000), "io": (2_000_000, 1_960_000),
        "old": (12_000, 0), "new": (0, 8_000), "main": (0, 0)}
    assert [(name, row["self"]["significant"]) for name, row in rows.items()
            if row["significant"]] == [("dot", True), ("solve", False)]
    assert re.search(r"1\.60 s +2\.40 s +\+800\.0 ms\* .* dot", reader.text("diff", "a", "b"))


def test_a_few_samples_are_judged_much_as_the_exact_binomial_test_would(reader):
    (reader.folder / "a").write_text("f 5")
    (reader.folder / "b").write_text("f 15")
    exact = 2 * sum(math.comb(20, k) for k in range(6)) / 2**20
    assert rows_of(reader, "a", "b")["f"]["self"]["p_value"] == pytest.approx(exact, rel=0.25)


def test_runs_at_different_rates_are_judged_by_their_own_samples(reader):
    record(reader, "coarse", {"f": 250, "g": 100})
    record(reader, "fine", {"f": 10_000, "g": 8_000, "h": 40}, period=MS // 10)
    assert flagged(reader, "coarse", "fine") == {"g"}


def test_normalize_sees_through_a_run_that_was_merely_longer(reader):
    record(reader, "a", {"main f": 1000, "main g": 1000, "main h": 100})
    record(reader, "b", {"main f": 3000, "main g": 3000, "main h": 600})
    assert flagged(reader, "a", "b") == {"main", "f", "g", "h"}
    assert flagged(reader, "a", "b", "--normalize") == {"h"}
    assert re.search(r"4\.8% +9\.1% +\+4\.3%\*", reader.text("diff", "a", "b", "--normalize"))


def test_several_runs_bring_their_own_variation(reader):
    for n, (wild, steady) in enumerate([(1000, 500), (1900, 510), (1300, 490), (800, 505),
                                        (1800, 700), (1100, 710), (2000, 690), (1500, 705)]):
        record(reader, str(n), {"wild": wild, "steady": steady})
    assert flagged(reader, "0", "4") == {"wild", "steady"}
    assert flagged(reader, "--before", *"0123", "--after", *"4567") == {"steady"}
    row = rows_of(reader, "--after=4", "5", "--limit", "5", "--before", "0")["steady"]
    assert (row["before"], row["after"]) == (2_000_000, 2_820_000)


def test_functions_match_across_rebuilds_and_namesakes_stay_apart(reader):
    for name, module, folder, counts in [("a", b"/ci/1/app", b"/ci/1", (400, 400, 400)),
                                         ("b", b"/tmp/app2", b"/home", (400, 400, 800))]:
        functions = [Function(b"solve", folder + b"/" + name.encode() + b".c", module),
                     Function(b"init", folder + b"/io.c", module),
                     Function(b"init", folder + b"/mesh.c", module)]
        record(reader, name, dict(zip(functions, counts)))
    assert {name: row["significant"] for name, row in rows_of(reader, "a", "b").items()} == {
        "solve": False, "init (io.c)": False, "init (mesh.c)": True}


def test_folded_files_count_samples_unless_a_period_is_given(reader, tmp_path):
    (tmp_path / "a").write_text("f.isra.0 400\ng::h0123456789abcdef 400\n")
    (tmp_path / "b").write_text("f.constprop.1 500\nf.cold 100\ng::hfedcba9876543210 410\n")
    assert set(rows_of(reader, "a", "b")) == {"f", "g"}
    assert flagged(reader, "a", "b") == {"f"}
    assert flagged(reader, "a", "b", "--period", "100") == set()


def test_our_callgrind_files_know_their_own_period(reader, pair):
    for name in "ab":
        reader.run("export", name, "-o", name + ".callgrind")
    assert flagged(reader, "a.callgrind", "b.callgrind") == flagged(reader, "a", "b")


@pytest.mark.parametrize("words, status", [
    ("a b", 0), ("a b --fail-above 5%", 1), ("a b --fail-above 19", 1), ("a b --fail-above 21%", 0),
    ("b a --fail-above 0", 0), ("a b --fail-above 0 --focus io", 0),
    ("a b --fail-above 5% --limit 1 --json", 1)])
def test_the_gate_fails_on_significant_growth_above_a_share_of_the_old_whole(
        reader, pair, words, status):
    text = reader.text("diff", *words.split(), status=status)
    found = "Regression: dot grew by 800.0 ms" in text or '"regression": true' in text
    assert found == (status == 1 or words == "a b")  # the verdict is given without a gate too


def test_growth_spread_over_many_functions_fails_the_gate(reader):
    record(reader, "a", {f"f{n}": 20 for n in range(100)})
    record(reader, "b", {f"f{n}": 28 for n in range(100)})
    assert "the whole grew" in reader.text("diff", "a", "b", "--fail-above", "10%", status=1)


def test_a_page_is_written_even_when_the_gate_fails(reader, pair):
    reader.run("diff", "a", "b", "--fail-above", "5%", "-o", "change.html", status=1)
    assert (reader.folder / "change.html").read_text().lower().startswith("<!doctype html>")


@pytest.mark.parametrize("form", ["", "--json"])
def test_awkward_names_stay_text(reader, tmp_path, form):
    write_recording(tmp_path / "a\x1b\n", awkward_samples())
    write_recording(tmp_path / "b",
                    [s._replace(weight=10**9, count=999) for s in awkward_samples()])
    text = reader.text("diff", "a\x1b\n", "b", "--fail-above", "0", *form.split(), status=1)
    assert all(line.isprintable() and not line.startswith("break") for line in text.split("\n"))


@pytest.mark.parametrize("words, cause", [
    ("a", "name two files"), ("a b a", "name two files"), ("--before a b", "name two files"),
    ("a --after b", "name two files"), ("a missing --fail-above 5%", "'missing': No such file"),
    ("a folded", "'a' is in microseconds and 'folded' in count"),
    ("a b --fail-above=-1", "takes a percentage"), ("a b --metric blocked", "--switches"),
    ("a empty --normalize", "'empty' has no cost"), ("a b --period 4", "knows its own"),
    ("folded folded --period 0", "positive number"), ("a b -o b", "must end in .html")])
def test_an_error_has_status_2_and_names_its_cause(reader, pair, words, cause):
    record(reader, "empty", {})
    (reader.folder / "folded").write_text("f 1")
    assert cause in reader.refusal("diff", *words.split())
