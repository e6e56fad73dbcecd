"""Forests whose leaves hold a two-dimensional Gaussian (Kacete et al., section 3.2)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gaze_ros.trees.forest import Forest, find_leaves_batch, quantize
from gaze_ros.trees.splitting import TreeConfig, create_split_candidates, grow_tree
from gaze_ros.trees.threads import map_threaded
from gaze_ros.type_aliases import ByteArray, FloatArray, IntArray

MEAN_X, MEAN_Y, DEVIATION_X, DEVIATION_Y, CORRELATION, SLOPE = range(6)
"""Leaf columns. Only a forest that was fitted with a covariate has `SLOPE`."""
_SLOPE_PRIOR_ROW_COUNT = 20


def fit_gaussian_forest(
    features: ByteArray,
    targets: FloatArray,
    pairs_by_tree: Sequence[IntArray],
    tree_config: TreeConfig,
    rows_per_tree: int,
    rng: np.random.Generator,
    covariate: FloatArray | None = None,
) -> Forest:
    """Fit one tree per (P, 2) array of feature indices in `pairs_by_tree`.

    `features` is (N, F) uint8 and `targets` is (N, 2). Each tree is split on a separate sample of
    `rows_per_tree` rows; its leaves are then estimated from all rows. With an (N, 2) `covariate`,
    each leaf's Gaussian is that of the targets minus a multiple of it.
    """
    targets = targets.astype(np.float32)

    def fit_tree(job: tuple[IntArray, int]) -> tuple[IntArray, FloatArray]:
        pairs, seed = job
        rows = np.sort(np.random.default_rng(seed).permutation(len(features))[:rows_per_tree])
        candidates = create_split_candidates(features, pairs)
        splits = grow_tree(features, rows, targets[rows], candidates, tree_config, seed)
        leaf_indices = np.empty((1, len(features)), np.int32)
        find_leaves_batch(splits[None], features, leaf_indices)
        leaves, leaf_count = leaf_indices[0], len(splits) + 1
        if covariate is None:
            return splits, _fit_leaf_gaussians(leaves, targets, leaf_count)
        slopes = _fit_leaf_slopes(leaves, targets, covariate, leaf_count)
        residuals = targets - slopes[leaves, None] * covariate
        return splits, np.column_stack([_fit_leaf_gaussians(leaves, residuals, leaf_count), slopes])

    seeds = rng.integers(2**31, size=len(pairs_by_tree))
    splits, leaves = zip(
        *map_threaded(fit_tree, zip(pairs_by_tree, seeds, strict=True)), strict=True
    )
    return Forest(np.array(splits), *quantize(np.array(leaves), (0, 1)))


def _fit_leaf_slopes(
    leaf_indices: IntArray, targets: FloatArray, covariate: FloatArray, leaf_count: int
) -> FloatArray:
    """Return each leaf's least-squares slope through the origin, shrunk toward 0."""
    counts = np.bincount(leaf_indices, minlength=leaf_count)
    products, squares = (
        np.bincount(leaf_indices, (values * covariate).sum(axis=1), leaf_count)
        for values in (targets, covariate)
    )
    return products / (squares + 1e-12) * counts / (counts + _SLOPE_PRIOR_ROW_COUNT)


def _fit_leaf_gaussians(leaf_indices: IntArray, targets: FloatArray, leaf_count: int) -> FloatArray:
    counts = np.maximum(np.bincount(leaf_indices, minlength=leaf_count), 1)

    def average_per_leaf(values: FloatArray) -> FloatArray:
        return np.bincount(leaf_indices, values, leaf_count) / counts

    means = np.stack([average_per_leaf(column) for column in targets.T])
    x, y = targets.T - means[:, leaf_indices]
    deviation_x = np.sqrt(average_per_leaf(x * x))
    deviation_y = np.sqrt(average_per_leaf(y * y))
    correlation = average_per_leaf(x * y) / (deviation_x * deviation_y + 1e-12)
    return np.column_stack([*means, deviation_x, deviation_y, correlation])
