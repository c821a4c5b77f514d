"""Each version of CPython from conda-forge, and the stacks of a recorded script."""
import gzip
import json
import re
import subprocess
from collections import Counter, namedtuple
from functools import cache
from pathlib import Path

from support import PROGRAMS, ROOT

SCRIPTS = PROGRAMS / "python"
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]
WITH_DEBIANS = [*VERSIONS, "debian"]  # that one is stripped, and is not position-independent

Frame = namedtuple("Frame", "file function line")


@cache
def prefix_of(name, *packages):
    command = [ROOT / "scripts/conda-prefix", f"python-{name}", *(packages or [f"python={name}"])]
    return Path(subprocess.check_output(command, text=True).strip())


def python(name, *packages):
    return "/usr/bin/python3" if name == "debian" else prefix_of(name, *packages) / "bin/python3"


def stacks_with_lines(recorded, *flags):
    """How many samples each stack has. A stack is a tuple of Frames, from the root down."""
    path = recorded.recording.with_suffix(".json")
    recorded.output_of("export", "--format", "firefox", "-o", path, *flags)
    data = path.read_bytes()
    found = Counter()
    for thread in json.loads(gzip.decompress(data) if data[0] == 0x1f else data)["threads"]:
        frames, functions, texts = thread["frameTable"], thread["funcTable"], thread["stringArray"]
        stacks = []
        for frame, caller in zip(thread["stackTable"]["frame"], thread["stackTable"]["prefix"]):
            function = frames["func"][frame]
            file = functions["fileName"][function]
            stacks.append((*(() if caller is None else stacks[caller]),
                           Frame("" if file is None else texts[file],
                                 texts[functions["name"][function]], frames["line"][frame])))
        found.update(stacks[index] for index in thread["samples"]["stack"] if index is not None)
    return found


def script_frames(stack):
    return tuple(frame for frame in stack if frame.file.endswith((".py", ">")))


def names(stack):
    return [frame.function for frame in stack]


def is_in_order(functions, *patterns):
    rest = iter(functions)
    return all(any(re.search(pattern, function) for function in rest) for pattern in patterns)


def line_split(recorded):
    """Of split.py's heavy line: its share, the share that it measured, and the samples."""
    heavy, light = map(float, recorded.done.stdout.split())
    lines = (SCRIPTS / "split.py").read_text().splitlines()
    rows = {lines[row["line"] - 1].split()[-1]: row
            for row in recorded.json("--by", "line")["lines"]
            if row["file"] == str(SCRIPTS / "split.py")}
    assert rows["heavy"]["self"] > 0.8 * rows["heavy"]["total"]
    return (rows["heavy"]["total"] / (rows["heavy"]["total"] + rows["light"]["total"]),
            heavy / (heavy + light),
            rows["heavy"]["total_samples"] + rows["light"]["total_samples"])
