"""Measures sampling from outside beside perf's DWARF mode, both as a user who is not root."""
import contextlib
import os
import re
import signal
import statistics
import subprocess
import time
from collections import namedtuple
from functools import partial
from pathlib import Path

from measuring import HERE, PYTHON_WORK, against, interleave, row, worded
from support.commands import output_of
from support.odd_targets import as_user
from support.recording import Recorded
from support.visits import await_sampling

# Without --no-bpf-event, perf can take a further second to end. Without --user-callchains it asks
# for the kernel's frames too, which some kernels refuse to a user.
PERF = ["perf", "record", "-q", "--no-buildid-cache", "--no-bpf-event", "--call-graph", "dwarf",
        "--user-callchains", "-e", "cpu-clock:u", "-o", "outside.data"]
HEAVY_SOURCE = """#include <regex>
bool matches(const char* text, const char* pattern) {
  return std::regex_search(text, std::regex(pattern));
}
"""

# Seconds, except for the size. The last two are counted from the end of sampling.
Visit = namedtuple("Visit", "attaching work size exited readable")


@contextlib.contextmanager
def process(*command, **options):
    with subprocess.Popen([str(word) for word in command], text=True, bufsize=1,
                          env={"PATH": os.environ["PATH"]}, **as_user(), **options) as child:
        try:
            yield child
        finally:
            child.kill()


@contextlib.contextmanager
def target(bench, *job):
    """Yields its ID, and a function that has it work and returns the seconds."""
    with process(bench.program(HERE / "attached_work.c"), *job, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as child:
        def work():
            child.stdin.write("\n")
            return float(child.stdout.readline())

        child.stdout.readline()
        yield child.pid, work


def bare(bench, job):
    with target(bench, *job) as (_, work):
        return Visit(0, work(), 0, 0, 0)


def measure(bench, job, command, await_start, output, reader=None):
    Path(output).unlink(missing_ok=True)
    with target(bench, *job) as (pid, work):
        began = time.monotonic()
        with process(*command, "-p", pid, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                     stderr=subprocess.PIPE) as recorder:
            await_start(recorder)
            attaching = time.monotonic() - began
            seconds = work()
            ended = time.monotonic()
            recorder.send_signal(signal.SIGINT)
            said = recorder.stderr.read()
            assert recorder.wait() in (0, -signal.SIGINT), said
            exited = time.monotonic() - ended
            if reader:
                output_of(*reader, unprivileged=True, inherit=False)
            return Visit(attaching, seconds, Path(output).stat().st_size, exited,
                         time.monotonic() - ended)


def ours(bench, job, *flags):
    return measure(bench, job, [bench.callsift, "record", "-o", "outside", *flags], await_sampling,
                   "outside.callsift")


def perfs(bench, job, *flags):
    def await_answer(perf):
        """It reads its orders only once its events are on."""
        perf.stdin.write("ping\n")
        assert perf.stdout.readline().startswith("ack"), perf.stderr.read()

    return measure(bench, job, [*PERF, "--control", "fd:0,1", *flags], await_answer, "outside.data",
                   ["perf", "report", "-i", "outside.data", "--stdio", "--no-inline"])


def by_field(results):
    return Visit(*({name: [visit[field] for visit in visits] for name, visits in results.items()}
                   for field in range(len(Visit._fields))))


def print_rows(title, figures, us, perf):
    def median(field, name):
        return statistics.median(field[name])

    row(f"Run time, {title}", worded(against(figures.work, us), "×", 3),
        f"perf {worded(against(figures.work, perf), '×', 3)}")
    row("Size of that recording",
        f"1/{statistics.median(against(figures.size, perf, us)):.0f}; "
        f"{median(figures.size, us) / 1e3:.1f} kB",
        f"perf {median(figures.size, perf) / 1e6:.1f} MB")
    row("From its end to a named profile",
        f"{worded(against(figures.readable, us, perf), '×')}; "
        f"{median(figures.readable, us) * 1e3:.0f} ms",
        f"perf exits after {median(figures.exited, perf) * 1e3:.0f} ms; "
        f"with `perf report --no-inline`, {median(figures.readable, perf) * 1e3:.0f} ms")


def attach(bench, build, use):
    for name, job in [("a shallow loop", ["compute", 2]), ("200 frames deep", ["compute", 200]),
                      ("a loop in a later thread", ["heir"]),
                      ("ping-pong", ["ping-pong", 0]),
                      ("ping-pong with a later thread", ["ping-pong", 1]),
                      ("brief threads", ["churn"])]:
        figures = by_field(interleave({
            "bare": partial(bare, bench, job),
            "callsift": partial(ours, bench, job), "perf": partial(perfs, bench, job),
            "callsift 1k": partial(ours, bench, job, "-F", 1000),
            "perf 1k": partial(perfs, bench, job, "-F", 1000)}, 7))
        print_rows(f"attached, {name}, default rates", figures, "callsift", "perf")
        print_rows(f"attached, {name}, 1 kHz", figures, "callsift 1k", "perf 1k")
    job = ["sleepers", 1000]
    seconds = by_field(interleave({
        "callsift": partial(ours, bench, job), "switches": partial(ours, bench, job, "--switches"),
        "perf": partial(perfs, bench, job)}, 7)).attaching
    row("Attaching to 1,000 threads",
        f"{worded(seconds['callsift'], ' s', 3)}; "
        f"with `--switches` {worded(seconds['switches'], ' s', 3)}",
        f"perf {worded(seconds['perf'], ' s', 3)}")


def whole_in_ours(bench, command):
    bench.run("record", "--from-outside", "-F", 1000, "-o", "outside", "--no-export", "--",
              *command, status=0, unprivileged=True)
    stacks = Recorded(bench, "outside").report["stacks"]
    return stacks["complete"], stacks["walked"]


def whole_in_perfs(command):
    """perf does not say, so a stack is whole if it reaches the program's or the loader's start."""
    output_of(*PERF, "-F", 1000, "--", *command, unprivileged=True)
    stacks = output_of("perf", "script", "-i", "outside.data", "-F", "tid,ip,sym", "--no-inline",
                       "--max-stack", 10_000, unprivileged=True).strip().split("\n\n")
    start = re.compile(r" (_start|__libc_start_|_dl_start)")
    return sum(bool(start.search(stack)) for stack in stacks), len(stacks)


def whole_stacks(bench, build, use):
    Path("heavy.cpp").write_text(HEAVY_SOURCE)
    program = bench.program("outside/deep_paths.c")
    for name, command, rounds in [
            ("cc1plus", ["g++", "-std=c++20", "-O2", "-S", "heavy.cpp", "-o", "/dev/null"], 2),
            ("CPython", PYTHON_WORK, 7),
            ("a recursion 5,000 frames deep", [program, "steady", 3, 5000, 1000], 3),
            ("the same, with work at every depth", [program, "descending", 3, 5000, 1000], 3)]:
        results = interleave({"callsift": partial(whole_in_ours, bench, command),
                              "perf": partial(whole_in_perfs, command)}, rounds)
        shares = {}
        for who, counts in results.items():
            whole, walked = map(sum, zip(*counts))
            shares[who] = f"{whole / walked:.2%} of {walked:,}"
        row(f"Whole stacks from outside at 1 kHz, {name}", shares["callsift"],
            f"perf {shares['perf']}")
