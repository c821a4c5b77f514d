"""stress-ng's stressors, each of which works one part of the kernel's interface for a second."""
import re
import subprocess
from pathlib import Path

import sandbox

PATIENCE_S = 60

LEFT_OUT = {name: reason for reason, names in {
    "changes the kernel's settings, or the hardware's":
        "apparmor bind-mount binderfs cpu-online efivar idle-page ioport loop memhotplug quota "
        "ramfs rtc smi swap tun umount uprobe",
    "can stop or restart the machine": "reboot softlockup watchdog",
    "opens every device or kernel file that it finds": "bad-ioctl dev pci procfs sysfs",
    "makes system calls, or runs code, at random": "enosys opcode sysinval",
    "takes memory that no limit of a process counts, until there is none":
        "dev-shm forkheavy mlockmany mmapfork oom-pipe resources tmpfs",
    "sends raw packets": "icmp-flood rawpkt rawsock rawudp",
}.items() for name in names.split()}


def names() -> list[str]:
    return subprocess.check_output(["stress-ng", "--stressors"], text=True).split()


def command(name: str) -> list[str]:
    return ["stress-ng", f"--{name}", "1", "--timeout", "1", "--verify", "--verbose",
            "--metrics-brief"]


def findings(name: str, scratch: Path) -> set[str]:
    """stress-ng starts a child that has died again, and only mentions it."""
    output = (scratch / sandbox.OUTPUT).read_text(errors="replace")
    complaints = re.findall(r"(?m)^stress-ng: (?:fail|error):.*|child died.*|terminated on.*",
                            output)
    found = {re.sub(r"0x[0-9a-f]+|\d+", "N", complaint) for complaint in complaints}
    # The work of sockdiag is to list local sockets, and the recorder's is the only one there.
    if name != "sockdiag" and re.search(rf"metrc: \[\d+\] {re.escape(name)} +[1-9]", output):
        found.add("did some work")
    return found
