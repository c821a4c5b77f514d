"""Runs the commands that read profiles, and sketches the stacks that they are given."""
import json

from support.commands import callsift
from support.synthetic_recording import Function

MS = 1_000_000


class Reader:
    def __init__(self, build, folder):
        self.program, self.folder = build / "callsift", folder

    def run(self, *words, **options):
        """Any `env` is the whole environment."""
        return callsift(self.program.parent, *words, cwd=self.folder, inherit="env" not in options,
                        **options)

    def text(self, *words, **options):
        return self.run(*words, env={}, **options).stdout

    def json(self, *words, **options):
        return json.loads(self.text(*words, "--json", **options))

    def refusal(self, *words):
        done = self.run(*words, status=2)
        assert done.stdout == ""
        return done.stderr

    def costs(self, *words):
        return {row["name"]: (row["self"], row["total"])
                for row in self.json("report", *words)["functions"]}

    def folded(self, *words):
        lines = self.text("export", *words, "--format", "folded").splitlines()
        return {stack: int(cost) for stack, cost in (line.rsplit(" ", 1) for line in lines)}


def stack(text):
    """`main a+b read@libc.so.6`: b is inlined into a, and read is in that library."""
    frames = []
    for word in text.split():
        names, _, library = word.partition("@")
        place = (b"/src/lib.c", b"/lib/" + library.encode()) if library else ()
        frames.append(tuple(Function(name.encode(), *place) for name in names.split("+")))
    return frames


def names_of(sample):
    return [function.name.decode() for frames in sample.stack for function in frames]
