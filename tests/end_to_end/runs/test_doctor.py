"""`callsift doctor` finds what a test takes away, and gives the remedy."""
import shutil
import subprocess

import pytest

from support.commands import callsift, document
from support.compiling import compiled


def checks(build, *words, **options):
    return {check["topic"]: (check["status"], check["finding"])
            for check in document(build, "doctor", *words, **options)["checks"]}


def test_a_sound_program_passes_and_is_not_run(build, tmp_path):
    source = tmp_path / "marks.c"
    source.write_text('#include <stdio.h>\nint main(void) { return !fopen("ran", "w"); }\n')
    found = checks(build, compiled(tmp_path, source), cwd=tmp_path)
    assert {found[topic][0] for topic in ("Sampling", "Stacks", "Entry", "Names")} == {"ok"}
    assert "Build" not in found and "emulator (" not in found["Machine"][1]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("flags, status, remedy", [
    ("-O2 -s", 0, "do not strip"),
    ("-O2", 0, "no lines or inlined frames. Build it with -g"),
    ("-g", 0, "without optimisation"),
    ("-O2 -g -static", 0, "statically"),
])
def test_a_poor_build_gets_its_remedy(build, tmp_path, flags, status, remedy):
    program = compiled(tmp_path, "known_costs.c", flags)
    assert remedy in callsift(build, "doctor", program, status=status).stdout


def test_what_a_sandbox_forbids_is_found(build, tmp_path):
    sandbox = compiled(tmp_path, "without_perf_or_peeking.c")
    found = checks(build, through=[sandbox])
    # The recorder reads another process through /proc, which this sandbox leaves open.
    assert found["Sampling"][0] == found["Waits"][0] == "ok"
    for topic in ("High rates", "Counters"):
        assert found[topic][0] == "limited" and "CAP_PERFMON" in found[topic][1]
    counted = document(build, "stat", "--runs", 1, "--counters", "page-faults", "true",
                       through=[sandbox])["commands"][0]
    assert counted["counters"]["page-faults"]["median"] is None
    assert "forbidden" in counted["counters"]["page-faults"]["unavailable"]


def test_a_missing_agent_fails_the_trial(build, tmp_path):
    subprocess.run(["strip", build / "callsift", "-o", tmp_path / "callsift"], check=True)
    status, finding = checks(tmp_path, status=1)["Sampling"]
    assert status == "failed" and "libcallsift.so" in finding


def test_a_programs_name_stays_text(build, tmp_path):
    program = shutil.copy("/bin/true", tmp_path / "a\x1b[2J: b")
    assert r"a\x1b[2J: b" in callsift(build, "doctor", program).stdout


def test_a_missing_program_is_named(build):
    assert "'no-such-program'" in callsift(build, "doctor", "no-such-program", status=2).stderr
