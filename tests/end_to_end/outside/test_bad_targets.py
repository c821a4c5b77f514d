"""`record -p` names each bad input, with the way out, before it writes anything."""
from pathlib import Path

import pytest

from support.odd_targets import NO_PROGRAM, PROTECTED, bad_target, odd_targets, running


def refusal(bench, *words, **options):
    folder = bench.new_folder()
    done = bench.run("record", "--duration", "0.2s", *words, status=2, unprivileged=True,
                     cwd=folder, **options)
    assert not list(folder.iterdir())
    return done.stderr


@pytest.mark.parametrize("case", [*NO_PROGRAM, *PROTECTED])
def test_a_process_that_cannot_be_sampled(bench, case):
    with bad_target(bench, case) as pid:
        message = refusal(bench, "-p", pid)
    cause, way_out = {**NO_PROGRAM, **PROTECTED}[case]
    assert f"process {pid}" in message and cause in message and way_out in message, message


def test_one_bad_process_among_sound_ones(bench):
    with running(odd_targets(bench)) as sound, bad_target(bench, "zombie") as bad:
        assert f"process {bad} " in refusal(bench, "-p", f"{sound},{bad}")


def test_callsift_itself(bench):
    assert "callsift itself" in refusal(bench, "-p", through=["sh", "-c", 'exec "$@" $$', "sh"])


def test_a_process_together_with_a_command(bench):
    with running(odd_targets(bench)) as pid:
        message = refusal(bench, "-p", pid, "--", "touch", "ran")
    assert "-p" in message and "unknown flag" not in message


def test_perf_event_open_forbidden(bench):
    sandbox = [bench.program("without_calls.c"), "perf_event_open", "--"]
    with running(odd_targets(bench)) as pid:
        message = refusal(bench, "-p", pid, through=sandbox)
    assert "seccomp" in message and "CAP_PERFMON" in message


def test_the_kernel_not_allowed(bench):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("every user may sample the kernel here")
    with running(odd_targets(bench)) as pid:
        assert "perf_event_paranoid=1" in refusal(bench, "--kernel", "-p", pid)
