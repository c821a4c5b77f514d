"""CPython's own tests, with none of their optional resources, such as the network."""
import re
import subprocess
from pathlib import Path

import sandbox

PATIENCE_S = 1200
LEFT_OUT: dict[str, str] = {}

RUNNER = ["/usr/bin/python3", "-m", "test"]


def names() -> list[str]:
    return subprocess.check_output([*RUNNER, "--list-tests"], text=True).split()


def command(name: str) -> list[str]:
    return [*RUNNER, "--use", "none", "--verbose", name]


def findings(name: str, scratch: Path) -> set[str]:
    """The cases that failed, and how many ran and were skipped. The runner's XML would say more,
    but asking for it breaks the tests that replace standard error."""
    output = (scratch / sandbox.OUTPUT).read_text(errors="replace")
    # Not the number of errors: one case may give one or two, as its threads race.
    found = [*re.findall(r"(?m)^(?:(?:ERROR|FAIL): \w+ \([\w.]+\)|Ran \d+ tests?)", output),
             *re.findall(r"(?m)^(?:OK|FAILED) \(.*?(skipped=\d+)", output)]
    return set(found) or {f"{name} ran no case"}
