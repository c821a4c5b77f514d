"""Deep, wide and long inputs are answered. Work that grew with their square would take hours, so
the limit on CPU time is no measure of speed."""
import random
import resource

import pytest

from support.reading import MS, stack
from support.synthetic_recording import Sample, write_recording

MANY = 150_000


def limit_cpu():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def collapsed(frames):
    kept = []
    for frame in frames:
        kept = kept[:kept.index(frame) + 1] if frame in kept else kept + [frame]
    return kept


def test_collapsing_recursion_equals_doing_so_stack_by_stack(reader, tmp_path):
    draw = random.Random(4)
    stacks = [draw.choices("abcde", k=draw.randint(1, 12)) for _ in range(2000)]
    (tmp_path / "file").write_text("".join(";".join(frames) + " 1\n" for frames in stacks))
    expected = {}
    for frames in stacks:
        key = ";".join(collapsed(frames))
        expected[key] = expected.get(key, 0) + 1
    assert reader.folded("file", "--collapse-recursion") == expected


def test_recursion_is_collapsed_in_a_stack_of_any_depth(reader, tmp_path):
    frames = [f"g{n}" for n in range(2 * MANY)]
    (tmp_path / "file").write_text(";".join([*frames, "g1", "end"]) + " 2")
    assert reader.text("export", "file", "--format", "folded", "--collapse-recursion",
                       preexec_fn=limit_cpu) == "g0;g1;end 2\n"


def test_a_name_of_megabytes_is_shortened_and_searched(reader, tmp_path):
    (tmp_path / "file").write_text("main;f<" + "std::__cxx11::a, " * MANY + "b> 2\nmain;az 1")
    assert "f<…>" in reader.text("report", "file", preexec_fn=limit_cpu)
    assert reader.json("report", "file", "--focus", "a.*z", preexec_fn=limit_cpu)["total"] == 1
    (tmp_path / "file").write_text("n" * 10 * MANY + " 2")
    reader.run("report", "file", "--function", "m" * 50_000, status=2, preexec_fn=limit_cpu)


def test_too_many_namesakes_are_refused(reader, tmp_path):
    (tmp_path / "file").write_text("".join(f"run (m{n}.py:1) 1\n" for n in range(1001)))
    assert "1001 functions are named" in reader.refusal("report", "file", "--function", "run")


def test_ranks_with_functions_of_their_own_take_little_memory(reader, tmp_path):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    ranks = 15_000
    write_recording(tmp_path / "r", [Sample(stack(f"f{n}"), MS, thread=n) for n in range(ranks)],
                    children=[b"child"] * (ranks - 1))
    is_sanitized = b"__asan_init" in reader.program.read_bytes()
    document = reader.json("report", "r", "--by", "rank", "--limit", "1",
                           preexec_fn=None if is_sanitized else limit_memory)
    assert (len(document["ranks"]), document["imbalance"][0]["self"]["max"]) == (ranks, 1000)


def test_a_tree_that_forks_at_every_depth_stops_indenting(reader, tmp_path):
    (tmp_path / "file").write_text("".join("f;" * n + "leaf 1\n" for n in range(1, 400)))
    text = reader.text("report", "file", "--top-down", "--min-share", "0")
    assert "[depth 399] leaf" in text and max(map(len, text.splitlines())) < 300


@pytest.mark.parametrize("pattern", [
    "(" * 60_000 + "f" + ")" * 60_000, "((f{1,900}){1,900}){1,900}", "f" + "+" * 40,
], ids=["nested", "repeated", "doubled"])
def test_a_pattern_that_cannot_be_compiled_is_refused(reader, tmp_path, pattern):
    (tmp_path / "file").write_text("f 1")
    assert "--hide is too complex" in reader.refusal("report", "file", "--hide", pattern)


def test_other_patterns_that_would_crash_are_refused(reader, tmp_path):
    (tmp_path / "file").write_text("f 1")
    assert "back-references" in reader.refusal("report", "file", "--focus", r"(|)(\1\1)*")
    assert "--only" in reader.refusal("record", "--only", "(" * 60_000 + ")" * 60_000, "--", "true")


@pytest.mark.parametrize("pattern, total", [
    ("^ab", 1), ("b$", 3), ("^c|^a", 7), ("b)|^c", 6), ("", 7), (r"\<b", 4)])
def test_a_pattern_matches_any_part_of_a_name(reader, tmp_path, pattern, total):
    (tmp_path / "file").write_text("ab 1\ncab 2\na(b) 4")
    assert reader.json("report", "file", "--focus", pattern)["total"] == total
