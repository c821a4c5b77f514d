"""callsift.h as a user builds with it: in each language, compiler and kind of binary."""
import json
import os
import shutil

import pytest

from support import ROOT
from support.commands import run

STRICT = (f"-I{ROOT / 'include'}", "-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion",
          "-Wundef", "-Werror")
COUNTS = {"scope": 10, "second scope": 10, "pair": 5, "main": 1}
LANGUAGES = {"c": ("-xc", "-std=c11", "-Wstrict-prototypes"),
             "c++": ("-xc++", "-std=c++11", "-Wold-style-cast", "-Wzero-as-null-pointer-constant")}


def compiled(bench, compiler, language, *flags):
    output = bench.new_folder() / "marked"
    source = ROOT / "tests/programs/regions/every_mark.c"
    done = run([compiler, *STRICT, *LANGUAGES[language], source, "-xnone", *flags, "-o", output])
    assert (done.returncode, done.stderr) == (0, "")
    return output


def counts(recording):
    return {region["name"]: region["count"] for region in recording.json("--regions")["regions"]}


@pytest.mark.parametrize("compiler, language, flags", [
    ("gcc", "c", "-O2 -fPIE -pie"), ("gcc", "c", "-O0 -fno-pie -no-pie"),
    ("g++", "c++", "-O2 -fno-pie -no-pie -flto"), ("clang", "c", "-O2 -fno-pie -no-pie"),
    ("clang++", "c++", "-O0 -fPIE -pie"), ("clang", "c", "-O2 -fuse-ld=lld -Wl,--gc-sections")])
def test_it_builds_without_warning_or_library_and_runs_with_and_without_the_profiler(
        bench, compiler, language, flags):
    program = compiled(bench, compiler, language, *flags.split())
    assert run([program]).returncode == 0
    assert counts(bench.record(program, unprivileged=True)) == COUNTS


def test_it_works_in_a_shared_library_and_exports_nothing_from_it(bench):
    library = compiled(bench, "gcc", "c", "-O2", "-DLIBRARY", "-fPIC", "-shared", "-Wl,-z,defs")
    program = compiled(bench, "gcc", "c", "-O2", "-DWITHOUT_LIBRARY", library)
    assert run([program]).returncode == 0
    assert counts(bench.record(program)) == COUNTS
    assert "callsift" not in run(["nm", "--dynamic", library]).stdout


def test_it_finds_the_profiler_without_dlsym_as_before_glibc_2_34(bench):
    program = compiled(bench, "gcc", "c", "-O2", "-Wl,--wrap=dlsym")  # to a name that nothing has
    assert run([program]).returncode == 0
    assert counts(bench.record(program)) == COUNTS


def test_a_static_program_links_and_runs(bench):
    assert run([compiled(bench, "gcc", "c", "-O2", "-static")]).returncode == 0


def test_disabled_marks_leave_nothing_in_the_program(bench):
    program = compiled(bench, "gcc", "c", "-O2", "-DCALLSIFT_DISABLE")
    assert b"callsift" not in program.read_bytes()
    assert counts(bench.record(program)) == {}


def test_the_example_runs_as_its_guide_says_with_what_is_installed(bench, build):
    folder = bench.new_folder()
    installed = json.loads((build / "meson-info/intro-installed.json").read_text())
    for source, target in installed.items():
        if target.endswith(("/callsift.h", "/callsift.pc")):
            place = folder / target.lstrip("/")
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, place)
    shutil.copy(ROOT / "examples/time_a_function.c", folder)
    commands = (ROOT / "docs/regions.md").read_text().split("```sh\n")[1].split("```")[0]
    done = run(["sh", "-ec", commands], cwd=folder, env={
        "PATH": f"{bench.folder}:{os.environ['PATH']}", "PKG_CONFIG_SYSROOT_DIR": folder,
        "PKG_CONFIG_ALLOW_SYSTEM_CFLAGS": 1,
        "PKG_CONFIG_LIBDIR": next(folder.rglob("callsift.pc")).parent})
    assert done.returncode == 0, done.stderr
    assert "Median by region: plain sum" in done.stderr
    assert "callsift report --regions" in done.stderr
    assert "plain sum: 200,000 passes" in done.stdout and "split sum: 200,000 passes" in done.stdout
