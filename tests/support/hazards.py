"""Runs a case of a hazard program bare and under callsift, and compares the two."""
import math
import os
import re
import time
from dataclasses import dataclass, field
from functools import cache

import pytest

WORK_US = 160_000  # WORK_SECONDS in programs/hazards/cases.h
FORBIDDEN_STATUS = 77
TICK_US = time.clock_getres(6) * 1e6  # CLOCK_MONOTONIC_COARSE
HANG_S = 120

MODES = {
    "default": {},
    "switches": {"switches": True},
    "4kHz": {"frequency": 4000},
    "4kHz-switches": {"frequency": 4000, "switches": True},
}
PRELOADED = {"preloaded": {"preloaded": True, "frequency": 4000, "switches": True}}
every_mode = pytest.mark.parametrize("mode", MODES.values(), ids=MODES)


@dataclass(frozen=True, eq=False)
class Hazard:
    """One case, and what its profile must hold. Words that end in PLUGIN, in operands or flags,
    stand for builds of plugin.c."""
    source: str
    name: str
    operands: tuple = ()
    under: tuple = ("work",)  # stacks with all these functions add up to `amount`
    amount: int = WORK_US
    in_kernel: bool = False  # much of that time is, and only ticks sample there
    is_periodic: bool = False  # timers of its own drive it into the kernel
    status: int = 0
    whole: bool = True  # stacks reach their root
    note: str = ""  # a pattern that one note must match
    preloaded: bool = False  # it also runs under a bare LD_PRELOAD
    flags: tuple = ()
    env: dict = field(default_factory=dict)
    label: str = ""


def in_every_mode(*hazards):
    return pytest.mark.parametrize("hazard, mode", [
        pytest.param(hazard, mode, id=f"{hazard.label or hazard.name}-{name}")
        for hazard in hazards
        for name, mode in {**MODES, **(PRELOADED if hazard.preloaded else {})}.items()])


def plugin(bench, *flags):
    return bench.program("hazards/plugin.c", "-shared", "-fPIC", *flags, name="plugin.so")


def filled_in(bench, words):
    builds = {"PLUGIN": (), "OTHER_PLUGIN": ("-DNAME=other_plugin", "-DFRAME=512"),
              "EARLY_PLUGIN": (f"-DEARLY_THREAD={WORK_US / 1e6}",),
              "NAMELESS_PLUGIN": ("-Wl,--build-id=none",),
              "ASKING_PLUGIN": ("-DASKS_FOR_THREADS", "-Wl,--as-needed", "-lc"),
              "PRELINKED_PLUGIN": ("-Wl,-Ttext-segment=0x50000000",),
              "LATE_CODE_PLUGIN": ("-DOWN_SECTION", "-Wl,--section-start=.late=0x400000")}
    return [plugin(bench, *builds[word]) if word in builds else word for word in words]


def command_of(bench, hazard):
    # Bound at once, so that the loader uses none of a small stack.
    program = bench.program(f"hazards/{hazard.source}", "-Wl,-z,now",
                            *filled_in(bench, hazard.flags))
    return [program, hazard.name, *filled_in(bench, hazard.operands)]


def shell_status(done):
    return 128 - done.returncode if done.returncode < 0 else done.returncode


@cache
def bare_run(bench, hazard):
    return bench.execute(command_of(bench, hazard), env=hazard.env, cwd=bench.new_folder(),
                         start_new_session=True, timeout=HANG_S)


def await_files(recorded):
    """After a violent end, a preloaded program's recorder writes them a moment later."""
    deadline = time.monotonic() + HANG_S
    while not recorded.callgrind.exists():
        assert time.monotonic() < deadline, recorded.done.stderr
        time.sleep(0.01)


def record_unharmed(bench, hazard, mode, may_say=None, **options):
    """Returns the Recorded run, having checked its output and status against a bare one's.
    Standard error may begin with the pattern `may_say`."""
    bare = bare_run(bench, hazard)
    if bare.returncode == FORBIDDEN_STATUS:
        pytest.skip(f"this system forbids it: {bare.stdout}")
    assert shell_status(bare) == hazard.status, bare.stdout + bare.stderr
    recorded = bench.record(*command_of(bench, hazard), flags=["--quiet"], status=None,
                            env=hazard.env, start_new_session=True, timeout=HANG_S, **mode,
                            **options)
    done = recorded.done
    errors = re.sub(f"^{may_say}", "", done.stderr) if may_say else done.stderr
    seen = (done.stdout, errors, shell_status(done))
    assert seen == (bare.stdout, bare.stderr, hazard.status), f"{seen}, but bare: {bare}"
    await_files(recorded)
    return recorded


def assert_amount(recorded, found, expected, in_kernel=False, has_stacks=True):
    """Allows four standard errors of its share of the samples, two samples for the ends of the run,
    and a twentieth for the clocks."""
    period = 1e6 / recorded.report["run"]["frequency_hz"]
    if in_kernel:
        period = max(period, TICK_US)
    # Loops of system calls spend up to a tenth of their time reading the clock.
    rest = max(1 - expected / recorded.report["total"], 0.1 if in_kernel else 0)
    # At any rate, a stray tick in the kernel weighs a whole tick.
    tolerance = 4 * math.sqrt(expected * period * rest) + 2 * period + expected / 20 + TICK_US
    evidence = (f"{found} us, not {expected} +- {tolerance:.0f}", recorded.stacks().most_common(5),
                recorded.report["notes"], recorded.report["run"], recorded.report["stacks"])
    # The program counted our time as work.
    ours = recorded.report["run"]["own_cost"]["handler"]
    assert ours <= recorded.report["run"]["duration"] * os.cpu_count(), evidence
    assert -min(ours, expected / 5) - tolerance <= found - expected <= tolerance, evidence
    if has_stacks:  # scaling alone could make one sample weigh the whole
        assert recorded.report["samples"] >= expected / max(period, TICK_US) / 4, evidence


def truncated(recorded):
    """Leaves out walks that gave way to another thread, as any may on a busy machine."""
    return {reason: count for reason, count in recorded.report["stacks"]["truncated"].items()
            if reason != "unwinder_busy"}


def assert_whole(recorded):
    # Code that switches stacks has a few instructions that no rule describes.
    allowed = 2 + recorded.report["stacks"]["walked"] // 50
    assert sum(truncated(recorded).values()) <= allowed, (
        recorded.report["stacks"], [s for s in recorded.stacks() if "[truncated]" in s][:5])


def assert_note(recorded, pattern):
    assert any(re.search(pattern, note) for note in recorded.report["notes"]), (
        recorded.report["notes"])


def check(bench, hazard, mode, **options):
    recorded = record_unharmed(bench, hazard, mode, **options)
    found = recorded.under(*hazard.under)
    # Now and then both clocks keep step with a case's own timers. The profile must then say so.
    if hazard.is_periodic and any("keeps time with" in note for note in recorded.report["notes"]):
        found += recorded.under("[unsampled]")
    assert_amount(recorded, found, hazard.amount, hazard.in_kernel,
                  has_stacks=hazard.under not in [(), ("[unsampled]",)])
    if hazard.whole:
        assert_whole(recorded)
    if hazard.note:
        assert_note(recorded, hazard.note)
    return recorded
