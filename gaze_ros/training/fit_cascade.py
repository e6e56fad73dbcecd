"""Fitting of the cascade stages, each to the residuals of the preceding stages."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaze_ros.compiler.packing import pack
from gaze_ros.jit import kernel
from gaze_ros.training.config import PatchConfig, StageConfig
from gaze_ros.training.feature_sampling import (
    sample_nearby_pairs,
    sample_patch_spec,
    sample_single_features,
    sample_stage_pairs,
    sample_state_pairs,
)
from gaze_ros.trees.boosting import BoostingConfig, fit_regressor
from gaze_ros.trees.threads import map_row_chunks
from gaze_ros.type_aliases import BoolArray, ByteArray, FloatArray, IntArray, RecordArray
from gaze_ros.vision.regression import state
from gaze_ros.vision.regression.cascade import Stage, apply_stage
from gaze_ros.vision.regression.depth.depth_grid import GRID_SIDE
from gaze_ros.vision.regression.depth.depth_stage import apply_depth_stage, extract_depth_features
from gaze_ros.vision.regression.features import (
    ANCHOR_BOTH_EYES,
    PIXEL_FEATURES_START,
    STATE_FEATURES_START,
    STATE_STEPS_PER_MM,
    PatchSpec,
    compute_patch_frame,
    count_features,
    count_patches,
    extract_features,
)
from gaze_ros.vision.regression.state import LOWER_LID, PUPIL, UPPER_LID, transform_to_patch

_FACE_ROWS = np.setdiff1d(np.arange(state.STATE_ROWS), state.EYE_GAZES)
_DEPTH_ROWS = np.array([*state.EYE_GAZES, state.HEAD])
_HEAD_ERROR_FRACTIONS = (0.4, 0.4, 1.0)
"""Fraction of the head direction error in each of `_DEPTH_ROWS`, measured on validation renders.

