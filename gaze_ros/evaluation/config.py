"""Scoring configuration. The CLI imports this module for --help, so it must load quickly."""

from __future__ import annotations

import math
from dataclasses import dataclass

from gaze_ros.errors import InputError, validate_choice

BETWEEN_ROWS = ("auto", "hold", "interpolate")
FACE_CHOICES = ("nearest", "leftmost", "rightmost")
DATASETS = {
    "columbia": "read_columbia",
    "bioid": "read_bioid",
    "biwi": "read_biwi",
    "cleardepth": "read_cleardepth",
    "mpiifacegaze": "read_mpiifacegaze",
    "mpiigaze": "read_mpiigaze",
    "eyediap": "read_eyediap",
}
"""The reader in `datasets` for each --dataset value, by name so that --help loads no NumPy."""
READY_LOG_MESSAGE = "ready for the bag"
"""The message that score_node logs when playback can start."""


@dataclass(frozen=True)
class ScoringConfig:
    """How results are aligned and associated with ground truth."""

    offset: float = 0.0
    """Seconds added to the ground-truth stamps."""
    between_rows: str = "auto"
    """One of `BETWEEN_ROWS`: how ground truth is resampled between its rows."""
    face: str | None = None
    """One of `FACE_CHOICES`: the face that is scored when ground truth has no position."""
    show_faces: bool = False

    def __post_init__(self) -> None:
        validate_choice("between_rows", self.between_rows, BETWEEN_ROWS)
        if self.face is not None:
            validate_choice("face", self.face, FACE_CHOICES)
        if not math.isfinite(self.offset):
            raise InputError(f"the offset is {self.offset}; it must be a number of seconds")
