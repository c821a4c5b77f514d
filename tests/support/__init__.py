"""The harness that the Python tests, benchmarks and calibrations share."""
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
GOLDEN = ROOT / "tests/golden"
