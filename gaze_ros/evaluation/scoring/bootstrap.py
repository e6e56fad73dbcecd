"""95% confidence intervals by block bootstrap, since adjacent frames have correlated errors."""

from __future__ import annotations

import numpy as np

from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.type_aliases import BoolArray, FloatArray, IntArray

Interval = list[float] | None

_RESAMPLE_COUNT = 2000
_MIN_PERSON_COUNT = 8
_MIN_GROUP_COUNT = 4
_MAX_GROUP_COUNT = 200
_MIN_BLOCK_DURATION_S = 2.0
_MAX_QUANTILE_LEVELS = 512


def assign_independent_groups(scores: Scores) -> tuple[IntArray, str]:
    """Return each row's group index (a person or a time block), and a label for the grouping."""
    rows = scores.rows
    if len(np.unique(rows["person"])) >= _MIN_PERSON_COUNT:
        return rows["person"], "people"
    spans = [np.ptp(rows["stamp"][track]) for track in scores.tracks]
    block_s = max(
        1.0 if scores.is_image_set else _MIN_BLOCK_DURATION_S, sum(spans) / _MAX_GROUP_COUNT
    )
    groups = np.empty(len(rows), int)
    group_count = 0
    for track in scores.tracks:
        groups[track] = group_count + (rows["stamp"][track] - rows["stamp"][track[0]]) // block_s
        group_count = groups[track[-1]] + 1
    return groups, "runs of pictures" if scores.is_image_set else f"stretches of {block_s:.3g} s"


class Bootstrap:
    """A percentile bootstrap of (N,) `values` that resamples their (N,) `groups`."""

    def __init__(self, values: FloatArray | BoolArray, groups: IntArray) -> None:
        self._values = values
        labels, self._groups = np.unique(groups, return_inverse=True)
        self._group_count = group_count = len(labels)
        self._draws = None
        if group_count >= _MIN_GROUP_COUNT:
            probabilities = np.full(group_count, 1 / group_count)
            self._draws = (
                np.random.default_rng(0).multinomial(group_count, probabilities, _RESAMPLE_COUNT)
                * 1.0
            )

    def compute_mean_interval(self) -> Interval:
        """Return [lower, upper] for the mean, or None with too few groups."""
        if self._draws is None:
            return None
        sums = np.bincount(self._groups, self._values)
        sizes = np.bincount(self._groups)
        return _compute_percentile_interval(self._draws @ sums / (self._draws @ sizes))

    def compute_quantile_interval(self, quantile: float) -> Interval:
        """Return [lower, upper] for `quantile` (0 to 1), or None with too few groups."""
        if self._draws is None:
            return None
        sorted_values = np.sort(self._values)
        levels = sorted_values[
            np.linspace(
                0, len(sorted_values) - 1, min(len(sorted_values), _MAX_QUANTILE_LEVELS), dtype=int
            )
        ]
        counts = np.zeros((self._group_count, len(levels)))
        np.add.at(counts, (self._groups, np.searchsorted(levels, self._values)), 1)
        cumulative_counts = self._draws @ counts.cumsum(axis=1)
        return _compute_percentile_interval(
            levels[(cumulative_counts >= quantile * cumulative_counts[:, -1:]).argmax(axis=1)]
        )


def _compute_percentile_interval(estimates: FloatArray | BoolArray) -> list[float]:
    return np.percentile(estimates, (2.5, 97.5)).tolist()
