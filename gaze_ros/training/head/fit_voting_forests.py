"""Fit the head stage's voting forests to the errors of its refinement stages."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from gaze_ros.training.head.augmentation import Example
from gaze_ros.training.head.windows import sample_initial_windows, stack_face_axes
from gaze_ros.trees.gaussian_forest import fit_gaussian_forest
from gaze_ros.trees.splitting import TreeConfig
from gaze_ros.type_aliases import (
    ByteArray,
    FloatArray,
    IntArray,
)
from gaze_ros.vision.head.pose import compute_face_axes, refine_head
from gaze_ros.vision.head.refinement import RefinementStage, move_window
from gaze_ros.vision.head.voting import (
    CONTEXT_START,
    PATCH_INDEX_START,
    PATCH_SIDE,
    PIXELS_START,
    SUMMARY_COUNT,
    HeadVotingForests,
    compute_votes,
)

_TREE_CONFIG = TreeConfig(
    depth=8, candidates_per_node=150, min_leaf_size=120, information_gain=True
)
_TREE_COUNT = 8
_PATCHES_PER_EXAMPLE = 3
_MAX_VOTE_ANGLE = 1.0
_MAX_VOTE_OFFSET = 0.4
_CALIBRATION_PERIOD = 8
"""One in this many examples only calibrates the covariance."""
_SIGMA_COVERAGE = 0.68


def fit_voting_forests(
    coarse: RefinementStage,
    fine: RefinementStage,
    examples: Sequence[Example],
    rng: np.random.Generator,
) -> HeadVotingForests:
    """Fit the forests on positive `examples` that neither stage was trained on."""
    features, angles, log_scales, offsets = _measure_corrections(coarse, fine, examples, rng)
    is_calibration = np.arange(len(examples)) % _CALIBRATION_PERIOD == 0
    indices = np.repeat(np.flatnonzero(~is_calibration), _PATCHES_PER_EXAMPLE)
    rows = features[indices, rng.integers(features.shape[1], size=len(indices))]
    direction, roll_and_scale, center = (
        fit_gaussian_forest(
            rows,
            targets[indices],
            [_sample_split_pairs(rows.shape[1], rng) for _ in range(_TREE_COUNT)],
            _TREE_CONFIG,
            len(rows) // 2,
            rng,
        )
        for targets in (angles[:, 1:], np.column_stack([angles[:, 0], log_scales]), offsets)
    )
    variance_ratios = []
    for patches, (_, pitch, yaw) in zip(
        features[is_calibration], angles[is_calibration], strict=True
    ):
        mode, covariance = compute_votes(direction, patches)
        variance_ratios.append(abs(complex(pitch, yaw) - mode) ** 2 / np.trace(covariance))
    variance_scale = float(np.quantile(variance_ratios, _SIGMA_COVERAGE))
    return HeadVotingForests(direction, roll_and_scale, center, variance_scale)


def _measure_corrections(
    coarse: RefinementStage,
    fine: RefinementStage,
    examples: Sequence[Example],
    rng: np.random.Generator,
) -> tuple[ByteArray, FloatArray, FloatArray, FloatArray]:
    """Return the voting features, and the corrections of rotation, log size and center.

    The corrections are mirrored where the features are.
    """
    true_axes = stack_face_axes(examples)
    features, estimated_axes, windows, signs = [], [], [], []
    for example, start in zip(
        examples, sample_initial_windows(true_axes, rng).tolist(), strict=True
    ):
        center, axis, outputs, patches, sign = refine_head(coarse, fine, example.region, *start)
        features.append(patches)
        estimated_axes.append(compute_face_axes(outputs, axis))
        windows.append((*move_window(outputs, center, axis), axis))
        signs.append(sign)
    angles = Rotation.from_matrix(np.swapaxes(estimated_axes, 1, 2) @ true_axes).as_rotvec()
    angles /= np.maximum(np.linalg.norm(angles, axis=1, keepdims=True) / _MAX_VOTE_ANGLE, 1)
    angles[:, ::2] *= np.array(signs)[:, None]
    centers, axes, input_axes = np.array(windows).T
    offsets = -centers / input_axes
    limits = -_MAX_VOTE_OFFSET, _MAX_VOTE_OFFSET
    offsets = np.clip(np.column_stack([offsets.real * signs, offsets.imag]), *limits)
    return np.array(features), angles, np.clip(-np.log(np.abs(axes)), *limits), offsets


def _sample_split_pairs(feature_count: int, rng: np.random.Generator) -> IntArray:
    """Return candidate splits: differences within a patch's channel, and context features alone."""
    channel_starts = PIXELS_START + PATCH_SIDE**2 * rng.integers(2, size=(100, 1))
    differences = channel_starts + rng.integers(PATCH_SIDE**2, size=(100, 2))
    summary = np.arange(PATCH_INDEX_START, CONTEXT_START + SUMMARY_COUNT)
    single = np.concatenate([summary, summary, rng.integers(summary[-1] + 1, feature_count, 80)])
    return rng.permutation(np.vstack([differences, np.column_stack([single, 0 * single])]))
