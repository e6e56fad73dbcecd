"""The regression stage that corrects the head direction from the depth grid."""

from __future__ import annotations

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import LANES
from gaze_ros.jit import kernel
from gaze_ros.trees.forest import predict
from gaze_ros.type_aliases import ByteArray, FloatArray
from gaze_ros.vision.regression.cascade import Stage
from gaze_ros.vision.regression.features import PIXEL_FEATURES_START, extract_state_features
from gaze_ros.vision.regression.state import (
    apply_patch_step,
    compute_face_frame,
    transform_to_patch,
)


@kernel
def extract_depth_features(
    mean_state: FloatArray, grid: ByteArray, state: FloatArray, features: ByteArray
) -> None:
    """Fill `features` with `state` relative to `mean_state`, then the cells of `grid`."""
    origin, axis = compute_face_frame(state)
    extract_state_features(transform_to_patch(state, origin, axis, False), mean_state, features)
    for i in range(0, grid.size, LANES):
        simd.store(features, PIXEL_FEATURES_START + i, simd.load(grid, i, LANES))


@kernel
def apply_depth_stage(stage: Stage, grid: ByteArray, states: FloatArray) -> None:
    """Update the head direction and the dependent eye gazes of each of `states` in place."""
    features = np.empty(PIXEL_FEATURES_START + grid.size, np.uint8)
    for hypothesis in range(len(states)):
        state = states[hypothesis]
        extract_depth_features(stage.patch.mean_state, grid, state, features)
        step = predict(stage.regressor, features)
        apply_patch_step(state, stage.rows, step, compute_face_frame(state)[1], False)
