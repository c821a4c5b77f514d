"""Measures callsift beside perf and gperftools: beside_peers.py BUILD [NAME...]"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from critical_path import known_paths, path_of_many, predictions
from from_outside import attach, whole_stacks
from measuring import (HERE, PYTHON_WORK, Profilers, above, against, cost_of, interleave, numbers,
                       row, worded)
from support import ROOT, libunwinds, pythons
from support.binaries import code_addresses
from support.commands import run
from support.recording import Bench

COMPILER_WORK = ["g++", "-std=c++20", "-O2", f"-I{ROOT}", "-S", ROOT / "model/trees/call_graph.cpp"]


def pause(bench, build, use):
    for depth in [64, 1000]:
        program = [bench.program(HERE / "pause.c"), depth, 1]
        results = interleave({
            "callsift": partial(numbers, use.callsift("-F", "4k") + program),
            # At 4 kHz and 1,000 frames, its handler outlasts the period.
            "gperftools": partial(numbers, use.gperftools(4000 if depth < 100 else 1000) + program),
            "perf": partial(numbers, use.perf("-F", "4000") + program),
            "empty": partial(numbers, [*program, "own-timer"])}, 7)
        gaps, _, ratios = ({name: [each[field] for each in values]
                            for name, values in results.items()} for field in range(3))
        row(f"Pause for each sample, {depth:,} frames",
            f"{worded(ratios['callsift'], '×', 3)}; {statistics.median(gaps['callsift']):.1f} µs",
            f"gperftools {worded(ratios['gperftools'], '×', 1)}; "
            f"perf {worded(against(gaps, 'perf', 'empty'), '×')}")


def python_pause(bench, build, use):
    library = bench.program(HERE / "pause.c", "-shared", "-fPIC")
    results = interleave({
        version: partial(numbers, use.callsift("-F", "4k")
                         + [pythons.python(version), HERE / "python_pause.py", library])
        for version in pythons.WITH_DEBIANS}, 7)
    for version, values in results.items():
        row(f"Pause for each sample, 30 Python frames, {version}",
            worded([each[2] for each in values], "×", 3), "")


def with_rival(benches, bench):
    if "CALLSIFT_RIVAL" in os.environ:
        benches["rival"] = Bench(Path(os.environ["CALLSIFT_RIVAL"]), bench.new_folder())
    return benches


def libunwind(bench, build, use):
    others = {version: libunwinds.of_version(build, version) for version in libunwinds.VERSIONS}
    prefixes = {version: libunwinds.install_with(build, bench.new_folder(), file)
                for version, file in others.items()}
    benches = with_rival({f"libunwind {version}": Bench(prefix, bench.new_folder())
                          for version, prefix in prefixes.items()}, bench)
    rivals = {name: (each, {}) for name, each in benches.items()}
    rivals["1.8 first on `LD_LIBRARY_PATH`"] = (bench, {"LD_LIBRARY_PATH": others["1.8"].parent})
    for depth in [64, 1000]:
        def measure(each, env):
            recorded = each.record(bench.program(HERE / "pause.c"), depth, 1, frequency=4000,
                                   env=env)
            return (float(recorded.done.stdout.split()[2]),
                    any("thinned" in note for note in recorded.report["notes"]))

        results = interleave({name: partial(measure, *each) for name, each in rivals.items()}, 15)
        for name, values in results.items():
            ratios, thinned = zip(*values)
            row(f"Pause at {depth:,} frames, {name}",
                f"{worded(ratios, '×', 3)}; samples skipped in {sum(thinned)} runs")


def own_cost(bench, build, use):
    for name, work in [("cc1plus", COMPILER_WORK), ("CPython", PYTHON_WORK)]:
        def measure(each):
            report = each.record(*work, flags=["--no-export"]).report
            handler_us = report["run"]["own_cost"]["handler"]
            return 100 * handler_us / report["total"], handler_us / report["stacks"]["walked"]

        results = interleave({who: partial(measure, each)
                              for who, each in with_rival({"callsift": bench}, bench).items()}, 9)
        for who, values in results.items():
            shares, each_us = zip(*values)
            row(f"Time in the handler, {name}, {who}",
                f"{worded(shares, '%')}; {worded(each_us, ' µs', 0)} a sample")


def lives(bench, build, use):
    chores, handover = bench.program(HERE / "chores.c"), bench.program("handover.c")
    benches = with_rival({"callsift": bench}, bench)

    def figure(before, command):
        output = run([*before, *command]).stdout
        return json.loads(output)["seconds"] if "{" in output else float(output)

    for measure, command, flags, unit in [
            ("Each thread, back to back", [chores, "threads"], [], " µs"),
            ("Each thread, one in a millisecond", [chores, "threads", "paced"], [], " µs"),
            ("Each further process", [chores, "spawn"], [], " ms"),
            ("Switch-bound, pinned", [handover, 50_000, "pinned"], ["--switches"], None),
            ("The same at the defaults", [handover, 50_000, "pinned"], [], None),
            ("Switch-bound through pipes, pinned", [handover, 200_000, "pinned", "pipes"],
             ["--switches"], None),
            ("Switch-bound, pinned, long", [handover, 400_000, "pinned"], ["--switches"], None)]:
        results = interleave({"bare": partial(figure, [], command), **{
            who: partial(figure, Profilers(each).callsift(*flags), command)
            for who, each in benches.items()}}, 21)
        for who in benches:
            row(f"{measure}, {who}", worded(above(results, who), unit) if unit
                else worded(against(results, who), "×", 3),
                f"bare {worded(results['bare'], unit or ' s')}")


def sharing(bench, build, use):
    program = [bench.program(HERE / "pause.c"), 64, 1]
    ratios = interleave({
        flag: lambda flag=flag: numbers(use.callsift("-F", "4k", flag) + program)[2]
        for flag in ["--sharing", "--no-sharing"]}, 9)
    row("Pause with `--sharing`, against without",
        worded(against(ratios, "--sharing", "--no-sharing"), "×", 3))


def walk(bench, build, use):
    runs = [run([build / "tests/benchmarks/walk_cost"]).stdout.splitlines() for _ in range(6)]
    for lines in zip(*runs):
        depth, cold, unchanged, theirs = zip(*(map(float, line.split()) for line in lines))
        row(f"Walk, for each of {depth[0]:,.0f} frames",
            f"cold {worded(cold, ' ns', 1)}; unchanged {worded(unchanged, ' ns')}",
            f"`unw_backtrace` {worded(theirs, ' ns', 1)}")


def run_time(bench, build, use):
    stopwatch = [bench.program(HERE / "chores.c"), "time"]
    for name, work in [("cc1plus", COMPILER_WORK), ("CPython", PYTHON_WORK)]:
        def seconds(before=(), after=()):
            return numbers([*before, *stopwatch, *after, *work])[0]

        results = interleave({
            "bare": seconds, "callsift": partial(seconds, use.callsift()),
            "perf": partial(seconds, use.perf("-F", "250")),
            "gperftools": partial(seconds, after=use.gperftools(250))}, 15)
        row(f"Run time of {name} at 250 Hz", worded(against(results, "callsift"), "×", 3),
            "; ".join(f"{peer} {worded(against(results, peer), '×', 3)}"
                      for peer in ["perf", "gperftools"]))


def switches(bench, build, use):
    qt = run(["pkg-config", "--cflags", "--libs", "Qt5Core"]).stdout.split()
    example = bench.program(ROOT / "examples/qt_contention.cpp", "-fPIC", *qt)
    handover = bench.program("handover.c")
    for name, rounds, program in [("pinned", 21, [handover, 50_000, "pinned"]),
                                  ("unpinned", 21, [handover, 3000]),
                                  ("Qt example", 7, [example])]:
        def seconds(*before):
            output = run([*before, *program]).stdout
            return json.loads(output)["seconds"] if "{" in output else float(output.split()[0])

        rivals = {"bare": seconds, "callsift": partial(seconds, *use.callsift("--switches"))}
        if os.geteuid() == 0:  # perf sees switches only with privileges
            rivals["perf"] = partial(seconds, *use.perf("-e", "context-switches", "-c", "1", "-o",
                                                        "/dev/null"))
        results = interleave(rivals, rounds)
        row(f"Stacks and switches on: {name}", worded(against(results, "callsift"), "×", 3),
            f"perf {worded(against(results, 'perf'), '×')}" if "perf" in results else "")


def finish(bench, build, use):
    work = [bench.program(HERE / "chores.c"), "time", *PYTHON_WORK]

    def ours():
        ended = numbers(use.callsift("-F", "1k") + work)[1]
        return time.monotonic() - ended

    def perf():
        numbers(use.perf("-F", "1000") + work)
        return cost_of(["perf", "report", "--stdio", "--no-inline"])[0]

    results = interleave({"callsift": ours, "perf": perf}, 7)
    row("From exit to a written profile, CPython at 1 kHz",
        f"{worded(against(results, 'callsift', 'perf'), '×')}; "
        f"{statistics.median(results['callsift']):.3f} s",
        f"`perf report --no-inline` {worded(results['perf'], ' s')}")
    size, perfs = (Path(name).stat().st_size for name in ["run.callsift", "perf.data"])
    row("Size of that recording", f"1/{perfs / size:.0f}; {size / 1e3:.0f} kB",
        f"perf {perfs / 1e6:.1f} MB")


def start(bench, build, use):
    chores = bench.program(HERE / "chores.c")
    results = interleave({
        "callsift": lambda: cost_of([bench.callsift, "record", "--", "true"])[0] * 1000,
        "perf": lambda: cost_of(use.perf() + ["true"])[0] * 1000,
        "gperftools": lambda: cost_of(use.gperftools(250) + ["true"])[0] * 1000}, 15)
    row("Recording `true`", worded(results["callsift"], " ms", 1),
        "; ".join(f"{peer} {worded(results[peer], ' ms', 1)}" for peer in ["perf", "gperftools"]))
    for job, measure, unit in [("spawn", "Each further process", " ms"),
                               ("mutex", "Uncontended lock and unlock", " ns")]:
        results = interleave({name: lambda before=before: numbers([*before, chores, job])[0]
                              for name, before in [("bare", []), ("callsift", use.callsift())]}, 11)
        row(f"{measure}, above bare", worded(above(results, "callsift"), unit),
            f"bare {worded(results['bare'], unit)}")


def idle(bench, build, use):
    command = use.callsift("--switches") + [bench.program(HERE / "chores.c"), "idle"]
    row("Recorder with 1,000 idle threads",
        worded([numbers(command)[0] * 100 for _ in range(6)], "% of a core", 1))


def report(bench, build, use):
    for count in [1_000_000, 10_000_000]:
        with open("many.callsift", "wb") as file:
            subprocess.run([build / "tests/benchmarks/many_samples", str(count)], stdout=file,
                           check=True)
        seconds, sizes = zip(*(cost_of([bench.callsift, "report", "many.callsift"])
                               for _ in range(6)))
        row(f"`report` on {count:,} samples", f"{worded(seconds, ' s')}; {max(sizes):.0f} MB")


def symbols(bench, build, use):
    folder = build / "large-dwarf"
    if not folder.exists():
        subprocess.run(["apt-get", "download", "-qq", "openjdk-17-dbg"], check=True)
        subprocess.run(["dpkg", "--extract", next(Path().glob("openjdk*.deb")), folder], check=True)
    binary = max(folder.rglob("*.debug"), key=lambda path: path.stat().st_size)
    addresses = code_addresses(binary, most=2000)
    Path("ours").write_text(json.dumps({"path": str(binary), "addresses": addresses}))
    Path("theirs").write_text("".join(f"{address:#x}\n" for address in addresses))

    def name(request, *command):
        with open(request) as file:
            return cost_of(command, file)

    results = interleave({
        "callsift": partial(name, "ours", build / "tests/unit/symbolizer/name_addresses"),
        "llvm": partial(name, "theirs", "llvm-symbolizer", f"--obj={binary}")}, 6)
    ours, theirs = (f"{worded([seconds for seconds, _ in values], ' s')}; {values[0][1]:.0f} MB"
                    for values in results.values())
    row(f"Naming {len(addresses):,} addresses in the JVM's debug file", ours,
        f"`llvm-symbolizer` {theirs}")


BENCHMARKS = {each.__name__: each
              for each in [pause, python_pause, libunwind, own_cost, lives, sharing, walk, run_time,
                           switches, finish, start, idle, report, symbols, attach, whole_stacks,
                           known_paths, predictions, path_of_many]}


def main():
    build, names = Path(sys.argv[1]).resolve(), [name.replace("-", "_") for name in sys.argv[2:]]
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"The benchmarks are: {', '.join(BENCHMARKS)}.")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(build, folder)
        os.chdir(bench.new_folder())
        row("Measure", "callsift", "Peers")
        row("---", "---", "---")
        for name in names or BENCHMARKS:
            BENCHMARKS[name](bench, build, Profilers(bench))


if __name__ == "__main__":
    main()
