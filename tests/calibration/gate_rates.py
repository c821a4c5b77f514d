"""How often the gate is right about programs that are not ours. Prints docs/gate.md's tables."""
import argparse
import contextlib
import itertools
import json
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from repeated_runs import LAST_CPU, competitor

RECORDINGS = 15  # of each amount of work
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

    def callsift(self, *words):
        done = subprocess.run([self.options.build / "callsift", *map(str, words)], text=True,
                              capture_output=True, check=False)
        assert done.returncode != 2, done.stderr
        return done

    def extra_for_a_tenth(self):
        """From bare runs, with so much extra work that noise hardly counts."""
        plenty = 40_000
        found = json.loads(self.callsift("stat", "--json", "--runs", 11, "--against",
                                         shlex.join(self.program.command()), "--",
                                         *self.program.command(extra=plenty)).stdout)
        more, plain = (statistics.median(map(sum, zip(one["user_s"]["values"],
                                                      one["system_s"]["values"])))
                       for one in found["commands"])
        return round(plenty * 0.1 * plain / (more - plain))

    def compare(self, extra):
        limit = ["--max-time", self.options.max_time] if self.options.max_time else []
        return [json.loads(self.callsift(
            "compare", "--json", "--limit", 1, "--fail-above", "5%", *limit,
            "--before", shlex.join(self.program.command()),
            "--after", shlex.join(self.program.command(extra=extra))).stdout)
            for _ in range(self.options.tries)]

    def compare_row(self):
        same, more = self.compare(0), self.compare(self.extra_for_a_tenth())
        verdicts = Counter(one["verdict"] for one in same)
        slower = [one for one in more if one["verdict"] == "slower"]
        named = sum(self.program.extra_function in one["functions"][0]["name"] for one in slower)
        growth = statistics.median(one["whole"]["change"] / one["whole"]["before"] for one in more)
        cells = [verdicts["slower"], verdicts["cannot tell"], verdicts["not slower"],
                 f"{statistics.median(one['runs'] for one in same):.0f}", f"{growth:+.1%}",
                 len(slower), named, sum(one["verdict"] == "not slower" for one in more),
                 f"{statistics.median(one['runs'] for one in more):.0f}"]
        is_found = self.options.busy or named >= 0.9 * len(more)
        return cells, verdicts["slower"] <= 0.05 * len(same) and is_found

    def diff(self, sides):
        return Counter(self.callsift("diff", "--fail-above", "5%", "--strict", "--limit", 1,
                                     "--before", *before, "--after", *after).returncode
                       for before, after in sides)

    def diff_row(self):
        with tempfile.TemporaryDirectory() as folder:
            files = {1: [], 2: []}
            for run, times in itertools.product(range(RECORDINGS), files):
                files[times].append(f"{folder}/{times}.{run}.callsift")
                self.callsift("record", "--no-export", "-o", files[times][-1], "--",
                              *self.program.command(times))
            draw = random.Random(1)
            doubled = self.diff([(draw.sample(files[1], before), draw.sample(files[2], after))
                                 for before, after, _ in itertools.product(
                                     range(1, 6), range(1, 6), range(DRAWS))]
                                + [([a], [b]) for a, b in itertools.product(*files.values())])
            pairs = self.diff(([a], [b]) for a, b in itertools.permutations(files[1], 2))
            fives = self.diff((ten[:5], ten[5:])
                              for ten in (draw.sample(files[1], 10) for _ in range(100)))
        missed = doubled.total() - doubled[1]
        cells = [f"{missed} of {doubled.total()}", f"{pairs[1]} of {pairs.total()}",
                 f"{fives[1]} of {fives.total()}", f"{fives[0]} of {fives.total()}"]
        return cells, missed == 0 and pairs[1] <= 0.1 * pairs.total()


TABLES = {
    "diff": (Trials.diff_row, ["Twice the work: not *slower*", "Unchanged, 1 against 1: *slower*",
                               "5 against 5: *slower*", "*not slower*"]),
    "compare": (Trials.compare_row, ["Unchanged: *slower*", "*cannot tell*", "*not slower*",
                                     "Rounds", "More work: measured", "*slower*",
                                     "and right function first", "*not slower*", "Rounds"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--tries", type=int, default=20, help="of `compare`, in each case")
    parser.add_argument("--max-time", help="of each try")
    parser.add_argument("--busy", action="store_true",
                        help="run all the programs' trials at once, beside an endless loop")
    options = parser.parse_args()
    all_met = True
    with competitor(LAST_CPU) if options.busy else contextlib.nullcontext(), \
            ThreadPoolExecutor(len(PROGRAMS) if options.busy else 1) as pool:
        for row_of, titles in (TABLES[name] for name in options.tables):
            print("\n| Program | " + " | ".join(titles) + " |\n|---" + "|--:" * len(titles) + "|")
            rows = pool.map(row_of, [Trials(options, program) for program in PROGRAMS.values()])
            for name, (cells, is_met) in zip(PROGRAMS, rows):
                print("| " + " | ".join(map(str, [name, *cells])) + " |", flush=True)
                all_met = all_met and is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
