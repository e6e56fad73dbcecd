"""Conversion of GazeArray messages to observations, and of fused estimates to a GazeArray."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaze_ros.fusion.algebra import (
    Quaternion,
    Vector,
    multiply_quaternions,
    normalize_quaternion,
    rotate_vector,
)
from gaze_ros.fusion.fuser import FusedGaze
from gaze_ros.fusion.observation import Observation
from gaze_ros.io.messages.gaze_messages import (
    GAZE,
    GAZE_ARRAY,
    create_geometry_message,
    register_types,
)
from gaze_ros.io.messages.serialization import Message, create_message, get_stamp_ns
from gaze_ros.io.messages.transforms import get_xyz, is_rotation
from gaze_ros.units import NANOSECONDS_PER_SECOND
from gaze_ros.vision.config import MAX_FACES

_MAX_RANGE_M = 1000.0
_MAX_VARIANCE_DEG2 = 1e6


class CameraPose(NamedTuple):
    """The pose of a camera's optical frame in the output frame, in meters."""

    translation: Vector = (0.0, 0.0, 0.0)
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)


def get_quaternion(quaternion: Message) -> Quaternion:
    """Return a nonzero Quaternion message as a tuple of unit norm."""
    return normalize_quaternion(quaternion.x, quaternion.y, quaternion.z, quaternion.w)


def create_observations(camera: str, message: Message, pose: CameraPose) -> list[Observation]:
    """Return the gazes in the GazeArray `message` of `camera`, transformed by its `pose`.

    A gaze is skipped unless it has a finite origin, unit orientations and a positive definite
    covariance.
    """
    stamp_s = get_stamp_ns(message) / NANOSECONDS_PER_SECOND
    (offset_x, offset_y, offset_z), rotation = pose
    observations = []
    for gaze in message.gazes[:MAX_FACES]:
        x, y, z = rotate_vector(rotation, get_xyz(gaze.origin))
        range_m = math.hypot(x, y, z)
        xx, xy, _, yy = gaze.covariance.tolist()
        if (
            0 < range_m < _MAX_RANGE_M
            and 0 < xx + yy < _MAX_VARIANCE_DEG2
            and xx * yy - xy * xy > 1e-6 * (xx + yy) ** 2
            and is_rotation(gaze.gaze_orientation)
            and is_rotation(gaze.head_orientation)
        ):
            observation = Observation(
                camera,
                gaze.id,
                stamp_s,
                (x + offset_x, y + offset_y, z + offset_z),
                (x / range_m, y / range_m, z / range_m),
                range_m,
                multiply_quaternions(rotation, get_quaternion(gaze.gaze_orientation)),
                (xx, xy, yy),
                multiply_quaternions(rotation, get_quaternion(gaze.head_orientation)),
                gaze.depth_used,
                gaze.eyes_seen,
                has_landmarks=not math.isnan(gaze.openness[0]),
                payload=(gaze, rotation),
            )
            observations.append(observation)
    return observations


def create_fused_gaze_array(
    header: Message, gazes: Sequence[FusedGaze], person_ids: Sequence[str], calibrated: bool
) -> Message:
    """Return a GazeArray of `gazes`, whose observations are from `create_observations`."""
    register_types()
    messages = [_create_gaze_message(*pair) for pair in zip(gazes, person_ids, strict=True)]
    return create_message(GAZE_ARRAY, header, calibrated, messages)


def _create_gaze_message(gaze: FusedGaze, person_id: str) -> Message:
    source, rotation = gaze.source.payload
    xx, xy, yy = gaze.covariance
    direction = raw_direction = create_geometry_message("Vector3", gaze.direction)
    if source.profile:
        raw_vector = rotate_vector(rotation, get_xyz(source.raw_direction))
        raw_direction = create_geometry_message("Vector3", raw_vector)
    return create_message(
        GAZE,
        id=person_id,
        origin=create_geometry_message("Point", gaze.origin),
        direction=direction,
        raw_direction=raw_direction,
        gaze_orientation=create_geometry_message("Quaternion", gaze.gaze_orientation),
        head_orientation=create_geometry_message("Quaternion", gaze.head_orientation),
        covariance=np.array((xx, xy, xy, yy), "f4"),
        sigma=math.sqrt(xx + yy),
        depth_used=any(view.depth_used for view in gaze.observations),
        eyes_seen=any(view.eyes_seen for view in gaze.observations),
        box=source.box,
        pupils=source.pupils,
        openness=source.openness,
        confidence=source.confidence,
        profile=source.profile,
        surface_distance=source.surface_distance,
    )
