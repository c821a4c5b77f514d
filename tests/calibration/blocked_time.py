"""Families of programs/wait_rhythms.c. Each draws a program from a random.Random."""
from dataclasses import astuple, dataclass

from calibration.cpu_time import spread
from calibration.trials import Outcome, machine, stated_share

ROUND_PERIODS_US = (1000, 2000, 4000, 8000, 10_000, 20_000)


@dataclass(frozen=True)
class WaitRhythm:
    life: str = "main"
    pace: str = "sleep"
    first_call: str = "wrapped"
    second_call: str = "wrapped"
    share: float = 0.75
    period_us: float = 2000
    work_us: float = 0
    rounds: int = 10**9
    seconds: float = 1


def by_timer(random):
    return {"pace": "timer", "period_us": random.choice(ROUND_PERIODS_US)}


def sleeps(shortest_us, longest_us):
    return lambda random: {"pace": random.choice(["sleep", "random"]),
                           "period_us": spread(random, shortest_us, longest_us)}


def brief(life):
    return lambda random: {**sleeps(500, 10_000)(random), "life": life,
                           "rounds": random.randint(1, 3), "seconds": 2}


def calling(shape, *calls):
    def draw(random):
        first, second = random.sample(calls, 2)
        return {**shape(random), "first_call": first, "second_call": second}
    return draw


SHAPES = {"timer, round periods": by_timer, "waits of microseconds": sleeps(100, 1000),
          "waits of milliseconds": sleeps(2000, 50_000), "short threads": brief("thread"),
          "short processes": brief("process")}
FAMILIES = {
    **{f"{name}, {call}": calling(shape, call, call)
       for name, shape in SHAPES.items() for call in ["wrapped", "raw"]},
    "after a burst of quick calls": calling(sleeps(300, 5000), "wrapped", "crowded"),
    "one wrapped, one raw": calling(lambda random: random.choice(list(SHAPES.values()))(random),
                                    "wrapped", "raw"),
}


def record(bench, rhythm):
    return bench.record(bench.program("wait_rhythms.c"), *astuple(rhythm), switches=True,
                        flags=["--no-export"], unprivileged=True)


def outcome_of(bench, rhythm, label=""):
    recorded = record(bench, rhythm)
    return Outcome(label, float(recorded.done.stdout),
                   *stated_share(recorded, "first", "one_round", "--metric", "blocked"))


def trial(bench, family, random):
    shape = FAMILIES[family](random)
    rhythm = WaitRhythm(**shape, share=round(random.uniform(0.55, 0.9), 2),
                        work_us=round(shape["period_us"] * random.choice([0, 0.1, 0.3])))
    is_busy = random.random() < 0.5
    with machine(is_busy):
        return outcome_of(bench, rhythm, " ".join(map(str, astuple(rhythm))) + ", busy" * is_busy)
