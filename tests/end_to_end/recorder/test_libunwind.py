"""The agent uses the libunwind that came with callsift, and the program never meets it."""
import pytest

from support import libunwinds
from support.commands import run
from support.hazards import Hazard, assert_note, assert_whole, check
from support.recording import Bench

DEEP = Hazard("stacks.c", "deep", ("1000",), under=("main", "work"))


def bench_with(bench, build, libunwind):
    return Bench(libunwinds.install_with(build, bench.new_folder(), libunwind), bench.new_folder())


def mapped_libunwinds(bench, **options):
    maps = bench.record("cat", "/proc/self/maps", **options).done.stdout
    return {line.split()[-1] for line in maps.splitlines() if "libunwind" in line}


@pytest.mark.parametrize("version", libunwinds.VERSIONS)
def test_each_version_gives_whole_stacks_and_skips_no_sample(bench, build, version):
    libunwind = libunwinds.of_version(build, version)
    shipped = bench_with(bench, build, libunwind)
    assert mapped_libunwinds(shipped) == {str(shipped.agent.parent / "callsift" / libunwinds.NAME)}
    recorded = check(shipped, DEEP, {"frequency": 1000, "switches": True})
    assert not [note for note in recorded.report["notes"] if "thinned" in note]


@pytest.mark.parametrize("preloaded", [False, True])
def test_one_on_the_programs_path_is_passed_by(bench, preloaded):
    decoy = bench.program("hazards/plugin.c", "-shared", "-fPIC", name=libunwinds.NAME)
    options = {"env": {"LD_LIBRARY_PATH": decoy.parent}, "preloaded": preloaded}
    assert mapped_libunwinds(bench, **options) == {str(libunwinds.built_with().resolve())}
    recorded = bench.record(bench.program("splits.c"), "two_callers", 0.1, switches=True, **options)
    assert recorded.under("main", "leaf") > 0
    assert_whole(recorded)


@pytest.mark.parametrize("kept", [0, 100, 20_000], ids=lambda size: f"{size} bytes")
def test_a_damaged_one_costs_only_the_stacks(bench, build, tmp_path, kept):
    damaged = tmp_path / "cut"
    damaged.write_bytes(libunwinds.built_with().read_bytes()[:kept])
    recorded = check(bench_with(bench, build, damaged), Hazard("surroundings.c", "plain"),
                     {"switches": True})
    assert recorded.under("main") == 0
    assert_note(recorded, f"no stacks.*lib/callsift/{libunwinds.NAME}")


def test_the_program_keeps_all_its_room_for_static_tls(bench):
    opener = bench.program("static_tls.c", "-ldl")

    def library(size):
        return bench.program("static_tls.c", "-shared", "-fPIC", f"-DSIZE={size}")

    fits, too_large = 1, 1 << 13
    while too_large - fits > 1:
        size = (fits + too_large) // 2
        if run([opener, library(size)]).stdout == "1\n":
            fits = size
        else:
            too_large = size
    assert bench.record(opener, library(fits), library(too_large)).done.stdout == "1\n"
