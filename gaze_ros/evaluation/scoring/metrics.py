"""The values in metrics.json. A metric that the data does not define is None."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gaze_ros.evaluation.ground_truth.time_alignment import compute_median_period
from gaze_ros.evaluation.scoring.bootstrap import Bootstrap, assign_independent_groups
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.geometry.rotations import angles_to_direction, compute_angle
from gaze_ros.type_aliases import BoolArray, FloatArray, IntArray, RecordArray

Metrics = dict[str, Any]

_ERROR_THRESHOLDS_DEG = (2, 5, 10, 20)
_PUPIL_ERROR_THRESHOLDS = (0.025, 0.05, 0.1)
_DISTANCE_EDGES_M = (0, 0.5, 0.75, 1, 1.25, 1.75, 2.25, 3, np.inf)
_HEAD_ROTATION_EDGES_DEG = (0, 10, 20, 30, 45, 60, np.inf)
_MAX_FIXATION_STEP_DEG = 0.5
_SIGMA_BIN_COUNT = 5
_WORST_FRAME_COUNT = 12
_MIN_WORST_FRAME_GAP_S = 0.5


def compute_metrics(scores: Scores) -> Metrics:
    """Return the accuracy, coverage and stability metrics of `scores`, with breakdowns."""
    rows = scores.rows
    groups, grouping_label = assign_independent_groups(scores)
    by_person = summarize_by_label(scores, "person")
    return {
        **_compute_error_metrics(scores, groups),
        "intervals_over": grouping_label,
        **_compute_coverage_metrics(scores, groups),
        **_compute_axis_metrics(scores),
        "worst_person_error_deg": max(
            (
                person["mean_error_deg"]
                for person in by_person
                if person["mean_error_deg"] is not None
            ),
            default=None,
        ),
        "jitter_deg": _compute_jitter(scores),
        "id_switches": _count_id_switches(scores),
        "head_error_deg": compute_mean(rows["head_error"]),
        "origin_error_m": compute_mean(rows["origin_error"]),
        "pupils_within": _compute_fractions_within(rows["pupil_error"], _PUPIL_ERROR_THRESHOLDS),
        "sigma": _compute_sigma_calibration(rows),
        "by_recording": summarize_by_label(scores, "recording"),
        "by_person": by_person,
        "by_distance": _summarize_by_range(scores, "distance", _DISTANCE_EDGES_M, " m"),
        "by_head_turn": _summarize_by_range(scores, "head_turn", _HEAD_ROTATION_EDGES_DEG, "°"),
        "worst_frames": [_serialize_row(scores, index) for index in find_worst_rows(scores)],
    }


def compute_mean(values: FloatArray | BoolArray) -> float | None:
    """Return the mean of the finite `values`, or None if there are none."""
    values = values[np.isfinite(values)]
    return float(values.mean(dtype=float)) if len(values) else None


def compute_percentile(values: FloatArray, percent: float) -> float | None:
    """Return the percentile (0 to 100) of the finite `values`, or None if there are none."""
    values = values[np.isfinite(values)]
    return float(np.percentile(values.astype(float), percent)) if len(values) else None


def summarize_rows(scores: Scores, mask: BoolArray) -> Metrics:
    """Return the sample count, coverage and mean errors of the rows selected by `mask`."""
    offsets = np.abs(scores.offsets[mask])
    return {
        "samples": len(offsets),
        "coverage": compute_mean(scores.is_detected[mask]),
        "mean_error_deg": compute_mean(scores.rows["error"][mask]),
        "yaw_error_deg": compute_mean(offsets[:, 0]),
        "pitch_error_deg": compute_mean(offsets[:, 1]),
    }


def summarize_by_label(scores: Scores, label: str) -> list[Metrics]:
    """Return `summarize_rows` for each value of `label`, "person" or "recording"."""
    indices = scores.rows[label]
    return [
        {"name": scores.get_name(label, index), **summarize_rows(scores, indices == index)}
        for index in np.unique(indices)
    ]


def _summarize_by_range(
    scores: Scores, field: str, edges: Sequence[float], unit: str
) -> list[Metrics]:
    values = scores.rows[field]
    groups = []
    for low, high in zip(edges, edges[1:]):
        if (mask := (low <= values) & (values < high)).any():
            name = f"over {low:g}{unit}" if high == np.inf else f"{low:g} to {high:g}{unit}"
            groups.append({"name": name, **summarize_rows(scores, mask)})
    if groups and np.isnan(values).any():
        groups.append({"name": "unknown", **summarize_rows(scores, np.isnan(values))})
    return groups


def _compute_error_metrics(scores: Scores, groups: IntArray) -> Metrics:
    errors = scores.rows["error"]
    bootstrap = Bootstrap(errors[np.isfinite(errors)], groups[np.isfinite(errors)])
    return {
        "mean_error_deg": compute_mean(errors),
        "mean_error_ci_deg": bootstrap.compute_mean_interval(),
        "median_error_deg": compute_percentile(errors, 50),
        "median_error_ci_deg": bootstrap.compute_quantile_interval(0.5),
        "p95_error_deg": compute_percentile(errors, 95),
        "p95_error_ci_deg": bootstrap.compute_quantile_interval(0.95),
    }


def _compute_coverage_metrics(scores: Scores, groups: IntArray) -> Metrics:
    return {
        "samples": len(scores.rows),
        "samples_with_result": int(scores.is_detected.sum()),
        "coverage": compute_mean(scores.is_detected),
        "coverage_ci": Bootstrap(scores.is_detected, groups).compute_mean_interval(),
        "within_deg": _compute_fractions_within(scores.rows["error"], _ERROR_THRESHOLDS_DEG),
        "eyes_seen": compute_mean(scores.rows["eyes_seen"]),
    }


def _compute_fractions_within(errors: FloatArray, limits: Sequence[float]) -> Metrics | None:
    """Return the fraction of all rows within each limit. A miss exceeds every limit."""
    if np.isnan(errors).all():
        return None
    return {f"{limit:g}": float((errors <= limit * (1 + 1e-6)).mean()) for limit in limits}


def _compute_axis_metrics(scores: Scores) -> Metrics:
    offsets = scores.offsets
    centered = scores.offsets.copy()
    for person in np.unique(scores.rows["person"]):
        is_person = scores.rows["person"] == person
        centered[is_person] -= [compute_mean(axis) or 0.0 for axis in offsets[is_person].T]
    return {
        "yaw_error_deg": compute_mean(np.abs(offsets[:, 0])),
        "pitch_error_deg": compute_mean(np.abs(offsets[:, 1])),
        "yaw_bias_deg": compute_mean(offsets[:, 0]),
        "pitch_bias_deg": compute_mean(offsets[:, 1]),
        "error_without_bias_deg": compute_mean(np.hypot(*centered.T)),
    }


def _compute_jitter(scores: Scores) -> float | None:
    """Return the RMS frame-to-frame gaze change in degrees during ground-truth fixations."""
    if scores.is_image_set:
        return None
    steps = []
    for track in scores.tracks:
        stamps = scores.rows["stamp"][track]
        true_gaze, estimated_gaze = (
            angles_to_direction(*scores.rows[name][track].T) for name in ("true_angles", "angles")
        )
        is_fixation = compute_angle(true_gaze[:-1], true_gaze[1:]) < _MAX_FIXATION_STEP_DEG
        is_fixation &= np.diff(stamps) < 1.5 * compute_median_period(stamps)
        steps.append(compute_angle(estimated_gaze[:-1], estimated_gaze[1:])[is_fixation])
    mean_square = compute_mean(np.concatenate(steps) ** 2)
    return None if mean_square is None else mean_square**0.5


def _count_id_switches(scores: Scores) -> int | None:
    if scores.is_image_set or not any(scores.names["face"]):
        return None
    is_detected = scores.is_detected
    return sum(
        int(np.count_nonzero(np.diff(scores.rows["face"][track[is_detected[track]]])))
        for track in scores.tracks
    )


def _compute_sigma_calibration(rows: RecordArray) -> Metrics | None:
    is_valid = np.isfinite(rows["sigma"] + rows["error"])
    if not is_valid.any():
        return None
    sigmas = rows["sigma"][is_valid]
    errors = rows["error"][is_valid]
    bins = np.array_split(np.argsort(sigmas, kind="stable"), min(_SIGMA_BIN_COUNT, len(sigmas)))
    return {
        "within": float((errors <= sigmas).mean()),
        "surer_half_error_deg": compute_mean(errors[sigmas <= np.median(sigmas)]),
        "bins": [
            {
                "sigma_deg": compute_mean(sigmas[indices]),
                "p68_error_deg": compute_percentile(errors[indices], 68),
            }
            for indices in bins
        ],
    }


def find_worst_rows(scores: Scores) -> list[int]:
    """Return the row indices of the largest errors, with non-maximum suppression in time."""
    rows = scores.rows
    worst_indices = list[int]()
    errors = np.nan_to_num(rows["error"], nan=-1)
    while len(worst_indices) < _WORST_FRAME_COUNT and errors.max() >= 0:
        worst_indices.append(int(errors.argmax()))
        row = rows[worst_indices[-1]]
        is_same_track = (rows["person"] == row["person"]) & (rows["recording"] == row["recording"])
        errors[is_same_track & (np.abs(rows["stamp"] - row["stamp"]) < _MIN_WORST_FRAME_GAP_S)] = -1
    return worst_indices


def _serialize_row(scores: Scores, index: int) -> Metrics:
    row = scores.rows[index]
    return {
        "stamp": float(row["stamp"]),
        "recording": scores.get_name("recording", row["recording"]),
        "person": scores.get_name("person", row["person"]),
        "error_deg": float(row["error"]),
        "true_angles_deg": row["true_angles"].tolist(),
        "angles_deg": row["angles"].tolist(),
        "sigma_deg": compute_mean(row["sigma"][None]),
        "eyes_seen": None if np.isnan(row["eyes_seen"]) else bool(row["eyes_seen"]),
    }
