"""Gives the tests the archive, and ends their run with the table of systems."""
import os
from pathlib import Path

import pytest

from systems.table import table_of
from systems.userlands import made_by


@pytest.fixture(scope="session")
def archive():
    return Path(os.environ.get("CALLSIFT_ARCHIVE") or made_by("archive"))


def pytest_unconfigure(config):
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    outcomes = ("passed", "failed", "error", "skipped")
    for line in table_of([report for name in outcomes for report in terminal.stats.get(name, [])]):
        terminal.write_line(line)
