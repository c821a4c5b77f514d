"""Starts Debian's Redis and PostgreSQL, on a Unix socket only, as a user who is not root."""
import contextlib
import os
import signal
import subprocess
from pathlib import Path

from support.commands import run
from support.odd_targets import as_user
from support.processes import wait_until


@contextlib.contextmanager
def started(*command, log):
    """Yields the process. Whatever is left of it and of its children is killed afterwards."""
    with open(log, "w") as output, subprocess.Popen(
            [str(word) for word in command], cwd=log.parent, env={"PATH": os.environ["PATH"]},
            stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True,
            **as_user()) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


class Server:
    def __init__(self, process, log, greeting):
        self.process, self.log = process, log
        wait_until(lambda: greeting in log.read_text() or process.poll() is not None)
        self.opening = log.read_text()
        assert process.poll() is None, self.opening

    def news(self):
        """What it has logged since it became ready."""
        return self.log.read_text().removeprefix(self.opening)


@contextlib.contextmanager
def redis(folder, through=()):
    """Its socket is `redis.sock` in the folder. It runs behind the words of `through`."""
    log = folder / "redis.log"
    with started(*through, "redis-server", "--port", 0, "--unixsocket", folder / "redis.sock",
                 "--save", "", log=log) as process:
        yield Server(process, log, "eady to accept connections")


def postgres_tool(name):
    """Debian keeps them off the path, in a folder for each version."""
    found = list(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return max(found, key=lambda path: float(path.parts[-3]), default=name)


@contextlib.contextmanager
def postgres(folder, through=()):
    """Its socket is in the folder. Its user and its database are both `postgres`."""
    log, data = folder / "postgres.log", folder / "data"
    run([postgres_tool("initdb"), "--no-sync", "--no-locale", "--auth=trust", "-U", "postgres",
         data], status=0, unprivileged=True, cwd=folder)
    # Nothing periodic, which would write to the log or start processes.
    settings = ["listen_addresses=", f"unix_socket_directories={folder}", "fsync=off",
                "autovacuum=off", "checkpoint_timeout=1d", "max_wal_size=100GB"]
    with started(*through, postgres_tool("postgres"), "-D", data,
                 *(f"--{each}" for each in settings), log=log) as process:
        try:
            yield Server(process, log, "ready to accept connections")
        finally:
            process.send_signal(signal.SIGQUIT)  # SIGKILL would leave its shared memory behind
            process.wait(30)
