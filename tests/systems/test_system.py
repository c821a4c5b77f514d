"""On each system, the archive does the main job, and harms none of the hazards."""
import subprocess
from dataclasses import astuple

import pytest

from calibration.cpu_time import Rhythm
from end_to_end.safety import test_hazards
from support.hazards import bare_run, record_unharmed, shell_status
from support.recording import share_tolerance
from systems.catalog import SYSTEMS
from systems.main_job import DECLINING_LINE, check_doctor, check_profile, declined, record_xz
from systems.system_bench import CannotBuild, started


def hazard_cases(system):
    for name, test in vars(test_hazards).items():
        for case in test.pytestmark[0].args[1] if name.startswith("test_") else ():
            if case.id.split("-", 1)[1] in system.modes:
                yield pytest.param(test, *case.values, id=case.id)


def class_for(system):
    cases = list(hazard_cases(system))
    inapplicable = []

    class Tests:
        @pytest.fixture(scope="class")
        def bench(self, archive):
            with started(system, archive) as bench:
                yield bench

        @pytest.mark.parametrize("preloaded", [False, True], ids=["launched", "preloaded"])
        def test_main_job(self, bench, preloaded, request):
            recorded = record_xz(bench, preloaded=preloaded)
            request.node.user_properties.append(("stacks", recorded.report["stacks"]))
            check_profile(recorded)

        def test_doctor_agrees_with_record(self, bench):
            check_doctor(bench)

        @pytest.mark.parametrize("frequency", [None, 1000])
        @pytest.mark.parametrize("pace", ["once", "timer"])
        def test_split_and_rate(self, bench, pace, frequency):
            """On the CPU that may be `nohz_full`. As root, since Debian keeps perf from others."""
            rhythm = Rhythm(pace=pace, work_us=8000, period_us=20_000, seconds=3)
            recorded = bench.record(bench.program("rhythms.c"), *astuple(rhythm),
                                    frequency=frequency, flags=["--cpu", 1])
            if declined(recorded):
                pytest.skip("it takes no samples here")
            report, truth = recorded.report, float(recorded.done.stdout)
            expected = (frequency or report["run"]["frequency_hz"]) * report["total"] / 1e6
            assert report["samples"] == pytest.approx(expected, rel=0.25), report["notes"]
            assert recorded.under("first") / recorded.under("one_round") == pytest.approx(
                truth, abs=share_tolerance(truth, report["samples"]))

        @pytest.mark.parametrize("test, hazard, mode", cases)
        def test_hazard(self, bench, test, hazard, mode, request):
            request.node.user_properties.append(("hazard", hazard.label or hazard.name))
            if reason := why_it_does_not_apply(bench, hazard):
                inapplicable.append(reason)
                pytest.skip(reason)
            may_say = DECLINING_LINE if system.may_decline else None
            if system.is_emulated and counts_start_up(hazard):
                record_unharmed(bench, hazard, mode)
            elif not (may_say and declined(record_unharmed(bench, hazard, mode, may_say))):
                test(bench, hazard, mode)

        def test_nearly_all_hazards_applied(self):
            """A broken compiler would otherwise pass, with every hazard skipped."""
            assert len(inapplicable) <= len(cases) // 10

    return Tests


def counts_start_up(hazard):
    """Then its amount is not known under an emulator, where starting costs as much as the work."""
    return (hazard.under in [(), ("[unsampled]",)]
            or hazard.name in ["short_lived", "come_and_go_in_threads"])


def why_it_does_not_apply(bench, hazard):
    try:
        bare = bare_run(bench, hazard)
    except CannotBuild as error:
        return f"cannot be built for {bench.system.name}: {error}"
    except subprocess.TimeoutExpired:
        return f"hangs bare on {bench.system.name}"
    if shell_status(bare) != hazard.status:
        return (f"{hazard.label or hazard.name} ends bare on {bench.system.name} with status "
                f"{shell_status(bare)}: {(bare.stdout + bare.stderr).strip()[:200]}")
    return None


globals().update({f"Test_{system.name}": class_for(system) for system in SYSTEMS.values()})
