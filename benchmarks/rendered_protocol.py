"""The paper's test protocol with a new rendered person in each image. A synthetic result."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gaze_ros import GazeEstimator
from gaze_ros.evaluation.paper.protocol import SCENARIOS, render_session, sample_participant
from gaze_ros.evaluation.scoring.metrics import compute_mean, compute_metrics, summarize_rows
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.evaluation.still_images import predict_images, score_images
from gaze_ros.paths import get_data_directory
from gaze_ros.type_aliases import (
    BoolArray,
)

IMAGES_PER_SCENARIO = 150
_SKIN_TONES = {"dark": (0.0, 0.4), "middling": (0.4, 0.6), "light": (0.6, 1.0)}


def report_rendered(estimator: GazeEstimator) -> None:
    """Print the errors per scenario and skin tone, with and without depth."""
    scenarios = np.repeat(range(len(SCENARIOS)), IMAGES_PER_SCENARIO)
    assets_directory = get_data_directory()
    predictions = []
    tones = []
    for participant_index, scenario in enumerate(scenarios):
        (labelled_image,) = render_session(
            assets_directory, participant_index, [SCENARIOS[scenario]]
        )
        labels = replace(labelled_image, image=np.empty(0), depth=None)
        variant_predictions = predict_images(
            (labelled_image, replace(labelled_image, depth=None)), estimator
        )
        predictions.append([(labels, faces) for _, faces in variant_predictions])
        tones.append(sample_participant(assets_directory, participant_index).skin_color.mean())
    with_depth, rgb_only_scores = map(score_images, zip(*predictions))
    for index, (distance, moving, _) in enumerate(SCENARIOS):
        name = f"{distance} m, {'moving' if moving else 'fixed'} head"
        _print_errors(name, with_depth, rgb_only_scores, scenarios == index)
    _print_errors("all", with_depth, rgb_only_scores, scenarios >= 0)
    for name, (darkest, lightest) in _SKIN_TONES.items():
        mask = np.less_equal(darkest, tones) & np.less(tones, lightest)
        if error := compute_mean(with_depth.rows["error"][mask]):
            coverage = summarize_rows(with_depth, mask)["coverage"]
            print(f"  {name} skin: {error:.2f}°, n = {mask.sum()}, found {coverage:.1%}")


def _print_errors(name: str, with_depth: Scores, without_depth: Scores, mask: BoolArray) -> None:
    full, rgb_only = (
        compute_metrics(replace(scores, rows=scores.rows[mask]))
        for scores in (with_depth, without_depth)
    )
    print(
        f"Rendered, {name}: yaw {full['yaw_error_deg']:.2f}°, pitch {full['pitch_error_deg']:.2f}; "
        f"angle {full['mean_error_deg']:.2f} with depth, {rgb_only['mean_error_deg']:.2f} without; "
        f"head {full['head_error_deg']:.2f} and {rgb_only['head_error_deg']:.2f}; "
        f"origin {1000 * full['origin_error_m']:.0f} mm; "
        f"found {full['samples_with_result']} of {full['samples']}"
    )
