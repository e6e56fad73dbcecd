"""Refinement stages: perceptrons that move a window onto the head and estimate its rotation."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from gaze_ros.jit import kernel
from gaze_ros.trees.forest import dot_int8, widen_features
from gaze_ros.type_aliases import (
    FloatArray,
    IntArray,
)
from gaze_ros.vision.head.features import (
    DEPTH_FEATURE_COUNT,
    WindowSpec,
    count_gray_features,
    extract_features,
)
from gaze_ros.vision.head.region import HeadRegion

OFFSET_X, OFFSET_Y, LOG_SCALE = range(3)
"""Outputs: the head's center in window sizes, and the log of its size relative to the window."""
FORWARD, UP = 3, 6
"""Outputs: the first of three components of each face axis, in the window's camera frame."""
HEAD_LOGIT, FACE_LOGIT = 9, 10
OUTPUT_COUNT = 11

MIRROR_SIGNS = np.array([-1, 1, 1, -1, 1, 1, -1, 1, 1, 1, 1], np.float32)
_MAX_STEP = 0.5


class RefinementStage(NamedTuple):
    """Two rectified hidden layers and a linear output. Weights are (outputs, inputs)."""

    window: WindowSpec
    input_weights: IntArray
    """int8, with one float32 `input_scale` per row."""
    input_scale: FloatArray
    input_bias: FloatArray
    """(2, units): without depth, then with it."""
    hidden_weights: FloatArray
    hidden_bias: FloatArray
    output_weights: FloatArray
    output_bias: FloatArray


@kernel
def apply_stage(
    stage: RefinementStage, region: HeadRegion, center: complex, axis: complex, mirrored: bool
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Return the unmirrored outputs, the last hidden layer, and the gray and depth patches."""
    gray_count = count_gray_features(stage.window)
    features = np.empty(gray_count + DEPTH_FEATURE_COUNT, np.uint8)
    gray, depth = extract_features(stage.window, region, center, axis, mirrored, features)
    has_depth = region.depth.size > 0
    used_count, bias = len(features) if has_depth else gray_count, stage.input_bias[int(has_depth)]
    first = np.empty(len(bias), np.float32)
    inputs = widen_features(features[:used_count])
    for unit in range(len(first)):
        total = dot_int8(stage.input_weights, unit * len(features), inputs)
        first[unit] = max(total * stage.input_scale[unit] + bias[unit], 0.0)
    hidden = _apply_layer(stage.hidden_weights, stage.hidden_bias, first, 0.0)
    outputs = _apply_layer(stage.output_weights, stage.output_bias, hidden, -np.inf)
    for index in range(OUTPUT_COUNT if mirrored else 0):
        outputs[index] *= MIRROR_SIGNS[index]
    return outputs, hidden, gray, depth


@kernel
def _apply_layer(
    weights: FloatArray, bias: FloatArray, inputs: FloatArray, minimum: float
) -> FloatArray:
    outputs = np.empty(len(bias), np.float32)
    for unit in range(len(bias)):
        total = bias[unit]
        for index in range(len(inputs)):
            total += weights[unit, index] * inputs[index]
        outputs[unit] = max(total, minimum)
    return outputs


def move_window(outputs: FloatArray, center: complex, axis: complex) -> tuple[complex, complex]:
    """Return the window that `outputs` predict, rolled so that the head is upright in it."""
    values = outputs.tolist()
    offset = complex(values[OFFSET_X], values[OFFSET_Y])
    offset *= 1 / max(abs(offset) / _MAX_STEP, 1.0)
    log_scale = min(max(values[LOG_SCALE], -_MAX_STEP), _MAX_STEP)
    # The constant damps the roll where the up axis is uncertain or points at the camera.
    roll = math.atan2(values[UP], 0.05 - values[UP + 1])
    return center + axis * offset, axis * cmath.exp(complex(log_scale, roll))


def refine_window(
    stage: RefinementStage, region: HeadRegion, center: complex, axis: complex, mirrored: bool
) -> tuple[complex, complex, float]:
    """Return the window after one application of `stage`, and the x of the forward axis in it."""
    outputs = apply_stage(stage, region, center, axis, mirrored)[0]
    next_center, next_axis = move_window(outputs, center, axis)
    forward = complex(outputs[FORWARD], outputs[FORWARD + 1]) * (axis / next_axis)
    return next_center, next_axis, forward.real * abs(next_axis / axis)
