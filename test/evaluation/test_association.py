"""Association in crowds: correct matches, in memory linear in the person count."""

import tracemalloc

import numpy as np
import pytest

from gaze_ros.evaluation.ground_truth.gaze_series import create_empty_rows
from gaze_ros.evaluation.scoring import association


def create_crowd(person_count, frame_count, has_origins):
    """Return ground truth, shuffled results that omit a tenth of it, and the expected matches."""
    rng = np.random.default_rng(0)
    ground_truth = create_empty_rows(person_count * frame_count)
    ground_truth["stamp"], ground_truth["person_index"] = np.divmod(
        np.arange(len(ground_truth)), person_count
    )
    if has_origins:
        grid_row, grid_column = np.divmod(ground_truth["person_index"], 12)
        ground_truth["origin"] = (
            np.column_stack([grid_column, grid_row, np.full(len(ground_truth), 20)]) / 2
        )
    order = np.lexsort((rng.random(len(ground_truth)), ground_truth["stamp"]))
    order = order[rng.random(len(order)) > 0.1]
    expected = np.full(len(ground_truth), association.UNMATCHED)
    expected[order] = np.arange(len(order))
    return ground_truth, ground_truth[order], expected


@pytest.mark.parametrize("has_origins", [True, False])
def test_association_memory_is_linear_in_person_count(has_origins):
    peak_bytes = {}
    for person_count in (30, 120):
        ground_truth, results, expected = create_crowd(person_count, 40, has_origins)
        tracemalloc.start()
        matches = association.associate_faces(ground_truth, results, np.arange(person_count))
        peak_bytes[person_count] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        np.testing.assert_array_equal(matches, expected)
    assert peak_bytes[120] < 4 * peak_bytes[30]


def test_face_is_matched_once_when_frame_exceeds_batch_size(monkeypatch):
    monkeypatch.setattr(association, "_BATCH_PAIR_COUNT", 1)
    ground_truth = create_empty_rows(4)
    ground_truth["stamp"] = (0, 0, 1, 1)
    ground_truth["origin"] = [(0, 0, 1), (0.1, 0, 1)] * 2
    matches = association.associate_faces(ground_truth, ground_truth[[1, 2]], None)
    assert matches.tolist() == [association.UNMATCHED, 0, 1, association.UNMATCHED]
