"""Attaches callsift to processes, as a user who is not root, and has it leave in each way."""
import signal
import subprocess
import time

from support.commands import PATIENCE_S
from support.odd_targets import as_user
from support.recording import Recorded


def await_sampling(recorder):
    said = ""
    while "Sampling process" not in said:
        line = recorder.stderr.readline()
        assert line, f"callsift gave {recorder.wait()} before it sampled:\n{said}"
        said += line


def visit(bench, pids, way, flags, chance):
    """Returns the Recorded run, or None if callsift was killed. `chance` draws the moments.

    duration     it ends by itself
    interrupted  SIGINT while it samples
    killed       SIGKILL while it attaches, samples or writes the profile
    stopped      SIGSTOP while it attaches or samples, until its rings overflow; then SIGKILL
    resumed      SIGSTOP while it samples; then SIGCONT and SIGINT
    """
    stem = bench.new_folder() / "run"
    stay = chance.uniform(0.02, 0.1)
    command = [bench.callsift, "record", "-p", ",".join(map(str, pids)), "-o", stem, "--no-export",
               *flags, *(["--duration", f"{stay:.3f}s"] if way in ("duration", "killed") else [])]
    is_doomed = way in ("killed", "stopped")
    with subprocess.Popen([str(word) for word in command], env={}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
                          **as_user()) as recorder:
        try:
            if is_doomed and chance.random() < 0.3:
                time.sleep(chance.uniform(0, 0.03))
            else:
                await_sampling(recorder)
                time.sleep(chance.uniform(0, 1.5 * stay))
            if way in ("stopped", "resumed"):
                recorder.send_signal(signal.SIGSTOP)
                time.sleep(0.15)
            if is_doomed:
                assert recorder.poll() in (None, 0), recorder.stderr.read()
                return None
            if way != "duration":
                recorder.send_signal(signal.SIGCONT)
                recorder.send_signal(signal.SIGINT)
            said = recorder.communicate(timeout=PATIENCE_S)[1]
            assert recorder.returncode == 0, f"{command} ({way}):\n{said}"
            return Recorded(bench, stem)
        finally:
            recorder.kill()
