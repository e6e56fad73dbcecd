"""Forest regression voting (Kacete et al.): each hypothesis, patch and tree votes for the gaze.

A vote is a weighted mean of the cascade's and the encoder's estimates, plus a leaf's mean. The leaf
also sets the weight. High-variance leaves are discarded, and mean shift finds the mode of the rest.
The leaf covariances and the vote scatter give the uncertainty.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gaze_ros.geometry.interpolation import sample_bilinear
from gaze_ros.geometry.quantiles import select_rank
from gaze_ros.jit import jitable, kernel
from gaze_ros.trees.forest import Forest, find_leaves
from gaze_ros.trees.gaussian_forest import (
    CORRELATION,
    DEVIATION_X,
    DEVIATION_Y,
    MEAN_X,
    MEAN_Y,
    SLOPE,
)
from gaze_ros.type_aliases import ByteArray, ComplexArray, FloatArray, ImageArray
from gaze_ros.vision.regression.cascade import LOG_ERROR
from gaze_ros.vision.regression.depth.depth_grid import GRID_SIDE
from gaze_ros.vision.regression.features import (
    PIXEL_FEATURES_START,
    PatchSpec,
    compute_patch_frame,
    extract_patch,
    extract_pixel_features,
    extract_state_features,
    quantize_to_byte,
)
from gaze_ros.vision.regression.state import (
    EYE_GAZE,
    EYE_ROWS,
    compute_face_frame,
    get_row,
    set_row,
    transform_to_patch,
)

QUALITY_FEATURE_COUNT = 5
"""Features after the state: left, right and mean log error, source scale, and a depth flag."""
CHANNELS_START = PIXEL_FEATURES_START + QUALITY_FEATURE_COUNT

_RETAINED_VOTE_FRACTION = 0.7
_MEAN_SHIFT_STEPS = 5


class VotingForest(NamedTuple):
    """A Gaussian forest over state, quality, left eye, right eye, depth and encoder features."""

    patch: PatchSpec
    depth_sample_points: FloatArray
    """(N, 2) float32 positions in depth grid cells."""
    patch_offsets: FloatArray
    """(patches, 4) float32: x and y in mm on the eyes, then x and y in depth grid cells."""
    forest: Forest
    covariance_scale: float
    """Calibrates the covariance."""
    encoder_feature_count: int = 0
    encoder_weight: float = 0.0
    """The encoder's weight in a vote, from 0 to 1. A leaf's `SLOPE`, if it has one, is added."""


@jitable
def count_voting_features(voting_forest: VotingForest) -> int:
    """Return the length of one patch's feature vector."""
    return (
        CHANNELS_START
        + 2 * len(voting_forest.patch.sample_points)
        + len(voting_forest.depth_sample_points)
        + voting_forest.encoder_feature_count
    )


@kernel
def get_cascade_gaze(state: FloatArray) -> complex:
    """Return the mean of the two eye gazes in `state`, as x + iy."""
    return (get_row(state, EYE_GAZE) + get_row(state, EYE_ROWS + EYE_GAZE)) * 0.5


