"""The tree format and its inference kernels.

Trees are complete and stored in level order, so traversal needs no pointers or branches. Every
split is `features[first] - features[second] > threshold`, on bytes. A subtree that training ended
early is padded with splits that are always false.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import SimdVector
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import ByteArray, FloatArray, IntArray

UNREACHABLE_THRESHOLD = 255
"""A threshold that no difference of bytes exceeds."""
_BYTE_LANES = 16
_PREFETCH_DISTANCE = 2048
"""In bytes of weights. A model does not stay in the core's caches from one frame to the next."""


class Forest(NamedTuple):
    """Complete binary trees of equal depth, with quantized leaves."""

    splits: IntArray
    """(trees, leaves - 1, 3) int16: first feature, second feature, threshold."""
    leaves: IntArray
    """(trees, leaves, outputs) int8."""
    leaf_scale: FloatArray
    """(outputs,) float32 quantization step of `leaves`."""


class Regressor(NamedTuple):
    """Gate trees with linear leaves, plus boosted trees that predict their residual."""

    gates: IntArray
    """(gates, leaves - 1, 3) int16 splits, as in `Forest.splits`."""
    weights: IntArray
    """(gates, leaves, outputs, features) int8."""
    weight_scale: FloatArray
    """(gates, leaves, outputs) float32, like `bias`."""
    bias: FloatArray
    forest: Forest


def quantize(values: FloatArray, shared_axes: tuple[int, ...]) -> tuple[IntArray, FloatArray]:
    """Return `values` as int8, and float32 scales that are common along `shared_axes`."""
    scale = np.abs(values).max(axis=shared_axes, keepdims=True, initial=1e-12) / 127
    steps = np.rint(values / scale).astype(np.int8, order="C")
    return steps, scale.squeeze(shared_axes).astype(np.float32, order="C")


@kernel
def find_leaves(splits: IntArray, features: ByteArray, leaf_indices: IntArray) -> None:
    """Fill (trees,) uint32 `leaf_indices` for one (F,) `features` vector.

    All trees descend one level at a time, to hide memory latency.
    """
    tree_count, split_count = len(leaf_indices), splits.shape[1]
    for tree in range(tree_count):
        simd.store_scalar(leaf_indices, tree, 0)
        simd.prefetch(splits, 3 * tree * split_count)
    level_start = 0
    while level_start < split_count:
        # `leaf_indices` holds each tree's node index within the current level.
        for tree in range(tree_count):
            node = np.int64(simd.load_scalar(leaf_indices, tree))
            split = 3 * (tree * split_count + level_start + node)
            first = simd.load_scalar(features, simd.load_scalar(splits, split))
            second = simd.load_scalar(features, simd.load_scalar(splits, split + 1))
            goes_right = np.int64(first) - np.int64(second) > simd.load_scalar(splits, split + 2)
            simd.store_scalar(leaf_indices, tree, 2 * node + goes_right)
            simd.prefetch(splits, split + 3 * (level_start + node + 1 + goes_right))
        level_start = 2 * level_start + 1


@kernel
def predict(regressor: Regressor, features: ByteArray) -> FloatArray:
    """Return the (outputs,) float32 prediction of `regressor` for (F,) uint8 `features`."""
    weights, weight_scale, bias = regressor.weights, regressor.weight_scale, regressor.bias
    gate_count, leaf_count, output_count, feature_count = weights.shape
    leaf_indices = np.empty(gate_count, np.uint32)
    find_leaves(regressor.gates, features, leaf_indices)
    for gate in range(gate_count):
        start = (gate * leaf_count + np.int64(leaf_indices[gate])) * output_count * feature_count
        for i in range(0, _PREFETCH_DISTANCE, simd.CACHE_LINE_BYTES):
            simd.prefetch(weights, start + i)
    result = _sum_leaves(regressor.forest, features)
    inputs = widen_features(features)
    for gate in range(gate_count):
        first_row = (gate * leaf_count + np.int64(leaf_indices[gate])) * output_count
        for output in range(output_count):
            row = first_row + output
            total = np.float32(dot_int8(weights, row * feature_count, inputs))
            step = total * simd.load_scalar(weight_scale, row) + simd.load_scalar(bias, row)
            simd.store_scalar(result, output, simd.load_scalar(result, output) + step)
    return result


@kernel
def _sum_leaves(forest: Forest, features: ByteArray) -> FloatArray:
    leaves = forest.leaves
    tree_count, leaf_count, output_count = leaves.shape
    leaf_indices = np.empty(tree_count, np.uint32)
    find_leaves(forest.splits, features, leaf_indices)
    for tree in range(tree_count):
        leaf = tree * leaf_count + np.int64(simd.load_scalar(leaf_indices, tree))
        simd.prefetch(leaves, leaf * output_count)
        simd.prefetch(leaves, (leaf + 1) * output_count - 1)
    result = np.empty(output_count, np.float32)
    for output in range(0, output_count, _BYTE_LANES):
        totals = simd.broadcast(np.int32(0), _BYTE_LANES)
        for tree in range(tree_count):
            leaf = tree * leaf_count + np.int64(simd.load_scalar(leaf_indices, tree))
            steps = simd.load_clipped(leaves, leaf * output_count + output, _BYTE_LANES)
            totals += simd.convert(steps, np.int32)
        scale = simd.load_clipped(forest.leaf_scale, output, _BYTE_LANES)
        simd.store_clipped(result, output, simd.convert(totals, np.float32) * scale)
    return result


@kernel
def widen_features(features: ByteArray) -> IntArray:
    """Return (F,) uint8 `features` as int16, padded with zeros to whole vectors."""
    inputs = np.empty((len(features) + _BYTE_LANES - 1) & -_BYTE_LANES, np.int16)
    for start in range(0, len(inputs), _BYTE_LANES):
        block = simd.load_clipped(features, start, _BYTE_LANES)
        simd.store(inputs, start, simd.convert(block, np.int16))
    return inputs


@kernel
def dot_int8(weights: IntArray, start: int, inputs: IntArray) -> int:
    """Return the dot product of `widen_features` and int8 `weights` from the flat index `start`."""
    last = len(inputs) - _BYTE_LANES
    totals = _multiply_block(simd.load_clipped(weights, start + last, _BYTE_LANES), inputs, last)
    for i in range(0, last, _BYTE_LANES):
        simd.prefetch(weights, start + i + _PREFETCH_DISTANCE)
        totals += _multiply_block(simd.load(weights, start + i, _BYTE_LANES), inputs, i)
    return int(simd.sum_lanes(totals))


@kernel
def _multiply_block(weights: SimdVector, inputs: IntArray, start: int) -> SimdVector:
    block = simd.convert(simd.load(inputs, start, _BYTE_LANES), np.int32)
    return simd.add_pairs(simd.convert(weights, np.int32) * block)


@kernel
def find_leaves_batch(splits: IntArray, features: ByteArray, leaf_indices: IntArray) -> None:
    """Fill (trees, N) `leaf_indices` for (N, F) `features`."""
    row_leaf_indices = np.empty(len(splits), np.uint32)
    for row in range(len(features)):
        find_leaves(splits, np.ascontiguousarray(features[row]), row_leaf_indices)
        for tree in range(len(splits)):
            leaf_indices[tree, row] = row_leaf_indices[tree]
