"""The interface of a face detector."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.head.boxes import HeadBox

_MAX_OVERLAP = 0.3
"""The intersection over union at which non-maximum suppression drops a box."""


class DetectionMode(Enum):
    """The trade-off between recall and time."""

    FAST = auto()
    """A periodic search of a video frame."""
    LOCAL = auto()
    """A small region in which a face is expected."""
    FULL = auto()
    """A still image."""
    PROPOSAL = auto()
    """A downscaled still image. Low scores are kept, since they may mark very small faces."""


class Detection(NamedTuple):
    """An unverified face, in pixels."""

    box: HeadBox
    eyes: FloatArray
    """(2, 2) approximate eye centers, image-left first. They coincide for a profile."""
    score: float
    """From 0 to 1: the detector's own confidence, or 0 if it has none."""

    def transform(self, matrix: FloatArray) -> Detection:
        """Return the detection after the (2, 3) affine `matrix`, which rotates and scales."""
        linear, offset = matrix[:, :2], matrix[:, 2]
        x, y = (linear @ self.box.center_px + offset).tolist()
        size_px = self.box.size_px * float(np.hypot(*linear[:, 1]))
        roll_deg = self.box.roll_deg + float(np.degrees(np.arctan2(linear[1, 0], linear[0, 0])))
        return Detection(
            HeadBox((x, y), size_px, roll_deg), self.eyes @ linear.T + offset, self.score
        )


class Detector(Protocol):
    """Finds upright faces, frontal or in profile."""

    name: str
    min_confidence: float
    """The landmark fit's confidence that verifies a detection."""
    min_head_confidence: float
    """The head stage's confidence that verifies a detection."""
    min_rescored_score: float
    """A detection below `high_score` must reach this at `rescoring_head_size_px`."""
    high_score: float
    """A detection with this score needs little confirmation from the head stage."""
    min_face_width_px: float
    """The width of the smallest detectable face."""
    max_scale: float
    """The largest scale of a still image. Above 1, enlarging finds smaller faces."""
    local_head_size_px: float
    """The size to which a local search scales the expected head."""
    rescoring_head_size_px: float
    """The size at which its score is most reliable."""
    input_size: float
    """The square root of the pixel count of a periodic search."""
    size_multiple: int
    """Rounding an image side up to a multiple of this adds no time."""
    has_proposals: bool
    """Whether it supports `DetectionMode.PROPOSAL`."""
    uses_color: bool

    def detect(
        self, image: ImageArray, mode: DetectionMode, frontal_only: bool = False
    ) -> list[Detection]:
        """Return the faces in a BGR or gray `image`. `frontal_only` permits skipping profiles."""


class Candidates(NamedTuple):
    """The cells of a network's output that exceed a threshold, in pixels."""

    centers: FloatArray
    """(N, 2)."""
    sizes: FloatArray
    """(N, 2) widths and heights."""
    eyes: FloatArray
    """(N, 2, 2), as `Detection.eyes`."""
    scores: FloatArray


def select_cells(
    outputs: FloatArray, logits: FloatArray, min_logit: float
) -> tuple[FloatArray, FloatArray] | None:
    """Return the (N, 2) columns and rows, and the (N, channels) `outputs`, above `min_logit`.

    `logits` is (rows, columns). None means that no cell exceeds `min_logit`.
    """
    rows, columns = (logits > min_logit).nonzero()
    if not len(rows):
        return None
    return np.array([columns, rows], float).T, outputs[rows, columns].astype(float)


def suppress_overlaps(
    levels: Sequence[Candidates], min_score: float
) -> list[tuple[list[float], FloatArray, float]]:
    """Return the (x, y, width, height), eyes and score of what non-maximum suppression keeps.

    They are in descending order of score, and above `min_score`.
    """
    if not levels:
        return []
    centers, sizes, eyes, score_array = map(np.concatenate, zip(*levels))
    boxes, scores = np.hstack([centers - sizes / 2, sizes]).tolist(), score_array.tolist()
    indices = np.ravel(cv2.dnn.NMSBoxes(boxes, scores, min_score, _MAX_OVERLAP)).tolist()
    return [(boxes[index], eyes[index], scores[index]) for index in indices]
