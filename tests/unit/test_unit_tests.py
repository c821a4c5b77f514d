"""Runs each GoogleTest program that the build defines."""
import json
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("CALLSIFT_BUILD", Path(__file__).parents[2] / "build-test"))
PROGRAMS = json.loads((BUILD / "meson-info" / "intro-tests.json").read_text())


@pytest.mark.parametrize("program", PROGRAMS, ids=[program["name"] for program in PROGRAMS])
def test_unit_tests_pass(program):
    done = subprocess.run([*program["cmd"], "--gtest_brief=1"], cwd=program["workdir"] or BUILD,
                          env={**os.environ, **program["env"]}, capture_output=True,
                          errors="replace", timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ]" in done.stdout and "] 0 tests." not in done.stdout
