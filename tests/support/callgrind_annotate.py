"""Reads a callgrind file through valgrind's own `callgrind_annotate`."""
import re
import subprocess


def annotate(exported, event="CpuUs", inclusive="no"):
    """Returns the total, and a (function, cost) pair for each row."""
    done = subprocess.run(
        ["callgrind_annotate", "--threshold=100", "--auto=no", "--show-percs=no",
         f"--show={event}", f"--sort={event}", f"--inclusive={inclusive}", exported],
        capture_output=True, text=True, timeout=60, cwd=exported.parent)
    assert (done.returncode, done.stderr) == (0, "")
    rows = [(place, int(cost.replace(",", "").replace(".", "0")))
            for cost, place in re.findall(r"^ *([\d,.]+) +(.*)$", done.stdout, re.MULTILINE)]
    assert rows[0][0].startswith("PROGRAM TOTALS")
    return rows[0][1], [(re.fullmatch(r".*?:(.*?)( \[\[?[^[]*\])?", place)[1], cost)
                        for place, cost in rows[1:]]
