"""The head stage on one region: coarse refinement, fine refinement, then the vote.

The control flow is Python: numba would compile the stage's kernels again into each caller.
"""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.geometry.rotations import create_basis
from gaze_ros.type_aliases import (
    ByteArray,
    FloatArray,
)
from gaze_ros.vision.head.model import HeadPoseModel
from gaze_ros.vision.head.refinement import (
    FORWARD,
    LOG_SCALE,
    MIRROR_SIGNS,
    OFFSET_X,
    OFFSET_Y,
    UP,
    RefinementStage,
    apply_stage,
    move_window,
    refine_window,
)
from gaze_ros.vision.head.region import HeadRegion
from gaze_ros.vision.head.voting import (
    compute_votes,
    extract_context_features,
    extract_patch_features,
)

SYMMETRIC_RANGE = 0.25
"""The fine stage sees heads mirrored to face right, which halves what it must learn. Where the
forward axis has an x below this, it sees them either way."""

_CONVERGED_STEP = 0.1
"""A coarse step below this, in head sizes, is within the fine stage's range."""
_MAX_COARSE_STEPS = 3
_SECOND_WINDOW_SCALE = 1.07


def locate_head(
    coarse: RefinementStage, region: HeadRegion, center: complex, axis: complex
) -> tuple[complex, complex, float]:
    """Iterate the coarse stage from a window until it converges. Returns as `refine_window`."""
    forward_x = 0.0
    for _ in range(_MAX_COARSE_STEPS):
        next_center, next_axis, forward_x = refine_window(coarse, region, center, axis, False)
        step = (abs(next_center - center) + abs(next_axis - axis) / 2) / abs(axis)
        center, axis = next_center, next_axis
        if step < _CONVERGED_STEP:
            break
    return center, axis, forward_x


def refine_head(
    coarse: RefinementStage,
    fine: RefinementStage,
    region: HeadRegion,
    center: complex,
    axis: complex,
) -> tuple[complex, complex, FloatArray, ByteArray, float]:
    """Run both refinement stages from a window.

    Returns the last window's center and axis, the fine stage's outputs for it, the voting
    features, and -1 if those describe the mirror image or else 1.
    """
    center, axis, forward_x = locate_head(coarse, region, center, axis)
    center, axis, forward_x = refine_window(fine, region, center, axis, forward_x < 0)

    # Average two windows. Their disagreement is a feature for the covariance.
    mirrored = forward_x < 0
    outputs, hidden, gray, depth = apply_stage(fine, region, center, axis, mirrored)
    second_mirrored = mirrored != (abs(forward_x) < SYMMETRIC_RANGE)
    second = apply_stage(fine, region, center, axis * _SECOND_WINDOW_SCALE, second_mirrored)[0]
    estimate, difference = _average_outputs(outputs, second, mirrored)
    size_px = abs(axis) * math.hypot(region.to_gray[0, 1], region.to_gray[1, 1])
    context = extract_context_features(estimate, difference, hidden, size_px, region.depth.size > 0)
    sign = -1.0 if mirrored else 1.0
    return center, axis, outputs, extract_patch_features(gray, depth, context), sign


def _average_outputs(
    outputs: FloatArray, second: FloatArray, mirrored: bool
) -> tuple[FloatArray, FloatArray]:
    """Average `second` into `outputs`. Returns the mean and difference, flipped if `mirrored`."""
    second[OFFSET_X] *= _SECOND_WINDOW_SCALE
    second[OFFSET_Y] *= _SECOND_WINDOW_SCALE
    second[LOG_SCALE] += math.log(_SECOND_WINDOW_SCALE)
    difference = outputs - second
    outputs -= difference / 2
    return (
        (outputs * MIRROR_SIGNS, difference * MIRROR_SIGNS) if mirrored else (outputs, difference)
    )


def compute_face_axes(outputs: FloatArray, axis: complex) -> FloatArray:
    """Return the forward, left and up columns for a window's `outputs`, in the virtual camera."""
    values, roll, vectors = outputs.tolist(), axis / abs(axis), []
    for start in (UP, FORWARD):
        in_plane = complex(values[start], values[start + 1]) * roll
        vectors.append(np.array((in_plane.real, in_plane.imag, values[start + 2] + 1e-9)))
    return create_basis(*vectors)


def estimate_pose(
    model: HeadPoseModel, region: HeadRegion, axis: complex
) -> tuple[complex, complex, FloatArray, FloatArray, float, FloatArray]:
    """Fit a head from the window (0, `axis`).

    Returns the window's center and axis, the face axes in the virtual camera's frame, their (3, 3)
    covariance in square radians, the center's deviation in plane units, and the fine outputs.
    """
    center, axis, outputs, features, sign = refine_head(model.coarse, model.fine, region, 0j, axis)
    direction, direction_covariance = compute_votes(model.voting.direction, features)
    roll_and_scale, roll_covariance = compute_votes(model.voting.roll_and_scale, features)
    offset, offset_covariance = compute_votes(model.voting.center, features)

    roll, pitch, yaw = sign * roll_and_scale.real, direction.real, sign * direction.imag
    forward_and_up = compute_face_axes(outputs, axis) @ ((1, pitch), (yaw, -roll), (-pitch, 1))
    forward, up = forward_and_up.T.copy()
    (pitch_variance, cross_term), (_, yaw_variance) = direction_covariance.tolist()
    covariance = model.voting.variance_scale * np.array(
        [
            [roll_covariance[0, 0], 0, 0],
            [0, pitch_variance, sign * cross_term],
            [0, sign * cross_term, yaw_variance],
        ]
    )

    outputs[OFFSET_X] += sign * offset.real
    outputs[OFFSET_Y] += offset.imag
    outputs[LOG_SCALE] += roll_and_scale.imag
    deviation = abs(axis) * math.sqrt((offset_covariance[0, 0] + offset_covariance[1, 1]) / 2)
    center, axis = move_window(outputs, center, axis)
    return center, axis, create_basis(up, forward), covariance, deviation, outputs
