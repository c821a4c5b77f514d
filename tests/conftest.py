"""Fixtures that every Python test shares. CALLSIFT_BUILD names the build folder under test."""
import os
import tempfile
from pathlib import Path

import pytest

from support import ROOT
from support.reading import Reader
from support.recording import Bench


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("CALLSIFT_BUILD", ROOT / "build-test")).resolve()


@pytest.fixture
def reader(build, tmp_path):
    return Reader(build, tmp_path)


@pytest.fixture(scope="session")
def bench(build):
    with tempfile.TemporaryDirectory(prefix="callsift-tests-") as folder:
        yield Bench(build, folder)
