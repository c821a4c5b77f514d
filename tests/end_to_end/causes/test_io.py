"""`report --io`, against known calls and against strace."""
import re
from collections import Counter
from pathlib import Path

import pytest

from support.commands import run


def rows_of(recorded, *flags):
    return {(Path(row["name"]).name, row["operation"]): row
            for row in recorded.json("--io", *flags)["io"]}


@pytest.fixture(scope="module")
def recorded(bench):
    return bench.record(bench.program("paths/files.c"), switches=True)


@pytest.mark.parametrize("name, operation, calls, size, caller", [
    ("journal", "write", 20, 81920, "commit"), ("journal", "fsync", 20, 0, "commit"),
    ("journal", "read", 81921, 81920, "nibble"), ("first.log", "write", 30, 330, None),
    ("second.log", "write", 50, 550, None), ("after.log", "write", 10, 10, "main")])
def test_calls_and_bytes_are_exact(recorded, name, operation, calls, size, caller):
    row = rows_of(recorded)[name, operation]
    assert (row["calls"], row["bytes"], row["exact"]) == (calls, size, True)
    assert row["tiny"] == (calls > 1000)
    assert {one["function"] for one in row["callers"]} <= {caller or "log_lines"}


def test_tiny_reads_stand_out_with_their_caller(recorded):
    assert re.search(r"read \S+journal: many tiny calls, of 1 B each\n.* nibble",
                     recorded.output_of("report", "--io"))


def test_a_wait_in_poll_counts_for_its_one_peer(recorded):
    row = rows_of(recorded)[f"peer 127.0.0.1:{recorded.done.stdout.strip()}", "read"]
    assert (row["calls"], row["bytes"]) == (1, 100) and row["time"] > 180_000
    assert (row["callers"][0]["function"], row["callers"][0]["call"][-4:]) == ("ask", "poll")
    assert recorded.under("reply_late", "usleep", metric="critical") > 190_000


def test_a_selection_has_estimates_and_says_so(recorded):
    rows = rows_of(recorded, "--focus", "nibble")
    assert list(rows) == [("journal", "read")] and not rows["journal", "read"]["exact"]


def test_files_are_not_listed_as_locks(recorded):
    assert {lock["kind"] for lock in recorded.json("--locks")["locks"]} <= {"join"}


def test_from_outside_waits_still_have_their_pipe(bench):
    recorded = bench.record("sh", "-c", "sleep 0.4 | cat", switches=True, flags=["--from-outside"])
    first = recorded.json("--io")["io"][0]
    assert first["name"].startswith("pipe:") and first["time"] > 300_000 and first["calls"] is None


def test_a_program_that_opens_more_files_than_can_be_named_loses_no_count(bench):
    script = ("import os\nfor n in range(6000):\n f = os.open(str(n), os.O_WRONLY | os.O_CREAT)\n"
              " os.write(f, b'abc'); os.close(f)")
    rows = bench.record("/usr/bin/python3", "-c", script, switches=True).json("--io")["io"]
    written = [row for row in rows if row["operation"] == "write"]
    assert sum(row["calls"] for row in written) == 6000
    assert "[others]" in [row["name"] for row in written]


def test_sqlite_commits_are_fsync_on_its_files_as_strace_sees_them(bench):
    command = ["sqlite3", "t.db", "create table t(a);" + "insert into t values(1);" * 100]
    folder = bench.new_folder()
    trace = run(["strace", "-y", "-e", "trace=pread64,pwrite64,fsync,fdatasync", *command],
                cwd=folder, status=0).stderr
    calls, sizes = Counter(), Counter()
    for call, path, result in re.findall(r"^(\w+)\(\d+<.*?/(t\.db[^>]*)>.* = (\d+)$", trace, re.M):
        key = (path, {"pread64": "read", "pwrite64": "write"}.get(call, "fsync"))
        calls[key] += 1
        sizes[key] += int(result)
    rows = {key: row for key, row in rows_of(bench.record(*command, switches=True)).items()
            if key[0].startswith("t.db")}
    assert calls["t.db", "fsync"] == 101
    assert {key: (row["calls"], row["bytes"]) for key, row in rows.items()} == {
        key: (calls[key], sizes[key]) for key in calls}
    callers = rows["t.db", "fsync"]["callers"]
    assert any(frame["name"] == "sqlite3_step" for one in callers for frame in one["stack"])
