"""Processes and threads that share a number are told apart in every view and export."""
import gzip
import json

import pytest

from support.reading import MS, stack
from support.synthetic_recording import Sample, chunk, write_recording


@pytest.fixture
def merged(reader, tmp_path):
    for rank, weight in (("left", MS), ("right", 2 * MS)):
        write_recording(tmp_path / rank, [Sample(stack("main"), weight)])
    reader.run("merge", "left", "right", "-o", "job")
    return "job.callsift"


def test_ranks_with_one_pid_are_counted_and_listed_apart(reader, merged):
    assert "2 threads, 2 processes" in reader.text("report", merged)
    assert "10 in right" in reader.text("report", merged, "--by", "thread")
    rows = reader.json("report", merged, "--by", "thread")["threads"]
    assert {(row["tid"], row["rank"]) for row in rows} == {(10, "left"), (10, "right")}


def test_ranks_with_one_pid_are_exported_apart(reader, tmp_path, merged):
    assert reader.folded(merged, "--processes") == {"app (pid 10 in left);main": 1000,
                                                    "app (pid 10 in right);main": 2000}
    assert len(reader.folded(merged, "--threads")) == 2
    threads = json.loads(reader.text("export", merged, "--format", "firefox"))["threads"]
    assert len({one["pid"] for one in threads}) == len({one["tid"] for one in threads}) == 2
    assert '"tid":"10 in right"' in reader.text("export", merged, "--format", "html")
    reader.run("export", merged, "-o", "job.pprof")
    assert b"10 in right" in gzip.decompress((tmp_path / "job.pprof").read_bytes())


def test_a_number_that_is_used_again_is_another_s_but_exec_and_a_pause_make_none(reader, tmp_path):
    path = write_recording(tmp_path / "r", [Sample(stack("main"), MS)])
    processes = [[20, 10, b"sh", 0], [20, 10, b"cc", 0], [20, 10, b"ld", 0, b"", 1]]
    # The first thread lives for 1000 ms, and then recording pauses.
    lives = [(1, 20, 0, 10), (2, 20, 11, 20), (3, 20, 50, 60),
             (0, 30, 100, 200), (0, 30, 300, 1000), (0, 30, 2000, 2100), (0, 10, 2000, 2100)]
    threads = [[index + 1, process, tid, b"t", start * MS, end * MS, 0, 0, 0, 0]
               for index, (process, tid, start, end) in enumerate(lives)]
    with path.open("ab") as out:
        out.write(chunk(2, processes) + chunk(4, threads))
    assert "5 threads, 3 processes" in reader.text("report", "r")
