"""The inputs of fusion: one camera's estimates, in the common output frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from gaze_ros.fusion.algebra import Quaternion, Vector, solve_ray_system

_POSITION_VARIANCE_M2 = 0.04**2
_BEARING_SIGMA_RAD = 0.02
"""The error of a camera's orientation in TF."""
_COLOR_ONLY_RANGE_SIGMA = 0.12
"""The relative error of a distance that is inferred from the size of a face."""


@dataclass(slots=True, eq=False)
class Observation:
    """One camera's estimate of one person. Vectors are in the output frame, in meters."""

    camera: str
    person_id: str
    """The id that `camera` assigned."""
    stamp_s: float
    origin: Vector
    ray: Vector
    """The unit vector from the camera to `origin`."""
    range_m: float
    gaze_orientation: Quaternion
    """Its z axis is the gaze."""
    covariance: tuple[float, float, float]
    """xx, xy and yy in square degrees, along the axes of `gaze_orientation`."""
    head_orientation: Quaternion
    depth_used: bool
    eyes_seen: bool
    has_landmarks: bool
    """False for a head-only estimate. Closed eyes have landmarks, but are not `eyes_seen`."""
    payload: Any = None
    """The caller's data, which fusion does not read."""
    gaze_variance: float = field(init=False)
    """The trace of `covariance`, which is sigma squared."""
    position_variances: tuple[float, float] = field(init=False)
    """The isotropic variance of `origin` and the additional one along `ray`, in m²."""

    def __post_init__(self) -> None:
        self.gaze_variance = self.covariance[0] + self.covariance[2]
        bearing_sigma_m = _BEARING_SIGMA_RAD * self.range_m
        self.position_variances = (
            _POSITION_VARIANCE_M2 + bearing_sigma_m * bearing_sigma_m,
            0.0 if self.depth_used else (_COLOR_ONLY_RANGE_SIGMA * self.range_m) ** 2,
        )


def compute_squared_distance(first: Observation, second: Observation, motion_m: float) -> float:
    """Return the squared Mahalanobis distance of two origins, given a sigma of `motion_m`."""
    first_variance, first_radial = first.position_variances
    second_variance, second_radial = second.position_variances
    variance = first_variance + second_variance + motion_m**2
    if not (first_radial or second_radial):
        return math.dist(first.origin, second.origin) ** 2 / variance
    x, y, z = (a - b for a, b in zip(first.origin, second.origin))
    terms = ((first_radial, first.ray), (second_radial, second.ray))
    u, v, w = solve_ray_system(variance, terms, (x, y, z))
    return x * u + y * v + z * w
