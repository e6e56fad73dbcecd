"""Order statistics of up to a few hundred float32 values, where NaN marks a missing value."""

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import LANES
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray


@kernel
def count_valid(values: FloatArray) -> int:
    """Return the number of (N,) `values` that are not NaN."""
    count = 0
    for i in range(len(values)):
        count += simd.load_scalar(values, i) == simd.load_scalar(values, i)
    return count


@kernel
def select_rank(values: FloatArray, rank: int) -> float:
    """Return the value at index `rank` of the sorted (N,) `values`; NaN if they are all NaN.

    Takes N² / 8 comparisons without a branch, which for a small N is faster than sorting.
    """
    result = np.float32(np.nan)
    counts = np.empty(LANES, np.int32)
    for start in range(0, len(values), LANES):
        candidates = simd.load_clipped(values, start, LANES)
        smaller_counts = simd.broadcast(np.int32(0), LANES)
        for i in range(len(values)):
            is_smaller = candidates > simd.load_scalar(values, i)
            smaller_counts = simd.select(is_smaller, smaller_counts + 1, smaller_counts)
        simd.store(counts, 0, smaller_counts)
        for lane in range(min(LANES, len(values) - start)):
            value = simd.load_scalar(values, start + lane)
            if simd.load_scalar(counts, lane) <= rank and (value > result or result != result):
                result = value
    return np.float64(result)


@kernel
def select_quantile(values: FloatArray, quantile: float) -> float:
    """Return the one of (N,) `values`, none of them NaN, that is nearest to their `quantile`."""
    return select_rank(values, int(quantile * (len(values) - 1) + 0.5))


@kernel
def compute_median(values: FloatArray) -> float:
    """Return the median of the (N,) `values` that are not NaN, or NaN without any."""
    count = count_valid(values)
    return (select_rank(values, (count - 1) >> 1) + select_rank(values, count >> 1)) / 2
