"""What `record` and `report` say first, and the two filters that help to read on."""
import os
import re
import shlex
import shutil

import pytest

from support import ROOT
from support.commands import run

NARROW = {"COLUMNS": 80}


@pytest.fixture(scope="module")
def program(bench):
    return bench.program("paths/known_paths.c")


def fits_a_screen(text):
    lines = [line for line in text.splitlines() if not line.startswith("{")]
    return len(lines) < 24 and all(len(line) <= 80 or "callsift" in line or "kcachegrind" in line
                                   for line in lines)


def said_first(recorded):
    return " ".join(recorded.done.stderr.split("}\n")[-1].split("\n\n")[0].split())


@pytest.fixture(scope="module")
def solved(bench):
    return bench.record(bench.program(ROOT / "examples/solver.cpp"), env=NARROW, frequency=1000)


def test_the_summary_names_the_users_own_line_and_not_libm(bench, solved):
    source = (ROOT / "examples/solver.cpp").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "std::exp(" in text)
    assert fits_a_screen(solved.done.stderr) and "ieee754" not in solved.done.stderr
    assert re.search(rf"assemble +solver.cpp:{line} +exp\n", solved.done.stderr)
    findings = solved.report["findings"]
    assert said_first(solved) == " ".join(finding["sentence"] for finding in findings)
    assert findings[1]["kind"] in ("function", "functions")
    assert {"function": "assemble(Plate&)", "line": line, "call": "exp"}.items() <= next(
        place for place in findings[1]["places"] if place["call"]).items()
    assert f"Next: {solved.report['next']}\n" in solved.done.stderr
    assert "solver.cpp" in bench.run(*shlex.split(solved.report["next"])[1:], status=0).stdout


def test_own_code_gives_a_librarys_cost_to_the_line_that_called_it(solved):
    own = solved.json("--own-code")
    assert own["total"] == solved.report["total"]
    whole = next(row for row in solved.report["functions"] if row["name"] == "assemble(Plate&)")
    assert next(row for row in own["functions"] if row["name"] == whole["name"])["self"] >= (
        0.99 * whole["total"])
    assert sum(row["self"] for row in own["functions"] if ".so" in (row["module"] or "")) < (
        0.02 * own["total"])
    assert not any("exp" in stack for stack in solved.output_of(
        "export", "--format", "folded", "--own-code").split(";"))


@pytest.mark.parametrize("scene, bound, function, view", [
    ("convoy", "lock", "slow", "--locks"), ("pool", "computing", "slow", "--metric critical"),
    ("by_futex", "hand_overs", None, "--metric critical")])
def test_with_switches_it_says_what_the_path_was_bound_by(bench, program, scene, bound, function,
                                                          view):
    recorded = bench.record(program, scene, switches=True, env=NARROW)
    first, *others = recorded.report["findings"]
    # On a busy machine, that is the truth.
    bounds = [one["bound"] for one in first["bounds"]]
    assert bound in bounds or "cpu_queue" in bounds or scene == "by_futex" and "computing" in bounds
    if "cpu_queue" not in bounds:
        assert function in [None, *(place["function"] for place in others[0]["places"])]
        assert view in recorded.report["next"]
    for place in others[0]["places"] if others[0]["kind"].startswith("function") else []:
        row = re.search(rf"([\d.]+)%  {place['function']} ", recorded.done.stderr)
        assert float(row[1]) == pytest.approx(100 * place["share"], abs=0.1)
    assert fits_a_screen(recorded.done.stderr) and said_first(recorded).startswith("The run took")
    heading = bench.run("report", recorded.recording, env=NARROW).stdout.split(" by function:")[0]
    assert fits_a_screen(heading) and first["sentence"] in " ".join(heading.split())


def test_pythons_gil_is_named_where_threads_queue_for_it(bench):
    def queues(threads):
        recorded = bench.record("/usr/bin/python3", "-c", f"""if 1:
            import threading
            def work():
                for number in range(8_000_000): number * number
            for _ in range({threads}): threading.Thread(target=work).start()""", switches=True)
        return [one for one in recorded.report["findings"] if one["kind"] == "queue"]

    queue, = queues(4)
    assert re.search("queued for Python's GIL.* in work", queue["sentence"]) and queues(1) == []
    assert queue["metric"] == "blocked" and queue["places"][0]["time"] > 0


def test_a_sleep_is_named_and_without_switches_asked_after(bench):
    assert "--switches -- sleep 0.3" in bench.record("sleep", 0.3).report["next"]
    bound, place = bench.record("sleep", 0.3, switches=True).report["findings"]
    assert bound["bounds"][0]["bound"] == "sleep" and place["places"][0]["call"] == "nanosleep"


def test_a_moment_is_too_short_to_judge(bench):
    recorded = bench.record("true", switches=True)
    kinds = [finding["kind"] for finding in recorded.report["findings"]]
    assert (kinds == ["too_short"]) == (recorded.report["run"]["duration"] < 20_000)


def test_hide_idle_drops_the_threads_that_only_waited_for_work(bench):
    recorded = bench.record("/usr/bin/python3", "-c", """if 1:
        import select, threading, time
        event = threading.Event()
        for wait in (event.wait, event.wait, lambda: select.select([], [], [])):
            threading.Thread(target=wait, daemon=True).start()
        threading.Thread(target=lambda: time.sleep(9), daemon=True).start()
        sum(range(30_000_000))""", switches=True)
    everyone = recorded.json("--by", "thread")["threads"]
    kept = recorded.json("--by", "thread", "--hide-idle")
    by_birth = sorted(thread["tid"] for thread in everyone)
    assert sorted(thread["tid"] for thread in kept["threads"]) == [by_birth[0], by_birth[-1]]
    assert any("--hide-idle" in note for note in kept["notes"])
    refused = bench.run("report", "--hide-idle", bench.record("true").recording, status=2)
    assert "--switches" in refused.stderr


def follow(page, build, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    commands = re.findall(r"^\$ (.*)", (ROOT / "docs" / page).read_text(), re.MULTILINE)
    done = [run(["sh", "-c", command], cwd=folder, status=0,
                env={"PATH": f"{build}:{os.environ['PATH']}", "COLUMNS": ""})
            for command in commands]
    return "".join(one.stdout + one.stderr for one in done)


def test_the_walk_through_of_the_critical_path(build, reader, tmp_path):
    shown = follow("slow-run.md", build, tmp_path)
    assert re.search(r"of the path is in convert at importer.cpp:\d+", shown)
    by_cpu = reader.json("report", "before.callsift", "--own-code")["functions"]
    assert "checksum()" in [row["name"] for row in by_cpu[:2]]
    path = reader.json("report", "before.callsift", "--metric", "critical")
    assert "checksum()" not in [row["name"] for row in path["functions"]]
    login = next(one for one in path["critical_path"]["functions"] if one["function"] == "main")
    assert login["won_at_most"] == pytest.approx(200_000, rel=0.2)
    assert re.search(r"converter \(\d+\), for (storer|importer)", shown)


def test_the_walk_through_of_a_freeze(build, reader, tmp_path):
    assert "The event loop of layout stalled for" in follow("freeze.md", build, tmp_path)
    stall = reader.json("report", "freeze.callsift", "--stalls")["stalls"][0]
    assert any("Catalogue::contains" in row["name"] for row in stall["functions"])
    holder = stall["held_up_by"][0]
    assert holder["thread"] == "importer"
    assert "importAll" in holder["function"] + (holder["caller"] or "")
