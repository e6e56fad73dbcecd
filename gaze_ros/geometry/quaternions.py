"""Conversions between quaternions (x, y, z, w) and rotation matrices."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.type_aliases import FloatArray


def matrix_to_quaternion(rotation: FloatArray) -> tuple[float, float, float, float]:
    """Return the unit quaternion (x, y, z, w), with w >= 0, of a (3, 3) `rotation`."""
    (a, b, c), (d, e, f), (g, h, i) = rotation.tolist()
    # Row k is the quaternion times 4 q[k]. The largest diagonal entry is the best conditioned.
    rows = (
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    )
    x, y, z, w = rows[max(range(4), key=lambda index: rows[index][index])]
    norm = math.copysign(math.hypot(x, y, z, w), w)
    return x / norm, y / norm, z / norm, w / norm


def quaternion_to_matrix(x: float, y: float, z: float, w: float) -> FloatArray:
    """Return the (3, 3) rotation of a quaternion, which need not be normalized."""
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * (w * skew + skew @ skew) / (x * x + y * y + z * z + w * w)
