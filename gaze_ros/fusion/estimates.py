"""Covariance-weighted fusion of one person's observations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import attrgetter

from gaze_ros.fusion.algebra import (
    Quaternion,
    Vector,
    invert_quaternion,
    multiply_quaternions,
    normalize_quaternion,
    solve_ray_system,
)
from gaze_ros.fusion.observation import Observation

SHARED_ERROR_FRACTION = 0.5
"""The fraction of the best view's covariance that is common to all views, such as angle kappa."""
_HEAD_SHARED_ERROR_FRACTION = 0.96
"""Without the eyes, almost all of the error is their rotation in the head, which no view sees."""
_GAZE_SPEED_DEG_S = 60.0
"""An older view's error grows at this rate."""
_WALKING_SPEED_M_S = 1.0
_MAX_SQUARED_DISTANCE = 13.8
"""The 99.9% quantile of chi-squared with 2 degrees of freedom."""
_get_stamp_s = attrgetter("stamp_s")


def fuse_origins(observations: Sequence[Observation]) -> Vector:
    """Return the most probable origin. Views without depth are thereby triangulated."""
    latest_s = max(map(_get_stamp_s, observations))
    diagonal = x = y = z = 0.0
    terms = []
    for observation in observations:
        variance, radial_variance = observation.position_variances
        variance += (_WALKING_SPEED_M_S * (latest_s - observation.stamp_s)) ** 2
        # The information matrix is I / variance + scale * outer(ray, ray).
        scale = 1 / (variance + radial_variance) - 1 / variance
        (a, b, c), (u, v, w) = observation.origin, observation.ray
        projection = scale * (a * u + b * v + c * w)
        x += a / variance + projection * u
        y += b / variance + projection * v
        z += c / variance + projection * w
        diagonal += 1 / variance
        if scale:
            terms.append((scale, observation.ray))
    if not terms:
        return x / diagonal, y / diagonal, z / diagonal
    return solve_ray_system(diagonal, terms, (x, y, z))


def fuse_head_orientations(observations: Sequence[Observation]) -> Quaternion:
    """Return the mean head orientation, weighted by the inverse gaze variance."""
    x = y = z = w = 0.0
    for observation in observations:
        a, b, c, d = observation.head_orientation
        weight = math.copysign(1 / observation.gaze_variance, a * x + b * y + c * z + d * w)
        x, y, z, w = x + weight * a, y + weight * b, z + weight * c, w + weight * d
    return normalize_quaternion(x, y, z, w)


def fuse_gazes(
    observations: Sequence[Observation],
) -> tuple[Quaternion, tuple[float, float, float]]:
    """Return the fused `gaze_orientation` and `covariance`.

    Each view's error is a part that all views share plus an independent part, and only the latter
    averages out. A view that contradicts the best one is ignored, as is a view without the eyes
    while another has them.
    """
    views = [view for view in observations if view.eyes_seen] or observations
    if len(views) == 1:
        return views[0].gaze_orientation, views[0].covariance
    latest_s = max(map(_get_stamp_s, views))
    variances = [
        view.gaze_variance + (_GAZE_SPEED_DEG_S * (latest_s - view.stamp_s)) ** 2 for view in views
    ]
    best_variance = min(variances)
    best = views[variances.index(best_variance)]
    shared_fraction = SHARED_ERROR_FRACTION if best.eyes_seen else _HEAD_SHARED_ERROR_FRACTION
    to_best = invert_quaternion(best.gaze_orientation)

    # Sum the information matrices and vectors in the tangent plane of the best view.
    sum_xx = sum_xy = sum_yy = sum_x = sum_y = 0.0
    for view, variance in zip(views, variances):
        x, y, twist = _decompose_rotation(multiply_quaternions(to_best, view.gaze_orientation))
        if x * x + y * y > _MAX_SQUARED_DISTANCE * (variance + best_variance) / 2:
            continue
        xx, xy, yy = view.covariance
        anisotropy = complex((xx - yy) / 2, xy) * twist * twist
        xx, xy, yy = variance / 2 + anisotropy.real, anisotropy.imag, variance / 2 - anisotropy.real
        independent_fraction = 1 - shared_fraction * best_variance / variance
        scale = 1 / (independent_fraction * (xx * yy - xy * xy))
        sum_xx += scale * yy
        sum_xy -= scale * xy
        sum_yy += scale * xx
        sum_x += scale * (yy * x - xy * y)
        sum_y += scale * (xx * y - xy * x)
    determinant = sum_xx * sum_yy - sum_xy * sum_xy
    xx, xy, yy = sum_yy / determinant, -sum_xy / determinant, sum_xx / determinant
    x, y = math.radians(xx * sum_x + xy * sum_y), math.radians(xy * sum_x + yy * sum_y)
    angle = math.hypot(x, y)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    swing = (-y * scale, x * scale, 0.0, math.cos(angle / 2))
    shared_xx, shared_xy, shared_yy = (shared_fraction * value for value in best.covariance)
    covariance = (xx + shared_xx, xy + shared_xy, yy + shared_yy)
    return multiply_quaternions(best.gaze_orientation, swing), covariance


def _decompose_rotation(rotation: Quaternion) -> tuple[float, float, complex]:
    """Return the x and y angles by which `rotation` moves z, in degrees, and exp(i * twist)."""
    x, y, z, w = rotation
    offset_x, offset_y = x * z + w * y, y * z - w * x
    if not (offset := math.hypot(offset_x, offset_y)):
        # z is unchanged, or reversed.
        return (0.0, 0.0, complex(w, z) ** 2) if w or z else (180.0, 0.0, 1)
    scale = math.degrees(2 * math.atan2(math.hypot(x, y), math.hypot(z, w))) / offset
    return offset_x * scale, offset_y * scale, complex(w, z) ** 2 / (w * w + z * z)
