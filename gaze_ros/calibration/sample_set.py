"""Calibration samples as arrays, grouped by fixation and by target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gaze_ros.type_aliases import BoolArray, FloatArray, IntArray

_TARGET_RADIUS_DEG = 3.0
"""True directions within this angle of each other count as one target."""


@dataclass(frozen=True, eq=False)
class SampleSet:
    """N samples in time order. Angles are in degrees, as defined by `compute_view_angles`."""

    inputs: FloatArray
    """(N, 4) estimated gaze yaw and pitch, then head yaw and pitch."""
    true_angles: FloatArray
    """(N, 2)."""
    sigmas: FloatArray
    embeddings: FloatArray | None
    """(N, features), or None if a sample has none."""
    fixation_indices: IntArray
    """Equal for consecutive samples of one target, whose errors are correlated."""
    target_indices: IntArray
    """Equal for all fixations on one target."""

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def target_count(self) -> int:
        """The number of distinct targets."""
        return len(np.unique(self.target_indices))

    def select(self, mask: BoolArray) -> SampleSet:
        """Return the samples where the (N,) `mask` is true."""
        return SampleSet(
            self.inputs[mask],
            self.true_angles[mask],
            self.sigmas[mask],
            None if self.embeddings is None else self.embeddings[mask],
            self.fixation_indices[mask],
            self.target_indices[mask],
        )

    def compute_errors(self, angles: FloatArray) -> FloatArray:
        """Return the (N,) errors in degrees of the (N, 2) yaw and pitch `angles`."""
        yaw, pitch = (angles - self.true_angles).T
        return np.hypot(yaw * np.cos(np.radians(self.true_angles[:, 1])), pitch)


def compute_group_means(
    values: FloatArray, group_indices: IntArray, weights: FloatArray | None = None
) -> FloatArray:
    """Return the mean of the (N,) `values` in each group that occurs, by ascending group index."""
    groups = np.unique(group_indices, return_inverse=True)[1]
    weights = np.ones(len(values)) if weights is None else weights
    return np.bincount(groups, values * weights) / np.bincount(groups, weights)


def segment_fixations(true_angles: FloatArray) -> tuple[IntArray, IntArray]:
    """Return (N,) fixation and target indices for (N, 2) `true_angles` in time order."""
    directions = true_angles[:, 0] + 1j * true_angles[:, 1]
    fixation_indices, target_indices = np.empty((2, len(directions)), int)
    target_centers = directions[:1]
    fixation_start = directions[0]
    fixation_index = 0
    target_index = 0
    for index, direction in enumerate(directions):
        if abs(direction - fixation_start) > _TARGET_RADIUS_DEG:
            fixation_start = direction
            fixation_index += 1
            if np.abs(target_centers - direction).min() > _TARGET_RADIUS_DEG:
                target_centers = np.append(target_centers, direction)
            target_index = int(np.abs(target_centers - direction).argmin())
        fixation_indices[index] = fixation_index
        target_indices[index] = target_index
    return fixation_indices, target_indices
