"""The views of `callsift report`, against sums that the tests work out from the samples."""
import os
import pty
import random
import select
import subprocess
from collections import Counter

import pytest

from support.reading import MS, names_of, stack
from support.synthetic_recording import (Function, Sample, awkward_samples,
                                         random_recursive_samples, write_recording)


@pytest.fixture(params=range(3))
def samples(request, tmp_path):
    drawn = [s._replace(weight=s.weight * 1000) for s in random_recursive_samples(request.param)]
    write_recording(tmp_path / "r", drawn)
    return drawn


def paths_of(rows):
    paths = []
    for row in rows:
        paths.append((() if row["parent"] is None else paths[row["parent"]]) + (row["name"],))
        assert row["depth"] == len(paths[-1]) - 1
    return {path: (row["self"], row["total"]) for path, row in zip(paths, rows)}


@pytest.mark.parametrize("view, direction", [("--top-down", 1), ("--bottom-up", -1)])
def test_a_tree_holds_each_path_with_its_cost(reader, samples, view, direction):
    own, total = Counter(), Counter()
    for sample in samples:
        names = tuple(names_of(sample))[::direction]
        own[names] += sample.weight // 1000
        total.update({names[:n + 1]: sample.weight // 1000 for n in range(len(names))})
    assert paths_of(reader.json("report", "r", view)["tree"]) == {
        path: (own[path], total[path]) for path in total}

    pruned = reader.json("report", "r", view, "--min-share", "4%")
    assert pruned["pruned"] and set(paths_of(pruned["tree"])) == {
        path for path, cost in total.items() if cost >= 0.04 * own.total()}
    few = reader.json("report", "r", view, "--limit", "9")["tree"]
    assert sorted(row["total"] for row in few) == sorted(total.values())[-9:]


def test_only_a_fork_indents_a_tree(reader, tmp_path):
    write_recording(tmp_path / "r", [Sample(stack("main run a x"), 3 * MS),
                                     Sample(stack("main run b y"), MS)])
    lines = reader.text("report", "r", "--top-down").splitlines()[-7:]
    start, end = lines[0].index("Function"), lines[0].index("Source")
    assert [line[start:end].rstrip() for line in lines[1:]] == [
        "main", "run", "├ a", "│ x", "└ b", "  y"]


def test_a_very_deep_stack_makes_a_tree(reader, tmp_path):
    (tmp_path / "deep").write_text("f;" * 50_000 + "g 1")
    assert reader.text("report", "deep", "--bottom-up").count(" f\n") == 50_000
    assert reader.folded("deep", "--collapse-recursion") == {"f;g": 1}


def test_a_function_has_its_place_its_callers_and_its_callees(reader, samples):
    calls = Counter()
    for sample in samples:
        names = names_of(sample)
        calls.update(dict.fromkeys(zip(names, names[1:]), sample.weight // 1000))
    found, = reader.json("report", "r", "--function", "f4")["functions"]
    assert (found["file"], found["line"]) == ("/src/file1.c", 10)
    assert {row["name"]: row["total"] for row in found["callers"]} == {
        caller: cost for (caller, callee), cost in calls.items() if callee == "f4"}
    assert {row["name"]: row["total"] for row in found["callees"]} == {
        callee: cost for (caller, callee), cost in calls.items() if caller == "f4"}
    assert "Defined at /src/file1.c:10" in reader.text("report", "r", "--function", "f4")


@pytest.mark.parametrize("view, key", [("file", lambda f: f.file.decode()),
                                       ("module", lambda f: f.module.decode()),
                                       ("line", lambda f: f.name.decode())])
def test_a_group_counts_each_stack_once(reader, samples, view, key):
    own, total = Counter(), Counter()
    for sample in samples:
        groups = [key(function) for frames in sample.stack for function in frames]
        own[groups[-1]] += sample.weight // 1000
        total.update(dict.fromkeys(groups, sample.weight // 1000))
    rows = reader.json("report", "r", "--by", view)[view + "s"]
    assert {row.get("function", row["name"]): (row["self"], row["total"]) for row in rows} == {
        group: (own[group], total[group]) for group in total}


def test_a_process_has_the_cost_of_its_threads(reader, tmp_path):
    write_recording(tmp_path / "r", [Sample(stack("f"), 2**n * MS, thread=n) for n in range(3)],
                    workers=[b"b"], children=[b"c"])
    rows = reader.json("report", "r", "--by", "process")["processes"]
    assert [(row["pid"], row["self"]) for row in rows] == [(11, 4000), (10, 3000)]


def test_sampling_errors_cover_the_true_share(reader, tmp_path):
    functions, count = 400, 40_000
    drawn = Counter(random.Random(1).choices(range(functions), k=count))
    write_recording(tmp_path / "r",
                    [Sample(stack(f"f{f}"), n * MS, count=n) for f, n in drawn.items()])
    document = reader.json("report", "r")
    covered = sum(abs(row["self"] / document["total"] - 1 / functions) <= row["self_error"]
                  for row in document["functions"])
    assert abs(covered - 0.95 * functions) <= 3 * (functions * 0.95 * 0.05) ** 0.5


LONG = ("void mesh::Grid<std::vector<double, std::allocator<double> >, 3ul>::sweep<float>("
        "std::map<int, float, std::less<int> > const&) const")


@pytest.fixture
def cpp(tmp_path):
    names = [LONG, "norm(int)", "norm(double)", "(anonymous namespace)::pack(char*)",
             "Cell::operator()(int) const", "operator<<(std::ostream&, Cell const&)"]
    write_recording(tmp_path / "r", [Sample([(Function(n.encode()),)], MS) for n in names])


@pytest.mark.parametrize("given, matches", [
    (LONG, 1), ("sweep", 1), ("Grid::sweep", 1), ("mesh::Grid::sweep", 1), ("norm", 2),
    ("norm(int)", 1), ("pack", 1), ("Cell::operator()", 1), ("operator<<", 1)])
def test_a_function_is_found_by_as_much_of_its_name_as_is_given(reader, cpp, given, matches):
    assert len(reader.json("report", "r", "--function", given)["functions"]) == matches


def test_a_long_name_is_shortened_and_still_finds_its_function(reader, cpp):
    short = "void mesh::Grid<…>::sweep<…>(std::map<…> const&) const"
    assert short in reader.text("report", "r")
    assert LONG in reader.run("report", "r", "--full-names", env={"COLUMNS": "60"}).stdout
    assert reader.json("report", "r", "--function", short)["functions"][0]["name"] == LONG


@pytest.mark.parametrize("words, cause", [
    ("--function swep", "Did you mean 'mesh::Grid::sweep'?"),
    ("--function NORM", "Did you mean 'norm'?"),
    ("--function quaternion", "`callsift report` lists"),
    ("--function norm --focus sweep", "has no cost"),
    ("--top-down --locks", "--top-down and --locks are different views"),
    ("--top-down --min-share lots", "takes a percentage"),
    ("--min-share 1", "needs --top-down"),
    ("--locks", "record --switches"),
])
def test_a_bad_request_names_the_way_out(reader, cpp, words, cause):
    assert cause in reader.refusal("report", "r", *words.split())


@pytest.mark.parametrize("view", ["--top-down", "--bottom-up", "--function f'2", "--by module",
                                  "--by file", "--by line", "--by process", "--function g"])
@pytest.mark.parametrize("form", ["", "--json", "--full-names"])
def test_awkward_names_stay_text(reader, tmp_path, view, form):
    write_recording(tmp_path / "r", awkward_samples(), name=b"\x1b]0;\n\xff")
    lines = reader.text("report", "r", *view.split(), *form.split()).split("\n")
    assert all(line.isprintable() and not line.startswith("break") for line in lines)


def test_a_slow_read_shows_progress_on_a_terminal_and_then_clears_it(reader):
    ours, theirs = pty.openpty()
    with subprocess.Popen([reader.program, "report", "/dev/stdin"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=theirs) as report:
        assert select.select([ours], [], [], 120)[0]
        output, _ = report.communicate(b"slow 1")
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 4096)
    os.close(theirs)
    os.close(ours)
    assert shown.startswith(b"\rReading /dev/stdin ... 1 s") and shown.endswith(b" \r\0")
    assert b"slow" in output


@pytest.mark.parametrize("command", ["annotate", "diff", "merge"])
def test_the_example_in_a_commands_help_runs(reader, tmp_path, command):
    example = reader.text(command, "--help").split("Example:")[1].split()
    for index, name in enumerate(example):
        if name.endswith(".callsift"):
            write_recording(tmp_path / name, [Sample(stack("main"), MS)], started=2 * index)
    assert example[:2] == ["callsift", command]
    reader.run(*example[1:])
