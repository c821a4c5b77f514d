"""Waits are blamed on the program's own function, wherever its toolchain is installed.
CALLSIFT_OTHER_CXX names one more compiler to try; scripts/test-builds gives conda's."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support.commands import run

COMPILERS = [None, *filter(None, [os.environ.get("CALLSIFT_OTHER_CXX")])]


def flags_for_moved_headers(prefix):
    """Copies libstdc++'s headers to where a GCC that was configured with `prefix` has them."""
    search_path = run(["g++", "-E", "-v", "-x", "c++", "/dev/null"]).stderr
    flags = ["-nostdinc++"]
    for folder in re.findall(r"^ (/\S*/c\+\+/\S*)$", search_path, re.M):
        copy = prefix / Path(folder).resolve().relative_to("/usr")
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        flags += ["-isystem", str(copy)]
    return flags


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", COMPILERS, ids=lambda path: "other" if path else "moved")
def test_a_wait_is_blamed_on_the_programs_own_header(bench, tmp_path, compiler, level):
    flags = [] if compiler else flags_for_moved_headers(tmp_path)
    program = bench.program("toolchains/ledger.cpp", "-std=c++17", level, *flags, compiler=compiler)
    recorded = bench.record(program, switches=True)
    assert recorded.under("post_to_ledger()", metric="blocked") > 0
    [lock] = [lock for lock in recorded.json("--locks")["locks"] if lock["kind"] == "mutex"]
    assert {waiter["function"] for waiter in lock["waiters"]} == {"post_to_ledger()"}
