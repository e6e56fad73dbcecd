"""A head's box in the image, and its initial value from a detection or a known pose."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.distortion import point_to_pixel
from gaze_ros.geometry.vectors import add_scaled, dot, get_column, rotate_vector, to_vector
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.head.anatomy import FACE_AXES, HEAD_CENTER_MM, HEAD_HEIGHT_MM

_SELLION_TO_CENTER_M = tuple((HEAD_CENTER_MM @ FACE_AXES / 1000).tolist())
_STEP_M = 0.01
"""For the finite difference that gives the image scale at the head."""


class HeadBox(NamedTuple):
    """A square on the whole head."""

    center_px: tuple[float, float]
    """The center of the skull, whichever way the head faces."""
    size_px: float
    """The head's height from chin to crown."""
    roll_deg: float = 0.0
    """Clockwise in the image, from straight up to the head's up axis."""


def convert_yunet_box(box: Sequence[float], eyes: FloatArray) -> HeadBox:
    """Return the head for YuNet's (x, y, width, height) `box` and its (2, 2) `eyes`, in pixels."""
    x, y, width, height = box
    # The eyes leave the box's center on the side that the face turns to; the skull is opposite.
    eye_offset_px = (eyes[0, 0] + eyes[1, 0]) / 2 - (x + width / 2)
    return HeadBox((x + width / 2 - 1.2 * eye_offset_px, y + 0.42 * height), 1.15 * height)


def convert_haar_box(box: Sequence[float], facing: int = 0) -> HeadBox:
    """Return the head for a Haar cascade's (x, y, width, height) `box`, in pixels.

    `facing` is 0 for the frontal cascade, and -1 or 1 for a profile that faces image left or right.
    """
    x, y, width, height = box
    if facing:
        return HeadBox((x + (0.5 - 0.25 * facing) * width, y + 0.4 * height), 1.15 * height)
    return HeadBox((x + width / 2, y + 0.41 * height), 1.25 * height)


def project_head_box(
    camera: Camera, sellion: FloatArray, rotation: FloatArray, size_ratio: float = 1.0
) -> HeadBox:
    """Return the box of a head, such as that of a `Face`'s `origin` and `head_rotation`.

    `sellion` is (3,) meters and `rotation` is (3, 3) face axes, in the camera's optical frame.
    `size_ratio` is the head's size relative to an average one.
    """
    sellion, rotation = np.ascontiguousarray(sellion, float), np.ascontiguousarray(rotation, float)
    return HeadBox(*_project_head(camera.intrinsics, sellion, rotation, size_ratio))


@kernel
def _project_head(
    intrinsics: FloatArray, sellion: FloatArray, rotation: FloatArray, size_ratio: float
) -> tuple[tuple[float, float], float, float]:
    center_m = rotate_vector(rotation, _SELLION_TO_CENTER_M)
    center_m = add_scaled(center_m, to_vector(sellion), 1 / size_ratio)
    # Project the head's up axis, without its component along the line of sight.
    up = get_column(rotation, 2)
    up = add_scaled(up, center_m, -dot(up, center_m) / dot(center_m, center_m))
    top_m = add_scaled(center_m, up, _STEP_M / (math.sqrt(dot(up, up)) + 1e-9))
    x_px, y_px = point_to_pixel(intrinsics, center_m)
    top_x, top_y = point_to_pixel(intrinsics, top_m)
    size_px = math.hypot(top_x - x_px, top_y - y_px) * HEAD_HEIGHT_MM / 1000 / _STEP_M
    return (x_px, y_px), size_px, math.degrees(math.atan2(top_x - x_px, y_px - top_y))
