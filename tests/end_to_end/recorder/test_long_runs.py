"""Servers and long runs: choosing what to record, and losing nothing however it ends."""
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.commands import PATIENCE_S, run
from support.hazards import WORK_US, assert_amount
from support.recording import Recorded


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Server(Recorded):
    """The `phases` program under `callsift record`."""

    def __init__(self, bench, *flags):
        super().__init__(bench, bench.new_folder() / "run")
        self.recorder = subprocess.Popen(
            [bench.callsift, "record", "-o", self.recording, *flags, bench.program("phases.c")],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.pid = int(self.recorder.stdout.readline())

    def work(self, line):
        print(line, file=self.recorder.stdin, flush=True)
        assert self.recorder.stdout.readline() == "done\n"

    def control(self, word, pid=None):
        assert self.bench.run("control", pid or self.pid, word).returncode == 0

    def finish(self, status=5):
        words = self.recorder.communicate(timeout=PATIENCE_S)[1]
        assert self.recorder.returncode == status, words
        return words


@pytest.mark.parametrize("flags", [[], ["--switches", "-F", "4k"]])
def test_only_the_time_between_start_and_stop_is_recorded(bench, flags):
    server = Server(bench, "--paused", *flags)
    for pid in [server.pid, server.recorder.pid]:
        server.work("a 0.1")
        server.control("start", pid)
        server.work("b 0.2")
        server.control("stop", pid)
    server.work("a 0.1")
    assert server.under("phase_b") > 0  # the file is up to date while it is still open
    assert f"callsift control {server.pid} start" in server.finish()
    assert server.under("phase_a") == 0
    assert server.under() == pytest.approx(400_000, rel=0.05)


def test_control_names_a_process_that_is_not_recorded(bench):
    for pid, cause in [(os.getpid(), "not being recorded"), (2**22 + 1, "no process")]:
        done = bench.run("control", pid, "start")
        assert done.returncode == 2 and cause in done.stderr


def test_duration_writes_the_profile_and_lets_the_program_run_on(bench):
    server = Server(bench, "--duration", "1s")
    server.work("a 0.1")
    eventually(server.callgrind.exists)
    server.work("b 0.1")
    assert "runs on" in server.finish()
    assert server.under("phase_a") > 0 == server.under("phase_b")
    assert server.report["run"]["finished"]


def test_delay_leaves_out_the_start(bench):
    server = Server(bench, "--delay", "2s")
    started = time.monotonic()
    server.work("a 0.05")
    was_in_time = time.monotonic() < started + 1.5
    time.sleep(2)
    server.work("b 0.2")
    server.finish()
    assert server.under("phase_b") > 0
    assert server.under("phase_a") == 0 or not was_in_time


def test_delay_leaves_out_ticks_that_piled_up_before_it(bench):
    recorded = bench.record(bench.program("hazards/signals.c"), "holds_our_signal_and_works_later",
                            flags=["--delay", "1s"], frequency=4000)
    if recorded.report["run"]["frequency_hz"] != 4000:
        pytest.skip("only the perf clock samples a thread whose timer is paused")
    assert_amount(recorded, recorded.under("work"), WORK_US)


def test_a_program_that_ends_before_the_delay_is_said_to(bench):
    assert "--delay" in bench.record("true", flags=["--delay", "1h"]).done.stderr


def test_max_size_holds_and_is_said(bench):
    server = Server(bench, "--max-size", "64k", "-F", "1k")
    while not server.callgrind.exists():
        server.work("v 0.2")
    assert "--max-size" in server.finish()
    assert 32 * 1024 < server.recording.stat().st_size <= 64 * 1024
    assert server.under("branch") > 0


def test_only_picks_processes_by_name(bench):
    script = f'echo a 0.1 | {bench.program("phases.c")}; {bench.program("splits.c")} inlined 0.1'
    recorded = bench.record("sh", "-c", script, flags=["--only", "^spl", "--no-export"])
    threads = recorded.json("--by", "thread")["threads"]
    assert {thread["process"] for thread in threads} == {"splits"}
    assert recorded.under("host") > 0 == recorded.under("phase_a")
    assert not recorded.callgrind.exists()
    assert "--only" in bench.record("true", flags=["--only", "nothing"]).done.stderr


def test_children_left_running_are_unharmed_and_mentioned(bench):
    folder = bench.new_folder()
    os.mkfifo(folder / "orders")
    script = f'({bench.program("phases.c")} <orders; echo $? >status) >/dev/null 2>&1 &'
    recorded = bench.record("sh", "-c", script, cwd=folder, frequency=4000)
    assert "--wait-children" in recorded.done.stderr
    (folder / "orders").write_text("a 0.1\n")
    eventually(lambda: (folder / "status").exists() and (folder / "status").read_text())
    assert (folder / "status").read_text() == "5\n"


def test_wait_children_follows_them_to_their_end(bench):
    script = f'(sleep 0.2; echo a 0.2 | {bench.program("phases.c")}) & exit 3'
    recorded = bench.record("sh", "-c", script, flags=["--wait-children"], status=3)
    assert recorded.under("phase_a") > 0


def test_killing_the_program_loses_nothing(bench):
    server = Server(bench)
    server.work("a 0.5")
    os.kill(server.pid, signal.SIGKILL)
    server.finish(137)
    assert server.under() == pytest.approx(500_000, rel=0.05)
    assert server.under("phase_a") > 0


def test_a_killed_recorder_leaves_a_profile_and_the_program_running(bench):
    server = Server(bench, "-F", "4k")
    server.work("a 0.5")
    time.sleep(1)
    server.recorder.kill()
    server.work("v 0.3")
    server.finish(-signal.SIGKILL)
    assert server.under("main", "phase_a") > 0
    assert server.under() > 0.8 * 500_000
    assert "recorder was killed" in " ".join(server.report["notes"])
    assert list(server.recording.parent.iterdir()) == [server.recording]


def test_on_a_full_disk_the_program_runs_on_and_the_file_opens(bench):
    server = Server(bench, "-F", "1k")
    server.work("a 0.2")
    server.control("start")
    resource.prlimit(server.recorder.pid, resource.RLIMIT_FSIZE, (8000, 8000))
    for _ in range(5):
        server.work("v 0.2")
    assert "could not be written" in server.finish()
    assert server.under("phase_a") > 0


def test_another_user_can_neither_read_nor_join_nor_control(bench):
    if os.geteuid() != 0:
        pytest.skip("only root can act as a second user")
    server = Server(bench, "--paused")
    assert bench.run("control", server.pid, "start", unprivileged=True).returncode == 2
    assert bench.run("report", server.recording, unprivileged=True).returncode == 2
    server.finish()


def test_an_agent_without_the_secret_is_not_recorded(bench):
    server = Server(bench)
    variables = Path(f"/proc/{server.pid}/environ").read_text().split("\0")
    ticket = dict(entry.split("=", 1) for entry in variables if entry)["CALLSIFT_SESSION"]
    for secret, is_recorded in [("0" * 32, False), (ticket[16:48], True)]:
        done = run([bench.program("phases.c")], input="b 0.1\n", env={
            "LD_PRELOAD": bench.agent, "CALLSIFT_SESSION": ticket[:16] + secret + ticket[48:]})
        server.control("start")
        assert (done.returncode, server.under("phase_b") > 0) == (5, is_recorded)
    server.finish()
