"""Detects axis-convention mismatches and time offsets between ground truth and results."""

from __future__ import annotations

import numpy as np

from gaze_ros.evaluation.ground_truth.gaze_series import is_finite_row
from gaze_ros.evaluation.ground_truth.time_alignment import compute_median_period
from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.geometry.rotations import angles_to_direction, compute_angle
from gaze_ros.geometry.time_series import find_nearest_indices
from gaze_ros.option_names import format_option
from gaze_ros.type_aliases import IntArray, RecordArray

# For each axis-convention mismatch, the matrix that corrects the ground-truth vectors.
_AXIS_CORRECTIONS = {
    "mirrored left to right": np.diag([-1, 1, 1]),
    "mirrored top to bottom": np.diag([1, -1, 1]),
    "mirrored both ways": np.diag([-1, -1, 1]),
    "mirrored front to back": np.diag([1, 1, -1]),
    "mirrored front to back and top to bottom": np.diag([1, -1, -1]),
    "mirrored front to back and left to right": np.diag([-1, 1, -1]),
    "reversed, pointing from the target to the eyes": -np.eye(3),
    "as if yaw and pitch were swapped": np.array([[0, -1, 0], [-1, 0, 0], [0, 0, 1]]),
    "as if it were in a body frame (x forward, y left, z up)": np.array(
        [[0, -1, 0], [0, 0, -1], [1, 0, 0]]
    ),
}
_MAX_ERROR_RATIO = 0.85
_MIN_IMPROVEMENT_DEG = 0.5
_MAX_LAG_S = 3.0
_MIN_WARNING_LAG_S = 0.1
_MAX_ROW_COUNT = 3000
_MIN_ROW_COUNT = 10


def run_sanity_checks(scores: Scores) -> Metrics:
    """Return `warnings` and `truth_lag_s`, the best-fitting delay of the ground truth."""
    row_indices = np.flatnonzero(is_finite_row(scores.rows["error"]))
    if len(row_indices) < _MIN_ROW_COUNT:
        return {"warnings": [], "truth_lag_s": None}
    row_indices = row_indices[:: len(row_indices) // _MAX_ROW_COUNT + 1]
    axis_warning = _detect_axis_mismatch(scores.rows[row_indices])
    lag, lag_warning = (
        (None, "") if scores.is_image_set or axis_warning else _estimate_lag(scores, row_indices)
    )
    return {"warnings": list(filter(None, (axis_warning, lag_warning))), "truth_lag_s": lag}


def _is_significant_improvement(error: float, baseline_error: float) -> bool:
    return error < min(_MAX_ERROR_RATIO * baseline_error, baseline_error - _MIN_IMPROVEMENT_DEG)


def _detect_axis_mismatch(rows: RecordArray) -> str:
    expected = angles_to_direction(*rows["true_angles"].T)
    estimated = angles_to_direction(*rows["angles"].T)
    errors = {
        name: compute_angle(expected @ correction.T, estimated).mean()
        for name, correction in _AXIS_CORRECTIONS.items()
    }
    name, error = min(errors.items(), key=lambda item: item[1].round(6))
    if not _is_significant_improvement(float(error), baseline_error := rows["error"].mean()):
        return ""
    return (
        f"The truth looks {name}: undoing that takes the mean error from {baseline_error:.1f}° to "
        f"{error:.1f}°. It should be in the camera's optical frame: x right, y down, z forward."
    )


def _estimate_lag(scores: Scores, row_indices: IntArray) -> tuple[float | None, str]:
    step = max(compute_median_period(scores.rows["stamp"][max(scores.tracks, key=len)]), 0.01)
    lags = sorted(np.arange(-(_MAX_LAG_S // step), _MAX_LAG_S // step + 1) * step, key=abs)
    totals, counts = np.zeros((2, len(lags)))
    for track in scores.tracks:
        query_rows = scores.rows[np.intersect1d(track, row_indices)]
        stamps = scores.rows["stamp"][track]
        expected = scores.rows["true_angles"][track]
        for i, lag in enumerate(lags):
            shifted_indices = find_nearest_indices(stamps, query_rows["stamp"] + lag)
            offsets = (query_rows["angles"] - expected[shifted_indices])[
                abs(stamps[shifted_indices] - query_rows["stamp"] - lag) < step
            ]
            if len(offsets := offsets[is_finite_row(offsets)]):
                # Without each person's bias, which no shift in time explains.
                totals[i] += np.hypot(*(offsets - offsets.mean(axis=0)).T).sum()
                counts[i] += len(offsets)
    errors = np.where(counts >= counts[0] / 2, totals / np.maximum(counts, 1), np.inf)
    best_index = int(errors.round(4).argmin())
    if not _is_significant_improvement(errors[best_index], errors[0]):
        return 0.0, ""
    if abs(lag := float(lags[best_index])) < _MIN_WARNING_LAG_S - 1e-3:
        return lag, ""
    return lag, (
        f"The truth looks {'delayed' if lag > 0 else 'early'} by {abs(lag):.2f} s: shifting it "
        f"takes the error, without each person's bias, from {errors[0]:.1f}° to "
        f"{errors[best_index]:.1f}°. Unless the tracker or the person lags, add "
        + format_option("offset", f"{-lag:.2f}")
        + "."
    )
