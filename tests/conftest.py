"""Fixtures that every Python test shares. CALLSIFT_BUILD names the build folder under test."""
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("CALLSIFT_BUILD", ROOT / "build-test")).resolve()
