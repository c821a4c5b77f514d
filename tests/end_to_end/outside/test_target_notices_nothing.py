"""A process that looks for any sign of a visitor sees none, however callsift comes and goes."""
import ctypes
import os
import random
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.odd_targets import as_user
from support.outside import needs_perf
from support.processes import wait_until
from support.recording import Recorded
from support.visits import visit


class Watchful:
    def __init__(self, process, log):
        self.process, self.pid, self.log = process, process.pid, log

    def signs(self):
        return set(self.log.read_text().split()) - {"ready"}

    def signs_at_end(self):
        self.process.stdin.close()
        assert self.process.wait(30) == 0
        return self.signs()


@pytest.fixture
def target(bench, tmp_path):
    needs_perf(bench)
    log = tmp_path / "signs"
    with open(log, "a") as output, subprocess.Popen(
            [bench.program("outside/watchful.c")], stdin=subprocess.PIPE, stdout=output, bufsize=0,
            **as_user()) as process:
        wait_until(lambda: "ready" in log.read_text())
        yield Watchful(process, log)


@pytest.mark.parametrize("flags", [[], ["--switches"]], ids=["cpu", "switches"])
def test_visits_leave_no_sign(bench, target, flags):
    chance = random.Random(1)
    ways = ["duration", "interrupted", "resumed"] + 8 * ["killed"] + 4 * ["stopped"]
    for way in chance.sample(ways, len(ways)):
        visit(bench, [target.pid], way, ["-F", 4000, *flags], chance)
        assert target.signs() == set(), f"callsift was {way}"
    assert target.signs_at_end() == set()


def test_a_profile_of_its_depths_and_waits_leaves_no_sign(bench, target):
    stem = bench.new_folder() / "run"
    bench.run("record", "-p", target.pid, "--duration", "1s", "--switches", "-o", stem, status=0,
              unprivileged=True)
    assert target.signs_at_end() == set()
    recorded = Recorded(bench, stem)
    assert recorded.under("work_deep_down") > 0, recorded.stacks()
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if not yama.exists() or int(yama.read_text()) == 0:
        assert recorded.under("work", "work_deep_down") > 0, recorded.stacks()
        assert recorded.under("keep_waiting", metric="blocked") > 0, recorded.stacks("blocked")


def test_the_target_would_notice_a_stop(target):
    def is_noticed():
        os.kill(target.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, target.pid, os.WSTOPPED)
        os.kill(target.pid, signal.SIGCONT)
        return target.signs() >= {"signal", "epoll_wait", "semtimedop", "read", "sigtimedwait"}

    wait_until(is_noticed)


def test_the_target_would_notice_a_tracer(target):
    ptrace_seize = 0x4206  # which does not even stop it
    # The tracing ends with the thread that began it.
    with ThreadPoolExecutor(1) as tracer:
        if tracer.submit(ctypes.CDLL(None).ptrace, ptrace_seize, target.pid, None, None).result():
            pytest.skip("a child may not be traced here")
        wait_until(lambda: "status" in target.signs())


@pytest.mark.parametrize("sign", ["mappings", "descriptors", "threads"])
def test_the_target_would_notice_an_addition(target, sign):
    target.process.stdin.write(sign[0].encode())
    wait_until(lambda: sign in target.signs())
