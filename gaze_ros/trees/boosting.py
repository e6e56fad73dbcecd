"""Training of a `Regressor`: linear leaves, boosted trees, then a refit of both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from gaze_ros.jit import kernel
from gaze_ros.trees.forest import Forest, Regressor, find_leaves_batch, quantize
from gaze_ros.trees.linear_leaves import LinearLeaves
from gaze_ros.trees.splitting import SplitCandidates, TreeConfig, create_split_candidates, grow_tree
from gaze_ros.trees.threads import map_row_chunks, map_threaded
from gaze_ros.type_aliases import ByteArray, FloatArray, IntArray

_TREES_PER_ROUND = 8
_GATE_LEARNING_RATE = 0.7
_GATE_SAMPLE_COUNT = 6000
_GATE_CANDIDATE_COUNT = 2000
_LEAF_PRIOR_COUNT = 30.0
_RESIDUAL_CLIP_RATIO = 3.0
"""Residuals are clipped at this multiple of the mean absolute residual."""


@dataclass(frozen=True)
class BoostingConfig:
    """Hyperparameters of `fit_regressor`."""

    tree_count: int
    depth: int = 5
    learning_rate: float = 0.2
    gate_count: int = 1
    gate_depth: int = 3
    ridge: float = 10_000.0
    """The L2 penalty on each linear leaf, as an equivalent number of samples."""
    robustness: float = 1.0
    """A sample's weight is its relative error to the power of `-robustness`."""
    rows_per_tree: int = 12_000
    candidates_per_tree: int = 96


def fit_regressor(
    features: ByteArray,
    targets: FloatArray,
    pairs: IntArray,
    output_weights: FloatArray,
    gating_targets: Sequence[FloatArray],
    config: BoostingConfig,
    rng: np.random.Generator,
) -> Regressor:
    """Fit a regressor from (N, F) uint8 `features` to (N, outputs) `targets`.

    `pairs` holds the (P, 2) feature indices that a split may compare. The gates cycle through the
    (N, 2) arrays in `gating_targets`. Each boosted tree is split for one pair of target columns,
    sampled in proportion to `output_weights`, and predicts all columns.
    """
    residual = targets.astype(np.float32, order="C")
    candidates = create_split_candidates(features, pairs)
    targets_by_gate = islice(cycle(gating_targets), config.gate_count)
    gates = np.array(
        [
            _grow_gate(features, gate_targets, candidates, config, rng)
            for gate_targets in targets_by_gate
        ]
    )
    gate_leaf_indices = np.empty((len(gates), len(features)), np.uint8)
    _assign_leaves(gates, features, gate_leaf_indices)
    sample_weights = _compute_sample_weights(features, residual, config)
    linear_leaves = LinearLeaves(
        features, sample_weights, gate_leaf_indices, 2**config.gate_depth, config.ridge
    )
    coefficients = linear_leaves.fit(residual, np.float32(np.inf), _GATE_LEARNING_RATE)
    splits = np.empty((config.tree_count, 2**config.depth - 1, 3), np.int16)
    leaf_indices = np.empty((config.tree_count, len(features)), np.uint8)
    leaves = np.zeros((config.tree_count, 2**config.depth, targets.shape[1]), np.float32)

    for start in range(0, config.tree_count, _TREES_PER_ROUND):
        batch = slice(start, start + _TREES_PER_ROUND)
        output_indices = rng.choice(
            len(output_weights), len(splits[batch]), p=output_weights / output_weights.sum()
        )
        splits[batch] = _grow_tree_batch(
            features, residual, output_indices, candidates, config, rng
        )
        _assign_leaves(splits[batch], features, leaf_indices[batch])
        _fit_leaves(
            leaves[batch],
            leaf_indices[batch],
            residual,
            _compute_clip_limits(residual),
            config.learning_rate,
        )
    coefficients += linear_leaves.fit(
        residual, _compute_clip_limits(residual), _GATE_LEARNING_RATE / 2
    )
    _fit_leaves(
        leaves, leaf_indices, residual, _compute_clip_limits(residual), config.learning_rate
    )

    weights, weight_scale = quantize(coefficients[:, :, :-1].swapaxes(2, 3), (3,))
    bias = (coefficients[:, :, -1] - (weights @ linear_leaves.mean) * weight_scale).astype(
        np.float32
    )
    return Regressor(gates, weights, weight_scale, bias, Forest(splits, *quantize(leaves, (0, 1))))


