"""The verdict on a measurement is given where it is due, and nowhere else."""
import shutil

import pytest
from repeated_runs import callsift, compiled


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
