"""Runs other projects' tests bare and recorded, and says where the two differ."""
import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path
from types import ModuleType

import cpython
import sandbox
import stressors

SUITES = {"stress-ng": stressors, "cpython": cpython}
FURTHER_BARE_RUNS = 3


def outcome(suite: ModuleType, name: str, profiler: Path, flags: list[str] | None,
            log: Path) -> set[str]:
    """Recorded with `flags`, or bare if there are none."""
    recorder = [] if flags is None else [
        str(sandbox.PROFILER / "callsift"), "record", "--quiet", "-o", "/tmp/run", *flags, "--"]
    scratch = Path(tempfile.mkdtemp(dir=profiler.parent))
    try:
        status = sandbox.run([*recorder, *suite.command(name)], scratch, profiler,
                             suite.PATIENCE_S)
        found: set[str] = suite.findings(name, scratch)
        found.add("ran out of time" if status is None else f"status {status}")
        if recorder and not (scratch / "run.callsift").exists():
            found.add("left no recording")
        shutil.copy(scratch / sandbox.OUTPUT, log)
        return found
    finally:
        # Some leave folders that are too deep for Python, or that cannot be read.
        subprocess.run(["chmod", "-R", "u+rwX", scratch], stderr=subprocess.DEVNULL)
        subprocess.run(["rm", "-rf", scratch])


def compare(suite: ModuleType, name: str, profiler: Path, flags: list[str],
            logs: Path) -> tuple[str, list[str]]:
    """A verdict, and its details. A recorded run is never repeated: a rare fault counts."""
    if name in suite.LEFT_OUT:
        return "left out", [suite.LEFT_OUT[name]]
    bare_log, recorded_log = logs / f"{name}.bare.txt", logs / f"{name}.recorded.txt"
    bare = outcome(suite, name, profiler, None, bare_log)
    recorded = outcome(suite, name, profiler, flags, recorded_log)
    if recorded == bare:
        bare_log.unlink()
        recorded_log.unlink()
        return "agrees", [] if "status 0" in bare else [f"bare too: {one}" for one in sorted(bare)]
    ever, always = set(bare), set(bare)
    for _ in range(FURTHER_BARE_RUNS):
        again = outcome(suite, name, profiler, None, bare_log)
        ever, always = ever | again, always & again
        if always <= recorded <= ever:
            return "varies bare too", sorted(recorded ^ bare)
    return "DIFFERS", [*(f"only recorded: {one}" for one in sorted(recorded - ever)),
                       *(f"only bare: {one}" for one in sorted(always - recorded))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with callsift and libcallsift.so")
    parser.add_argument("patterns", nargs="*", metavar="NAME",
                        help="stress-ng, cpython, or a shell pattern for stressors and tests")
    parser.add_argument("-F", "--frequency", help="as for `callsift record`")
    parser.add_argument("--switches", action="store_true", help="as for `callsift record`")
    options = parser.parse_intermixed_args()
    flags = [*(["-F", options.frequency] if options.frequency else []),
             *(["--switches"] if options.switches else [])]

    known = [(title, name) for title, suite in SUITES.items() for name in suite.names()]
    chosen: list[tuple[str, str]] = []
    for pattern in options.patterns or SUITES:
        matches = [(title, name) for title, name in known
                   if pattern == title or fnmatch(name, pattern)]
        if not matches:
            parser.error(f"no stressor or test matches '{pattern}'. `stress-ng --stressors` and "
                         "`python3 -m test --list-tests` list them.")
        chosen += [match for match in matches if match not in chosen]

    logs = options.build / "suites"
    logs.mkdir(exist_ok=True)
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="callsift-suites-") as folder:
        Path(folder).chmod(0o755)
        profiler = Path(folder, "profiler")
        profiler.mkdir()
        for file in ("callsift", "libcallsift.so"):
            shutil.copy(options.build / file, profiler)
        trial = Path(tempfile.mkdtemp(dir=folder))
        if sandbox.run(["true"], trial, profiler, patience_s=60) != 0:
            sys.exit("The sandbox needs user namespaces, and could not start: "
                     + (trial / sandbox.OUTPUT).read_text())
        for title, name in chosen:
            start = time.monotonic()
            verdict, details = compare(SUITES[title], name, profiler, flags, logs)
            verdicts[verdict] += 1
            print(f"{title:10}{name:36}{time.monotonic() - start:6.0f} s  {verdict}",
                  *details[:10], sep="\n    ", flush=True)
    print(", ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common()))
    if verdicts["DIFFERS"]:
        print(f"The output of those that differ is in {logs}.")
    return 1 if verdicts["DIFFERS"] else 0


if __name__ == "__main__":
    sys.exit(main())
