"""How often the gate is right about programs that are not ours. Prints docs/gate.md's tables."""
import argparse
import contextlib
import itertools
import json
import random
import shlex
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support.commands import callsift
from support.processes import LAST_CPU, competitor

RECORDINGS = 20  # of each amount of work
DRAWS = 8  # for each pair of numbers of runs


@dataclass(frozen=True)
class Program:
    words: list  # the last is a script, with places for its work and for some extra work
    work: int
    extra_function: str

    def command(self, times=1, extra=0):
        return [*self.words[:-1], self.words[-1] % {"work": times * self.work, "extra": extra}]


PROGRAMS = {
    "Ruby": Program(["ruby", "-e", 'h = Hash.new(0); %(work)d.times { |i| h["k#{i & 4095}"] += '
                     'i.to_s.reverse.to_i; [i, 3, 2].sort.map { |x| x * 2 } }; '
                     's = "a" * 500000; %(extra)d.times { s.index("z") }'], 160_000, "memchr"),
    "Python": Program(["/usr/bin/python3", "-c", "import json, re, zlib\n"
                       "for i in range(%(work)d): "
                       "re.findall('[0-9]+', json.dumps(json.loads(f'[1, 2.5, {i}, null]')))\n"
                       "data = bytes(20000)\nfor i in range(%(extra)d): zlib.adler32(data)"],
                      55_000, "adler32"),
    "SQLite": Program(["sqlite3", ":memory:", "create table t(a, b); create index i on t(b); "
                       "insert into t select value, hex(value * 2654435761 & 1048575) "
                       "from generate_series(1, %(work)d); select sum(length(randomblob(4000))) "
                       "from generate_series(1, %(extra)d)"], 200_000, "sqlite3_randomness"),
}


class Trials:
    def __init__(self, options, program):
        self.options, self.program = options, program
        self.extra = 0
        self.same, self.more = [], []  # the documents of `compare`

    def callsift(self, *words):
        done = callsift(self.options.build, *words, status=None, timeout=None)
        assert done.returncode != 2, done.stderr
        return done

    def find_extra_for_a_tenth(self):
        """From bare runs, with so much extra work that noise hardly counts."""
        plenty = 40_000
        found = json.loads(self.callsift("stat", "--json", "--runs", 21, "--against",
                                         shlex.join(self.program.command()), "--",
                                         *self.program.command(extra=plenty)).stdout)
        more, plain = (statistics.median(map(sum, zip(one["user_s"]["values"],
                                                      one["system_s"]["values"])))
                       for one in found["commands"])
        self.extra = round(plenty * 0.1 * plain / (more - plain))

    def try_compare(self, deadline):
        if time.monotonic() > deadline:
            return
        limit = ["--max-time", self.options.max_time] if self.options.max_time else []
        for extra, results in ((0, self.same), (self.extra, self.more)):
            found = json.loads(self.callsift(
                "compare", "--json", "--limit", 1, "--fail-above", "5%", *limit,
                "--before", shlex.join(self.program.command()),
                "--after", shlex.join(self.program.command(extra=extra))).stdout)
            results.append(found)
            print(f"{self.program.words[0]} with {extra} extra: {growth_of(found):+.1%} in "
                  f"{found['runs']} rounds, {found['verdict']}", file=sys.stderr)

    def compare_row(self):
        same, more = self.same, self.more
        verdicts = Counter(one["verdict"] for one in same)
        slower = [one for one in more if one["verdict"] == "slower"]
        named = sum(self.program.extra_function in one["functions"][0]["name"] for one in slower)
        cells = [len(same), verdicts["slower"], verdicts["cannot tell"],
                 f"{statistics.median(one['runs'] for one in same):.0f}",
                 f"{statistics.median(map(growth_of, more)):+.1%}", len(slower), named,
                 sum(one["verdict"] == "not slower" for one in more),
                 f"{statistics.median(one['runs'] for one in more):.0f}"]
        is_found = self.options.busy or named >= 0.9 * len(more)
        return cells, verdicts["slower"] <= 0.05 * len(same) and is_found

    def diff(self, sides, *flags):
        return Counter(self.callsift("diff", "--fail-above", "5%", "--strict", "--limit", 1, *flags,
                                     "--before", *before, "--after", *after).returncode
                       for before, after in sides)

    def diff_row(self):
        with tempfile.TemporaryDirectory() as folder:
            files = {1: [], 2: []}
            for run, times in itertools.product(range(RECORDINGS), files):
                files[times].append(f"{folder}/{times}.{run}.callsift")
                self.callsift("record", "--no-export", "-o", files[times][-1], "--",
                              *self.program.command(times))
            once, twice = ([json.loads(self.callsift("report", "--json", file).stdout)["total"]
                            for file in side] for side in files.values())
            draw = random.Random(1)
            single = [([a], [b]) for a, b in itertools.product(*files.values())]
            alike = [([a], [b]) for a, b in itertools.permutations(files[1], 2)]
            doubled, uncorrected = self.diff(single), self.diff(single, "--as-measured")
            several = self.diff((draw.sample(files[1], before), draw.sample(files[2], after))
                                for before, after, _ in itertools.product(
                                    range(1, 6), range(1, 6), range(DRAWS)) if before + after > 2)
            pairs, raw_pairs = self.diff(alike), self.diff(alike, "--as-measured")
            fives = self.diff((ten[:5], ten[5:])
                              for ten in (draw.sample(files[1], 10) for _ in range(100)))
        cells = [f"{max(once) / min(once):.2f}×",
                 f"{statistics.median(twice) / statistics.median(once):.2f}×",
                 f"{missed(doubled)} ({missed(uncorrected)}) of {doubled.total()}",
                 f"{missed(several)} of {several.total()}",
                 f"{pairs[1]} ({raw_pairs[1]}) of {pairs.total()}",
                 f"{fives[1]} of {fives.total()}"]
        return cells, missed(doubled + several) == 0 and pairs[1] <= 0.1 * pairs.total()


