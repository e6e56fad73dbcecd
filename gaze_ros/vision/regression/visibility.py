"""Eye visibility. If neither eye is visible, the head direction is reported as the gaze."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.regression.cascade import OCCLUSION
from gaze_ros.vision.regression.encoder import QUALITY_COLUMN_COUNT
from gaze_ros.vision.regression.state import (
    EYE_DISTANCE_MM,
    EYE_ROWS,
    LOWER_LID,
    UPPER_LID,
    compute_face_frame,
    get_row,
)

_FULL_APERTURE_MM = 11.0
"""The eyelid distance at an openness of 1."""
_MIN_OPENNESS = 0.25
_OPEN_PROBABILITY_RANGE = (0.7, 0.9)
"""On validation samples, 1% of open eyes are rated below the first, and most above the second."""
_LOWERED_LID_OPENNESS = 0.45
"""The least openness of an eye that is certainly open. A look down is then no closure."""
_MAX_OCCLUSION_PROBABILITY = 0.35
"""Above this, on validation renders, the head direction is about as accurate as the gaze."""
_MIN_CONFIDENCE = 0.5
"""Below this the fit is probably misaligned, for example on the brows above a blindfold."""
_MIN_CONFIDENCE_WITH_ENCODER = 0.15
"""The encoder realigns the eyes and rates them itself, but its training has no non-faces."""
_MIN_EYE_DISTANCE_PX = 10.0
_MAX_VOTE_VARIANCE = math.radians(20) ** 2
"""The vote variance in rad², in the crop's frame, of eyes that carry no gaze information."""


@kernel
def compute_openness(state: FloatArray) -> FloatArray:
    """Return the (2,) openness of the eyes in `state`, from 0 (closed) to 1."""
    openness = np.empty(2)
    axis = compute_face_frame(state)[1]
    for eye in range(2):
        start = eye * EYE_ROWS
        aperture = get_row(state, start + LOWER_LID) - get_row(state, start + UPPER_LID)
        aperture_mm = (aperture * axis.conjugate()).imag / (abs(axis) * abs(axis))
        openness[eye] = min(max(aperture_mm / _FULL_APERTURE_MM, 0.0), 1.0)
    return openness


@kernel
def correct_openness(openness: float, open_probability: float) -> float:
    """Return an eye's geometric `openness` after the encoder's `open_probability`.

    Landmarks take dark lashes for an open eye, and the lids of a steep look down for a closed one.
    """
    low, high = _OPEN_PROBABILITY_RANGE
    min_openness = _LOWERED_LID_OPENNESS * min((open_probability - low) / (high - low), 1.0)
    return max(openness * min(open_probability / low, 1.0), min_openness)


@kernel
def are_eyes_seen(
    openness: FloatArray,
    confidence: float,
    eye_quality: FloatArray,
    source_scale: float,
    covariance: FloatArray,
) -> bool:
    """Return whether at least one eye is visible enough to estimate the gaze.

    `openness` and `eye_quality` are from `analyze_eyes`, `source_scale` is the crop's, and
    `covariance` is the (2, 2) covariance from `vote_gaze`.
    """
    has_encoder = eye_quality.shape[2] == QUALITY_COLUMN_COUNT
    is_any_eye_visible = False
    for eye in range(2):
        occlusion = 0.0
        for hypothesis in range(len(eye_quality)):
            occlusion += eye_quality[hypothesis, -eye, OCCLUSION] / len(eye_quality)
        if openness[eye] > _MIN_OPENNESS and occlusion < _MAX_OCCLUSION_PROBABILITY:
            is_any_eye_visible = True
    return (
        is_any_eye_visible
        and confidence >= (_MIN_CONFIDENCE_WITH_ENCODER if has_encoder else _MIN_CONFIDENCE)
        and source_scale * EYE_DISTANCE_MM >= _MIN_EYE_DISTANCE_PX
        and covariance[0, 0] + covariance[1, 1] < _MAX_VOTE_VARIANCE
    )
