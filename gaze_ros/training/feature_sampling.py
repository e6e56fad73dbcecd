"""Sampling of shape-indexed pixel features and of the candidate feature pairs for splits."""

from __future__ import annotations

import numpy as np

from gaze_ros.geometry.histograms import ORIENTATION_BINS
from gaze_ros.training.config import PatchConfig
from gaze_ros.type_aliases import FloatArray, IntArray
from gaze_ros.vision.regression import state
from gaze_ros.vision.regression.features import (
    ANCHOR_BOTH_EYES,
    PIXEL_FEATURES_START,
    STATE_FEATURES_START,
    PatchSpec,
    compute_patch_frame,
    count_features,
)

_STAGE_PAIR_COUNT = 6000


def compute_mean_state(true_states: FloatArray, anchor: int) -> FloatArray:
    """Return the mean of (N, STATE_ROWS, 2) `true_states` in the patch frame of `anchor`.

    The mean includes the mirror image of each state.
    """
    patch_states = [
        state.transform_to_patch(
            true_state, *compute_patch_frame(anchor, true_state, mirrored), mirrored
        )
        for true_state in true_states[:2000]
        for mirrored in (False, True)
    ]
    return np.mean(patch_states, axis=0)


def sample_patch_spec(
    config: PatchConfig, true_states: FloatArray, rng: np.random.Generator
) -> PatchSpec:
    """Return a patch with random sample points, each an offset from a landmark."""
    rows = np.flatnonzero(state.IS_POINT)
    if config.anchor != ANCHOR_BOTH_EYES:
        rows = np.r_[: state.PUPIL, [state.PUPIL] * 6]
    anchors = np.sort(rng.choice(rows, config.sample_point_count))
    offsets = rng.normal(0, config.sample_radius_mm / 1.4, (config.sample_point_count, 2))
    offsets[anchors == state.PUPIL] *= max(5.5 / config.sample_radius_mm, 1)
    return create_patch_spec(config, np.column_stack([anchors, offsets]), true_states)


def create_patch_spec(
    config: PatchConfig, sample_points: FloatArray, true_states: FloatArray
) -> PatchSpec:
    """Return a patch with (N, 3) `sample_points`: state row, x and y offset in millimeters."""
    geometry = (config.width, config.height, float(config.pixel_size_mm), float(config.offset_y_mm))
    mean_state = compute_mean_state(true_states, config.anchor)
    return PatchSpec(config.anchor, *geometry, sample_points.astype(np.float32), mean_state)


def compute_sample_positions(patch_spec: PatchSpec) -> FloatArray:
    """Return the (N, 2) positions of the sample points for the mean state, in millimeters."""
    return (
        patch_spec.sample_points[:, 1:]
        + patch_spec.mean_state[patch_spec.sample_points[:, 0].astype(int)]
    )


def sample_nearby_pairs(
    positions: FloatArray | IntArray, length_scale: float, count: int, rng: np.random.Generator
) -> IntArray:
    """Return (count, 2) indices into (N, 2) `positions`.

    The probability of a pair is proportional to exp(-distance / `length_scale`).
    """
    weights = np.exp(-np.linalg.norm(positions[:, None] - positions, axis=2) / length_scale).astype(
        float
    )
    np.fill_diagonal(weights, 0)
    flat_indices = rng.choice(weights.size, count, p=(weights / weights.sum()).ravel())
    return np.column_stack(np.divmod(flat_indices, len(positions)))


def sample_single_features(start: int, end: int, count: int, rng: np.random.Generator) -> IntArray:
    """Return (count, 2) pairs of a feature in [`start`, `end`) and the constant zero feature."""
    return np.column_stack([rng.integers(start, end, count), np.zeros(count, int)])


def sample_state_pairs(count: int, rng: np.random.Generator) -> IntArray:
    """Return about `count` pairs of state features.

    Half are differences along one axis and half single coordinates. Directions are sampled five
    times as often as landmarks.
    """
    weights = np.where(state.IS_POINT, 1.0, 5.0)
    rows = rng.choice(state.STATE_ROWS, (count // 2, 2), p=weights / weights.sum())
    pairs = STATE_FEATURES_START + 2 * rows + rng.integers(2, size=(len(rows), 1))
    return np.concatenate([pairs, pairs * (1, 0)])


def sample_stage_pairs(
    patch_spec: PatchSpec, length_scale: float, rng: np.random.Generator
) -> IntArray:
    """Return a stage's (N, 2) candidate pairs of pixel, histogram and state features.

    `length_scale` is the typical distance between paired pixels, in millimeters.
    """
    histograms_start = PIXEL_FEATURES_START + len(patch_spec.sample_points)
    end = count_features(patch_spec)
    first = rng.integers(histograms_start, end, _STAGE_PAIR_COUNT // 4)
    row_length = patch_spec.width // 4
    second = first + rng.choice([1, 2, 4 * row_length, ORIENTATION_BINS * row_length], len(first))
    return np.concatenate(
        [
            PIXEL_FEATURES_START
            + sample_nearby_pairs(
                compute_sample_positions(patch_spec), length_scale, _STAGE_PAIR_COUNT // 2, rng
            ),
            sample_single_features(PIXEL_FEATURES_START, end, _STAGE_PAIR_COUNT // 6, rng),
            np.column_stack([first, second])[second < end],
            sample_state_pairs(_STAGE_PAIR_COUNT // 6, rng),
        ]
    )
