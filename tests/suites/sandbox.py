"""Runs a command where it can hurt nothing: without privileges, network or sight of other
processes, with only a scratch folder to write to, and within limits."""
import os
import pwd
import subprocess
from pathlib import Path

GIB = 1 << 30
LIMITS = [f"--as={4 * GIB}", f"--fsize={GIB}", "--nproc=1024", "--core=0"]
PROFILER = Path("/tmp/profiler")
OUTPUT = "output.txt"


def run(command: list[str], scratch: Path, profiler: Path, patience_s: float) -> int | None:
    """The status, or None if time ran out. `scratch` is /tmp inside, and gets the output."""
    scratch.chmod(0o1777)
    walls = ["bwrap", "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc",
             "--die-with-parent", "--new-session", "--ro-bind", "/", "/", "--dev", "/dev",
             "--proc", "/proc", "--tmpfs", "/run", "--tmpfs", "/var/tmp",
             "--bind", str(scratch), "/tmp", "--ro-bind", str(profiler), str(PROFILER),
             "--chdir", "/tmp"]
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        walls = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}",
                 "--clear-groups", *walls]
    with (scratch / OUTPUT).open("w") as output:
        try:
            return subprocess.run(
                [*walls, "env", "--default-signal", "prlimit", *LIMITS, *command],
                stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd="/", timeout=patience_s,
                env={"PATH": "/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8"}).returncode
        except subprocess.TimeoutExpired:
            return None
