"""Drives the commands that run a program repeatedly, and builds the programs that they run."""
import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs" / "runs"
LAST_CPU = max(os.sched_getaffinity(0))


def callsift(build, *words, status=0, through=(), **options):
    done = subprocess.run([*through, build / "callsift", *map(str, words)], text=True,
                          capture_output=True, timeout=120, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def document(build, command, *words, **options):
    return json.loads(callsift(build, command, "--json", *words, **options).stdout)


def compiled(folder, source, flags="-O2 -g", compiler="gcc"):
    program = folder / Path(source).stem
    subprocess.run([compiler, *flags.split(), PROGRAMS / source, "-o", program], check=True)
    return program


@contextlib.contextmanager
def competitor(cpu):
    with subprocess.Popen(["taskset", "-c", str(cpu), "sh", "-c", "while :; do :; done"]) as rival:
        try:
            yield
        finally:
            rival.kill()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
