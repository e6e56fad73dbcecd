"""Directories of the repository."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
FIXTURES_DIRECTORY = REPOSITORY_ROOT / "test/fixtures"
