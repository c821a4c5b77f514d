"""What a user does first: records a threaded program that is not ours, xz, with --switches."""
import json
import random
import re
import shutil
from functools import cache

from support.hazards import TICK_US, assert_amount, await_files
from systems.userlands import made_by

# How a recording's note begins when this system gets no samples of CPU time.
DECLINED = r"CPU time (was|is) not sampled"
DECLINING_LINE = f"callsift: {DECLINED}.*\n"  # what a preloaded agent says at the start


@cache
def xz_command(bench):
    """conda-forge's xz needs only glibc 2.17 and its own liblzma, so every system runs the same."""
    prefix = made_by("conda-prefix", "xz", "xz-tools")
    for file in ("bin/xz", "lib/liblzma.so.5"):
        (bench.folder / "xz" / file).parent.mkdir(parents=True)
        shutil.copy(prefix / file, bench.folder / "xz" / file)
    text = bench.folder / "xz/numbers"
    count = 600_000 // bench.system.slowness
    text.write_text(" ".join(map(str, random.Random(0).choices(range(5000), k=count))))
    return [bench.folder / "xz/bin/xz", "--threads=2", f"--block-size={count}", "--stdout", text]


def declined(recorded):
    """Whether it took no samples and said why, on a system where that is allowed."""
    return recorded.bench.system.may_decline and recorded.report["samples"] == 0 and any(
        re.search(DECLINED, note) for note in recorded.report["notes"])


def record_xz(bench, **options):
    bare = bench.execute(xz_command(bench), unprivileged=True)
    assert bare.returncode == 0, bare.stderr
    recorded = bench.record(*xz_command(bench), switches=True, unprivileged=True, **options)
    same_output = recorded.done.stdout == bare.stdout  # too long for pytest to show
    assert same_output
    await_files(recorded)
    return recorded


def check_profile(recorded):
    bench = recorded.bench
    there = bench.execute([bench.callsift, "report", "--json", "--by", "thread",
                           recorded.recording], unprivileged=True)
    assert there.returncode == 0, there.stderr
    threads = json.loads(there.stdout)["threads"]
    assert [thread["process"] for thread in threads] == ["xz"] * 3, there.stdout
    if declined(recorded):
        return

    running = sum(thread["running"] for thread in threads)
    assert running > 25 * TICK_US
    # An emulator makes the agent's own time, which no stack holds, a large part.
    ours = recorded.report["run"]["own_cost"]["handler"]
    assert_amount(recorded, recorded.under("worker_start"), running - ours,
                  in_kernel=bench.system.is_emulated)
    assert recorded.under("worker_start", "lzma_lzma_encode") > 0
    # The main thread does little but wait for the other two.
    waited = recorded.under("main", "lzma_code", "pthread_cond_timedwait", metric="wall")
    assert waited > running / 4, recorded.stacks("wall").most_common(5)
    stacks = recorded.report["stacks"]
    assert stacks["complete"] >= 0.98 * stacks["walked"], stacks


def check_doctor(bench):
    """Each of its findings about recording is what a recording then shows."""
    done = bench.execute([bench.callsift, "doctor", "--json", xz_command(bench)[0]],
                         unprivileged=True)
    assert done.stdout, done.stderr
    promised = {check["topic"] for check in json.loads(done.stdout)["checks"]
                if check["status"] == "ok"}
    recorded = record_xz(bench, frequency=4000)
    report = recorded.report
    seen = {
        "Entry": len(recorded.json("--by", "thread")["threads"]) == 3,
        "Sampling": report["samples"] > 0,
        "High rates": report["samples"] > 0 and report["run"]["frequency_hz"] == 4000,
        "Waits": recorded.under("main", "pthread_cond_timedwait", metric="wall") > 0,
    }
    if seen["Sampling"]:
        seen["Stacks"] = 2 * report["stacks"]["complete"] > report["stacks"]["walked"]
    # Waits in calls that the agent wraps have stacks even where others cannot.
    if "Waits" not in promised:
        del seen["Waits"]
    assert {topic: topic in promised for topic in seen} == seen, (done.stdout, report["notes"])
    assert done.returncode == 0 or not seen["Sampling"], done.stdout
