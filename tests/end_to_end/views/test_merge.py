"""`callsift merge`, and the report's imbalance across ranks."""
import shutil
from collections import Counter

import pytest

from support.commands import run
from support.known_imbalance import check_imbalance
from support.reading import MS, stack
from support.synthetic_recording import (BLOCKED, MUTEX, Lock, Sample, random_recursive_samples,
                                         write_recording)

BARRIER = "main step PMPI_Barrier@libmpi.so.40 0x1@libopen-pal.so.40 sched_yield@libc.so.6"
REGION = "main GOMP_parallel@libgomp.so.1"


def test_a_merged_recording_is_the_sum_of_its_parts(reader, tmp_path):
    expected = Counter()
    for seed in range(3):
        samples = [s._replace(weight=s.weight * 1000) for s in random_recursive_samples(seed)]
        write_recording(tmp_path / f"{seed}.callsift", samples)
        expected.update(reader.folded(f"{seed}.callsift"))
    reader.run("merge", "0.callsift", "1.callsift", "-o", "two")
    reader.run("merge", "two.callsift", "2.callsift")
    assert reader.folded("merged.callsift") == expected
    document = reader.json("report", "merged.callsift")
    assert len(document["functions"]) == 7
    assert [rank["name"] for rank in document["ranks"]] == ["2", "two/0", "two/1"]
    assert reader.folded("merged.callsift", "--process", "two/1") == reader.folded("1.callsift")


def test_each_ranks_locks_stay_its_own(reader, tmp_path):
    for name, waited in [("a", MS), ("b", 2 * MS)]:
        write_recording(tmp_path / name, switches=True,
                        samples=[Sample(stack(name), waited, BLOCKED, lock=Lock(b"m", MUTEX))])
    reader.run("merge", "a", "b", "-o", "out.callsift")
    assert [(lock["symbol"], lock["time"], lock["waiters"][0]["function"]) for lock in reader.json(
        "report", "out.callsift", "--locks")["locks"]] == [("m", 2000, "b"), ("m", 1000, "a")]


def test_notes_that_differ_only_in_figures_are_said_once(reader, tmp_path):
    for rank in range(3):
        write_recording(tmp_path / str(rank), [], notes=[b"Stripped.", b"Lost %d." % (9 + rank)])
    reader.run("merge", "0", "1", "2")
    assert reader.json("report", "merged.callsift")["notes"] == [
        "Stripped.", "Lost 9. Other recordings say so too, with other figures."]


def test_a_note_that_only_some_ranks_have_names_them(reader, tmp_path):
    for rank, notes in enumerate([[b"All."], [b"All.", b"Two.", b"One 1.", b"One 2."],
                                  [b"All.", b"Two."]]):
        write_recording(tmp_path / f"run.{rank}", [], notes=notes)
    reader.run("merge", "run.0", "run.1", "run.2")
    everywhere, twice, once = reader.json("report", "merged.callsift")["notes"]
    assert (everywhere, twice) == ("All.", "Two. (In run.1 and 1 more.)")
    assert once.endswith(" (In run.1.)")


@pytest.mark.parametrize("seconds, is_mixed", [
    ((9, 9.5, 0), True), ((0, 0.5, 0.9), False), ((0, 5, 9), False)],
    ids=["a rank of an earlier job", "one job", "repeated runs"])
def test_a_file_that_an_earlier_job_left_is_pointed_out(reader, tmp_path, seconds, is_mixed):
    for rank, second in enumerate(seconds):
        write_recording(tmp_path / f"run.{rank}", [], started=int(second * 1000) * MS)
    reader.run("merge", "run.0", "run.1", "run.2")
    notes = reader.json("report", "merged.callsift")["notes"]
    assert ["run.2 had ended before run.0 began" in note for note in notes] == [True] * is_mixed


def test_spinning_is_set_apart_from_work(reader, tmp_path):
    for rank, solving in [(2, 100), (10, 400), (1, 100)]:
        write_recording(tmp_path / f"run.{rank}.callsift", [
            Sample(stack("main step solve"), solving * MS),
            Sample(stack(BARRIER), (400 - solving) * MS),
            Sample(stack(REGION + " body memcpy@libc.so.6"), 30 * MS),
            Sample(stack(REGION + " 0x2@libgomp.so.1 syscall@libc.so.6"), 6 * MS),
            Sample(stack("[unsampled]"), MS, count=0),
        ] + [Sample(stack("main write_out"), 9 * MS)] * (rank == 1))
    reader.run("merge", *sorted(path.name for path in tmp_path.iterdir()))
    document = reader.json("report", "merged.callsift", "--by", "rank")
    assert [tuple(rank.values()) for rank in document["ranks"]] == [
        ("run.1", 139_000, 300_000, 6000, 1000), ("run.2", 130_000, 300_000, 6000, 1000),
        ("run.10", 430_000, 0, 6000, 1000)]
    work = {row["name"]: row for row in document["imbalance"]}
    assert list(work)[:2] == ["solve", "write_out"] and "sched_yield" not in work
    assert work["solve"]["self"] == work["step"]["total"] == {
        "min": 100_000, "mean": 200_000, "max": 400_000, "max_rank": "run.10"}
    assert work["write_out"]["self"] == {"min": 0, "mean": 3000, "max": 9000, "max_rank": "run.1"}
    assert [(row["runtime"], row["function"], row["call"]) for row in document["spinning"]] == [
        ("mpi", "step", "PMPI_Barrier"), ("openmp", "main", "GOMP_parallel")]
    assert "100%  run.10   solve" in reader.text("report", "merged.callsift")


def test_open_mpi_ranks_show_their_known_imbalance(bench, reader, tmp_path):
    program = bench.program("uneven_ranks.c", compiler="mpicc.openmpi")
    # Shared memory only: the ranks have no need of a network.
    done = run(["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
                "--mca", "btl", "self,vader", "--mca", "pml", "ob1", "-n", 2, bench.callsift,
                "record", "-o", "run.%r", "--", program], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    reader.run("merge", "run.0.callsift", "run.1.callsift")
    document = reader.json("report", "merged.callsift", "--by", "rank", "--no-inline")
    assert check_imbalance(document, done.stdout) == "run.1"


@pytest.mark.parametrize("child, ranks, noted", [("orted", 2, False), ("mpirun", 1, True)])
def test_a_program_that_starts_mpis_helper_is_a_rank_but_one_above_a_launcher_is_not(
        bench, tmp_path, child, ranks, noted):
    program = shutil.copy("/bin/true", tmp_path / child)
    recorded = bench.record("sh", "-c", f"{program}; /bin/true; exit")
    document = recorded.json("--by", "rank")
    assert len(document["ranks"]) == ranks
    assert any("from outside" in note for note in document["notes"]) == noted


@pytest.mark.parametrize("words, cause", [
    ("", "name the recordings"), ("a missing", "'missing': No such file"),
    ("a ./a", "named twice"), ("a merged.callsift", "both an input and the output"),
    ("a folded", "another tool's file"), ("a waits", "recorded with --switches"),
    ("a -o nowhere/out", "cannot write")])
def test_bad_input_names_its_cause_and_changes_no_file(reader, tmp_path, words, cause):
    for name in ("a", "merged.callsift", "waits"):
        write_recording(tmp_path / name, [Sample(stack("f"), MS)], switches=name == "waits")
    (tmp_path / "folded").write_text("f 1")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in reader.refusal("merge", *words.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
