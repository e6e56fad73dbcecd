"""Scoring a run against ground truth."""

from __future__ import annotations

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.evaluation.config import ScoringConfig
from gaze_ros.evaluation.ground_truth.gaze_series import GazeSeries, is_finite_row
from gaze_ros.evaluation.ground_truth.time_alignment import (
    resample_ground_truth,
    resample_results,
    validate_overlap,
)
from gaze_ros.evaluation.run import Run
from gaze_ros.evaluation.scoring.association import UNMATCHED, associate_faces
from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.evaluation.scoring.sample_errors import Scores, compute_score_rows
from gaze_ros.option_names import format_option


def compute_scores(
    run: Run, ground_truth: GazeSeries, scoring: ScoringConfig
) -> tuple[Scores, Metrics]:
    """Return per-sample scores and run metadata. `ground_truth` already has its time offset."""
    validate_overlap(ground_truth.source, ground_truth.span, run.recording, run.frames)
    expected = resample_ground_truth(run.frames, ground_truth, scoring.between_rows)
    if not len(expected):
        raise InputError(
            f"{ground_truth.source} has no value at the time of any frame of {run.recording}; "
            f"if each of its rows lasts until the next, add {format_option('between_rows', 'hold')}"
        )
    estimated = resample_results(run.frames, run.results)
    name_to_index = {name: index for index, name in enumerate(run.results.names) if name}
    has_same_names = (
        run.has_person_names
        and len(ground_truth.names) > 1
        and name_to_index.keys() >= set(ground_truth.names)
    )
    name_map = (
        np.array([name_to_index[name] for name in ground_truth.names]) if has_same_names else None
    )
    matches = associate_faces(
        expected,
        estimated,
        name_map,
        scoring.face or ("nearest" if ground_truth.is_image_set else None),
    )
    labels = {"recording": [run.recording], "person": ground_truth.names, "face": run.results.names}
    labelled_stamps = np.unique(expected["stamp"])
    metadata = {
        "truth": ground_truth.source,
        "tracker": run.results.source,
        "frames": len(run.frames),
        "frames_with_truth": len(labelled_stamps),
        "unmatched_results": int(
            np.isin(estimated["stamp"], labelled_stamps).sum() - (matches != UNMATCHED).sum()
        ),
        "origin_estimated": bool(
            (
                ~is_finite_row(expected["gaze"])
                & ~is_finite_row(expected["origin"])
                & is_finite_row(expected["target"])
            ).any()
        ),
        "timing": run.timing,
    }
    return Scores(
        compute_score_rows(expected, estimated, matches), labels, run.is_image_set
    ), metadata
