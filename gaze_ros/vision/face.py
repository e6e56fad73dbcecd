"""The estimator's result for one person in one image."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gaze_ros.type_aliases import FloatArray

EYE_IN_HEAD_COVARIANCE = np.diag([20.0, 16.0]) ** 2
"""Square degrees, horizontal then vertical: how far the gaze strays from the head's direction."""
_EYE_IN_HEAD_SIGMA = math.sqrt(EYE_IN_HEAD_COVARIANCE.trace())


@dataclass(frozen=True, eq=False)
class Face:
    """One person's gaze.

    3D values are in the camera's optical frame (x right, y down, z forward), in meters. Pixel
    centers lie at integer coordinates. Where there is a value per eye, image-left comes first.
    `pupils`, `eyelids` and `openness` are NaN if only the head was fitted, as in a profile.
    """

    id: int
    """Constant while the person is tracked, and never reused by the same estimator."""
    box: tuple[float, float, float, float]
    """The face's x, y, width and height in pixels."""
    pupils: FloatArray
    """(2, 2) pixels."""
    eyelids: FloatArray
    """(2, 8, 2) pixels: outer corner, three on the upper lid, inner corner, three on the lower."""
    origin: FloatArray
    """(3,) the sellion: the deepest point of the bridge of the nose."""
    gaze: FloatArray
    """(3,) unit vector from the eyes towards what they look at."""
    sigma: float
    """Degrees. 68% of angular errors are expected to fall within it."""
    covariance: FloatArray
    """(2, 2) square degrees: the error along the x and y axes of `gaze_rotation`."""
    head_rotation: FloatArray
    """(3, 3) whose columns are REP 155's face axes: x out of the face, z to the scalp."""
    openness: FloatArray
    """(2,) from 0 (closed) to 1 (wide open)."""
    confidence: float
    """From 0 to 1: that the landmarks fit a face or, without landmarks, that this is a head."""
    depth_used: bool
    """False: color alone was used, and the distance assumes an average face's size."""
    eyes_seen: bool
    """False: the eyes are closed, occluded, too small or averted; `gaze` follows the head."""
    model_id: str = ""
    """The `GazeEstimator.model_id` that produced this face; empty if unknown."""
    held_weight: float = 0.0
    """From 0 to 1: how much of the last gaze from the eyes remains, without `eyes_seen`."""
    embedding: FloatArray | None = field(default=None, repr=False)
    """(features,) float32: the encoder's features, for personal calibration; smoothed like `gaze`.

    None without `eyes_seen`, and for a model without an encoder. No output file or message has it.
    """

    @property
    def gaze_rotation(self) -> FloatArray:
        """(3, 3) whose columns are REP 155's gaze axes: z along the gaze, x right, y down."""
        return compute_gaze_axes(self.gaze, self.head_rotation)


def replace_fields(face: Face, **changes: Any) -> Face:
    """As `dataclasses.replace` at a fifth of its cost, without checking the names in `changes`."""
    copy = object.__new__(Face)
    copy.__dict__.update(face.__dict__, **changes)
    return copy


def discard_eye_gaze(face: Face) -> Face:
    """Return `face` with the head's direction as its gaze, as if its eyes were not seen."""
    return replace_fields(
        face,
        gaze=face.head_rotation[:, 0].copy(),
        sigma=_EYE_IN_HEAD_SIGMA,
        covariance=EYE_IN_HEAD_COVARIANCE.copy(),
        eyes_seen=False,
        embedding=None,
    )


def compute_gaze_axes(gaze: FloatArray, head_rotation: FloatArray) -> FloatArray:
    """Return the head's (3, 3) right, down and forward axes, minimally rotated onto (3,) `gaze`."""
    forward = left = up = 0.0
    for row in range(3):
        forward += head_rotation[row, 0] * gaze[row]
        left += head_rotation[row, 1] * gaze[row]
        up += head_rotation[row, 2] * gaze[row]
    axes = np.empty((3, 3))
    for row in range(3):
        bisector = (head_rotation[row, 0] + gaze[row]) / (1.0 + forward)
        axes[row, 0] = left * bisector - head_rotation[row, 1]
        axes[row, 1] = up * bisector - head_rotation[row, 2]
        axes[row, 2] = gaze[row]
    return axes
