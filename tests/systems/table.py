"""Sums up pytest's reports as a Markdown table, with a row for each system."""
from collections import defaultdict

from systems.catalog import SYSTEMS


def row_of(name, reports):
    hazards, others = defaultdict(set), set()
    walked = complete = 0
    for report in reports:
        facts = dict(report.user_properties)
        (hazards[facts["hazard"]] if "hazard" in facts else others).add(report.outcome)
        if "stacks" in facts:
            walked += facts["stacks"]["walked"]
            complete += facts["stacks"]["complete"]
    # A hazard has passed only if it did so in every mode.
    passed = sum(outcomes == {"passed"} for outcomes in hazards.values())
    not_applicable = sum(outcomes == {"skipped"} for outcomes in hazards.values())
    job = "not run" if not others else "failed" if others & {"failed", "error"} else "passed"
    whole = f"{complete / walked:.1%} of {walked:,}" if walked else "none taken"
    return (f"| {name} | {job} | {passed} | {len(hazards) - not_applicable} | {not_applicable} "
            f"| {whole} |")


def table_of(reports):
    by_system = defaultdict(list)
    for report in reports:
        # By its name, since a system that could not be made has run no fixture.
        by_system[report.nodeid.partition("::Test_")[2].partition("::")[0]].append(report)
    rows = [row_of(name, by_system[name]) for name in SYSTEMS if name in by_system]
    return rows and [
        "", "| System | Main job | Hazards passed | Run | Not applicable | Whole stacks |",
        "|---|---|--:|--:|--:|--:|", *rows]
