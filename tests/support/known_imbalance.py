"""Checks a report of two ranks of uneven_ranks.c against what the ranks measured themselves."""
import math
import re

from support.recording import TICK_US


def is_near(seen, truth, rank):
    """On a busy machine ticks are missed, and their time is in no function."""
    noise = 4 * math.sqrt(truth * TICK_US)
    return truth - rank["unknown"] - noise <= seen <= truth + noise


def check_imbalance(document, output):
    """Takes `report --by rank --no-inline --json`. Returns the name of the rank that did most."""
    work = {row["name"]: row["total"] for row in document["imbalance"]}
    early, late = sorted(document["ranks"], key=lambda rank: rank["work"])
    least, most = sorted(1e6 * float(time) for time in re.findall(r"(?m)^[01] ([\d.]+)$", output))
    figures = f"{document['ranks']} {work['solve']}, but truly {least} and {most}"
    assert is_near(work["solve"]["min"], least, early), figures
    assert is_near(work["solve"]["max"], most, late), figures
    assert is_near(early["work"], least * 5 / 3, early), figures
    assert document["imbalance"][0]["name"] == "solve"
    assert not any("MPI_" in name for name in work)
    assert any("MPI_Barrier" in site["call"] and site["function"] == "main"
               for site in document["spinning"])
    return work["solve"]["max_rank"]
