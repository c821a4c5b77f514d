"""Hosts on a network of their own. Each has its own name, PIDs, /run and /dev/shm, and they share
all other files, as a cluster's nodes do. No route leads out."""
import contextlib
import subprocess
import time

from support.commands import PATIENCE_S

LOGIN = "login"
NODES = ["node1", "node2"]
ADDRESSES = {name: f"192.0.2.{n}" for n, name in enumerate([LOGIN, *NODES], 1)}
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/dev/shm", "TMPDIR": "/dev/shm",
               "HWLOC_COMPONENTS": "-gl"}  # or MPI would knock at the machine's X servers
AS_USER = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]

# `cat` is PID 1. It reaps orphans, and when our pipe closes, all on the host ends with it.
BOOT = """
hostname "$1"
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mount -t sysfs sysfs /sys
printf '%s\\n' "$2" >/run/hosts
printf '%s: files\\n' passwd group hosts >/run/nsswitch.conf
for name in hosts nsswitch.conf; do mount --bind /run/$name /etc/$name; done
ip link set lo up
echo up
exec env --ignore-signal=CHLD cat
"""


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.1)


class Host:
    def __init__(self, name):
        self.name = name
        names = "\n".join(["127.0.0.1 localhost", *(f"{ip} {n}" for n, ip in ADDRESSES.items())])
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child", "sh",
             "-ec", BOOT, "boot", name, names], env=ENVIRONMENT, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"up\n", f"{name} did not come up"
        self.started = []

    def start(self, *command, folder="/", root=False, env=None):
        """Runs it as `nobody`, with its two outputs in one pipe."""
        pid = self.holder.pid
        words = ["nsenter", f"--target={pid}", "--net", "--uts", "--ipc", "--mount",
                 f"--pid=/proc/{pid}/ns/pid_for_children", *([] if root else AS_USER), "env",
                 f"--chdir={folder}", *command]
        self.started.append(subprocess.Popen(
            [str(word) for word in words], env={**ENVIRONMENT, **(env or {})}, errors="replace",
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT))
        return self.started[-1]

    def run(self, *command, **options):
        return output_of(self.start(*command, **options))

    def close(self):
        self.holder.stdin.close()
        for process in [*self.started, self.holder]:
            process.wait(PATIENCE_S)
            process.stdout.close()


def output_of(process):
    output = process.communicate(timeout=PATIENCE_S)[0]
    assert process.returncode == 0, output
    return output


@contextlib.contextmanager
def connected_hosts():
    """Yields the hosts by name. The nodes have run the same commands, so their next PIDs agree."""
    with contextlib.ExitStack() as stack:
        hosts = {name: stack.enter_context(contextlib.closing(Host(name))) for name in ADDRESSES}
        login = hosts[LOGIN]
        login.run("ip", "link", "add", "eth0", "type", "bridge", root=True)
        for node in NODES:
            # From outside, since no host can name another's namespace.
            subprocess.run(["ip", "link", "add", node, "netns", str(login.holder.pid), "type",
                            "veth", "peer", "eth0", "netns", str(hosts[node].holder.pid)],
                           env=ENVIRONMENT, check=True, timeout=PATIENCE_S)
            login.run("ip", "link", "set", node, "master", "eth0", "up", root=True)
        for name, host in hosts.items():
            host.run("ip", "address", "add", f"{ADDRESSES[name]}/24", "dev", "eth0", root=True)
            host.run("ip", "link", "set", "eth0", "up", root=True)
        yield hosts