With the full gaze error as its target, the depth stage regresses toward the modal gaze, which
increases the error on sharp images.
"""
_OUTPUT_WEIGHTS = {state.HEAD: 6.0, state.EYE_GAZE: 8.0} | dict.fromkeys(state.PUPILS.tolist(), 6.0)
"""Relative number of trees that are split on a state row. The default is 1."""


def fit_stage(
    config: StageConfig, samples: RecordArray, states: FloatArray, rng: np.random.Generator
) -> Stage:
    """Fit a stage to the residuals of (N, STATE_ROWS, 2) `states` on N augmented `samples`."""
    patch_spec = sample_patch_spec(config.patch, samples["truth"], rng)
    eye_rows = np.array([state.EYE_GAZE]) if config.gaze_only else np.arange(state.EYE_ROWS)
    rows = _FACE_ROWS if patch_spec.anchor == ANCHOR_BOTH_EYES else eye_rows
    features, errors = extract_features_batch(patch_spec, samples, states)
    gaze_y = samples["truth"][:, state.EYE_GAZES, 1].mean(axis=1)
    is_included = gaze_y <= np.sin(np.radians(config.max_gaze_down_deg))
    if not is_included.all():
        row_mask = np.repeat(is_included, count_patches(patch_spec))
        features, errors = features[row_mask], errors[row_mask]
    targets = errors[:, rows].reshape(len(errors), -1)
    pairs = sample_stage_pairs(patch_spec, config.patch.sample_radius_mm, rng)
    output_weights = np.array([_OUTPUT_WEIGHTS.get(row, 1.0) for row in rows.tolist()])
    gating_targets = _compute_gating_targets(features, errors, patch_spec)
    regressor = fit_regressor(
        features, targets, pairs, output_weights, gating_targets, config.boosting, rng
    )
    return Stage(patch_spec, rows, regressor)


def fit_score_stage(
    config: StageConfig,
    patch_spec: PatchSpec,
    features: ByteArray,
    scores: FloatArray,
    rng: np.random.Generator,
) -> Stage:
    """Fit a stage that predicts (N, 2) `scores` from `features` and leaves the state unchanged."""
    pairs = sample_stage_pairs(patch_spec, config.patch.sample_radius_mm, rng)
    regressor = fit_regressor(features, scores, pairs, np.ones(1), [scores], config.boosting, rng)
    return Stage(patch_spec, np.zeros(1, np.int64), regressor)


def _get_state_features(features: ByteArray, row: int) -> ByteArray:
    return features[:, STATE_FEATURES_START + 2 * row :][:, :2]


def _compute_gating_targets(
    features: ByteArray, errors: FloatArray, patch_spec: PatchSpec
) -> list[FloatArray]:
    """Return the targets that the gates cycle through: pose, eye openness and error magnitude."""

    def get_true_row(row: int) -> FloatArray:
        return _get_state_features(features, row) / STATE_STEPS_PER_MM + errors[:, row]

    head = get_true_row(state.HEAD)
    gaze = get_true_row(state.EYE_GAZE)
    if patch_spec.anchor == ANCHOR_BOTH_EYES:
        return [head]
    upper, lower, pupil = (get_true_row(row)[:, 1] for row in (UPPER_LID, LOWER_LID, PUPIL))
    error_norms = np.linalg.norm(errors[:, [state.EYE_GAZE, PUPIL]], axis=2)
    return [
        np.c_[head[:, 0], gaze[:, 0]],
        np.c_[head[:, 1], gaze[:, 1]],
        gaze - head,
        np.c_[lower - upper, pupil - upper],
        np.log(error_norms + (0.5, 0.3)),
        head,
    ]


def get_feature_row_eyes(count: int) -> IntArray:
    """Return the (count, 2) eye index of each row of `extract_features_batch`.

    The order alternates, so that every second face is mirrored.
    """
    return (np.arange(count)[:, None] + np.arange(2)) % 2


def extract_features_batch(
    patch_spec: PatchSpec, samples: RecordArray, states: FloatArray
) -> tuple[ByteArray, FloatArray]:
    """Return the features and residuals of `samples` at `states`, one row per eye or face.

    The shapes are (rows, features) and (rows, STATE_ROWS, 2). Residuals are in the patch frame.
    """
    patch_count = count_patches(patch_spec)
    features = np.empty((len(samples), patch_count, count_features(patch_spec)), np.uint8)
    errors = np.empty((len(samples), patch_count, state.STATE_ROWS, 2), np.float32)
    eye_indices = get_feature_row_eyes(len(samples))
    map_row_chunks(
        lambda chunk: _extract_features_chunk(
            patch_spec,
            samples[chunk],
            states[chunk],
            eye_indices[chunk],
            features[chunk],
            errors[chunk],
        ),
        len(samples),
    )
    return features.reshape(-1, features.shape[2]), errors.reshape(-1, state.STATE_ROWS, 2)


@kernel
def _extract_features_chunk(
    patch_spec: PatchSpec,
    samples: RecordArray,
    states: FloatArray,
    eye_indices: IntArray,
    features: ByteArray,
    errors: FloatArray,
) -> None:
    for i in range(len(samples)):
        for patch_index in range(features.shape[1]):
            mirrored = eye_indices[i, patch_index] == 1
            extract_features(
                patch_spec, samples[i].crop[:], states[i], mirrored, features[i, patch_index]
            )
            errors[i, patch_index] = _compute_residual(
                patch_spec.anchor, samples[i].truth[:], states[i], mirrored
            )


@kernel
def _compute_residual(
    anchor: int, true_state: FloatArray, estimate: FloatArray, mirrored: bool
) -> FloatArray:
    origin, axis = compute_patch_frame(anchor, estimate, mirrored)
    return transform_to_patch(true_state, origin, axis, mirrored) - transform_to_patch(
        estimate, origin, axis, mirrored
    )


def apply_stage_batch(stage: Stage, samples: RecordArray, hypotheses: FloatArray) -> None:
    """Update (samples, hypotheses, STATE_ROWS, 2) `hypotheses` in place with `stage`."""
    packed_stage, crops = pack(stage), samples["crop"]

    def apply_to_chunk(chunk: slice) -> None:
        for crop, states in zip(crops[chunk], hypotheses[chunk], strict=True):
            apply_stage(packed_stage, crop, states)

    map_row_chunks(apply_to_chunk, len(samples))


def has_depth(samples: RecordArray) -> BoolArray:
    """Return the mask of the augmented `samples` that have a depth grid."""
    return samples["relief"].any(axis=(1, 2))


def list_grid_cells() -> IntArray:
    """Return the (cells, 2) column and row of each depth grid cell."""
    return np.column_stack(np.divmod(np.arange(GRID_SIDE * GRID_SIDE), GRID_SIDE)[::-1])


def fit_depth_stage(
    boosting: BoostingConfig, samples: RecordArray, states: FloatArray, rng: np.random.Generator
) -> Stage:
    """Fit a stage that corrects head and gaze directions in `states` from the depth grid."""
    patch_spec = sample_patch_spec(
        PatchConfig(ANCHOR_BOTH_EYES, GRID_SIDE, GRID_SIDE, 1.0, 0.0, 1, 1.0), samples["truth"], rng
    )
    sample_indices = np.flatnonzero(has_depth(samples))
    features = np.empty(
        (len(sample_indices), PIXEL_FEATURES_START + GRID_SIDE * GRID_SIDE), np.uint8
    )
    residuals = np.empty((len(sample_indices), 2), np.float32)
    for row, i in enumerate(sample_indices):
        extract_depth_features(
            patch_spec.mean_state, samples["relief"][i], states[i], features[row]
        )
        residuals[row] = _compute_residual(ANCHOR_BOTH_EYES, samples["truth"][i], states[i], False)[
            state.HEAD
        ]
    targets = np.hstack([fraction * residuals for fraction in _HEAD_ERROR_FRACTIONS])
    pairs = np.concatenate(
        [
            PIXEL_FEATURES_START + sample_nearby_pairs(list_grid_cells(), 4.0, 3000, rng),
            sample_single_features(PIXEL_FEATURES_START, features.shape[1], 300, rng),
            sample_state_pairs(1000, rng),
        ]
    )
    output_weights = np.ones(len(_DEPTH_ROWS))
    head_features: NDArray[Any] = _get_state_features(features, state.HEAD)
    regressor = fit_regressor(
        features, targets, pairs, output_weights, [head_features], boosting, rng
    )
    return Stage(patch_spec, _DEPTH_ROWS, regressor)


def apply_depth_stage_batch(stage: Stage, samples: RecordArray, hypotheses: FloatArray) -> None:
    """Update `hypotheses` in place with a depth `stage`, for the `samples` that have depth."""
    packed_stage = pack(stage)
    for i in np.flatnonzero(has_depth(samples)):
        apply_depth_stage(packed_stage, samples["relief"][i], hypotheses[i])
