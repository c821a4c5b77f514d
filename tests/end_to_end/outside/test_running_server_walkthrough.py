"""Runs the commands of docs/running-server.md, and checks what the page says that they show."""
import os
import re
import shutil

from support import ROOT
from support.commands import run
from support.outside import needs_perf
from support.recording import Recorded


def test_the_walkthrough_finds_the_hot_command(bench):
    needs_perf(bench)
    folder = bench.new_folder()
    shutil.copytree(ROOT / "examples", folder / "examples")
    *commands, shutdown = re.findall(r"^\$ (.*)", (ROOT / "docs/running-server.md").read_text(),
                                     re.MULTILINE)

    def output_of(command):
        done = run(["sh", "-c", command], cwd=folder, status=0, unprivileged=True,
                   env={"PATH": f"{bench.callsift.parent}:{os.environ['PATH']}", "COLUMNS": ""})
        return done.stdout + done.stderr

    try:
        _, _, summary, callers, callees, counts = map(output_of, commands)
    finally:
        output_of(shutdown)

    assert re.search(r"% +dictNext\b", summary), summary
    assert re.search(r"Caller.*\n.* keysCommand", callers), callers
    assert re.search(r"Callee.*\n(.*\n)*.* keysCommand", callees), callees
    # Which command is the hottest depends on the machine; what one call of each costs does not.
    calls = {name: int(count) for name, count in re.findall(r"cmdstat_(\w+):calls=(\d+)", counts)}
    recorded = Recorded(bench, folder / "redis")
    assert min(calls, key=calls.get) == "keys"
    assert (recorded.under("call", "keysCommand") / calls["keys"]
            > 100 * recorded.under("call", "getGenericCommand") / calls["get"] > 0)
