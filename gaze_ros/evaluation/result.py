"""The result of an evaluation."""

from __future__ import annotations

from dataclasses import dataclass, field

from gaze_ros.evaluation.scoring.coverage_warnings import get_coverage_warnings
from gaze_ros.evaluation.scoring.metrics import Metrics, compute_metrics
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.evaluation.scoring.sanity_checks import run_sanity_checks


@dataclass(frozen=True)
class EvaluationResult:
    """The per-sample scores and aggregate metrics of one evaluation."""

    name: str
    scores: Scores
    metrics: Metrics
    thumbnails: dict[int, bytes] = field(default_factory=dict)
    """JPEG face crops of the frames with the largest errors, keyed by rank."""


def create_result(name: str, scores: Scores, metadata: Metrics) -> EvaluationResult:
    """Compute the metrics and warnings for `scores`, and merge `metadata` into the metrics."""
    metrics = {
        "name": name,
        **compute_metrics(scores),
        **run_sanity_checks(scores),
        "stills": scores.is_image_set,
        **metadata,
    }
    metrics["warnings"] += get_coverage_warnings(metrics)
    return EvaluationResult(name, scores, metrics)
