"""Searches in sorted timestamps."""

from __future__ import annotations

import numpy as np

from gaze_ros.type_aliases import FloatArray, IntArray

MAX_GAP_S = 0.25
"""The maximum interval between samples that is interpolated by default."""


def find_nearest_indices(stamps: FloatArray, query_stamps: FloatArray) -> IntArray:
    """Return the index of the nearest of the sorted `stamps` for each of `query_stamps`."""
    return np.searchsorted((stamps[1:] + stamps[:-1]) / 2, query_stamps)


def find_bracketing_indices(
    stamps: FloatArray, query_stamps: FloatArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the indices of the sorted `stamps` before and after each of `query_stamps`.

    The third array is the interpolation weight: 0 at the earlier stamp and 1 at the later.
    """
    before = np.clip(np.searchsorted(stamps, query_stamps, "right") - 1, 0, len(stamps) - 1)
    after = np.minimum(before + 1, len(stamps) - 1)
    alpha = (query_stamps - stamps[before]) / np.maximum(stamps[after] - stamps[before], 1e-9)
    return before, after, alpha
