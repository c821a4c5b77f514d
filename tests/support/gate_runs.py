"""Recordings with known costs, for `diff` to judge."""
import itertools
import math

from support.reading import MS, stack
from support.synthetic_recording import Run, Sample, write_recording

STATUS = {"not slower": 0, "slower": 1, "cannot tell": 3}
STARTS = itertools.count(1)


def record(reader, name, counts, period=4 * MS, wall_ms=None, notes=(), program=b"app", **run):
    """`counts` has the samples of each stack. By default the run never waited."""
    samples = [Sample(stack(frames) if isinstance(frames, str) else [(frames,)], round(n * period),
                      count=math.ceil(n)) for frames, n in counts.items()]
    duration = wall_ms * MS if wall_ms else sum(sample.weight for sample in samples)
    write_recording(reader.folder / name, samples, name=program, notes=notes,
                    started=2 * next(STARTS), run=Run(duration, **run))
    return name


def runs(reader, prefix, times_ms, **run):
    """A recording for each time, which three functions share."""
    return [record(reader, f"{prefix}{index}", {"main a": ms / 8, "main b": ms / 16,
                                                "main c": ms / 16}, **run)
            for index, ms in enumerate(times_ms)]


def gate(reader, before, after, verdict, *words):
    """The document of a strict gate at 5%, which must come to `verdict`."""
    found = reader.json("diff", "--fail-above", "5%", "--strict", *words, "--before", *before,
                        "--after", *after, status=STATUS[verdict])
    assert found["verdict"] == verdict and found["regression"] == (verdict == "slower")
    return found
