"""Associates faces with people. Gaze is not used, so association cannot bias the error."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.evaluation.config import FACE_CHOICES
from gaze_ros.evaluation.ground_truth.gaze_series import estimate_eye_pixels, is_finite_row
from gaze_ros.geometry.rotations import normalize_vectors
from gaze_ros.option_names import format_option
from gaze_ros.type_aliases import FloatArray, IntArray, RecordArray

UNMATCHED = -1
_MAX_DISTANCE_M = 0.25
"""The maximum distance between a face and its person, perpendicular to the viewing ray."""
_DEPTH_WEIGHT = 0.1
"""The weight of the distance along the viewing ray, which is imprecise without depth."""
_INTERPUPILLARY_DISTANCE_M = 0.063
_MIN_BACKGROUND_DISTANCE_RATIO = 1.25
_MAX_AMBIGUOUS_FRACTION = 0.1
_BATCH_PAIR_COUNT = 2**15
"""A frame has people times faces pairs, so only a batch of frames is paired at a time."""


def associate_faces(
    ground_truth: RecordArray,
    results: RecordArray,
    name_map: IntArray | None,
    face_choice: str | None = None,
) -> IntArray:
    """Return the index into `results`, or `UNMATCHED`, for each row of `ground_truth`.

    Both are `GAZE_ROW` records at the frame stamps. Association is by position, else by `name_map`
    (the results' person index for each ground-truth person index), else by `face_choice` (one of
    `FACE_CHOICES`, or None for the unambiguously nearest face).
    """
    matches = np.full(len(ground_truth), UNMATCHED)
    has_pairs = False
    has_positions = False
    for person_indices, face_indices in _generate_pairs(ground_truth, results):
        cost = _compute_pair_distances(ground_truth, person_indices, results, face_indices)
        has_pairs = True
        has_positions |= not np.isnan(cost).all()
        _assign_greedily(
            matches, person_indices, face_indices, np.where(cost <= _MAX_DISTANCE_M, cost, np.inf)
        )
    if has_positions or not has_pairs:
        return matches
    if name_map is not None:
        for person_indices, face_indices in _generate_pairs(ground_truth, results):
            is_same_name = (
                name_map[ground_truth["person_index"][person_indices]]
                == results["person_index"][face_indices]
            )
            _assign_greedily(
                matches, person_indices, face_indices, np.where(is_same_name, 0.0, np.inf)
            )
        return matches
    if (np.diff(ground_truth["stamp"]) == 0).any():
        raise InputError(
            "the ground truth has several people per frame, and association is ambiguous: add "
            "origin_x, origin_y and origin_z, or pixel_x and pixel_y, as the results do"
        )
    # With one person per frame, there are no more pairs than results.
    person_indices, face_indices = np.concatenate(
        list(_generate_pairs(ground_truth, results)), axis=1
    )
    _assign_greedily(
        matches,
        person_indices,
        face_indices,
        _compute_foreground_costs(results, person_indices, face_indices, face_choice),
    )
    return matches


def _generate_pairs(
    ground_truth: RecordArray, results: RecordArray
) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield (`ground_truth`, `results`) indices of all same-stamp pairs, in non-empty batches.

    A batch holds complete frames, and exceeds `_BATCH_PAIR_COUNT` by at most one frame's pairs.
    """
    stamps = np.ascontiguousarray(ground_truth["stamp"])
    starts = np.searchsorted(results["stamp"], stamps, "left")
    counts = np.searchsorted(results["stamp"], stamps, "right") - starts
    pair_offsets = np.cumsum(counts) - counts
    batch_indices = pair_offsets[np.searchsorted(stamps, stamps)] // _BATCH_PAIR_COUNT
    for rows in np.split(np.arange(len(ground_truth)), np.flatnonzero(np.diff(batch_indices)) + 1):
        person_indices = np.repeat(rows, counts[rows])
        if len(person_indices):
            pair_indices = pair_offsets[rows[0]] + np.arange(len(person_indices))
            yield (
                person_indices,
                starts[person_indices] + pair_indices - pair_offsets[person_indices],
            )


