"""Forest regression voting over patches of the head (Fanelli et al.).

Each tree sends each gray and depth patch to a Gaussian leaf: a vote for the correction to the
refined pose. Mean shift finds the mode of the narrow votes, and all votes give the covariance.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.jit import kernel
from gaze_ros.trees.forest import Forest, find_leaves
from gaze_ros.trees.gaussian_forest import CORRELATION, DEVIATION_X, DEVIATION_Y, MEAN_X, MEAN_Y
from gaze_ros.type_aliases import (
    ByteArray,
    FloatArray,
)
from gaze_ros.vision.head.refinement import OUTPUT_COUNT
from gaze_ros.vision.regression.features import quantize_to_byte
from gaze_ros.vision.regression.voting import compute_mixture_covariance, find_mode

PATCH_GRID_SIDE = 3
PATCH_SIDE = 6
"""Samples along a patch, which is half as wide as the window."""
PIXELS_START = 1
PATCH_INDEX_START = PIXELS_START + 2 * PATCH_SIDE**2
CONTEXT_START = PATCH_INDEX_START + 2
"""Features: a zero, gray samples, depth samples, the patch's row and column, then the context."""
SUMMARY_COUNT = 2 * OUTPUT_COUNT + 5

_MAX_VARIANCE_RATIO = 1.5
"""Leaves that are wider than this, relative to the mean, do not vote for the mode."""


class HeadVotingForests(NamedTuple):
    """One forest for each pair of corrections. Angles are radians about the face's own axes."""

    direction: Forest
    """About the left and up axes."""
    roll_and_scale: Forest
    """About the forward axis, and the log of the size."""
    center: Forest
    """In window sizes."""
    variance_scale: float
    """Calibrates the covariance of the rotation."""


@kernel
def extract_context_features(
    outputs: FloatArray, difference: FloatArray, hidden: FloatArray, size_px: float, has_depth: bool
) -> ByteArray:
    """Return the bytes that all patches share.

    `outputs` is the mean of the fine stage's for two windows, and `difference` is their
    difference. `hidden` is that stage's last hidden layer: the learned channels.
    """
    context = np.empty(SUMMARY_COUNT + len(hidden), np.uint8)
    norms = np.empty(3)
    simd.fill(norms, 0)
    for index in range(OUTPUT_COUNT):
        context[index] = quantize_to_byte(
            outputs[index] * (300 if index < 3 else 110 if index < 9 else 10)
        )
        context[OUTPUT_COUNT + index] = quantize_to_byte(
            difference[index] * (300 if index < 9 else 20)
        )
        if 3 <= index < 9:
            norms[index // 3 - 1] += outputs[index] * outputs[index]
            norms[2] += difference[index] * difference[index]
    summary = (
        200 * (norms[0] - 0.7),
        200 * (norms[1] - 0.7),
        25 * np.log(norms[2] + 1e-6) + 100,
        80 * np.log(min(size_px, 56.0) / 32),
        100.0 * has_depth,
    )
    for index, value in enumerate(summary):
        context[2 * OUTPUT_COUNT + index] = quantize_to_byte(value)
    for index in range(len(hidden)):
        context[SUMMARY_COUNT + index] = quantize_to_byte(hidden[index] * 50 - 128)
    return context


@kernel
def extract_patch_features(gray: FloatArray, depth: FloatArray, context: ByteArray) -> ByteArray:
    """Return (patches, features) bytes for the window's `gray` and `depth` and its `context`."""
    features = np.empty((PATCH_GRID_SIDE * PATCH_GRID_SIDE, CONTEXT_START + len(context)), np.uint8)
    for patch in range(len(features)):
        row, column = patch // PATCH_GRID_SIDE, patch % PATCH_GRID_SIDE
        features[patch, 0] = 0
        for channel, image in enumerate((gray, depth)):
            side = len(image) - 2
            step, stride = side // (2 * PATCH_SIDE), side // (2 * (PATCH_GRID_SIDE - 1))
            top, left = 1 + row * stride + step // 2, 1 + column * stride + step // 2
            for y in range(PATCH_SIDE):
                for x in range(PATCH_SIDE):
                    index = PIXELS_START + (channel * PATCH_SIDE + y) * PATCH_SIDE + x
                    features[patch, index] = quantize_to_byte(
                        36 * image[top + y * step, left + x * step]
                    )
        features[patch, PATCH_INDEX_START] = 100 * row
        features[patch, PATCH_INDEX_START + 1] = 100 * column
        for index in range(len(context)):
            features[patch, CONTEXT_START + index] = context[index]
    return features


@kernel
def compute_votes(forest: Forest, features: ByteArray) -> tuple[complex, FloatArray]:
    """Return the mode of the votes of (patches, features), and their (2, 2) covariance about it."""
    leaf_indices, scale = np.empty(len(forest.splits), np.uint32), forest.leaf_scale
    count = len(features) * len(leaf_indices)
    votes, covariances = np.empty(count, np.complex128), np.empty((count, 3))
    variance_sum = 0.0
    for patch in range(len(features)):
        find_leaves(forest.splits, features[patch], leaf_indices)
        for tree in range(len(leaf_indices)):
            leaf, index = forest.leaves[tree, leaf_indices[tree]], patch * len(leaf_indices) + tree
            votes[index] = complex(leaf[MEAN_X] * scale[MEAN_X], leaf[MEAN_Y] * scale[MEAN_Y])
            x, y = leaf[DEVIATION_X] * scale[DEVIATION_X], leaf[DEVIATION_Y] * scale[DEVIATION_Y]
            covariances[index, 0], covariances[index, 2] = x * x, y * y
            covariances[index, 1] = x * y * leaf[CORRELATION] * scale[CORRELATION]
            variance_sum += x * x + y * y
    mean_variance = variance_sum / count
    narrow_votes, narrow_count = np.empty(count, np.complex128), 0
    for index in range(count):
        if covariances[index, 0] + covariances[index, 2] <= _MAX_VARIANCE_RATIO * mean_variance:
            narrow_votes[narrow_count] = votes[index]
            narrow_count += 1
    mode = find_mode(narrow_votes[:narrow_count], math.sqrt(mean_variance) + 1e-6)
    for index in range(count):
        votes[index] -= mode
    return mode, compute_mixture_covariance(votes, covariances)