@kernel
def extract_voting_features(
    voting_forest: VotingForest,
    crop: ImageArray,
    source_scale: float,
    depth_cells: ByteArray,
    state: FloatArray,
    eye_quality: FloatArray,
    encoder_features: ByteArray,
    features: ByteArray,
) -> None:
    """Fill (patches, F) `features` for one `state` and its (2, columns) `eye_quality`."""
    spec, offsets = voting_forest.patch, voting_forest.patch_offsets
    point_count = len(spec.sample_points)
    for eye in range(2):
        origin, axis = compute_patch_frame(spec.anchor, state, eye == 1)
        local_state = transform_to_patch(state, origin, axis, eye == 1)
        pixels = extract_patch(spec, crop, origin, axis, eye == 1)
        for patch in range(len(offsets)):
            if eye == 0:
                extract_state_features(local_state, spec.mean_state, features[patch])
            channel = features[patch][CHANNELS_START + eye * point_count :]
            shift = get_row(offsets, 2 * patch)
            extract_pixel_features(spec, pixels, local_state, shift.real, shift.imag, channel)
    left = eye_quality[0, LOG_ERROR]
    right = eye_quality[-1, LOG_ERROR]
    has_depth = depth_cells[GRID_SIDE // 2, GRID_SIDE // 2] > 0
    qualities = (
        left * 0.8 - 1,
        right * 0.8 - 1,
        (left + right) * 0.4 - 1,
        min(source_scale, 1.0),
        1.0 * has_depth,
    )
    depth_points = voting_forest.depth_sample_points
    depth_start = CHANNELS_START + 2 * point_count
    for patch in range(len(offsets)):
        for i in range(QUALITY_FEATURE_COUNT):
            features[patch, PIXEL_FEATURES_START + i] = quantize_to_byte(100 * qualities[i])
        for i in range(len(depth_points)):
            point = get_row(depth_points, i) + get_row(offsets, 2 * patch + 1)
            value = sample_bilinear(depth_cells, point.real, point.imag) if has_depth else 0.0
            features[patch, depth_start + i] = quantize_to_byte(value - 128)
        for i in range(len(encoder_features)):
            features[patch, depth_start + len(depth_points) + i] = encoder_features[i]


@kernel
def vote_gaze(
    voting_forest: VotingForest,
    crop: ImageArray,
    source_scale: float,
    depth_cells: ByteArray,
    states: FloatArray,
    eye_quality: FloatArray,
    encoder_gaze: complex,
    encoder_features: ByteArray,
) -> tuple[complex, FloatArray]:
    """Return the gaze as x + iy in the virtual camera's frame, and its (2, 2) covariance.

    `states` is (hypotheses, STATE_ROWS, 2). The last three arguments are from `analyze_eyes`.
    """
    forest = voting_forest.forest
    leaves, scale = forest.leaves, forest.leaf_scale
    features = np.empty(
        (len(voting_forest.patch_offsets), count_voting_features(voting_forest)), np.uint8
    )
    leaf_indices = np.empty(len(leaves), np.uint32)
    vote_count = len(states) * len(features) * len(leaves)
    votes = np.empty(vote_count, np.complex128)
    leaf_covariances = np.empty((vote_count, 3))
    variances = np.empty(vote_count, np.float32)
    index = 0
    for hypothesis in range(len(states)):
        state, quality = states[hypothesis], eye_quality[min(hypothesis, len(eye_quality) - 1)]
        extract_voting_features(
            voting_forest, crop, source_scale, depth_cells, state, quality, encoder_features,
            features,
        )  # fmt: skip
        cascade_gaze, axis = get_cascade_gaze(state), compute_face_frame(state)[1]
        roll = axis * (1 / abs(axis))
        for patch in range(len(features)):
            find_leaves(forest.splits, features[patch], leaf_indices)
            for tree in range(len(leaves)):
                leaf = leaves[tree, leaf_indices[tree]]
                weight = voting_forest.encoder_weight
                if len(leaf) > SLOPE:
                    weight += leaf[SLOPE] * scale[SLOPE]
                mean = complex(leaf[MEAN_X] * scale[MEAN_X], leaf[MEAN_Y] * scale[MEAN_Y])
                votes[index] = cascade_gaze + (encoder_gaze - cascade_gaze) * weight + mean * roll
                x = leaf[DEVIATION_X] * scale[DEVIATION_X]
                y = leaf[DEVIATION_Y] * scale[DEVIATION_Y]
                leaf_covariances[index, 0] = x * x
                leaf_covariances[index, 1] = x * y * leaf[CORRELATION] * scale[CORRELATION]
                leaf_covariances[index, 2] = y * y
                variances[index] = x * x + y * y
                index += 1

    max_variance = select_rank(variances, int(_RETAINED_VOTE_FRACTION * (vote_count - 1)))
    retained_votes = np.empty(vote_count, np.complex128)
    retained_count, variance_sum = 0, 0.0
    for index in range(vote_count):
        if variances[index] <= max_variance:
            retained_votes[retained_count] = votes[index]
            retained_count += 1
            variance_sum += variances[index]
    bandwidth = math.sqrt(variance_sum / retained_count) + 1e-6
    mode = find_mode(retained_votes[:retained_count], bandwidth)
    for index in range(vote_count):
        votes[index] -= mode
    covariance = compute_mixture_covariance(votes, leaf_covariances)
    for row in range(2):
        set_row(covariance, row, get_row(covariance, row) * voting_forest.covariance_scale)
    return mode, covariance


@kernel
def find_mode(votes: ComplexArray, bandwidth: float) -> complex:
    """Return the mode of complex `votes`, by mean shift with a Gaussian of `bandwidth`."""
    mode = 0j
    for step in range(1 + _MEAN_SHIFT_STEPS):
        # The first step has equal weights, and gives the mean.
        exponent_scale = -0.5 / (bandwidth * bandwidth) if step else 0.0
        weighted_offset, weight_sum = 0j, 1e-300
        for i in range(len(votes)):
            offset = votes[i] - mode
            weight = math.exp(exponent_scale * (offset * offset.conjugate()).real)
            weighted_offset += offset * weight
            weight_sum += weight
        mode += weighted_offset * (1 / weight_sum)
    return mode


@kernel
def compute_mixture_covariance(offsets: ComplexArray, leaf_covariances: FloatArray) -> FloatArray:
    """Include the high-variance leaves, since reaching them indicates an uncertain estimate."""
    xx = xy = yy = 0.0
    for i in range(len(offsets)):
        x, y = offsets[i].real, offsets[i].imag
        xx += leaf_covariances[i, 0] + x * x
        xy += leaf_covariances[i, 1] + x * y
        yy += leaf_covariances[i, 2] + y * y
    covariance = np.empty((2, 2))
    set_row(covariance, 0, complex(xx, xy) * (1 / len(offsets)))
    set_row(covariance, 1, complex(xy, yy) * (1 / len(offsets)))
    return covariance