def _compute_pair_distances(
    ground_truth: RecordArray,
    person_indices: IntArray,
    results: RecordArray,
    face_indices: IntArray,
) -> FloatArray:
    """Return each pair's distance in meters; NaN if it has neither origins nor pixels."""
    true_origins = ground_truth["origin"][person_indices]
    estimated_origins = results["origin"][face_indices]
    distance = np.linalg.norm(true_origins, axis=1)
    pupils = estimate_eye_pixels(results[face_indices])
    pixels = np.where(
        is_finite_row(pupils)[:, None], pupils.mean(axis=1), results["pixel"][face_indices]
    )
    eye_distance_px = np.nan_to_num(np.linalg.norm(pupils[:, 1] - pupils[:, 0], axis=1), nan=30.0)
    with np.errstate(invalid="ignore", divide="ignore"):
        lateral_distance_m = distance * np.linalg.norm(
            normalize_vectors(true_origins) - normalize_vectors(estimated_origins), axis=1
        )
        spatial_distance_m = np.hypot(
            lateral_distance_m,
            _DEPTH_WEIGHT * (np.linalg.norm(estimated_origins, axis=1) - distance),
        )
        relative_image_distance = (
            np.linalg.norm(ground_truth["pixel"][person_indices] - pixels, axis=1) / eye_distance_px
        )
    return np.where(
        np.isnan(spatial_distance_m),
        relative_image_distance * _INTERPUPILLARY_DISTANCE_M,
        spatial_distance_m,
    )


def _compute_foreground_costs(
    results: RecordArray, person_indices: IntArray, face_indices: IntArray, face_choice: str | None
) -> FloatArray:
    """Return pair costs for one person without a position; infinite for background faces."""
    has_multiple_faces = np.bincount(person_indices)[person_indices] > 1
    if not has_multiple_faces.any():
        return np.zeros(len(person_indices))
    origins = results["origin"][face_indices]
    if not is_finite_row(origins[has_multiple_faces]).all():
        raise InputError("the results have several faces at once and no origin to choose one by")
    distance = np.linalg.norm(origins, axis=1)
    bearing = np.nan_to_num(origins[:, 0] / distance)
    cost = {"leftmost": bearing, "rightmost": -bearing}.get(
        face_choice or "", np.nan_to_num(distance)
    )
    min_cost = np.full(person_indices.max() + 1, np.inf)
    np.minimum.at(min_cost, person_indices, cost)
    is_behind = cost > min_cost[person_indices]
    is_ambiguous = is_behind & (cost < _MIN_BACKGROUND_DISTANCE_RATIO * min_cost[person_indices])
    ambiguous_count = len(np.unique(person_indices[is_ambiguous]))
    frame_count = len(np.unique(person_indices))
    if face_choice is None and ambiguous_count > _MAX_AMBIGUOUS_FRACTION * frame_count:
        raise InputError(
            f"{ambiguous_count} frames show several faces at about the same distance, "
            "and the ground truth has no position: add origin_x, origin_y and origin_z, "
            "or select a face with " + format_option("face", "|".join(FACE_CHOICES))
        )
    face_ids = results["person_index"][face_indices]
    background_counts = np.bincount(face_ids, is_behind)
    foreground_counts = np.bincount(face_ids, has_multiple_faces & ~is_behind)
    is_background = background_counts > foreground_counts
    return np.where(is_background[face_ids], np.inf, cost)


def _assign_greedily(
    matches: IntArray, person_indices: IntArray, face_indices: IntArray, cost: FloatArray
) -> None:
    """Write one batch's pairs into `matches`, by rising finite `cost`, using each face once."""
    assigned_faces = set()
    candidates = np.flatnonzero(np.isfinite(cost))
    candidates = candidates[np.argsort(cost[candidates], kind="stable")]
    for person_index, face_index in zip(
        person_indices[candidates].tolist(), face_indices[candidates].tolist()
    ):
        if face_index not in assigned_faces and matches[person_index] == UNMATCHED:
            matches[person_index] = face_index
            assigned_faces.add(face_index)
