"""The verdict on a measurement is given where it is due, and nowhere else."""
import re
import shutil
import subprocess

import pytest

from support.commands import callsift, document
from support.compiling import compiled
from support.processes import LAST_CPU, competitor


def stat(build, *command, **options):
    return callsift(build, "stat", "--runs", 1, "--warmup", 0, "--", *command, **options).stdout


@pytest.mark.parametrize("command", [
    "qemu-x86_64 /bin/true",
    "env nice valgrind --tool=none /bin/true",
    ["sh", "-c", "qemu-x86_64 /bin/sleep 0.3; true"],
    ["sh", "-c", "valgrind --tool=none /bin/sleep 0.2; true"],
], ids=str)
def test_stat_warns_of_an_emulator_however_it_is_reached(build, command):
    assert "emulator" in stat(build, *(command.split() if isinstance(command, str) else command))


@pytest.mark.parametrize("through", [["qemu-x86_64"], ["valgrind", "--tool=none"]], ids=str)
def test_stat_warns_when_it_is_itself_emulated(build, through):
    assert "callsift itself runs under an emulator" in stat(build, "true", through=through)


def test_a_native_run_is_never_called_emulated(build, tmp_path):
    shutil.copy("/bin/sleep", tmp_path / "pin")
    for command in (["echo", "valgrind", "qemu-x86_64"], [tmp_path / "pin", 0.05],
                    ["sha1sum", shutil.which("qemu-x86_64")]):
        assert "emulator" not in stat(build, *command)


@pytest.mark.parametrize("compiler, flags, warned", [
    ("gcc", "-g", True),
    ("gcc", "-g -O2 -O0", True),
    ("clang", "-g", True),
    ("gcc", "-g -O0 -O1 -fno-omit-frame-pointer", False),
    ("gcc", "-g -O2 -flto", False),
    ("gcc", "-g -O2 -gno-record-gcc-switches", False),
    ("clang", "-g -O2", False),
    ("clang", "-gline-tables-only -O2", False),
    ("clang", "-gdwarf-3 -O2", False),
])
def test_stat_warns_of_a_build_without_optimisation(build, tmp_path, compiler, flags, warned):
    program = compiled(tmp_path, "known_costs.c", flags, compiler)
    assert ("without optimisation" in stat(build, program)) == warned


def record(build, folder, *words):
    """Returns the notes, having checked that `record` offered and stored each."""
    shown = callsift(build, "record", "--no-export", "-o", folder / "run", *words).stderr
    notes = document(build, "report", folder / "run.callsift")["notes"]
    report = callsift(build, "report", "--verbose", folder / "run.callsift").stdout
    assert all(note in report and (note in shown or "--verbose" in shown) for note in notes)
    assert all(note.split(". ")[0] in shown for note in notes if "emulator" in note)
    return " ".join(notes)


@pytest.mark.parametrize("emulator", [["qemu-x86_64"], ["valgrind", "--tool=none"]], ids=str)
def test_record_warns_of_an_emulator(build, tmp_path, emulator):
    assert "emulator" in record(build, tmp_path, *emulator, "/bin/true")


def test_record_warns_of_few_samples_in_unoptimised_code(build, tmp_path):
    notes = record(build, tmp_path, "-F", 100, compiled(tmp_path, "known_costs.c", "-g"),
                   "cpu", 400)
    assert "Too few samples" in notes and "Run for 4 s" in notes
    assert "built without optimisation, in known_costs" in notes


def test_record_finds_no_fault_with_enough_samples_of_optimised_code(build, tmp_path):
    notes = record(build, tmp_path, compiled(tmp_path, "known_costs.c"), "cpu", 1300)
    assert not re.search("emulator|samples|optimisation|truncated", notes)


def test_record_pins_the_program_and_sees_a_competitor_there(build, tmp_path):
    pinned = rf"grep -qxP 'Cpus_allowed_list:\t{LAST_CPU}' /proc/self/status && sleep 0.4"
    with competitor(LAST_CPU):
        assert "machine was busy" in record(build, tmp_path, "--cpu", LAST_CPU, "sh", "-c", pinned)
    assert "CPU 9999 does not" in callsift(build, "record", "--cpu", 9999, "true", status=2).stderr


def test_a_preloaded_recording_holds_the_verdict_too(build, tmp_path):
    subprocess.run([compiled(tmp_path, "known_costs.c"), "cpu", "60"], check=True, cwd=tmp_path,
                   env={"LD_PRELOAD": build / "libcallsift.so"})
    notes = document(build, "report", *tmp_path.glob("*.callsift"))["notes"]
    assert "Too few samples" in " ".join(notes)
