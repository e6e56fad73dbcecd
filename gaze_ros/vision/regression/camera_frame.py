"""Conversion of a `FaceFit` in crop coordinates to a `Face` in the optical frame."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.geometry.rotations import compute_axes
from gaze_ros.geometry.vectors import (
    add_scaled,
    dot,
    get_column,
    rotate_vector,
    set_columns,
    set_vector,
)
from gaze_ros.jit import jitable, kernel
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.face import Face, compute_gaze_axes, discard_eye_gaze
from gaze_ros.vision.regression.face_fit import FaceFit
from gaze_ros.vision.regression.normalization import CROP_CENTER, compute_bounds, transform_point
from gaze_ros.vision.regression.state import (
    EYE_ROWS,
    HEAD,
    PUPIL,
    SELLION,
    UPPER_LID,
    complete_direction,
    compute_face_frame,
    get_row,
    set_row,
)

FACE_OUTLINE_MM = np.array([-70 + 25j, 70 + 25j, -65j, 112j])
"""Extreme points of `Face.box`, right of and below the eye line."""
_PUPIL_RADIUS_MM = 2.0
"""Approximately the mean of the rendered eyes."""
_DEGREES_PER_RADIAN = math.degrees(1)

jitable(compute_gaze_axes)


def create_face(fit: FaceFit) -> Face:
    """Convert `fit` to a `Face` with id 0. Without depth, its distance is an average face's."""
    crop, depth_grid = fit.crop, fit.depth.depth_grid
    depth_mm = depth_grid.sellion_depth_mm if depth_grid else fit.average_depth_mm
    pupils, eyelids = np.empty((2, 2)), np.empty((2, PUPIL, 2))
    origin, head_rotation = np.empty(3), np.empty((3, 3))
    gaze, covariance = np.empty(3), np.empty((2, 2))
    box, sigma = _convert_fit(
        fit.state, fit.gaze, fit.covariance, depth_mm, crop.rotation, crop.focal_length,
        crop.to_image, pupils, eyelids, origin, head_rotation, gaze, covariance,
    )  # fmt: skip
    face = Face(
        0, box, pupils, eyelids, origin, gaze, sigma, covariance, head_rotation, fit.openness,
        fit.confidence, depth_grid is not None, True, embedding=fit.embedding,
    )  # fmt: skip
    return face if fit.eyes_seen else discard_eye_gaze(face)


@kernel
def _convert_fit(
    state: FloatArray,
    crop_gaze: complex,
    crop_covariance: FloatArray,
    depth_mm: float,
    rotation: FloatArray,
    focal_length: float,
    to_image: FloatArray,
    pupils: FloatArray,
    eyelids: FloatArray,
    origin: FloatArray,
    head_rotation: FloatArray,
    gaze: FloatArray,
    covariance: FloatArray,
) -> tuple[tuple[float, float, float, float], float]:
    """Fill the arrays from `pupils` on, as in `Face`. Returns the face's box and sigma."""
    _project_eye_landmarks(state, to_image, pupils, eyelids)
    scale = depth_mm / 1000
    sellion = (get_row(state, SELLION) - complex(*CROP_CENTER)) * (scale / focal_length)
    set_vector(origin, rotate_vector(rotation, (sellion.real, sellion.imag, scale)))
    box = _compute_head_pose(state, rotation, to_image, head_rotation)
    _transform_gaze(crop_gaze, crop_covariance, rotation, head_rotation, gaze, covariance)
    return box, math.sqrt(covariance[0, 0] + covariance[1, 1])


@kernel
def _project_eye_landmarks(
    state: FloatArray, to_image: FloatArray, pupils: FloatArray, eyelids: FloatArray
) -> None:
    """Fill in image pixels. Each pupil is the center of its unoccluded part."""
    for eye in range(2):
        for row in range(PUPIL):
            point = get_row(state, eye * EYE_ROWS + row)
            set_row(eyelids, eye * PUPIL + row, transform_point(to_image, point))
        pupil = get_row(state, eye * EYE_ROWS + PUPIL)
        lid_y = get_row(state, eye * EYE_ROWS + UPPER_LID).imag
        top = max(pupil.imag - _PUPIL_RADIUS_MM, lid_y)
        bottom = max(pupil.imag + _PUPIL_RADIUS_MM, lid_y)
        set_row(pupils, eye, transform_point(to_image, complex(pupil.real, (top + bottom) / 2)))


@kernel
def _compute_head_pose(
    state: FloatArray, rotation: FloatArray, to_image: FloatArray, head_rotation: FloatArray
) -> tuple[float, float, float, float]:
    """Fill `head_rotation`, and return the face box."""
    center, axis = compute_face_frame(state)
    head = get_row(state, HEAD)
    forward = complete_direction(head.real, head.imag)
    axis_z = -(axis.real * forward[0] + axis.imag * forward[1]) / forward[2]
    left_hint = rotate_vector(rotation, (axis.real, axis.imag, axis_z))
    left_axis, up_axis, forward_axis = compute_axes(rotate_vector(rotation, forward), left_hint)
    set_columns(head_rotation, forward_axis, left_axis, up_axis)

    center -= 25 * abs(axis) * complex(forward[0], forward[1])
    outline = np.empty((len(FACE_OUTLINE_MM), 2))
    for i in range(len(outline)):
        set_row(outline, i, transform_point(to_image, center + axis * FACE_OUTLINE_MM[i]))
    left, top, right, bottom = compute_bounds(outline)
    return left, top, right - left, bottom - top


@kernel
def _transform_gaze(
    mode: complex,
    crop_covariance: FloatArray,
    rotation: FloatArray,
    head_rotation: FloatArray,
    gaze: FloatArray,
    covariance: FloatArray,
) -> None:
    """Fill the unit `gaze`, and its `covariance` in deg² along the gaze frame's x and y."""
    crop_gaze = complete_direction(mode.real, mode.imag)
    set_vector(gaze, rotate_vector(rotation, crop_gaze))
    axes = compute_gaze_axes(gaze, head_rotation)
    z_axis = get_column(rotation, 2)
    derivative_x = add_scaled(get_column(rotation, 0), z_axis, -crop_gaze[0] / crop_gaze[2])
    derivative_y = add_scaled(get_column(rotation, 1), z_axis, -crop_gaze[1] / crop_gaze[2])
    for row in range(2):
        axis = get_column(axes, row)
        product = get_row(crop_covariance, 0) * dot(axis, derivative_x)
        product += get_row(crop_covariance, 1) * dot(axis, derivative_y)
        for column in range(2):
            axis = get_column(axes, column)
            total = product.real * dot(axis, derivative_x) + product.imag * dot(axis, derivative_y)
            covariance[row, column] = total * _DEGREES_PER_RADIAN * _DEGREES_PER_RADIAN
