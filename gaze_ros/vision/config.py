"""The estimator's configuration and limits."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from gaze_ros.errors import InputError, validate_choice, validate_range

DETECTORS = ("auto", "yunet", "builtin", "haar")
MAX_FACES = 64
MAX_IMAGE_SIDE = 16384
MAX_IMAGE_PIXELS = 2**26


def validate_image_size(width: int, height: int) -> None:
    """Raise `InputError` if an image of `width` by `height` pixels is empty or too large."""
    if min(width, height) <= 0:
        raise InputError(f"image size {width}x{height} is invalid")
    if width * height > MAX_IMAGE_PIXELS or max(width, height) > MAX_IMAGE_SIDE:
        raise InputError(
            f"the image is {width}x{height}; it may have at most {MAX_IMAGE_PIXELS} pixels,"
            f" and at most {MAX_IMAGE_SIDE} a side"
        )


@dataclass(frozen=True)
class EstimatorConfig:
    """The settings of a `GazeEstimator`. An invalid value raises `InputError`."""

    detector: str = "auto"
    """`auto` is YuNet if its file has been fetched, and `builtin` otherwise."""
    model: Path | str | None = None
    """A gaze model from `gaze-ros train`; None is the shipped one."""
    max_faces: int = 16
    """The largest faces are kept."""
    search_period: float = 0.28
    """Seconds between searches for new faces."""
    memory: float = 1.5
    """Seconds for which a lost track keeps its id."""
    smoothing: bool = True
    """Filter the tracked gaze during fixations, blinks and the handover to the head."""
    head_model: Path | str | None = None
    """A head model from `gaze-ros train`; None is the shipped one."""

    def __post_init__(self) -> None:
        validate_choice("detector", self.detector, DETECTORS)
        validate_range("max_faces", self.max_faces, 1, MAX_FACES)
        validate_range("search_period", self.search_period, 0, 60, "s")
        validate_range("memory", self.memory, 0, 60, "s")
