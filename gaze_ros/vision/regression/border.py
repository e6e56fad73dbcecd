"""The gaze uncertainty that results from an eye at the image border."""

from __future__ import annotations

import math

from gaze_ros.vision.regression.inputs import EyePair
from gaze_ros.vision.regression.state import EYE_DISTANCE_MM

_EYE_HALF_WIDTH_MM = 15.0
_EYE_HALF_HEIGHT_MM = 6.0
_UNREAD_EYE_DEVIATION_RAD = math.radians(18)
"""The per-axis deviation of an eye's gaze from the head direction in the training data."""


def compute_border_variance(eyes: EyePair, image_shape: tuple[int, ...]) -> float:
    """Return the variance in rad² to add to each gaze axis for eyes that the border cuts.

    The gaze is the mean of two eyes, and a cut eye's estimate is no better than the prior. The
    weight of an eye rises from 0 where its outline touches the border to 1 where its center does.

    Args:
        eyes: The fitted eye centers, in pixels.
        image_shape: The image's height and width.
    """
    center, margin = eyes.center, eyes.size + 1
    if (
        margin < center.real < image_shape[1] - margin
        and margin < center.imag < image_shape[0] - margin
    ):
        return 0.0
    (left_x, left_y), (right_x, right_y) = centers = eyes.points
    roll = math.atan2(right_y - left_y, right_x - left_x)
    pixels_per_mm = eyes.size / EYE_DISTANCE_MM
    cosine = math.cos(roll) * pixels_per_mm
    sine = math.sin(roll) * pixels_per_mm
    half_width = math.hypot(_EYE_HALF_WIDTH_MM * cosine, _EYE_HALF_HEIGHT_MM * sine)
    half_height = math.hypot(_EYE_HALF_WIDTH_MM * sine, _EYE_HALF_HEIGHT_MM * cosine)
    variance = 0.0
    for x, y in centers:
        margin_x = min(x, image_shape[1] - 1 - x) / half_width
        margin_y = min(y, image_shape[0] - 1 - y) / half_height
        weight = min(max(1 - min(margin_x, margin_y), 0.0), 1.0)
        variance += weight * (_UNREAD_EYE_DEVIATION_RAD / 2) ** 2
    return variance
