"""Benches whose programs are sampled from outside, so that tests of the agent can be repeated."""
import copy
import os
import subprocess

import pytest

from support.commands import PATIENCE_S
from support.odd_targets import as_user
from support.recording import Recorded


def needs_perf(bench):
    done = bench.run("record", "--from-outside", "-o", bench.new_folder() / "run", "--", "true",
                     unprivileged=True)
    if "cannot be used here" in done.stderr:
        pytest.skip("this system refuses perf_event_open")


class Attachment:
    """`callsift record -p`, once it is sampling."""

    def __init__(self, bench, pids, *flags, unprivileged=True, through=()):
        self.bench = bench
        self.stem = bench.new_folder() / "run"
        command = [*through, bench.callsift, "record", "-o", self.stem, *flags, "-p", pids]
        self.process = subprocess.Popen(
            [str(word) for word in command], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
            text=True, cwd=self.stem.parent, **(as_user() if unprivileged else {}),
            env={name: value for name, value in os.environ.items() if "CALLSIFT_" not in name})
        self.greeting = self.process.stderr.readline()
        assert self.greeting.startswith("Sampling"), self.greeting + self.process.stderr.read()

    def finish(self, stdout=""):
        said = self.process.communicate(timeout=PATIENCE_S)[1]
        assert self.process.returncode == 0, said
        return Recorded(self.bench, self.stem, subprocess.CompletedProcess([], 0, stdout, said))


def attached(bench):
    """Its `record` attaches to a shell, which then becomes the program."""
    def record(*command, flags=(), frequency=None, switches=False, unprivileged=True, status=0,
               through=()):
        gate = ["sh", "-c", 'read -r _; exec "$@"', "sh", *map(str, command)]
        with subprocess.Popen(gate, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                              **(as_user() if unprivileged else {})) as target:
            attachment = Attachment(bench, target.pid, *flags, *["-F", frequency] * bool(frequency),
                                    *["--switches"] * switches, unprivileged=unprivileged,
                                    through=through)
            printed = target.communicate("\n", timeout=PATIENCE_S)[0]
        assert target.returncode in (status, 128 - status)
        return attachment.finish(printed)

    other = copy.copy(bench)
    other.record = record
    return other


def without_perf(bench):
    """On a system that refuses `perf_event_open`, where nothing can stand in for the agent."""
    before = [bench.program("without_calls.c"), "perf_event_open", "--"]
    other = copy.copy(bench)
    other.execute = lambda command, **options: bench.execute([*before, *command], **options)
    return other


def static(bench):
    other = copy.copy(bench)
    other.program = lambda source, *flags, **options: bench.program(source, *flags, "-static",
                                                                    **options)
    return other


WAYS = {"attached": attached, "static": static}
