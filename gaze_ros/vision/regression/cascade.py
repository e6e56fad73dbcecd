"""The cascade (after Markuš et al.): stages of boosted trees that refine the state.

Face stages locate the eyes and the head direction. Eye stages then estimate the pupil, the eyelids
and the gaze of one eye at a time, at a higher resolution.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gaze_ros.compiler.packing import pack
from gaze_ros.jit import kernel
from gaze_ros.trees.forest import Regressor, predict
from gaze_ros.type_aliases import FloatArray, ImageArray, IntArray
from gaze_ros.vision.regression.features import (
    PatchSpec,
    count_features,
    count_patches,
    extract_features,
)
from gaze_ros.vision.regression.state import (
    STATE_ROWS,
    apply_patch_step,
    compute_face_frame,
    get_row,
    set_row,
)

LOG_ERROR, OCCLUSION = range(2)
"""Eye quality columns: the log of the expected gaze error, and the occlusion probability."""
NO_SCORES = np.empty((0, 0, 2), np.float32)


class Stage(NamedTuple):
    """One cascade stage: a feature patch and its regressor."""

    patch: PatchSpec
    rows: IntArray
    """Indices of the state rows that the stage updates."""
    regressor: Regressor


def apply_stage(stage: Stage, crop: ImageArray, states: FloatArray) -> None:
    """Update (hypotheses, STATE_ROWS, 2) `states` in place from the gray `crop`."""
    run_stage(pack(stage), crop, states, NO_SCORES)


def compute_eye_quality(stage: Stage, crop: ImageArray, states: FloatArray) -> FloatArray:
    """Return (hypotheses, 2, 2) per-eye log gaze error and occlusion probability."""
    scores = np.empty((len(states), count_patches(stage.patch), 2), np.float32)
    run_stage(pack(stage), crop, states, scores)
    return scores


def compute_confidence(stage: Stage, crop: ImageArray, states: FloatArray) -> float:
    """Return a score from 0 to 1, which is near 1 if `states` are aligned with a face's eyes."""
    scores = compute_eye_quality(stage, crop, states)[:, 0, 0].tolist()
    return min(max(sum(scores) / len(scores), 0.0), 1.0)


@kernel
def run_stage(stage: Stage, crop: ImageArray, states: FloatArray, scores: FloatArray) -> None:
    """Fill (hypotheses, patches, 2) `scores` with the first two outputs of `stage`.

    For `NO_SCORES`, the outputs are applied to `states` instead. Odd hypotheses use the mirrored
    face. All stages share this kernel, because each kernel compiles a copy of the feature code.
    """
    features = np.empty(count_features(stage.patch), np.uint8)
    initial_state = np.empty((STATE_ROWS, 2), np.float32)
    patch_count = count_patches(stage.patch)
    for hypothesis in range(len(states)):
        state = states[hypothesis]
        for row in range(STATE_ROWS):
            set_row(initial_state, row, get_row(state, row))
        axis = compute_face_frame(initial_state)[1]
        for patch_index in range(patch_count):
            side = (patch_index + hypothesis) & 1
            extract_features(stage.patch, crop, initial_state, side == 1, features)
            outputs = predict(stage.regressor, features)
            if len(scores):
                score_row = hypothesis * patch_count + (side & (patch_count - 1))
                set_row(scores, score_row, get_row(outputs, 0))
            else:
                apply_patch_step(state, stage.rows, outputs, axis, side == 1)
