"""The Firefox Profiler's own loader reads our export, and finds the costs that were recorded."""
import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.commands import export, tool
from support.known_split import write_known_split
from support.recording import share_tolerance
from support.synthetic_recording import awkward_samples, write_recording


@pytest.fixture
def load(build):
    """Loads a file into the profiler, and returns a function that puts queries to it."""
    tools = tool(build, "bin/profiler-cli").parents[1]
    with contextlib.ExitStack() as cleanup:
        # Not pytest's folder, whose path is too long for a socket.
        sessions = cleanup.enter_context(tempfile.TemporaryDirectory())
        environment = {"PATH": f"{tools}/node/bin:{os.environ['PATH']}", "HOME": sessions,
                       "PROFILER_CLI_SESSION_DIR": sessions}

        def run(*words):
            return subprocess.run([tools / "bin/profiler-cli", *words, "--session", "test"],
                                  capture_output=True, text=True, env=environment, timeout=120)

        def query(*words):
            done = run(*words, "--json")
            assert done.returncode == 0, done.stdout + done.stderr
            return json.loads(done.stdout)

        def start(path):
            # As `profiler-cli load` does, but that gives up after half a second on a busy machine.
            daemon = cleanup.enter_context(subprocess.Popen(
                [tools / "bin/profiler-cli", "--daemon", path, "--session", "test"],
                env=environment))
            cleanup.callback(daemon.kill)
            deadline = time.monotonic() + 120
            # A query that comes before the session's file is written takes the session for dead.
            session = Path(sessions, "test.json")
            while not (session.exists() and session.stat().st_size):
                assert daemon.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            while (status := run("status")).returncode != 0:
                assert "still loading" in status.stderr and time.monotonic() < deadline, status
            return query
        yield start


def costs(query, thread):
    rows = query("thread", "functions", "--thread", thread)["functions"]
    return {row["name"]: (round(row["selfSamples"]), round(row["totalSamples"])) for row in rows}


def test_the_loader_finds_each_threads_known_split(build, tmp_path, load):
    path = export(build, write_known_split(tmp_path / "r.callsift"), "r.json.gz")
    assert path.read_bytes().startswith(b"\x1f\x8b")
    query = load(path)
    threads = query("thread", "list")["threads"]
    assert [(t["name"], t["tid"], t["pid"]) for t in threads] == [("app", 10, "10"),
                                                                  ("worker", 11, "10")]
    assert costs(query, "t-0") == {"dot": (300, 300), "solve(Grid&)": (200, 500), "main": (0, 500)}
    assert costs(query, "t-1") == {"dot": (100, 100), "run": (0, 100)}


def test_the_loader_finds_the_split_of_a_real_run(build, bench, load):
    recorded = bench.record(bench.program("three_to_one.c"))
    found = costs(load(export(build, recorded.recording, "r.json")), "t-0")
    assert found["most"][1] / found["main"][1] == pytest.approx(
        0.75, abs=share_tolerance(0.75, recorded.report["samples"]))
    assert found["most"][1] == pytest.approx(recorded.under("most") / 1000, abs=1)


def test_a_range_of_time_gets_its_share_even_of_one_long_wait(build, tmp_path, load):
    query = load(export(build, write_known_split(tmp_path / "r"), "r.json", "--metric", "wall"))
    query("zoom", "push", "401ms,701ms")
    assert costs(query, "t-0") == {"solve(Grid&)": (100, 100), "wait": (200, 200), "main": (0, 300)}


def test_switches_are_counted(build, tmp_path, load):
    query = load(export(build, write_known_split(tmp_path / "r"), "r.json", "--metric", "switches"))
    assert costs(query, "t-0") == {"wait": (7, 7), "main": (0, 7)}


def test_another_tools_file_keeps_its_own_unit(build, tmp_path, load):
    (tmp_path / "in").write_text("main;a 30\nmain;b 10\n")
    assert costs(load(export(build, tmp_path / "in", "r.json")), "t-0") == {
        "a": (30, 30), "b": (10, 10), "main": (0, 40)}


def test_awkward_names_stay_text(build, tmp_path, load):
    recording = write_recording(tmp_path / "r.callsift", awkward_samples(), name=b"\x1b]0;\n\xff")
    names = set(costs(load(export(build, recording, "r.json")), "t-0"))
    assert all(name.isprintable() for name in names)
    assert {"a;b", r"line\x0abreak\x0d", r"bad\xff\xc3", "größe 計算"} <= names
