"""The critical path: how near it comes to known ones, how well it predicts, and what it takes."""
import json
import statistics
import subprocess
from functools import partial

from measuring import cost_of, interleave, row, worded
from support.commands import run

ON_PATH = {
    "fork_and_join": {"prepare": 1, "slow": 1, "finish": 1, "nap": 0.5},
    "pipeline": {"slow": 1}, "convoy": {"slow": 1},
    "pool": {"prepare": 1, "slow": 1, "finish": 1},
    **{f"by_{way}": {"slow": 1, "quick": 1}
       for way in ["condition", "futex", "semaphore", "pipe", "socket"]},
    "shell": {"slow": 1}, "make": {"prepare": 1, "slow": 1, "finish": 1}}
FUNCTIONS = ["prepare", "slow", "quick", "finish", "decoy", "nap"]
JOBS = [("all: a b c", "finish"), ("a: p", "slow"), ("b c: p", "quick"), ("p:", "prepare")]


def command_of(bench, scene, halved=""):
    program = bench.program("paths/known_paths.c")
    if scene == "shell":
        stages = " | ".join(f"{program} {pace}_filter {halved}"
                            for pace in ["quick", "slow", "quick"])
        return ["sh", "-c", f"yes {'x' * 1000} | head -2000 | {stages} >/dev/null"]
    if scene == "make":
        rules = "".join(f"{rule}; {program} only_{job} {halved}\n" for rule, job in JOBS)
        return ["make", "-s", "-j2", "-f", "/dev/null", "--eval", rules]
    return [program, scene, halved]


def path_and_truth(bench, scene):
    recorded = bench.record(*command_of(bench, scene), switches=True, flags=["--quiet"])
    truth = {}
    for line in recorded.done.stderr.splitlines():
        truth.update(json.loads(line))
    return recorded.json("--metric", "critical"), truth


def known_paths(bench, build, use):
    for scene, parts in ON_PATH.items():
        misses, totals = [], []
        for _ in range(7):
            path, truth = path_and_truth(bench, scene)
            found = {one["name"]: one["total"] for one in path["functions"]}
            true = {name: 1e6 * truth[name] * part for name, part in parts.items()}
            worst = max(abs(found.get(name, 0) - true.get(name, 0)) for name in FUNCTIONS)
            misses.append(100 * worst / path["total"])
            totals.append(abs(path["total"] / path["run"]["duration"] - 1))
        row(f"Worst share of {scene}, in points",
            f"median {statistics.median(misses):.1f}, most {max(misses):.1f}",
            f"total within {max(totals):.3%}")


def predictions(bench, build, use):
    for scene in ["fork_and_join", "close_rival", "pipeline", "convoy", "pool", "barriers",
                  "by_condition", "by_pipe", "shell", "make"]:
        said = []

        def recorded():
            first = path_and_truth(bench, scene)[0]["critical_path"]["functions"][0]
            said.append(first["won_if_halved"] / 1e6)
            return first["function"]

        def seconds(halved):
            return cost_of(command_of(bench, scene, halved))[0]

        halved = ["", "slow"] + ["decoy"] * (scene == "fork_and_join")
        results = interleave({"named": recorded,
                              **{one: partial(seconds, one) for one in halved}}, 7)
        assert set(results["named"]) == {"slow"}
        for one in halved[1:]:
            won = statistics.median(a - b for a, b in zip(results[""], results[one]))
            row(f"Halving {one} in {scene}",
                f"said {statistics.median(said) * (one == 'slow'):.3f} s",
                f"won {won:.3f} s of {statistics.median(results['']):.3f}")


def path_of_many(bench, build, use):
    with open("many.callsift", "wb") as file:
        subprocess.run([build / "tests/benchmarks/many_samples", "1000000", "hand-overs"],
                       stdout=file, check=True)
    command = [bench.callsift, "report", "--metric", "critical", "--limit", "20", "many.callsift"]
    assert "Every waker" in run(command, status=0).stdout
    seconds, sizes = zip(*(cost_of(command) for _ in range(6)))
    row("The path of a million samples", f"{worded(seconds, ' s')}; {max(sizes):.0f} MB")
