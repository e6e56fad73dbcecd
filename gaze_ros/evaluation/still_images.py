"""Evaluation on labelled still images."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gaze_ros.errors import InputError
from gaze_ros.evaluation.config import ScoringConfig
from gaze_ros.evaluation.datasets import LabelledImage
from gaze_ros.evaluation.ground_truth.gaze_series import GazeSeries, GazeSeriesBuilder
from gaze_ros.evaluation.run import Run, RunRecorder
from gaze_ros.evaluation.run_scoring import compute_scores
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.vision.estimator import GazeEstimator
from gaze_ros.vision.face import Face

Prediction = tuple[LabelledImage, Sequence[Face]]


def predict_images(
    labelled_images: Iterable[LabelledImage], estimator: GazeEstimator
) -> Iterator[Prediction]:
    """Yield each image with the faces that `estimator` returns for it."""
    for labelled_image in labelled_images:
        yield (
            labelled_image,
            estimator.estimate(
                labelled_image.image,
                labelled_image.depth,
                labelled_image.camera,
                labelled_image.eyes,
            ),
        )


def create_image_run(
    predictions: Iterable[Prediction], name: str, tracker_name: str
) -> tuple[Run, GazeSeries]:
    """Return the run and its ground truth. Each image's stamp is its index."""
    recorder = RunRecorder(tracker_name)
    ground_truth_builder = GazeSeriesBuilder("the set's labels")
    for index, (labelled_image, faces) in enumerate(predictions):
        recorder.add(index, faces)
        ground_truth_builder.add(index, labelled_image.person, **labelled_image.labels)
    if not len(ground_truth_builder.rows):
        raise InputError(f"{name} has no labelled image in this dataset's layout")
    return recorder.finish(name, is_image_set=True), replace(
        ground_truth_builder.build(), is_image_set=True
    )


def score_images(predictions: Iterable[Prediction]) -> Scores:
    """Return one score row per image, in input order."""
    return compute_scores(*create_image_run(predictions, "the set", ""), ScoringConfig())[0]
