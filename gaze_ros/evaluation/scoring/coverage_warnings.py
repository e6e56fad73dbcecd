"""Warnings for metrics that describe only a small part of a recording."""

from __future__ import annotations

from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.option_names import format_option

_MIN_COVERAGE = 0.8
_MIN_LABELLED_FRACTION = 0.25


def get_coverage_warnings(metrics: Metrics) -> list[str]:
    """Return warnings if few samples have a result, or few frames have ground truth."""
    warnings = []
    if (coverage := metrics["coverage"]) < _MIN_COVERAGE:
        hint = ", and the errors describe only those" if coverage else ""
        if metrics["unmatched_results"]:
            hint += f". {metrics['unmatched_results']} results match nobody in the truth"
        warnings.append(f"Only {coverage:.0%} of the samples have a result{hint}.")
    if metrics["frames_with_truth"] < metrics["frames"] * _MIN_LABELLED_FRACTION:
        warnings.append(
            f"Only {metrics['frames_with_truth']} of {metrics['frames']} frames have truth. "
            "If each of its rows lasts until the next, add "
            f"{format_option('between_rows', 'hold')}."
        )
    return warnings
