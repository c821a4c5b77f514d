"""Records test programs in each way that a user can, and reads the profiles."""
import json
import math
import shutil
import tempfile
import time
from collections import Counter
from functools import cached_property
from pathlib import Path

from support import PROGRAMS, ROOT
from support.commands import PATIENCE_S, callsift, run
from support.compiling import compile_to

TICK_US = 10_000  # the longest that a kernel's tick can be


class Bench:
    """A copy of callsift, and compiled programs, in a folder that every user can read."""

    def __init__(self, build, folder):
        self.folder = Path(folder)
        self.folder.chmod(0o755)
        self.callsift, self.agent = self.install(build)
        self.compiled = {}

    def install(self, build):
        """Takes a build folder, or the prefix of an installation."""
        if (build / "bin/callsift").exists():
            prefix = Path(shutil.copytree(build, self.folder / "prefix"))
            return prefix / "bin/callsift", prefix / "lib/libcallsift.so"
        return [Path(shutil.copy(build / name, self.folder))
                for name in ("callsift", "libcallsift.so")]

    def run_compiler(self, command, **options):
        return run(command, **options)

    def execute(self, command, **options):
        """Runs it where programs are recorded, which a subclass may make another system."""
        return run(command, **options)

    def program(self, source, *flags, compiler=None, name=None):
        """Builds tests/programs/SOURCE, by default optimised and without frame pointers."""
        key = (source, flags, compiler, name)
        if key not in self.compiled:
            path = PROGRAMS / source
            output = self.folder / str(len(self.compiled)) / (name or path.stem)
            self.compiled[key] = compile_to(output, [
                compiler or ("g++" if path.suffix == ".cpp" else "gcc"), "-O2", "-g", "-pthread",
                "-D_GNU_SOURCE", "-fno-optimize-sibling-calls", f"-I{ROOT}", path, *flags],
                self.run_compiler)
        return self.compiled[key]

    def new_folder(self):
        folder = Path(tempfile.mkdtemp(prefix="work", dir=self.folder))
        folder.chmod(0o777)
        return folder

    def run(self, *words, status=None, **options):
        return callsift(self.callsift.parent, *words, status=status, errors="replace",
                        **{"timeout": PATIENCE_S, **options})

    def record(self, *command, flags=(), frequency=None, stacks=True, switches=False,
               preloaded=False, status=0, env=None, **options):
        """Returns the Recorded run, having checked its `status` unless that is None."""
        stem = self.new_folder() / "run"
        env = dict(env or {})
        if preloaded:
            env.update(LD_PRELOAD=self.agent, CALLSIFT_OUTPUT=stem, CALLSIFT_STACKS=int(stacks),
                       CALLSIFT_SWITCHES=int(switches), CALLSIFT_FREQUENCY=frequency or "")
        else:
            command = [self.callsift, "record", "-o", stem, *flags,
                       *(["-F", frequency] if frequency else []),
                       *([] if stacks else ["--no-stacks"]), *(["--switches"] if switches else []),
                       "--", *command]
        done = self.execute(command, env=env, **{"cwd": stem.parent, **options})
        assert status is None or done.returncode == status, done.stderr
        return Recorded(self, stem, done)


class Recorded:
    def __init__(self, bench, stem, done=None):
        self.bench = bench
        self.recording = Path(f"{stem}.callsift")
        self.callgrind = Path(f"{stem}.callgrind")
        self.done = done

    def output_of(self, command, *flags):
        return self.bench.run(command, self.recording, *flags, status=0).stdout

    def json(self, *flags):
        return json.loads(self.output_of("report", "--json", *flags))

    @cached_property
    def report(self):
        return self.json()

    def stacks(self, metric="cpu"):
        """Microseconds, or switches, for each stack: a tuple of names from the root down."""
        found = Counter()
        for line in self.output_of("export", "--format", "folded", "--metric", metric, "-o",
                                   "/dev/stdout").splitlines():
            frames, amount = line.rsplit(" ", 1)
            found[tuple(frames.split(";"))] += int(amount)
        return found

    def under(self, *functions, metric="cpu"):
        """The amount in stacks that hold all of `functions`; with none, the whole."""
        return sum(amount for stack, amount in self.stacks(metric).items()
                   if set(functions) <= set(stack))


def share_tolerance(share, samples):
    """Four standard errors, or three points if that is more."""
    return max(0.03, 4 * math.sqrt(share * (1 - share) / samples))


def ticks_in(microseconds):
    """How many of the kernel's ticks fall in that much CPU time."""
    coarse_clock = 6
    return microseconds / 1e6 / time.clock_getres(coarse_clock)
