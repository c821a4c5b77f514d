"""Compares the rules that code gives with its hidden tables, and with what it does when it runs."""
import random
from collections import Counter, defaultdict
from pathlib import Path

from support.commands import output_of

TOOLS = "tests/unit/recorder"


def library_path(name):
    return output_of("g++", f"-print-file-name={name}").strip()


def against_tables(build, file, symbols="stripped", every=1, **options):
    """How many instructions have each verdict, and a line for each that is wrong."""
    lines = output_of(build / TOOLS / "compare_rules", file, symbols, every, **options).splitlines()
    counts = Counter({words[1]: int(words[2]) for words in map(str.split, lines)
                      if words[0] == "count"})
    return counts, [line for line in lines if line.startswith("differs")]


def against_a_run(build, steps, pause_us, *command, **options):
    """The same for each file's name, from single steps of a program."""
    lines = output_of(build / TOOLS / "trace_rules", steps, pause_us, *command,
                      **options).splitlines()
    counts = defaultdict(Counter)
    for words in map(str.split, lines):
        if words[0] == "counts":
            counts[Path(words[1]).name].update(
                dict(zip(("right", "refused", "wrong"), map(int, words[2:]))))
    return counts, [line for line in lines if line.startswith("wrong")]


def write_film(path, frames):
    """Noise that drifts, as x264 reads it."""
    width, height = 352, 288
    noise = random.Random(1).randbytes(width * (height * 3 // 2 + 2 * frames))
    noise = bytes((a + b + c) // 3 for a, b, c in zip(noise, noise[1:], noise[width:]))
    with open(path, "wb") as film:
        film.write(f"YUV4MPEG2 W{width} H{height} F25:1 Ip A1:1 C420jpeg\n".encode())
        for frame in range(frames):
            film.write(b"FRAME\n" + noise[frame * (width + 2):][:width * height * 3 // 2])
    return path


def blas_kernels():
    """The values of OPENBLAS_CORETYPE that this processor can run."""
    flags = Path("/proc/cpuinfo").read_text().split()
    needs = {"Prescott": "pni", "Core2": "ssse3", "Nehalem": "sse4_2", "Sandybridge": "avx",
             "Haswell": "avx2", "SkylakeX": "avx512vl"}
    return [kernel for kernel, flag in needs.items() if flag in flags]
