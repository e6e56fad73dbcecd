"""Fitting of the voting forest to the gaze residuals, and calibration of its covariance."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gaze_ros.compiler.packing import pack
from gaze_ros.training.config import StageConfig, VotingForestConfig
from gaze_ros.training.feature_sampling import (
    compute_sample_positions,
    create_patch_spec,
    sample_nearby_pairs,
    sample_patch_spec,
    sample_single_features,
    sample_state_pairs,
)
from gaze_ros.training.fit_cascade import (
    extract_features_batch,
    fit_score_stage,
    get_feature_row_eyes,
    list_grid_cells,
)
from gaze_ros.trees.forest import Forest
from gaze_ros.trees.gaussian_forest import MEAN_X, MEAN_Y, SLOPE, fit_gaussian_forest
from gaze_ros.type_aliases import (
    ByteArray,
    ComplexArray,
    FloatArray,
    ImageArray,
    IntArray,
    Record,
    RecordArray,
)
from gaze_ros.vision.regression.cascade import LOG_ERROR, OCCLUSION, Stage
from gaze_ros.vision.regression.depth.depth_grid import GRID_SIDE
from gaze_ros.vision.regression.eye_analysis import (
    LANDMARK_FEATURE_COUNT,
    SUMMARY_FEATURE_COUNT,
    EyeAnalyzer,
    analyze_eyes,
)
from gaze_ros.vision.regression.face_fit import compute_median_state
from gaze_ros.vision.regression.features import FROM_PATCH_CENTER, PIXEL_FEATURES_START
from gaze_ros.vision.regression.state import EYE_GAZE, PUPIL, compute_face_frame
from gaze_ros.vision.regression.visibility import are_eyes_seen
from gaze_ros.vision.regression.voting import (
    CHANNELS_START,
    VotingForest,
    count_voting_features,
    extract_voting_features,
    get_cascade_gaze,
    vote_gaze,
)

_MISALIGNMENT_RANGE_MM = (4.0, 8.0)
"""Pupil errors over which the occlusion target rises from 0 to 1.

Next to an occluded eye, the cascade may converge on the brow.
"""
_PAIRS_PER_CHANNEL = 400
_PATCH_SIDE = 16
_DEPTH_CELLS_PER_PIXEL = GRID_SIDE / 150
"""The paper resizes the face's depth image to 150 pixels."""
_EMPTY_FOREST = Forest(
    np.zeros((1, 1, 3), np.int16), np.zeros((1, 2, 5), np.int8), np.ones(5, "f4")
)


def fit_eye_quality_stage(
    config: StageConfig, samples: RecordArray, states: FloatArray, rng: np.random.Generator
) -> Stage:
    """Fit a stage that predicts each eye's log gaze error and occlusion probability at `states`."""
    patch_spec = sample_patch_spec(config.patch, samples["truth"], rng)
    features, errors = extract_features_batch(patch_spec, samples, states)
    eye_qualities = np.empty((len(features), 2))
    eye_qualities[:, LOG_ERROR] = np.log(np.linalg.norm(errors[:, EYE_GAZE], axis=1) + 0.5)
    occlusion = np.take_along_axis(samples["hidden"], get_feature_row_eyes(len(samples)), 1).ravel()
    misalignment = np.interp(
        np.linalg.norm(errors[:, PUPIL], axis=1), _MISALIGNMENT_RANGE_MM, (0, 1)
    )
    eye_qualities[:, OCCLUSION] = np.maximum(occlusion, misalignment)
    return fit_score_stage(config, patch_spec, features, eye_qualities, rng)


def fit_voting_forest(
    config: VotingForestConfig,
    analyzer: EyeAnalyzer,
    samples: RecordArray,
    states: FloatArray,
    rng: np.random.Generator,
) -> VotingForest:
    """Fit the forest to the gaze residuals of (N, STATE_ROWS, 2) `states` on N `samples`."""
    analyses = [
        analyze_eyes(analyzer, crop, state[None], state)
        for crop, state in zip(samples["crop"], states, strict=True)
    ]
    create_layout = _create_anchored_layout if config.anchored else _create_paper_layout
    layout = create_layout(config, samples["truth"], rng)._replace(
        encoder_feature_count=len(analyses[0].encoder_features),
        encoder_weight=config.encoder_weight if analyzer.encoder else 0.0,
    )
    packed_layout = pack(layout)
    features = np.empty((len(samples), config.patch_count, count_voting_features(layout)), np.uint8)
    errors = np.empty((len(samples), 2), complex)
    for i, (sample, state, eyes) in enumerate(zip(samples, states, analyses, strict=True)):
        if not config.anchored:
            packed_layout = pack(layout._replace(patch_offsets=_sample_patch_offsets(config, rng)))
        extract_voting_features(
            packed_layout, *_get_images(sample), state, eyes.quality[0], eyes.encoder_features,
            features[i],
        )  # fmt: skip
        axis = compute_face_frame(state)[1]
        gazes = np.array([get_cascade_gaze(state), eyes.encoder_gaze])
        errors[i] = (gazes - get_cascade_gaze(sample["truth"])) * abs(axis) / axis

    def to_rows(values: FloatArray | ComplexArray) -> FloatArray:
        return np.repeat(values, config.patch_count).view(float).reshape(-1, 2)

    forest = fit_gaussian_forest(
        features.reshape(-1, features.shape[2]),
        to_rows(-errors @ (1 - layout.encoder_weight, layout.encoder_weight)),
        [_sample_tree_pairs(layout, config.anchored, rng) for _ in range(config.tree_count)],
        config.tree,
        config.rows_per_tree,
        rng,
        to_rows(errors @ (-1, 1)) if analyzer.encoder else None,
    )
    is_correction = np.isin(np.arange(len(forest.leaf_scale)), (MEAN_X, MEAN_Y, SLOPE))
    forest.leaf_scale[is_correction] *= config.correction_gain
    return layout._replace(forest=forest)


