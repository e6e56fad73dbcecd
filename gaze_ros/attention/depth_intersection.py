"""Intersection of a gaze ray with the depth image."""

from __future__ import annotations

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import DepthSource
from gaze_ros.type_aliases import FloatArray

_SAMPLE_DISTANCES_M = np.geomspace(0.2, 6.0, 128)
"""Distances along the gaze. They start beyond the person's face."""
_MIN_DEPTH_M = 0.1
_SURFACE_THICKNESS_M = 0.1
"""A ray deeper behind a surface than this plus one step passes behind it."""
_MAX_PENETRATION_M = _SURFACE_THICKNESS_M + np.gradient(_SAMPLE_DISTANCES_M)


def compute_surface_distance(
    origin: FloatArray, gaze: FloatArray, depth: DepthSource | None, camera: Camera
) -> float:
    """Return the distance in meters to the first visible surface, or 0 if there is none.

    `origin` (meters) and the unit vector `gaze` are (3,), in the optical frame of `camera`.
    """
    if depth is None or origin[2] <= _MIN_DEPTH_M:
        return 0.0
    points = origin + _SAMPLE_DISTANCES_M[:, None] * gaze
    points = points[points[:, 2] > _MIN_DEPTH_M]
    penetration_m = points[:, 2] - depth.sample(camera.project(points))
    hit_indices = np.flatnonzero(
        (penetration_m >= 0) & (penetration_m < _MAX_PENETRATION_M[: len(penetration_m)])
    )
    if not len(hit_indices):
        return 0.0
    first_hit = hit_indices[0]
    if not (first_hit and -_MAX_PENETRATION_M[first_hit] < penetration_m[first_hit - 1] < 0):
        return float(_SAMPLE_DISTANCES_M[first_hit])
    return float(
        np.interp(
            0,
            penetration_m[first_hit - 1 : first_hit + 1],
            _SAMPLE_DISTANCES_M[first_hit - 1 : first_hit + 1],
        )
    )
