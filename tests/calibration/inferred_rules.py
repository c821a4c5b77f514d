"""Prints the tables of docs/assembly.md, and fails if any inferred rule is wrong."""
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support.inferred_rules import (against_a_run, against_tables, blas_kernels, library_path,
                                    write_film)
from support.recording import Bench

LIBRARIES = ["libc.so.6", "libm.so.6", "libstdc++.so.6", "libgfortran.so.5", "libcrypto.so.3",
             "libgmp.so.10", "libzstd.so.1"]
PATIENCE_S = 900


def print_row(name, counts, columns):
    shares = [f"{counts[column] / counts.total():.3%}" if counts[column] else "0"
              for column in columns]
    print("|", " | ".join([name, f"{counts.total():,}", *shares]), "|", flush=True)


def compare_with_tables(build):
    print("| Library | Instructions | Right | Other base | Refused | Table wrong | Wrong |\n"
          "|---|--:|--:|--:|--:|--:|--:|")
    for name in LIBRARIES:
        counts, wrong = against_tables(build, library_path(name), timeout=PATIENCE_S)
        print_row(name, counts, ["right", "other_base", "refused", "table_wrong", "differs"])
        yield from wrong


def compare_with_runs(build, bench):
    blas = bench.program("assembly/blas.c", "-lopenblas")
    film = write_film(bench.folder / "film.y4m", 150)
    programs = {
        "OpenBLAS": [([blas, 60, 15], 100_000,
                      {"OPENBLAS_CORETYPE": kernel, "OPENBLAS_NUM_THREADS": 1})
                     for kernel in blas_kernels()],
        "x264": [(["x264", "--threads", 1, "--preset", "slow", "-o", "/dev/null", film],
                  400_000, {})],
        "`openssl speed`": [(["openssl", "speed", "-seconds", 1, "-bytes", 1024, cipher],
                             50_000, {})
                            for cipher in ("rsa2048", "ecdsap256", "sha512", "aes-128-cbc")]}
    print("\n| Program | Instructions | Right | Refused | Wrong |\n|---|--:|--:|--:|--:|")
    for name, runs in programs.items():
        total = Counter()
        for command, steps, env in runs:
            counts, wrong = against_a_run(build, steps, 1000, *command, env=env, timeout=PATIENCE_S)
            total += sum(counts.values(), Counter())
            yield from wrong
        print_row(name, total, ["right", "refused", "wrong"])


def main():
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory(prefix="callsift-calibration-") as folder:
        wrong = [*compare_with_tables(build), *compare_with_runs(build, Bench(build, folder))]
    sys.exit("\n".join(wrong) or None)


if __name__ == "__main__":
    main()
