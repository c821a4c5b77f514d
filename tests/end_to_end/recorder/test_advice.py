"""Notes count what they are about, and advise only what their reader can do."""
import re
import shutil
from pathlib import Path

import pytest

from support.outside import without_perf


def notes_on(recorded, words):
    return [note for note in recorded.report["notes"] if words in note]


@pytest.mark.parametrize("shell", ["sh", "bash"], ids=["by vfork", "by fork"])
def test_many_static_children_are_one_note_with_their_number(bench, shell):
    folder = bench.new_folder()
    for number in range(110):
        (folder / f"tool{number}").symlink_to(bench.program("hazards/hello.c", "-static"))
    recorded = without_perf(bench).record(
        shell, "-c", f"for t in {folder}/tool* {folder}/tool0; do $t; done; :")
    note, = notes_on(recorded, "not profiled")
    assert re.search(r"111 processes: '.*/tool0' \(2\), '.*', '.*' and 107 more", note), note


def test_programs_that_never_report_are_one_note_with_their_number(bench):
    folder = bench.new_folder()
    library = bench.program("hazards/hello.c", "-shared", "-fPIC", "-Wl,-soname,libabsent.so")
    program = bench.program("hazards/hello.c", "-Wl,--no-as-needed", library)
    for number in range(105):
        (folder / f"tool{number}").symlink_to(program)
    recorded = bench.record("bash", "-c", f"for t in {folder}/tool*; do $t; done; :")
    note, = notes_on(recorded, "not profiled")
    assert "105 processes" in note


def test_a_system_s_static_program_is_not_to_be_relinked(bench):
    ldconfig = Path("/sbin/ldconfig")
    if b"/ld-linux" in ldconfig.read_bytes()[:1024]:
        pytest.skip("ldconfig is not static here")
    recorded = without_perf(bench).record("sh", "-c", f"{ldconfig} --version; :")
    note, = notes_on(recorded, "statically linked")
    assert "Link it" not in note
    assert "Link it" not in bench.run("doctor", ldconfig).stdout


def test_a_toolchain_is_not_to_be_rebuilt(bench):
    folder = bench.new_folder() / ".rustup/toolchains/stable/bin"
    folder.mkdir(parents=True)
    program = shutil.copy(bench.program("splits.c", "-s"), folder)
    recorded = bench.record(program, "two_callers", 0.2)
    note, = notes_on(recorded, "no symbols")
    assert "-g" not in note and "-g" not in bench.run("doctor", program).stdout.split("Names")[1]


def test_a_rate_that_cannot_rise_is_not_to_be_raised(bench):
    said = " ".join(bench.record("true", frequency=10_000).done.stderr.split())
    assert re.search("No samples|Too few samples", said) and "-F" not in said
