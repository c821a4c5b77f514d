"""Families of programs/rhythms.c. Each draws a program from a random.Random."""
import copy
import math
import re
from dataclasses import astuple, dataclass
from functools import cache

import pytest

from calibration.trials import Outcome, machine, stated_share

ROUND_PERIODS_US = (1000, 2000, 4000, 5000, 8000, 10_000, 16_666.667, 20_000)
RATES_HZ = (None, None, None, 100, 1000, 4000)
KERNEL_WORK = ("short_calls", "long_call", "faults")
IN_STEP = "keeps time with the kernel's tick"


@dataclass(frozen=True)
class Rhythm:
    life: str = "main"
    pace: str = "once"
    second: str = "compute"
    share: float = 0.75
    work_us: float = 2000
    period_us: float = 10_000
    seconds: float = 1


def spread(random, low, high):
    return round(math.exp(random.uniform(math.log(low), math.log(high))), 1)


def steady(random):
    return {"life": random.choice(["main", "worker"]), "work_us": spread(random, 50, 20_000),
            "pace": random.choice(["once", "yield"])}


def by_timer(random, period_us=None, life=None):
    period_us = period_us or random.choice(ROUND_PERIODS_US)
    return {"life": life or random.choice(["main", "worker"]), "pace": "timer",
            "period_us": period_us, "work_us": round(period_us * random.uniform(0.2, 0.8))}


def irregular(random):
    return {**by_timer(random, spread(random, 500, 20_000)),
            "pace": random.choice(["timer", "sleep", "random"])}


def in_kernel(shape):
    return lambda random: {**shape(random), "second": random.choice(KERNEL_WORK)}


FAMILIES = {
    "steady": steady,
    "timer, round periods": by_timer,
    "timers and sleeps, any period": irregular,
    "spinning to deadlines": lambda random: {**by_timer(random), "pace": "spin"},
    "short threads": lambda random: {"life": "thread", "work_us": spread(random, 200, 20_000)},
    "a thread for each frame": lambda random: by_timer(random, life="thread"),
    "short processes": lambda random: {"life": "process", "work_us": spread(random, 500, 20_000)},
    "kernel time, steady": in_kernel(steady),
    "kernel time, any period": in_kernel(irregular),
    "kernel time, round periods": in_kernel(by_timer),
    "kernel time, short threads": in_kernel(
        lambda random: {"life": "thread", "work_us": spread(random, 200, 20_000)}),
}


def without_perf_clock(bench):
    return [bench.program("without_calls.c"), "perf_event_open", "--"]


def record(bench, rhythm, frequency=None, tick_alone=False, before=()):
    """`before` is a command that runs callsift."""
    if tick_alone:
        before = without_perf_clock(bench)
    behind = copy.copy(bench)
    behind.execute = lambda command, **options: bench.execute([*before, *command], **options)
    return behind.record(bench.program("rhythms.c"), *astuple(rhythm), frequency=frequency,
                         flags=["--no-export"], unprivileged=True)


@cache
def has_perf_clock(bench):
    notes = bench.record("true", frequency=10_000, unprivileged=True).report["notes"]
    return not any("perf_event_open was refused" in note for note in notes)


def skip_without_perf_clock(bench):
    if not has_perf_clock(bench):
        pytest.skip("this system refuses perf_event_open")


def outcome_of(recorded, label=""):
    return Outcome(label, float(recorded.done.stdout),
                   *stated_share(recorded, "first", "one_round"),
                   warned=any(re.search(IN_STEP, note) for note in recorded.report["notes"]))


def outcome_from_outside(bench, rhythm, frequency=None, label=""):
    """The kernel's time has no stack, so where it counts, the share is of the whole run."""
    is_of_all = rhythm.second != "compute"
    recorded = bench.record(bench.program("rhythms.c"), *astuple(rhythm), *["of_all"] * is_of_all,
                            frequency=frequency, flags=["--no-export"], unprivileged=True)
    return Outcome(label, float(recorded.done.stdout),
                   *stated_share(recorded, "first", ".*" if is_of_all else "one_round"))


def trial(bench, family, random, tick_alone=False, is_outside=False):
    frequency = None if tick_alone else random.choice(RATES_HZ)
    rhythm = Rhythm(**FAMILIES[family](random), share=round(random.uniform(0.55, 0.9), 2),
                    seconds=2 if frequency == 100 else 1)
    is_busy = random.random() < 0.5
    words = " ".join(map(str, astuple(rhythm)))
    label = f"{words}, {frequency or 'default'} Hz{', busy' * is_busy}"
    with machine(is_busy):
        if is_outside:
            return outcome_from_outside(bench, rhythm, frequency, label)
        return outcome_of(record(bench, rhythm, frequency, tick_alone), label)
