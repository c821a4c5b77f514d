"""What we read in Go's own tables, against its DWARF as llvm-symbolizer reads it, and its code."""
import json
import random
import re

import pytest

from support.binaries import Named, code_addresses
from support.commands import output_of
from support.go import go_program

RELEASES = ["1.15", "1.17", "debian", "1.26"]


def plain(name):
    return re.sub(r"\[.*\]", "[...]", name.removesuffix(".abi0"))


def frames_by_dwarf(program, addresses):
    lines = output_of("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "--obj", program,
                      input="\n".join(map(hex, addresses))).splitlines()
    return [[(plain(frame["FunctionName"]), frame["FileName"], frame["Line"])
             for frame in reversed(json.loads(line)["Symbol"])] for line in lines]


@pytest.mark.parametrize("release", RELEASES)
def test_a_stripped_program_has_the_frames_that_its_dwarf_had(bench, build, tmp_path, release):
    program = go_program(bench, build, release, "unstripped")
    output_of("strip", "-o", tmp_path / "stripped", program)
    named = Named(build, tmp_path / "stripped", code_addresses(program))
    # A line of 0 is the padding between functions.
    truth = frames_by_dwarf(program, named.addresses)
    pairs = [(ours, theirs) for ours, theirs in zip(named.frames, truth)
             if ours[-1][2] != 0 and ours[0][1].endswith(".go")]
    assert len(pairs) > 2000 and sum(len(ours) > 2 for ours, _ in pairs) > 20
    different = [(ours, theirs) for ours, theirs in pairs
                 if [(name.replace("·", "."), *place) for name, *place in ours] != theirs]
    assert not different, (len(different), different[:5])
    assert named.notes == ""


@pytest.mark.parametrize("release", RELEASES)
def test_each_functions_heights_fit_its_code(bench, build, release):
    count, *lacking = output_of(build / "tests/unit/recorder/go_without_rules",
                                go_program(bench, build, release, "unstripped")).splitlines()
    assert int(count) > 1000
    assert [line for line in lacking if line.startswith("refused")] == []
    # In 1.15, padding that never runs has no rule either.
    assert release == "1.15" or set(lacking) <= {"partly runtime.asmcgocall",
                                                 "partly runtime.jmpdefer"}


def table_in(program):
    offset, size = re.search(r"\.gopclntab +\w+ +\w+ (\w+) (\w+)",
                             output_of("readelf", "-SW", program)).groups()
    return int(offset, 16), int(size, 16)


def test_an_unknown_format_gives_the_names_in_dwarf_and_a_note(bench, build, tmp_path):
    program = go_program(bench, build, "debian", "unstripped")
    content = bytearray(program.read_bytes())
    content[table_in(program)[0]] = 0xe0
    (tmp_path / "later").write_bytes(content)
    named = Named(build, tmp_path / "later")
    assert "runtime.mallocgc" in named.names
    assert "later has Go code, but its tables are damaged" in named.notes


@pytest.mark.parametrize("release", RELEASES)
def test_damaged_tables_are_read_without_a_fault(bench, build, tmp_path, release):
    program = go_program(bench, build, release, "unstripped")
    content = bytearray(program.read_bytes())
    offset, size = table_in(program)
    chance = random.Random(1)
    for _ in range(size // 200):
        content[offset + chance.randrange(128, size)] = chance.randrange(256)
    (tmp_path / "damaged").write_bytes(content)
    assert len(Named(build, tmp_path / "damaged").names) > 500
    assert "refused " in output_of(build / "tests/unit/recorder/go_without_rules",
                                   tmp_path / "damaged")
