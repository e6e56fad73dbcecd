"""Resamples ground truth and results at the frame stamps."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.evaluation.ground_truth.gaze_series import MEASURED_FIELDS, GazeSeries, is_finite_row
from gaze_ros.geometry.time_series import find_bracketing_indices, find_nearest_indices
from gaze_ros.option_names import format_option
from gaze_ros.type_aliases import BoolArray, FloatArray, RecordArray

MAX_GAP_S = 0.25
"""The maximum interval between ground-truth rows that is interpolated by default."""
_STAMP_EPSILON_S = 0.002
_MAX_TOLERANCE_S = 0.05


def shift_stamps(series: GazeSeries, offset_s: float) -> GazeSeries:
    """Return `series` with `offset_s` added to every stamp."""
    if not offset_s:
        return series
    rows = series.rows.copy()
    rows["stamp"] += offset_s
    return replace(series, rows=rows)


def validate_overlap(
    source: str, span: tuple[float, float], recording: str, stamps: Iterable[float]
) -> None:
    """Raise unless one of `stamps` lies in `span`, both in seconds.

    Iteration stops at the first such stamp. `source` and `recording` name `span` and `stamps` in
    the error message.
    """
    start, end = span
    min_stamp = np.inf
    max_stamp = -np.inf
    for stamp in stamps:
        if start - _MAX_TOLERANCE_S <= stamp <= end + _MAX_TOLERANCE_S:
            return
        min_stamp = min(min_stamp, stamp)
        max_stamp = max(max_stamp, stamp)
    raise InputError(
        f"the clocks do not overlap: {source} runs from {start:.3f} to {end:.3f} s, and "
        f"{recording} from {min_stamp:.3f} to {max_stamp:.3f} s. Stamps must be seconds on "
        f"the images' clock; {format_option('offset', 'SECONDS')} shifts the ground truth"
    )


def compute_median_period(stamps: FloatArray) -> float:
    """Return the median interval in seconds between sorted, unique `stamps`."""
    return float(np.median(np.diff(stamps))) if len(stamps) > 1 else 2 * _MAX_TOLERANCE_S


def resample_ground_truth(
    frame_stamps: FloatArray, ground_truth: GazeSeries, between_rows: str = "auto"
) -> RecordArray:
    """Return one `GAZE_ROW` per person and labelled frame, sorted by stamp.

    `frame_stamps` are sorted seconds. `between_rows` is one of `config.BETWEEN_ROWS`.
    """
    if ground_truth.is_image_set:
        return ground_truth.rows
    tolerance_s = min(compute_median_period(frame_stamps) / 2, _MAX_TOLERANCE_S)
    rows_by_person = (
        ground_truth.rows[ground_truth.rows["person_index"] == person_index]
        for person_index in np.unique(ground_truth.rows["person_index"])
    )
    rows = np.concatenate(
        [
            _resample_person(frame_stamps, person_rows, tolerance_s, between_rows)
            for person_rows in rows_by_person
        ]
    )
    return rows[np.argsort(rows["stamp"], kind="stable")]


def _resample_person(
    frame_stamps: FloatArray, rows: RecordArray, tolerance_s: float, between_rows: str
) -> RecordArray:
    stamps = rows["stamp"]
    if between_rows == "hold":
        frame_stamps = frame_stamps[frame_stamps + _STAMP_EPSILON_S >= stamps[0]]
        sampled = rows[find_bracketing_indices(stamps, frame_stamps + _STAMP_EPSILON_S)[0]]
        sampled["stamp"] = frame_stamps
        return sampled[_has_gaze_or_target(sampled)]
    frame_stamps = frame_stamps[
        (stamps[0] - tolerance_s <= frame_stamps) & (frame_stamps <= stamps[-1] + tolerance_s)
    ]
    before, after, alpha = find_bracketing_indices(stamps, frame_stamps)
    sampled = rows[find_nearest_indices(stamps, frame_stamps)]
    is_valid = _has_gaze_or_target(rows)
    time_difference_s = np.abs(sampled["stamp"] - frame_stamps)
    is_interpolated = (
        (time_difference_s > _STAMP_EPSILON_S)
        & (alpha > 0)
        & (alpha < 1)
        & is_valid[before]
        & is_valid[after]
    )
    if between_rows == "auto":  # Do not interpolate over omitted rows, such as blinks.
        max_gap_s = min(1.5 * compute_median_period(stamps), MAX_GAP_S + _STAMP_EPSILON_S)
        is_interpolated &= stamps[after] - stamps[before] <= max_gap_s
    for field in MEASURED_FIELDS:
        start = rows[field][before[is_interpolated]]
        end = rows[field][after[is_interpolated]]
        sampled[field][is_interpolated] = start + ((end - start).T * alpha[is_interpolated]).T
    sampled["stamp"] = frame_stamps
    return sampled[
        (is_interpolated | (time_difference_s <= tolerance_s)) & _has_gaze_or_target(sampled)
    ]


def _has_gaze_or_target(rows: RecordArray) -> BoolArray:
    return is_finite_row(rows["gaze"]) | is_finite_row(rows["target"])


def resample_results(frame_stamps: FloatArray, results: GazeSeries) -> RecordArray:
    """Return each face's result nearest to each of `frame_stamps`, restamped to that frame."""
    rows = results.rows[_has_gaze_or_target(results.rows) | is_finite_row(results.rows["pupils"])]
    frame_indices = find_nearest_indices(frame_stamps, rows["stamp"])
    time_difference_s = np.abs(frame_stamps[frame_indices] - rows["stamp"])
    order = np.lexsort((time_difference_s, rows["person_index"], frame_indices))
    order = order[time_difference_s[order] <= compute_median_period(frame_stamps) / 2]
    is_duplicate = np.zeros(len(order), bool)
    is_duplicate[1:] = (np.diff(frame_indices[order]) == 0) & (
        np.diff(rows["person_index"][order]) == 0
    )
    rows = rows[order[~is_duplicate]]
    rows["stamp"] = frame_stamps[frame_indices[order[~is_duplicate]]]
    return rows
