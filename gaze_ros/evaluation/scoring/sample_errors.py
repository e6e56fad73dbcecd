"""Per-sample errors: one row per person and frame, with or without a result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.evaluation.ground_truth.gaze_series import (
    NameIndex,
    create_empty_rows,
    estimate_eye_pixels,
    is_finite_row,
)
from gaze_ros.evaluation.scoring.association import UNMATCHED
from gaze_ros.geometry.rotations import compute_angle, direction_to_angles, normalize_vectors
from gaze_ros.type_aliases import BoolArray, FloatArray, IntArray, RecordArray

# In degrees, meters and pixels. NaN marks a missing value.
SCORE_ROW = np.dtype(
    [
        ("stamp", "f8"),
        ("recording", "i4"),
        ("person", "i4"),
        ("face", "i4"),  # UNMATCHED where there is no result.
        ("error", "f4"),
        ("true_angles", "f4", 2),
        ("angles", "f4", 2),
        ("sigma", "f4"),
        ("eyes_seen", "f4"),
        ("distance", "f4"),
        ("head_turn", "f4"),  # The angle between the head direction and the camera.
        ("head_error", "f4"),
        ("origin_error", "f4"),
        ("pupil_error", "f4"),  # The larger of the two, in interpupillary distances.
        ("eye_pixels", "f4", (2, 2)),
    ]
)
LABELS = ("recording", "person", "face")


@dataclass(frozen=True)
class Scores:
    """The per-sample errors of one or more recordings."""

    rows: RecordArray
    """`SCORE_ROW` records."""
    names: dict[str, list[str]]
    """For each field in `LABELS`, the names that its indices refer to."""
    is_image_set: bool = False
    """Whether the rows are independent images, whose `stamp` is an index."""

    @property
    def is_detected(self) -> BoolArray:
        """An (N,) mask of the rows that have a result."""
        return self.rows["face"] != UNMATCHED

    @cached_property
    def offsets(self) -> FloatArray:
        """The (N, 2) signed yaw and pitch errors in degrees: estimate minus ground truth."""
        with np.errstate(invalid="ignore"):  # NumPy 1.21 warns about the remainder of NaN.
            return (self.rows["angles"] - self.rows["true_angles"] + 180) % 360 - 180

    def get_name(self, label: str, index: int) -> str:
        """Return the name at `index` for a field in `LABELS`, or "" for `UNMATCHED`."""
        return "" if index == UNMATCHED else self.names[label][index]

    @cached_property
    def tracks(self) -> list[IntArray]:
        """The row indices of each person in each recording, sorted by stamp."""
        rows = self.rows
        order = np.lexsort((rows["stamp"], rows["person"], rows["recording"]))
        changes = np.diff(rows["person"][order]) | np.diff(rows["recording"][order])
        return np.split(order, np.flatnonzero(changes) + 1)


def compute_score_rows(
    ground_truth: RecordArray, results: RecordArray, matches: IntArray
) -> RecordArray:
    """Return a `SCORE_ROW` per ground-truth row. `matches` comes from `associate_faces`."""
    matched = create_empty_rows(len(ground_truth))
    matched["person_index"] = UNMATCHED
    matched[matches != UNMATCHED] = results[matches[matches != UNMATCHED]]
    origin, head = (
        _fill_missing_rows(ground_truth[name], matched[name]) for name in ("origin", "head")
    )
    true_gaze = _compute_gaze(ground_truth, origin)
    gaze = _compute_gaze(matched, _fill_missing_rows(matched["origin"], ground_truth["origin"]))
    if (
        (matches != UNMATCHED).any()
        and is_finite_row(ground_truth["target"]).any()
        and not is_finite_row(true_gaze).any()
    ):
        raise InputError("ground-truth targets need origin_x, _y and _z in either input")
    pupils, true_pupils = (rows["pupils"].reshape(-1, 2, 2) for rows in (matched, ground_truth))

    rows = create_empty_rows(len(ground_truth), SCORE_ROW)
    rows["stamp"] = ground_truth["stamp"]
    rows["person"] = ground_truth["person_index"]
    rows["face"] = matched["person_index"]
    rows["error"] = compute_angle(gaze, true_gaze)
    rows["true_angles"] = direction_to_angles(true_gaze)
    rows["angles"] = direction_to_angles(gaze)
    for name in ("sigma", "eyes_seen"):
        rows[name] = matched[name]
    rows["eye_pixels"] = estimate_eye_pixels(matched)
    rows["distance"] = np.linalg.norm(origin, axis=1)
    rows["head_turn"] = compute_angle(head, -_fill_missing_rows(origin, np.array([0.0, 0.0, 1.0])))
    rows["head_error"] = compute_angle(matched["head"], ground_truth["head"])
    rows["origin_error"] = np.linalg.norm(matched["origin"] - ground_truth["origin"], axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        eye_distance_px = np.linalg.norm(true_pupils[:, 1] - true_pupils[:, 0], axis=1)
        rows["pupil_error"] = (
            np.linalg.norm(pupils - true_pupils, axis=2).max(axis=1) / eye_distance_px
        )
    has_gaze = is_finite_row(ground_truth["gaze"]) | is_finite_row(ground_truth["target"])
    rows["face"][has_gaze & np.isnan(rows["error"])] = UNMATCHED
    return rows


def _fill_missing_rows(values: FloatArray, fallback: FloatArray) -> FloatArray:
    return np.where(is_finite_row(values)[:, None], values, fallback).astype(float)


def _compute_gaze(rows: RecordArray, origin: FloatArray) -> FloatArray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return normalize_vectors(_fill_missing_rows(rows["gaze"], rows["target"] - origin))


def pool_scores(parts: Sequence[Scores], recordings: Sequence[str]) -> Scores:
    """Concatenate `parts`, whose recording names are `recordings`.

    People with equal names are merged. An unnamed person is named after the recording.
    """
    people = NameIndex()
    faces = NameIndex()
    tables = []
    for index, (part, recording) in enumerate(zip(parts, recordings, strict=True)):
        rows = part.rows.copy()
        rows["recording"] = index
        rows["person"] = np.take(
            [people[name or recording] for name in part.names["person"]], rows["person"]
        )
        rows["face"] = np.take(
            [*(faces[name] for name in part.names["face"]), UNMATCHED], rows["face"]
        )
        tables.append(rows)
    names = {"recording": list(recordings), "person": list(people), "face": list(faces)}
    return Scores(np.concatenate(tables), names, all(part.is_image_set for part in parts))
