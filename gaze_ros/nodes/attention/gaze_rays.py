"""Conversion of Gaze messages, from any publisher, to gaze rays."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.attention.sight import Sight
from gaze_ros.io.messages.serialization import Message
from gaze_ros.io.messages.transforms import get_rotation, get_xyz


def create_gaze_rays(message: Message) -> list[Sight]:
    """Return one gaze ray for each id in the GazeArray `message`, in the frame of its header.

    A gaze is skipped unless its origin, direction and sigma are finite. Without a consistent
    `gaze_orientation` and a positive definite `covariance`, the error is isotropic, from `sigma`.
    """
    gaze_rays = filter(None, map(_create_gaze_ray, message.gazes))
    return list({gaze_ray.id: gaze_ray for gaze_ray in gaze_rays}.values())


def _create_gaze_ray(gaze: Message) -> Sight | None:
    origin = get_xyz(gaze.origin)
    norm = math.hypot(*get_xyz(gaze.direction))
    if not (0 < norm < math.inf and math.hypot(*origin, gaze.sigma) < math.inf):
        return None
    direction = np.array(get_xyz(gaze.direction)) / norm

    axes = get_rotation(gaze.gaze_orientation)
    has_orientation = axes[:, 2] @ direction > 1 - 1e-6
    if not has_orientation:
        axes[:, :2] = np.linalg.svd(direction[None])[2][1:].T
    axes[:, 2] = direction

    xx, xy, _, yy = gaze.covariance.tolist()
    if has_orientation and xx > 0 and xy * xy < xx * yy < math.inf:
        covariance = np.array([[xx, xy], [xy, yy]])
    else:
        covariance = np.eye(2) * (gaze.sigma**2 / 2)
    openness = float(np.fmax(*gaze.openness))
    return Sight(gaze.id, np.array(origin), axes, covariance, openness, gaze.surface_distance)
