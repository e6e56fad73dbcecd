"""Accessors for the vectors, rotations, poses and frame ids in ROS messages."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.geometry.quaternions import quaternion_to_matrix
from gaze_ros.io.messages.serialization import Message
from gaze_ros.type_aliases import FloatArray


def get_xyz(vector: Message) -> tuple[float, float, float]:
    """Return the x, y and z fields of `vector`."""
    return vector.x, vector.y, vector.z


def is_unit_quaternion(x: float, y: float, z: float, w: float) -> bool:
    """Return whether the norm is within 0.1 of 1, which allows for hand-rounded values."""
    return 0.9 < math.hypot(x, y, z, w) < 1.1


def is_rotation(quaternion: Message) -> bool:
    """Return whether the Quaternion message `quaternion` has unit norm."""
    return is_unit_quaternion(*get_xyz(quaternion), quaternion.w)


def is_orientation_set(quaternion: Message) -> bool:
    """Return whether `quaternion` is not a message default: identity in ROS 2, zero in ROS 1."""
    return any(get_xyz(quaternion))


def get_rotation(quaternion: Message) -> FloatArray:
    """Return the (3, 3) rotation of a Quaternion message, or the identity if it is invalid."""
    if not is_rotation(quaternion):
        return np.eye(3)
    return quaternion_to_matrix(*get_xyz(quaternion), quaternion.w)


def get_pose(transform: Message) -> FloatArray:
    """Return the (4, 4) matrix of a Transform message, with the translation in meters."""
    pose = np.eye(4)
    pose[:3, :3] = get_rotation(transform.rotation)
    pose[:3, 3] = get_xyz(transform.translation)
    return pose


def normalize_frame_id(frame_id: str) -> str:
    """Return `frame_id` without leading slashes, as in tf2. The legacy id "0" becomes empty."""
    return "" if frame_id == "0" else frame_id.lstrip("/")
