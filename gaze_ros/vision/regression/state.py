"""The cascade's state: a (STATE_ROWS, 2) float32 array of points and directions.

Points are crop pixels. A direction is the x and y of a unit vector that faces the virtual camera,
so it rotates and mirrors as a point does. "Left" is the image's left.
"""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.geometry.vectors import Vector, normalize
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray, IntArray

OUTER_CORNER = 0
UPPER_LID = 2
INNER_CORNER = 4
LOWER_LID = 6
PUPIL = 8
EYE_GAZE = 9
EYE_ROWS = 10
"""Rows per eye, left eye first: eight eyelid points, the pupil and the gaze direction."""
SELLION = 20
NOSE_TIP = 21
HEAD = 22
STATE_ROWS = 23

PUPILS = np.array([PUPIL, EYE_ROWS + PUPIL])
EYE_GAZES = np.array([EYE_GAZE, EYE_ROWS + EYE_GAZE])
EYELIDS = np.array([np.arange(8), EYE_ROWS + np.arange(8)])
IS_POINT = ~np.isin(np.arange(STATE_ROWS), [*EYE_GAZES, HEAD])
MIRRORED_ROW = np.r_[EYE_ROWS : 2 * EYE_ROWS, :EYE_ROWS, 2 * EYE_ROWS : STATE_ROWS]

EYE_DISTANCE_MM = 63.0
"""The distance between the eye centers of an average adult."""
DIRECTION_LENGTH_MM = 30.0
"""The length of a unit direction in a patch frame, which weights it against the points."""


@kernel
def get_row(state: FloatArray, row: int) -> complex:
    """Return one row of the contiguous (N, 2) `state` as x + iy."""
    x, y = simd.load_scalar(state, 2 * row), simd.load_scalar(state, 2 * row + 1)
    return complex(np.float64(x), np.float64(y))


@kernel
def set_row(state: FloatArray, row: int, value: complex) -> None:
    """Set one row of the contiguous (N, 2) `state` to the x + iy in `value`."""
    simd.store_scalar(state, 2 * row, value.real)
    simd.store_scalar(state, 2 * row + 1, value.imag)


@kernel
def compute_eye_center(state: FloatArray, eye: int) -> complex:
    """Return the midpoint of the corners of `eye` (0 left, 1 right) as x + iy crop pixels."""
    outer = eye * EYE_ROWS + OUTER_CORNER
    inner = eye * EYE_ROWS + INNER_CORNER
    return (get_row(state, outer) + get_row(state, inner)) * 0.5


@kernel
def compute_face_frame(state: FloatArray) -> tuple[complex, complex]:
    """Return the midpoint of the eyes and a 1 mm step toward the right eye, in crop pixels."""
    left = compute_eye_center(state, 0)
    right = compute_eye_center(state, 1)
    eye_axis = right - left + 1e-6
    head = get_row(state, HEAD)
    head_lateral = (head.real * eye_axis.real + head.imag * eye_axis.imag) / abs(eye_axis)
    head_z_squared = max(1 - head.real * head.real - head.imag * head.imag, 0.05)
    cosine = math.sqrt(head_z_squared / (head_z_squared + head_lateral * head_lateral))
    return (left + right) * 0.5, eye_axis * (1 / (EYE_DISTANCE_MM * max(cosine, 0.45)))


@kernel
def transform_to_patch(
    state: FloatArray, origin: complex, axis: complex, mirrored: bool
) -> FloatArray:
    """Return `state` in millimeters from `origin` along `axis`. Mirroring also swaps the eyes."""
    local_state = np.empty((STATE_ROWS, 2), np.float32)
    length = abs(axis)
    point_scale = axis.conjugate() * (1 / (length * length))
    direction_scale = point_scale * (DIRECTION_LENGTH_MM * length)
    for row in range(STATE_ROWS):
        value = get_row(state, MIRRORED_ROW[row] if mirrored else row)
        value = (value - origin) * point_scale if IS_POINT[row] else value * direction_scale
        set_row(local_state, row, -value.conjugate() if mirrored else value)
    return local_state


@kernel
def apply_patch_step(
    state: FloatArray, rows: IntArray, step: FloatArray, axis: complex, mirrored: bool
) -> None:
    """Add a flat `step`, in the frame of `transform_to_patch`, to `rows` of `state`."""
    direction_scale = axis * (1 / (DIRECTION_LENGTH_MM * abs(axis)))
    for i in range(len(rows)):
        row, delta = rows[i], get_row(step, i)
        delta = -delta.conjugate() if mirrored else delta
        delta *= axis if IS_POINT[row] else direction_scale
        target = MIRRORED_ROW[row] if mirrored else row
        set_row(state, target, get_row(state, target) + delta)


@kernel
def initialize_states(mean_shape: FloatArray, eyes: FloatArray) -> FloatArray:
    """Return (N, STATE_ROWS, 2) frontal states: `mean_shape` aligned to (N, 2, 2) `eyes`."""
    states = np.empty((len(eyes), STATE_ROWS, 2), np.float32)
    for i in range(len(eyes)):
        left = complex(eyes[i, 0, 0], eyes[i, 0, 1])
        right = complex(eyes[i, 1, 0], eyes[i, 1, 1])
        axis = (right - left) * (1 / EYE_DISTANCE_MM)
        for row in range(STATE_ROWS):
            point = (left + right) * 0.5 + get_row(mean_shape, row) * axis
            set_row(states, i * STATE_ROWS + row, point if IS_POINT[row] else 0j)
    return states


@kernel
def complete_direction(x: float, y: float) -> Vector:
    """Return the unit vector with components `x` and `y` that faces the camera."""
    return normalize((np.float64(x), np.float64(y), -math.sqrt(max(1.0 - x * x - y * y, 0.02))))
