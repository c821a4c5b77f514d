"""CPython's own tests, with none of their optional resources, such as the network."""
import subprocess
from pathlib import Path
from xml.etree import ElementTree

PATIENCE_S = 1200
LEFT_OUT: dict[str, str] = {}

RUNNER = ["/usr/bin/python3", "-m", "test"]
RESULTS = "results.xml"


def names() -> list[str]:
    return subprocess.check_output([*RUNNER, "--list-tests"], text=True).split()


def command(name: str) -> list[str]:
    return [*RUNNER, "--use", "none", "--verbose", "--junit-xml", f"/tmp/{RESULTS}", name]


def findings(name: str, scratch: Path) -> set[str]:
    """What became of each case."""
    try:
        cases = ElementTree.parse(scratch / RESULTS).iter("testcase")
    except (OSError, ElementTree.ParseError):
        return {f"{name} left no results"}
    endings = {"error", "failure", "skipped"}
    return {f"{case.get('name')}: {'+'.join(sorted({part.tag for part in case} & endings)) or 'ok'}"
            for case in cases}