def calibrate_covariance(
    voting_forest: VotingForest,
    analyzer: EyeAnalyzer,
    samples: RecordArray,
    hypotheses: FloatArray,
    confidences: Sequence[float],
) -> VotingForest:
    """Return `voting_forest` scaled so that 68% of errors are within sqrt(trace(covariance)).

    `hypotheses` is (samples, hypotheses, STATE_ROWS, 2), and `confidences` has one fit confidence
    per sample. Only samples with visible eyes count, since the others are reported with the head
    direction and a separate covariance.
    """
    ratios = np.empty(len(samples))
    covariances = np.empty((len(samples), 2, 2))
    analyses = []
    packed_forest = pack(voting_forest)
    for i, (sample, states) in enumerate(zip(samples, hypotheses, strict=True)):
        eyes = analyze_eyes(analyzer, sample["crop"], states, compute_median_state(states))
        mode, covariances[i] = vote_gaze(
            packed_forest, *_get_images(sample), states, eyes.quality, eyes.encoder_gaze,
            eyes.encoder_features,
        )  # fmt: skip
        squared_error = abs(mode - get_cascade_gaze(sample["truth"])) ** 2
        ratios[i] = squared_error / (covariances[i].trace() + 1e-12)
        analyses.append(eyes)
    covariances *= np.percentile(ratios, 68)
    is_visible = [
        are_eyes_seen(eyes.openness, confidence, eyes.quality, source_scale, covariance)
        for eyes, confidence, source_scale, covariance in zip(
            analyses, confidences, samples["detail"].tolist(), covariances, strict=True
        )
    ]
    # With the paper baseline's weak forest, no sample may pass the visibility test.
    scale = np.percentile(ratios[is_visible] if any(is_visible) else ratios, 68)
    return voting_forest._replace(covariance_scale=voting_forest.covariance_scale * float(scale))


def _get_images(sample: Record) -> tuple[ImageArray, float, ByteArray]:
    """Return the crop, the source scale and the depth grid of an augmented `sample`."""
    return sample["crop"], float(sample["detail"]), sample["relief"]


def _create_anchored_layout(
    config: VotingForestConfig,
    true_states: FloatArray,
    rng: np.random.Generator,
) -> VotingForest:
    cells = list_grid_cells()[rng.choice(GRID_SIDE * GRID_SIDE, 48, replace=False)].astype(
        np.float32
    )
    patch_spec = sample_patch_spec(config.patch, true_states, rng)
    return VotingForest(
        patch_spec,
        cells,
        np.zeros((config.patch_count, 4), np.float32),
        _EMPTY_FOREST,
        1.0,
    )


def _create_paper_layout(
    config: VotingForestConfig,
    true_states: FloatArray,
    rng: np.random.Generator,
) -> VotingForest:
    grid = (
        np.column_stack(np.divmod(np.arange(_PATCH_SIDE**2), _PATCH_SIDE)) - (_PATCH_SIDE - 1) / 2
    )
    anchors = np.full(len(grid), FROM_PATCH_CENTER)
    patch_spec = create_patch_spec(
        config.patch, np.column_stack([anchors, grid * config.patch.pixel_size_mm]), true_states
    )
    cells = (grid * _DEPTH_CELLS_PER_PIXEL + (GRID_SIDE - 1) / 2).astype(np.float32)
    return VotingForest(patch_spec, cells, _sample_patch_offsets(config, rng), _EMPTY_FOREST, 1.0)


def _sample_patch_offsets(config: VotingForestConfig, rng: np.random.Generator) -> FloatArray:
    patch = config.patch
    eye_range_mm = (np.array([patch.width, patch.height]) - _PATCH_SIDE) * patch.pixel_size_mm
    depth_range_cells = GRID_SIDE - 1 - _PATCH_SIDE * _DEPTH_CELLS_PER_PIXEL
    offset_ranges = np.array([*eye_range_mm, depth_range_cells, depth_range_cells])
    return (rng.uniform(-0.5, 0.5, (config.patch_count, 4)) * offset_ranges).astype(np.float32)


def _sample_tree_pairs(
    voting_forest: VotingForest, anchored: bool, rng: np.random.Generator
) -> IntArray:
    """Return pairs within each channel, and state and eye quality pairs if `anchored`."""
    eye_positions = compute_sample_positions(voting_forest.patch)
    pair_count = _PAIRS_PER_CHANNEL // (5 if anchored else 1)
    length_scale = 4.0 if anchored else np.inf
    pairs = [
        CHANNELS_START
        + channel * len(eye_positions)
        + sample_nearby_pairs(positions, length_scale, pair_count, rng)
        for channel, positions in enumerate(
            [eye_positions, eye_positions, voting_forest.depth_sample_points]
        )
    ]
    if anchored:
        pairs += [
            sample_state_pairs(120, rng),
            sample_single_features(PIXEL_FEATURES_START, CHANNELS_START, 100, rng),
        ]
    if voting_forest.encoder_feature_count:
        end = count_voting_features(voting_forest)
        start = end - voting_forest.encoder_feature_count
        pairs += [
            sample_single_features(start, start + SUMMARY_FEATURE_COUNT, 200, rng),
            sample_single_features(start + SUMMARY_FEATURE_COUNT, end, 100, rng),
            sample_single_features(end - LANDMARK_FEATURE_COUNT, end, 60, rng),
        ]
    return rng.permutation(np.concatenate(pairs))
