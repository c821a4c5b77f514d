"""With --kernel, a `read` loop has the kernel functions that perf finds, under its own callers."""
import math
import re
import shutil
from collections import Counter

import pytest

from support.commands import output_of, run
from support.odd_targets import needs_root, running
from support.recording import Recorded

MARK = "_[k]"
TOP = 8


def folded(symbol):
    """The parts and the padding that the compiler gave a function count as that function."""
    return symbol.removeprefix("__pfx_").partition(".")[0]


@pytest.fixture(scope="module")
def both(bench):
    """Our recording, and perf's samples for each function. Both watch the same seconds of one
    process, so nothing but sampling tells them apart."""
    needs_root()
    folder = bench.new_folder()
    perf = ["perf", "record", "-q", "--no-buildid-cache", "-o", folder / "perf.data"]
    if not shutil.which("perf") or run([*perf, "-e", "cpu-clock:k", "true"]).returncode != 0:
        pytest.skip("perf may not sample the kernel here")
    with running(bench.program("outside/read_loop.c")) as pid:
        output_of(*perf, "-e", "cpu-clock", "-F", 3701, "-p", pid, "--", bench.callsift, "record",
                  "-p", pid, "--kernel", "-F", 3000, "--duration", "3s", "-o", folder / "run")
    lines = output_of("perf", "script", "-i", folder / "perf.data", "-F", "ip,sym")
    theirs = Counter(folded(name) + MARK if int(address, 16) >> 63 else name
                     for address, name in re.findall(r"^ *(\w+) (.*)", lines, re.MULTILINE))
    if theirs[f"[unknown]{MARK}"] > theirs.total() / 2:
        pytest.skip("the kernel hides its symbols here")
    return Recorded(bench, folder / "run"), theirs


def test_the_top_functions_and_their_shares_agree(both):
    recorded, theirs = both
    samples = recorded.report["samples"]
    assert min(samples, theirs.total()) > 500
    ours = Counter()
    for stack, cost in recorded.stacks().items():
        ours[stack[-1]] += cost

    def in_kernel(counts):
        return [name for name, _ in counts.most_common() if name.endswith(MARK)]

    groups = {name: [name] for name in in_kernel(theirs)[:TOP] + in_kernel(ours)[:TOP]}
    groups["the whole kernel"] = {*in_kernel(theirs), *in_kernel(ours)}
    table, differing = [f"{'callsift':>8} {'perf':>6} {'within':>6}"], []
    for title, names in groups.items():
        our, their = (sum(counts[name] for name in names) / counts.total()
                      for counts in (ours, theirs))
        share = (our + their) / 2
        # Five standard errors of the difference, since a run makes about ten comparisons.
        tolerance = 5 * math.sqrt(share * (1 - share) * (1 / samples + 1 / theirs.total()))
        table.append(f"{our:8.1%} {their:6.1%} {tolerance:6.1%}  {title}")
        if abs(our - their) > tolerance:
            differing.append(title)
    print(*table, f"of {samples} and {theirs.total()} samples", sep="\n")
    assert len(groups) > 3 and differing == []


def test_the_kernels_frames_hang_under_read_and_its_callers(both):
    stacks = both[0].stacks()
    in_call = Counter({stack: cost for stack, cost in stacks.items() if f"vfs_read{MARK}" in stack})
    assert in_call.total() > 0.1 * stacks.total(), stacks.most_common(10)
    for stack in in_call:
        user = tuple(name for name in stack if not name.endswith(MARK))
        assert stack[:len(user)] == user, stack
        assert user[0] == "_start" and user[-3:] == ("main", "read_zeros", "read"), stack
        assert f"do_syscall_64{MARK}" in stack[:stack.index(f"vfs_read{MARK}")], stack
