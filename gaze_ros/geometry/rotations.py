"""Directions and rotations in the optical frame: x right, y down, z forward."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.geometry.vectors import Vector, cross, normalize, stack_columns, to_vector
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray


def normalize_vectors(vectors: FloatArray) -> FloatArray:
    """Return `vectors` scaled to unit length along the last axis."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def angles_to_direction(yaw: float | FloatArray, pitch: float | FloatArray) -> FloatArray:
    """Return (3,) or (N, 3) unit vectors for `yaw` and `pitch` in degrees.

    Yaw is positive to the image's right and pitch upward; (0, 0) points at the camera.
    """
    yaw, pitch = np.radians(np.array([yaw, pitch], float))
    cos_pitch = np.cos(pitch)
    return np.array([cos_pitch * np.sin(yaw), -np.sin(pitch), -cos_pitch * np.cos(yaw)]).T


def direction_to_angles(directions: FloatArray) -> FloatArray:
    """Return (..., 2) yaw and pitch in degrees: the inverse of `angles_to_direction`."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.degrees(np.stack([np.arctan2(x, -z), np.arctan2(-y, np.hypot(x, z))], axis=-1))


def compute_angle(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the angle in degrees between (..., 3) vectors `first` and `second`."""
    sine = np.linalg.norm(np.cross(first, second), axis=-1)
    return np.degrees(np.arctan2(sine, np.sum(first * second, axis=-1)))


@kernel
def compute_axes(z_axis: Vector, x_hint: Vector) -> tuple[Vector, Vector, Vector]:
    """Return right-handed x, y and z axes, with z along `z_axis` and x closest to `x_hint`."""
    z = normalize(z_axis)
    y = normalize(cross(z, x_hint))
    return cross(y, z), y, z


@kernel
def create_basis(z_axis: FloatArray, x_hint: FloatArray) -> FloatArray:
    """Return the (3, 3) rotation whose columns are `compute_axes` of two (3,) arrays."""
    x, y, z = compute_axes(to_vector(z_axis), to_vector(x_hint))
    return stack_columns(x, y, z)


def angles_to_rotation(yaw: float, pitch: float, roll: float = 0.0) -> FloatArray:
    """Return the (3, 3) rotation that applies `roll`, then maps -z to (`yaw`, `pitch`).

    Angles are in degrees, as in `angles_to_direction`.
    """
    yaw_rad = math.radians(yaw)
    roll_rad = math.radians(roll)
    horizontal_axis = np.array([math.cos(yaw_rad), 0.0, math.sin(yaw_rad)])
    cosine = math.cos(roll_rad)
    sine = math.sin(roll_rad)
    roll_rotation = np.array([[cosine, -sine, 0.0], [sine, cosine, 0.0], [0.0, 0.0, 1.0]])
    return create_basis(-angles_to_direction(yaw, pitch), horizontal_axis) @ roll_rotation
