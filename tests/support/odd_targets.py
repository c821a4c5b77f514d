"""Starts processes to attach to, as a user who is not root: sound ones, and each that is not."""
import contextlib
import os
import pwd
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.commands import run


def as_user(user=None):
    """Options for `subprocess`; by default for the user that `unprivileged=True` means."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid if user is None else user, "group": nobody.pw_gid,
            "extra_groups": []}


def needs_root():
    if os.geteuid() != 0:
        pytest.skip("it takes root to set this up")


@contextlib.contextmanager
def running(*command, user=None):
    """Yields the ID that the command prints when it is ready, or else its own."""
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, start_new_session=True,
                          **as_user(user)) as process:
        try:
            line = process.stdout.readline()
            assert line, f"{command} ended early"
            yield int(line.strip() or process.pid)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def odd_targets(bench):
    return bench.program("outside/odd_targets.c", "-ldl")


def library(bench, version):
    return bench.program("outside/spinning_library.c", "-shared", "-fPIC", "-Wl,--build-id",
                         f"-DINNER=inner_of_{version}_version")


def replace(path, source):
    """As a package manager does."""
    Path(shutil.copy(source, f"{path}.new")).rename(path)


@contextlib.contextmanager
def in_container(*command, mounts):
    """`mounts` maps its paths to ours. Yields our ID of the command, which is its process 1."""
    sandbox = ["bwrap", "--unshare-user", "--unshare-pid", "--as-pid-1", "--die-with-parent",
               "--ro-bind", "/", "/"]
    if not shutil.which("bwrap") or run([*sandbox, "true"], unprivileged=True).returncode != 0:
        pytest.skip("a user cannot make a container here")
    binds = [word for inside, ours in mounts.items() for word in ("--ro-bind", ours, inside)]
    with subprocess.Popen([str(word) for word in (*sandbox, *binds, *command)],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          **as_user()) as process:
        try:
            assert process.stdout.readline(), f"{command} ended early"
            yield int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        finally:
            process.kill()


@contextlib.contextmanager
def bad_target(bench, case):
    """Yields the ID of a process that cannot be sampled."""
    command, user = [odd_targets(bench), case], None
    if case == "missing":
        yield int(Path("/proc/sys/kernel/pid_max").read_text())
        return
    if case == "kernel_thread":
        if not Path("/proc/2/comm").exists() or Path("/proc/2/comm").read_text() != "kthreadd\n":
            pytest.skip("no kernel thread can be seen from here")
        yield 2
        return
    if case == "another_user":
        needs_root()
        user = 54321
    elif case == "set_id":
        needs_root()
        command[0] = Path(shutil.copy(command[0], bench.new_folder()))
        os.chown(command[0], 54321, -1)
        command[0].chmod(0o4755)
        if os.statvfs(command[0]).f_flag & os.ST_NOSUID:
            pytest.skip("set-ID programs do not work here")
    elif case == "32_bit":
        command = [bench.program("outside/pause_32_bit.c", "-m32", "-static", "-nostdlib")]
    with contextlib.ExitStack() as stack:
        try:
            pid = stack.enter_context(running(*command, user=user))
        except OSError as error:
            pytest.skip(f"it cannot be run here: {error}")
        yield pid


# For each case of `bad_target`, words of the cause and of the way out.
NO_PROGRAM = {"missing": ("there is no process", "pgrep"),
              "kernel_thread": ("is a kernel thread", "Name a program's process"),
              "zombie": ("is a zombie", "Name a process that still runs")}
PROTECTED = {"another_user": ("is another user's (user ID 54321)", "as that user, or as root"),
             "not_dumpable": ("PR_SET_DUMPABLE", "as root"),
             "set_id": ("is set-user-ID", "as root"),
             "32_bit": ("is a 32-bit program", "64-bit build")}
