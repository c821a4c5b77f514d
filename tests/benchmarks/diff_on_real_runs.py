"""How often `callsift diff` cries wolf on real runs of one unchanged program.

Usage: diff_on_real_runs.py CALLSIFT PROGRAM [ARGUMENT...]
"""
import itertools
import json
import random
import subprocess
import sys
import tempfile

RUNS = 12
SPLITS = 60


def alarms(callsift: str, sides: list[tuple[list[str], list[str]]], *flags: str) -> str:
    flagged = failed = 0
    for before, after in sides:
        done = subprocess.run([callsift, "diff", "--json", "--fail-above", "5%", *flags,
                               "--before", *before, "--after", *after], stdout=subprocess.PIPE)
        result = json.loads(done.stdout)
        flagged += any(row["significant"] for row in [result["whole"], *result["functions"]])
        failed += result["regression"]
    return f"flagged {flagged} of {len(sides)}, failed a 5% gate {failed}"


def main(callsift: str, *command: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for run in range(RUNS):
            subprocess.run([callsift, "record", "-o", f"{folder}/run{run:02}", "--", *command],
                           check=True, capture_output=True)
        files = [f"{folder}/run{run:02}.callsift" for run in range(RUNS)]
        pairs = [([a], [b]) for a, b in itertools.combinations(files, 2)]
        draw = random.Random(1)
        fives = [(ten[:5], ten[5:]) for ten in (draw.sample(files, 10) for _ in range(SPLITS))]
        print("one against one:    ", alarms(callsift, pairs))
        print("the same, as shares:", alarms(callsift, pairs, "--normalize"))
        print("five against five:  ", alarms(callsift, fives))


if __name__ == "__main__":
    main(*sys.argv[1:])
