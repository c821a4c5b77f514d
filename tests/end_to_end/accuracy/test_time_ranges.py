"""In any range of time, a thread's states fill it, and each is the state that the thread was in."""
import random

import pytest

STATES = {"running": "cpu", "blocked": "blocked", "runnable": "runnable"}
ROUNDING_US = 5
# At each end of a range, the samples are out by up to a sampling period or a gap between looks.
EDGES_US = 25_000


@pytest.fixture(scope="module")
def recorded(bench):
    return bench.record(bench.program("states.c"), switches=True, frequency=1000)


def windows(count, shortest_us, longest_us):
    draw = random.Random(count)
    for _ in range(count):
        length = draw.randint(shortest_us, longest_us)
        start = draw.randint(150_000, 1_400_000 - length)
        yield length, ["--from", f"{start}us", "--to", f"{start + length}us"]


def sampled(recorded, thread, window):
    return {state: recorded.json("--thread", thread, "--metric", metric, *window)["total"]
            for state, metric in STATES.items()}


def test_the_states_of_each_thread_add_up_to_the_range(recorded):
    for length, window in windows(40, 1000, 500_000):
        for thread in recorded.json("--by", "thread", *window)["threads"]:
            assert sum(thread[state] for state in STATES) == pytest.approx(
                length, abs=ROUNDING_US), (window, thread)


@pytest.mark.parametrize("thread", ["starved", "rival", "chain", "mixed"])
def test_samples_never_overlap(recorded, thread):
    for length, window in windows(20, 1000, 300_000):
        times = sampled(recorded, thread, window)
        assert sum(times.values()) <= length + ROUNDING_US, (window, times)


@pytest.mark.parametrize("thread", ["rival", "chain", "mixed"])
def test_samples_fill_the_range(recorded, thread):
    for length, window in windows(10, 200_000, 600_000):
        times = sampled(recorded, thread, window)
        assert sum(times.values()) >= 0.85 * length - EDGES_US, (window, times)


def test_a_long_wait_has_no_holes(recorded):
    waits = [range(start, start + 450_000, 25_000) for start in (150_000, 800_000)]
    for start in (start for wait in waits for start in wait):
        window = ["--from", f"{start}us", "--to", f"{start + 25_000}us"]
        times = sampled(recorded, "chain", window)
        assert times["blocked"] == pytest.approx(25_000, abs=100), window


def test_a_wait_for_a_cpu_that_ends_with_the_thread_is_not_blocked_time(recorded):
    thread, = recorded.json("--by", "thread", "--thread", "late")["threads"]
    assert thread["blocked"] < 2 * EDGES_US, thread


def test_a_thread_that_only_waits_for_a_cpu_is_runnable(recorded):
    for length, window in windows(10, 100_000, 800_000):
        thread, = recorded.json("--by", "thread", "--thread", "starved", *window)["threads"]
        assert thread["runnable"] >= 0.9 * length - EDGES_US, (window, thread)
