"""Shallow trees with a ridge regression in every leaf.

One linear model cannot fit both frontal and foreshortened eyes, so a gate tree first partitions the
samples by pose. Each leaf is regularized toward the model that all samples share.
"""

from __future__ import annotations

import numpy as np

from gaze_ros.type_aliases import ByteArray, FloatArray, IntArray

_BLOCK_SIZE = 1024


class LinearLeaves:
    """Weighted least squares on fixed features, factored once for successive residuals."""

    def __init__(
        self,
        features: ByteArray,
        sample_weights: FloatArray,
        leaf_indices: IntArray,
        leaf_count: int,
        ridge: float,
    ) -> None:
        """Factor (N, F) `features`, given (N,) `sample_weights` and (gates, N) `leaf_indices`."""
        self._features = features
        self._sqrt_weights = np.sqrt(sample_weights, dtype=np.float32)[:, None]
        sample = features[:: len(features) // 4000 + 1]
        self.mean = sample.mean(axis=0, dtype=np.float32)
        self._feature_scale = np.float32(np.median(sample.std(axis=0)) + 1)
        self._rows_by_leaf = [
            [np.flatnonzero(gate_leaves == leaf) for leaf in range(leaf_count)]
            for gate_leaves in leaf_indices
        ]
        penalty = ridge * self._feature_scale**2 * np.eye(features.shape[1] + 1)
        self._inverses = []
        for gate, leaf_rows in enumerate(self._rows_by_leaf):
            grams = [self._compute_gram(rows) for rows in leaf_rows]
            if gate == 0:
                self._shared_inverse = np.linalg.inv(sum(grams) + penalty).astype(np.float32)
                self._first_grams = grams
            self._inverses.append(
                [np.linalg.inv((gram + penalty).astype(np.float32)) for gram in grams]
            )

    def fit(
        self, residual: FloatArray, clip_limits: FloatArray | np.float32, learning_rate: float
    ) -> FloatArray:
        """Return (gates, leaves, F + 1, outputs) coefficients, and update `residual` in place.

        The coefficients apply to the features minus `mean`; the last is the intercept. `residual`
        is clipped at `clip_limits` for the fit.
        """
        steps = []
        for gate, (leaf_rows, inverses) in enumerate(
            zip(self._rows_by_leaf, self._inverses, strict=True)
        ):
            moments = [self._compute_moments(rows, residual, clip_limits) for rows in leaf_rows]
            shared_step = np.zeros_like(moments[0])
            if gate == 0:
                shared_step = self._shared_inverse @ sum(moments)
                moments = [
                    moment - gram @ shared_step
                    for moment, gram in zip(moments, self._first_grams, strict=True)
                ]
            steps.append(
                [
                    shared_step + learning_rate * (inverse @ moment)
                    for inverse, moment in zip(inverses, moments, strict=True)
                ]
            )
            for rows, step in zip(leaf_rows, steps[-1], strict=True):
                for block_rows in _split_into_blocks(rows):
                    residual[block_rows] -= self._center_features(block_rows) @ step
        result = np.array(steps)
        result[:, :, -1] *= 10 * self._feature_scale
        return result

    def _center_features(self, rows: IntArray) -> FloatArray:
        """Center `rows`, and append a constant column large enough to be unpenalized."""
        block = np.empty((len(rows), len(self.mean) + 1), np.float32)
        np.subtract(self._features[rows], self.mean, out=block[:, :-1])
        block[:, -1] = 10 * self._feature_scale
        return block

    def _compute_gram(self, rows: IntArray) -> FloatArray:
        gram = np.zeros((len(self.mean) + 1,) * 2, np.float32)
        for block_rows in _split_into_blocks(rows):
            block = self._center_features(block_rows)
            block *= self._sqrt_weights[block_rows]
            gram += block.T @ block
        return gram

    def _compute_moments(
        self, rows: IntArray, residual: FloatArray, clip_limits: FloatArray | np.float32
    ) -> FloatArray:
        moments = np.zeros((len(self.mean) + 1, residual.shape[1]), np.float32)
        for block_rows in _split_into_blocks(rows):
            weighted_residual = (
                np.clip(residual[block_rows], -clip_limits, clip_limits)
                * self._sqrt_weights[block_rows] ** 2
            )
            moments += self._center_features(block_rows).T @ weighted_residual
        return moments


def _split_into_blocks(rows: IntArray) -> list[IntArray]:
    return [rows[start : start + _BLOCK_SIZE] for start in range(0, len(rows), _BLOCK_SIZE)]
