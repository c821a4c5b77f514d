"""The walk-through in docs/card-table.md. It needs no slowdown, only where the samples land."""
import pytest

from support import ROOT
from support.perf_maps import JVM_FLAGS, java_classes, record_and_tidy

SOURCE = ROOT / "examples/card-table/CardTable.java"


@pytest.fixture(scope="module")
def record(bench):
    # Of three neighbours, two have their cards on one line wherever the lines' borders fall.
    classes = java_classes(bench, SOURCE)
    return lambda *flags: record_and_tidy(bench, "java", *classes, "-XX:+UseParallelGC", *JVM_FLAGS,
                                          *flags, "CardTable", 3, 900, flags=["--sharing"])


def test_the_card_table_store_is_a_shared_line_of_the_compiled_method(record):
    run = record()
    top = run.report["functions"][0]
    assert "CardTable.relink" in top["name"] and top["self"] > run.report["total"] / 2
    line = run.json("--sharing")["lines"][0]
    assert line["kind"] == "false"
    assert {(use["thread"][:6], use["access"], use["size"]) for use in line["uses"]} == {
        ("worker", "write", 1)}
    assert len(line["uses"]) <= 6, "the copies in an unrolled loop are one use"
    assert line["uses"][0]["function"]["name"] == top["name"]
    assert "-XX:+UseCondCardMark" in line["fix"]


def test_conditional_marking_leaves_no_shared_line(record):
    report = record("-XX:+UseCondCardMark").json("--sharing")
    assert report["decoded"]["access"] >= 100, "an empty list would prove nothing"
    assert [line for line in report["lines"]
            if any(use["thread"].startswith("worker") for use in line["uses"])] == []
