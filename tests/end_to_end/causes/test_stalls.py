"""`report --stalls`, on a loop that times its own slow turns, and on Redis."""
import json
import signal

import pytest

from support.commands import run
from support.recording import Recorded
from support.servers import redis


def names(stall):
    return [row["name"] for row in stall["functions"]]


@pytest.fixture(scope="module", params=["poll", "select", "epoll"])
def looped(request, bench):
    return bench.record(bench.program("paths/event_loop.c"), request.param, switches=True)


def test_the_slow_turns_come_first_with_their_lengths_and_functions(looped):
    truth = json.loads(looped.done.stdout)
    found = looped.json("--stalls")
    loop, = found["event_loops"]
    assert loop["turns"] == sum(one["turns"] for one in loop["bins"]) == truth.pop("turns")
    assert 50 < loop["median"] < 1000
    durations = [stall["duration"] for stall in found["stalls"]]
    assert durations == sorted(durations, reverse=True)
    assert loop["longest"] == pytest.approx(durations[0], abs=1)
    for stall, handler in zip(found["stalls"], sorted(truth, key=truth.get, reverse=True)):
        assert stall["thread"] == "event_loop" and handler in names(stall)
        assert 0 <= stall["duration"] - truth[handler] * 1e6 < 20_000


def test_a_blocked_turn_names_who_held_it_up(looped):
    stalls = {name: stall for stall in looped.json("--stalls")["stalls"][:3]
              for name in names(stall)}
    assert stalls["on_compute"]["held_up_by"] == []
    for handler, culprit in [("on_lookup", "rebuild"), ("on_request", "answer")]:
        stall = stalls[handler]
        first = stall["held_up_by"][0]
        assert stall["blocked"] > 0.7 * stall["duration"] and first["tid"] != stall["tid"]
        assert culprit in (first["function"], first["caller"])
    assert "Held up by" in looped.output_of("report", "--stalls")


def test_stalls_can_be_selected(looped):
    request = next(one for one in looped.json("--stalls")["stalls"] if "on_request" in names(one))
    until = f"{request['start'] + request['duration'] + 10}us"
    assert looped.json("--stalls", "--to", until)["stalls"][0]["start"] == request["start"]
    focused, = looped.json("--stalls", "--focus", "on_request")["stalls"]
    assert focused["start"] == request["start"]


@pytest.mark.parametrize("call", ["poll", "epoll"])
def test_a_turn_of_many_inner_waits_is_one_stall(bench, call):
    recorded = bench.record(bench.program("paths/event_loop.c"), call, "chat", switches=True)
    stall = next(one for one in recorded.json("--stalls")["stalls"] if "on_chat" in names(one))
    assert stall["duration"] > 600_000


def test_a_turn_that_never_ends_is_listed(bench):
    recorded = bench.record(bench.program("paths/event_loop.c"), "poll", "hang", switches=True,
                            status=128 + signal.SIGALRM)
    stall = max(recorded.json("--stalls")["stalls"], key=lambda one: one["start"])
    assert not stall["finished"] and "on_hang" in names(stall) and stall["duration"] > 950_000


def test_a_program_without_an_event_loop_is_told_so(bench):
    recorded = bench.record("sleep", 0.05, switches=True)
    assert "No event loop" in recorded.output_of("report", "--stalls")
    assert recorded.json("--stalls")["stalls"] == []


def test_from_outside_it_says_that_turns_cannot_be_timed(bench):
    recorded = bench.record("sleep", 0.05, switches=True, flags=["--from-outside"])
    assert "from outside" in bench.run("report", "--stalls", recorded.recording, status=2).stderr


def test_a_slow_command_among_quick_ones_is_the_first_stall_in_redis(bench):
    folder = bench.new_folder()
    where = ["-s", folder / "redis.sock"]
    through = [bench.callsift, "record", "--switches", "-o", "run", "--"]
    with redis(folder, through=through) as server:
        run(["redis-benchmark", *where, "-n", 200_000, "-r", 10**9, "-P", 16, "-t", "set"],
            status=0)
        run(["redis-cli", *where, "keys", "*1*2*3*4*5*6*7*8*x"], status=0)
        run(["redis-benchmark", *where, "-n", 10_000, "-t", "get"], status=0)
        slowest = run(["redis-cli", *where, "slowlog", "get", 128], status=0).stdout.split()
        run(["redis-cli", *where, "shutdown"])
        server.process.wait(60)
    stall = Recorded(bench, folder / "run").json("--stalls")["stalls"][0]
    assert "keysCommand" in names(stall)
    assert stall["duration"] == pytest.approx(int(slowest[slowest.index("keys") - 1]), rel=0.2)
