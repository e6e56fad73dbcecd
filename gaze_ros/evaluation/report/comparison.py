"""Paired comparison of evaluations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gaze_ros.evaluation.batch import create_unique_names
from gaze_ros.evaluation.job_options import find_differing_options
from gaze_ros.evaluation.report.html import render_report
from gaze_ros.evaluation.report.output_directory import (
    COMPARISON,
    load_evaluation,
    validate_output_directory,
    write_output_directory,
)
from gaze_ros.evaluation.result import EvaluationResult
from gaze_ros.evaluation.scoring.bootstrap import Bootstrap, assign_independent_groups
from gaze_ros.evaluation.scoring.metrics import Metrics, compute_mean
from gaze_ros.evaluation.scoring.sample_errors import Scores

_MAX_GROUND_TRUTH_DIFFERENCE_DEG = 3.0
"""A tolerance, since the direction to a target depends on each tracker's estimated origin."""


def compare_evaluations(directories: Sequence[Path], output_directory: Path) -> list[Metrics]:
    """Write a report on the evaluations in `directories`; return their differences to the first."""
    names = create_unique_names(
        directories, [directory.resolve().name for directory in directories]
    )
    results = [
        replace(load_evaluation(directory), name=name)
        for directory, name in zip(directories, names)
    ]
    validate_output_directory(output_directory, output_type=COMPARISON)
    differences = [compute_paired_difference(results[0], other) for other in results[1:]]
    metrics = {
        "differences": differences,
        "runs": {result.name: result.metrics for result in results},
    }
    write_output_directory(
        output_directory, COMPARISON, metrics, render_report(results, differences)
    )
    return differences


def compute_paired_difference(first: EvaluationResult, second: EvaluationResult) -> Metrics:
    """Return the error of `second` minus that of `first`, over samples with both results."""
    by_recording = all(len(result.scores.names["recording"]) > 1 for result in (first, second))
    first_index, second_index = (
        _index_samples(result.scores, by_recording) for result in (first, second)
    )
    pairs = np.array(
        [(row, second_index[key]) for key, row in first_index.items() if key in second_index], int
    )
    first_rows, second_rows = pairs.reshape(-1, 2).T
    angle_differences = (
        first.scores.rows["true_angles"][first_rows]
        - second.scores.rows["true_angles"][second_rows]
    )
    is_same_sample = np.hypot(*angle_differences.T) < _MAX_GROUND_TRUTH_DIFFERENCE_DEG
    # A low match rate indicates different recordings with coinciding stamps.
    if is_same_sample.sum() < len(is_same_sample) / 2:
        is_same_sample[:] = False
    error_differences = (
        second.scores.rows["error"][second_rows] - first.scores.rows["error"][first_rows]
    )[is_same_sample]
    groups = assign_independent_groups(first.scores)[0][first_rows[is_same_sample]]
    return {
        "first": first.name,
        "second": second.name,
        "differing_options": find_differing_options(
            first.metrics.get("options"), second.metrics.get("options")
        ),
        "shared_samples": len(error_differences),
        "mean_difference_deg": compute_mean(error_differences),
        "mean_difference_ci_deg": Bootstrap(error_differences, groups).compute_mean_interval(),
    }


def _index_samples(scores: Scores, by_recording: bool) -> dict[tuple[str, str, int], int]:
    keys = scores.rows[["recording", "person", "stamp"]].tolist()
    return {
        (
            scores.get_name("recording", keys[row][0]) * by_recording,
            scores.get_name("person", keys[row][1]),
            round(keys[row][2] * 1e4),
        ): row
        for row in np.flatnonzero(np.isfinite(scores.rows["error"])).tolist()
    }