def growth_of(found):
    return found["whole"]["change"] / found["whole"]["before"]


def missed(statuses):
    return statuses.total() - statuses[1]


def diff_rows(pool, trials, _):
    return pool.map(Trials.diff_row, trials)


def compare_rows(pool, trials, options):
    """The programs take turns, so that each meets the machine's good and bad spells."""
    deadline = time.monotonic() + 60 * options.minutes
    for trial in trials:
        trial.find_extra_for_a_tenth()
    list(pool.map(lambda trial: trial.try_compare(deadline), trials * options.tries))
    return map(Trials.compare_row, trials)


TABLES = {
    "diff": (diff_rows, ["Slowest to fastest run", "Twice the work cost", "Missed, 1 against 1",
                         "Missed, up to 5 against 5", "False alarms, 1 against 1",
                         "False alarms, 5 against 5"]),
    "compare": (compare_rows, ["Tries", "Unchanged: *slower*", "*cannot tell*", "Rounds",
                               "More work: measured", "*slower*", "and right function first",
                               "*not slower*", "Rounds"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--tries", type=int, default=20, help="of `compare`, in each case")
    parser.add_argument("--minutes", type=float, default=60, help="after which no try begins")
    parser.add_argument("--max-time", help="of each try")
    parser.add_argument("--busy", action="store_true",
                        help="run all the programs' trials at once, beside an endless loop")
    options = parser.parse_args()
    all_met = True
    with competitor(LAST_CPU) if options.busy else contextlib.nullcontext(), \
            ThreadPoolExecutor(len(PROGRAMS) if options.busy else 1) as pool:
        for rows_of, titles in (TABLES[name] for name in options.tables):
            print("\n| Program | " + " | ".join(titles) + " |\n|---" + "|--:" * len(titles) + "|")
            rows = rows_of(pool, [Trials(options, one) for one in PROGRAMS.values()], options)
            for name, (cells, is_met) in zip(PROGRAMS, rows):
                print("| " + " | ".join(map(str, [name, *cells])) + " |", flush=True)
                all_met = all_met and is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
