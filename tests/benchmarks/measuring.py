"""Runs rivals in turn, in shuffled order, and words their figures with 95% intervals."""
import math
import os
import random
import statistics
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
GPERFTOOLS = "/usr/lib/x86_64-linux-gnu/libprofiler.so.0"
PYTHON_WORK = ["/usr/bin/python3", "-c", """
import json, re
for _ in range(40):
    text = json.dumps([{"n": n, "s": str(n * n)} for n in range(5000)])
    sorted(re.findall(r"\\d+", text), key=int), json.loads(text)
"""]


def interleave(rivals, rounds):
    """Calls each function of `rivals` once to warm up, then once a round. Returns their results."""
    results = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name in random.sample(list(rivals), len(rivals)):
            results[name].append(rivals[name]())
    return {name: values[1:] for name, values in results.items()}


def interval(values):
    """The widest order statistics that are needed to cover the median with 95% confidence."""
    ordered, count = sorted(values), len(values)
    outside = 0
    while sum(math.comb(count, k) for k in range(outside + 2)) / 2**count <= 0.025:
        outside += 1
    return ordered[outside], ordered[-1 - outside]


def worded(values, unit="", digits=2):
    low, high = interval(values)
    return f"{statistics.median(values):.{digits}f}{unit} ({low:.{digits}f} to {high:.{digits}f})"


def row(measure, ours, peers=""):
    print(f"| {measure} | {ours} | {peers} |", flush=True)


def against(results, name, base="bare"):
    return [value / other for value, other in zip(results[name], results[base])]


def above(results, name, base="bare"):
    return [value - other for value, other in zip(results[name], results[base])]


def numbers(command):
    """Runs a command, and returns the numbers on the last line that it prints."""
    output = subprocess.run([str(word) for word in command], check=True, text=True, timeout=600,
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout
    return [float(word) for word in output.splitlines()[-1].split()]


def cost_of(command, stdin=subprocess.DEVNULL):
    """Seconds, and peak megabytes."""
    start = time.monotonic()
    process = subprocess.Popen([str(word) for word in command], stdin=stdin,
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, command
    return time.monotonic() - start, usage.ru_maxrss / 1000


class Profilers:
    """The words that put each profiler in front of a command. Files go to the current folder."""

    def __init__(self, bench):
        self.program = bench.callsift

    def callsift(self, *flags):
        return [self.program, "record", "-q", "-o", "run", *flags, "--"]

    @staticmethod
    def perf(*flags):
        return ["perf", "record", "-q", "--no-buildid-cache", "--call-graph", "dwarf", "-o",
                "perf.data", *(flags if "-e" in flags else ["-e", "cpu-clock", *flags]), "--"]

    @staticmethod
    def gperftools(frequency):
        # Its usual timer cannot go faster than the kernel's tick.
        return ["env", f"LD_PRELOAD={GPERFTOOLS}", "CPUPROFILE=gperftools.out",
                f"CPUPROFILE_FREQUENCY={frequency}",
                *(["CPUPROFILE_REALTIME=1"] if frequency > 250 else [])]
