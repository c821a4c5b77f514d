"""A Bench whose programs are built for another system and recorded there, by the archive."""
import contextlib
import itertools
import os
import select
import subprocess
import tempfile
from pathlib import Path

from support import PROGRAMS
from support.commands import PATIENCE_S, run
from support.compiling import compile_to
from support.recording import Bench

NOBODY = 65534


class CannotBuild(Exception):
    pass


class SystemBench(Bench):
    def __init__(self, system, archive, folder):
        super().__init__(archive, folder)
        self.system = system
        self.userland = system.userland()
        self.jobs = (self.folder / f"job{number}" for number in itertools.count())
        runner = compile_to(self.folder / "job_runner",
                            ["gcc", "-O1", "-static", "-D_GNU_SOURCE", PROGRAMS / "job_runner.c"])
        self.runner = subprocess.Popen(system.kernel(self.userland, self.folder, runner), bufsize=0,
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def install(self, archive):
        self.top = unpack(archive, self.folder / "unpacked")
        return self.top / "bin/callsift", self.top / "lib/libcallsift.so"

    def run_compiler(self, command, status):
        # Before glibc 2.34, each of these is a library of its own.
        done = run(self.userland.compilation([*command, "-Wl,--as-needed", "-ldl", "-lrt"],
                                             self.folder))
        if done.returncode != status:
            raise CannotBuild(done.stderr)

    def answer(self, patience_s):
        assert select.select([self.runner.stdout], [], [], patience_s)[0], "the system hangs"
        line = self.runner.stdout.readline()
        assert line, "the system has ended"
        return line.decode().strip()

    def execute(self, command, env=None, unprivileged=False, timeout=PATIENCE_S, cwd=None,
                start_new_session=True):
        """Each command gets a new session and a new folder, whatever was asked."""
        variables = {"PATH": "/usr/bin:/bin", **self.userland.env, **(env or {})}
        words = [NOBODY if unprivileged else 0, timeout, len(command), *command,
                 *(f"{name}={value}" for name, value in variables.items())]
        job = next(self.jobs)
        job.write_text("".join(f"{word}\0" for word in words))
        self.runner.stdin.write(f"{job}\n".encode())
        status = self.answer(timeout + PATIENCE_S)
        outputs = [Path(f"{job}.{number}").read_bytes().decode(errors="backslashreplace")
                   for number in (1, 2)]
        if status == "late":
            raise subprocess.TimeoutExpired(command, timeout, *outputs)
        return subprocess.CompletedProcess(command, os.waitstatus_to_exitcode(int(status)),
                                           *outputs)


def unpack(archive, folder):
    """Returns its top folder."""
    folder.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    top, = folder.iterdir()
    return top


@contextlib.contextmanager
def started(system, archive):
    with tempfile.TemporaryDirectory(prefix="callsift-system-", dir="/tmp") as folder:
        bench = SystemBench(system, archive, folder)
        with bench.runner:
            try:
                assert bench.answer(PATIENCE_S) == "ready"
                yield bench
            finally:
                bench.runner.kill()
