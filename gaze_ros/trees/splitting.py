"""Split selection for one tree with a two-column target."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gaze_ros.jit import kernel
from gaze_ros.trees.forest import UNREACHABLE_THRESHOLD
from gaze_ros.type_aliases import ByteArray, FloatArray, IntArray

_BIN_COUNT = 32
_MAX_SEARCH_ROWS = 6000


class TreeConfig(NamedTuple):
    """Hyperparameters of `grow_tree`."""

    depth: int
    candidates_per_node: int
    min_leaf_size: int
    information_gain: bool
    """Split by Gaussian information gain; otherwise by variance reduction."""


class SplitCandidates(NamedTuple):
    """Feature pairs that a split may compare, each with a range of thresholds."""

    pairs: IntArray
    min_threshold: IntArray
    step: IntArray

    def select(self, indices: IntArray) -> SplitCandidates:
        """Return the candidates at `indices`."""
        return SplitCandidates(self.pairs[indices], self.min_threshold[indices], self.step[indices])


def create_split_candidates(features: ByteArray, pairs: IntArray) -> SplitCandidates:
    """Return thresholds that span the differences of (P, 2) `pairs` in (N, F) `features`."""
    sample = features[:: max(len(features) // 1000, 1)].astype(np.int16)
    low, high = np.percentile(sample[:, pairs[:, 0]] - sample[:, pairs[:, 1]], [1, 99], axis=0)
    step = np.maximum(np.ceil((high - low) / (_BIN_COUNT - 1)), 1).astype(np.int32)
    min_threshold = (low + high - step * _BIN_COUNT) // 2
    return SplitCandidates(pairs.astype(np.uint32), min_threshold.astype(np.int32), step)


@kernel
def grow_tree(
    features: ByteArray,
    rows: IntArray,
    targets: FloatArray,
    candidates: SplitCandidates,
    config: TreeConfig,
    seed: int,
) -> IntArray:
    """Return (2**depth - 1, 3) splits for `features[rows]` and (len(rows), 2) `targets`."""
    np.random.seed(seed)
    bins = _bin_differences(features, rows, candidates)
    split_count = 2**config.depth - 1
    splits = np.zeros((split_count, 3), np.int16)
    splits[:, 2] = UNREACHABLE_THRESHOLD
    order = np.arange(len(rows)).astype(np.uint32)
    scratch = np.empty(len(rows), np.uint32)
    node_ranges = np.zeros((2 * split_count + 1, 2), np.int64)
    node_ranges[0, 1] = len(rows)
    candidate_count = min(config.candidates_per_node, bins.shape[1])
    moments = np.empty(
        (candidate_count, _BIN_COUNT, 6 if config.information_gain else 3), np.float32
    )
    for node in range(split_count):
        start, end = node_ranges[node]
        boundary = end
        if end - start >= 2 * config.min_leaf_size:
            first_column = np.random.randint(bins.shape[1] - candidate_count + 1)
            search_rows = order[start : end : 1 + (end - start - 1) // _MAX_SEARCH_ROWS]
            _accumulate_moments(moments, bins[:, first_column:], targets, search_rows)
            column, last_bin = _find_best_split(moments, config.min_leaf_size)
            if column >= 0:
                column += first_column
                splits[node, :2] = candidates.pairs[column]
                threshold = (
                    candidates.min_threshold[column] + (last_bin + 1) * candidates.step[column]
                )
                splits[node, 2] = threshold - 1
                boundary = start + _partition_rows(
                    order[start:end], scratch, bins[:, column], last_bin
                )
        node_ranges[2 * node + 1, 0] = start
        node_ranges[2 * node + 1, 1] = boundary
        node_ranges[2 * node + 2, 0] = boundary
        node_ranges[2 * node + 2, 1] = end
    return splits


@kernel
def _bin_differences(features: ByteArray, rows: IntArray, candidates: SplitCandidates) -> ByteArray:
    pairs = candidates.pairs
    min_threshold = candidates.min_threshold
    bin_lookup = np.empty((len(pairs), 511), np.uint8)
    for column in range(len(pairs)):
        for difference in range(-255, 256):
            bin_index = (difference - min_threshold[column]) // candidates.step[column]
            bin_lookup[column, difference + 255] = min(max(bin_index, 0), _BIN_COUNT - 1)
    bins = np.empty((len(rows), len(pairs)), np.uint8)
    for i in range(len(rows)):
        row = features[rows[i]]
        for column in range(len(pairs)):
            shifted = np.int32(row[pairs[column, 0]]) - np.int32(row[pairs[column, 1]]) + 255
            bins[i, column] = bin_lookup[column, np.uint32(shifted)]
    return bins


@kernel
def _accumulate_moments(
    moments: FloatArray, bins: ByteArray, targets: FloatArray, rows: IntArray
) -> None:
    """Fill the count, sums and (for information gain) second moments per candidate and bin."""
    moments[:] = 0
    for row in rows:
        x = targets[row, 0]
        y = targets[row, 1]
        for column in range(len(moments)):
            bin_index = bins[row, column]
            moments[column, bin_index, 0] += np.float32(1)
            moments[column, bin_index, 1] += x
            moments[column, bin_index, 2] += y
        if moments.shape[2] == 6:
            for column in range(len(moments)):
                bin_index = bins[row, column]
                moments[column, bin_index, 3] += x * x
                moments[column, bin_index, 4] += x * y
                moments[column, bin_index, 5] += y * y


@kernel
def _compute_purity(sums: FloatArray) -> float:
    count = sums[0]
    x = sums[1] / sums[0]
    y = sums[2] / sums[0]
    if len(sums) == 3:
        return count * (x * x + y * y)
    xx = sums[3] / count - x * x
    xy = sums[4] / count - x * y
    yy = sums[5] / count - y * y
    return -count * np.log(max(xx * yy - xy * xy, 0.0) + 1e-3 * (xx + yy) ** 2 + 1e-12)


@kernel
def _find_best_split(moments: FloatArray, min_leaf_size: int) -> tuple[int, int]:
    """Return the best candidate and its last left bin, or (-1, -1) if none improves purity."""
    total = moments[0].sum(axis=0).astype(np.float64)
    left = np.empty_like(total)
    right = np.empty_like(total)
    best_purity = _compute_purity(total)
    best_split = (-1, -1)
    for column in range(len(moments)):
        left[:] = 0
        for bin_index in range(_BIN_COUNT - 1):
            for moment in range(len(total)):
                left[moment] += moments[column, bin_index, moment]
                right[moment] = total[moment] - left[moment]
            if moments[column, bin_index, 0] > 0 and min(left[0], right[0]) >= min_leaf_size:
                purity = _compute_purity(left) + _compute_purity(right)
                if purity > best_purity:
                    best_purity = purity
                    best_split = (column, bin_index)
    return best_split


@kernel
def _partition_rows(rows: IntArray, scratch: IntArray, bins: ByteArray, last_bin: int) -> int:
    """Move the rows of the left child to the front of `rows`, and return their count."""
    left_count = right_count = 0
    for row in rows:
        goes_right = bins[row] > last_bin
        rows[left_count] = scratch[right_count] = row
        right_count += goes_right
        left_count += not goes_right
    rows[left_count:] = scratch[:right_count]
    return left_count