def _grow_gate(
    features: ByteArray,
    gate_targets: FloatArray,
    candidates: SplitCandidates,
    config: BoostingConfig,
    rng: np.random.Generator,
) -> IntArray:
    rows = np.sort(rng.permutation(len(features))[:_GATE_SAMPLE_COUNT])
    tree_config = TreeConfig(
        config.gate_depth,
        _GATE_CANDIDATE_COUNT,
        len(rows) // 2 ** (config.gate_depth + 2) + 1,
        False,
    )
    tree_candidates = candidates.select(
        rng.integers(len(candidates.pairs), size=tree_config.candidates_per_node)
    )
    return grow_tree(
        features, rows, gate_targets[rows].astype(np.float32), tree_candidates, tree_config, 0
    )


def _compute_sample_weights(
    features: ByteArray, targets: FloatArray, config: BoostingConfig
) -> FloatArray:
    """Down-weight samples with large linear residuals: mostly occluded or closed eyes."""
    sample_weights = np.ones(len(targets))
    residual = targets.copy()
    if not config.robustness:
        return sample_weights
    single_leaf_indices = np.zeros((1, len(targets)), np.uint8)
    LinearLeaves(features, sample_weights, single_leaf_indices, 1, config.ridge).fit(
        residual, np.float32(np.inf), 0
    )
    relative_error = np.abs(residual / (_compute_clip_limits(residual) + 1e-9)).mean(axis=1)
    sample_weights = (relative_error + 0.3 * np.median(relative_error) + 1e-9) ** -config.robustness
    return sample_weights / sample_weights.mean()


def _compute_clip_limits(residual: FloatArray) -> FloatArray:
    return _RESIDUAL_CLIP_RATIO * np.abs(residual[:: max(len(residual) // 4000, 1)]).mean(axis=0)


def _assign_leaves(splits: IntArray, features: ByteArray, leaf_indices: IntArray) -> None:
    map_row_chunks(
        lambda rows: find_leaves_batch(splits, features[rows], leaf_indices[:, rows]), len(features)
    )


def _grow_tree_batch(
    features: ByteArray,
    residual: FloatArray,
    output_indices: IntArray,
    candidates: SplitCandidates,
    config: BoostingConfig,
    rng: np.random.Generator,
) -> list[IntArray]:
    tree_config = TreeConfig(config.depth, config.candidates_per_tree, 12, False)
    clip_limits = _compute_clip_limits(residual)

    def fit_tree(job: tuple[int, int]) -> IntArray:
        output_index, seed = job
        tree_rng = np.random.default_rng(seed)
        rows = np.sort(
            tree_rng.integers(len(features), size=min(config.rows_per_tree, len(features)))
        )
        columns = slice(2 * output_index, 2 * output_index + 2)
        targets = np.clip(residual[rows, columns], -clip_limits[columns], clip_limits[columns])
        tree_candidates = candidates.select(
            tree_rng.integers(len(candidates.pairs), size=tree_config.candidates_per_node)
        )
        return grow_tree(features, rows, targets, tree_candidates, tree_config, seed)

    return map_threaded(
        fit_tree, zip(output_indices, rng.integers(2**31, size=len(output_indices)), strict=True)
    )


@kernel
def _fit_leaves(
    leaves: FloatArray,
    leaf_indices: IntArray,
    residual: FloatArray,
    clip_limits: FloatArray,
    learning_rate: float,
) -> None:
    """Update each tree's `leaves` in sequence, and subtract each update from `residual`."""
    step = np.zeros_like(leaves[0])
    previous_step = np.zeros_like(leaves[0])
    for tree in range(len(leaves) + 1):
        step[:] = 0
        counts = np.full(len(step), _LEAF_PRIOR_COUNT)
        previous_leaves = leaf_indices[max(tree - 1, 0)]
        current_leaves = leaf_indices[min(tree, len(leaves) - 1)]
        for row in range(len(residual)):
            previous_leaf = previous_leaves[row]
            leaf = current_leaves[row]
            counts[leaf] += 1
            for output in range(len(clip_limits)):
                value = residual[row, output] - previous_step[previous_leaf, output]
                residual[row, output] = value
                step[leaf, output] += min(max(value, -clip_limits[output]), clip_limits[output])
        if tree < len(leaves):
            for leaf in range(len(step)):
                previous_step[leaf] = step[leaf] * (learning_rate / counts[leaf])
            leaves[tree] += previous_step
