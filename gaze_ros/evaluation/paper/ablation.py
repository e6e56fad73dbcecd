"""Runs a model and its ablations on one participant."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gaze_ros.evaluation.datasets import LabelledImage
from gaze_ros.evaluation.paper.protocol import Scenario, render_session
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.evaluation.still_images import Prediction, score_images
from gaze_ros.vision.config import EstimatorConfig
from gaze_ros.vision.estimator import GazeEstimator
from gaze_ros.vision.face import Face
from gaze_ros.vision.regression.camera_frame import create_face
from gaze_ros.vision.regression.face_fit import MAX_PERTURBATION_COUNT, fit_face, refine_eyes
from gaze_ros.vision.regression.inputs import EyePair, RgbdImage
from gaze_ros.vision.regression.model import Model, PackedModel, pack_model
from gaze_ros.vision.regression.model_file import load_model
from gaze_ros.vision.validation import validate_rgbd_image

Variant = tuple[str, int]
"""The ablated parameter and its value. The parameter names are keys in metrics.json."""
FULL_MODEL = ("whole", 0)
RGB_ONLY = ("colour alone", 0)
TREES = "trees"
PATCHES = "patches"
PERTURBATIONS = "runs"

_ABLATION_COUNTS = {TREES: (1, 3, 7, 15), PATCHES: (1, 5, 15), PERTURBATIONS: (1, 2, 4)}


def run_participant(
    assets_directory: Path,
    participant_index: int,
    scenarios: Sequence[Scenario],
    models: dict[str, Path | None],
) -> tuple[int, dict[tuple[str, Variant], Scores]]:
    """Return `participant_index` and scores by (model name, variant), one row per scenario.

    `models` maps names to model paths; None is the shipped model.
    """
    predictions: dict[tuple[str, Variant], list[Prediction]] = defaultdict(list)
    for labelled_image in render_session(assets_directory, participant_index, scenarios):
        labels = replace(labelled_image, image=np.empty(0, np.uint8), depth=None)
        for name, model_path in models.items():
            for variant, faces in _predict_variants(labelled_image, model_path):
                predictions[name, variant].append((labels, faces))
    return participant_index, {
        key: score_images(variant_predictions) for key, variant_predictions in predictions.items()
    }


def ablate_model(model: Model) -> Iterator[tuple[Variant, Model, int]]:
    """Yield (variant, model, perturbation count) for each reduction of the number of votes.

    A model with a single patch offset is ablated by perturbation count instead of patch count.
    """
    voting_forest = model.voting_forest
    forest = model.voting_forest.forest
    for tree_count in _get_ablation_counts(TREES, len(forest.splits)):
        truncated_forest = forest._replace(
            splits=forest.splits[:tree_count], leaves=forest.leaves[:tree_count]
        )
        yield (
            (TREES, tree_count),
            model._replace(voting_forest=voting_forest._replace(forest=truncated_forest)),
            MAX_PERTURBATION_COUNT,
        )
    if len(voting_forest.patch_offsets) == 1:
        yield from (
            ((PERTURBATIONS, perturbation_count), model, perturbation_count)
            for perturbation_count in _get_ablation_counts(PERTURBATIONS, MAX_PERTURBATION_COUNT)
        )
        return
    for patch_count in _get_ablation_counts(PATCHES, len(voting_forest.patch_offsets)):
        ablated_voting_forest = voting_forest._replace(
            patch_offsets=voting_forest.patch_offsets[:patch_count]
        )
        yield (
            (PATCHES, patch_count),
            model._replace(voting_forest=ablated_voting_forest),
            MAX_PERTURBATION_COUNT,
        )


def _get_ablation_counts(parameter: str, max_count: int) -> list[int]:
    return [*(count for count in _ABLATION_COUNTS[parameter] if count < max_count), max_count]


@functools.cache
def _load_variants(
    model_path: Path | None,
) -> tuple[GazeEstimator, PackedModel, list[tuple[Variant, PackedModel, int]]]:
    model = load_model(model_path)
    ablations = [(variant, pack_model(item), count) for variant, item, count in ablate_model(model)]
    return GazeEstimator(EstimatorConfig(model=model_path)), pack_model(model), ablations


def _predict_variants(
    labelled_image: LabelledImage, model_path: Path | None
) -> Iterator[tuple[Variant, list[Face]]]:
    estimator, model, ablations = _load_variants(model_path)
    for variant, depth in ((RGB_ONLY, None), (FULL_MODEL, labelled_image.depth)):
        faces = estimator.estimate(labelled_image.image, depth, labelled_image.camera)
        rgbd_image = validate_rgbd_image(labelled_image.image, depth, labelled_image.camera)
        initial_eyes = EyePair(faces[0].eyelids.mean(axis=1)) if faces else None
        refined_eyes = (
            refine_eyes(model, rgbd_image, initial_eyes, MAX_PERTURBATION_COUNT)
            if initial_eyes
            else None
        )
        yield variant, _predict_by_voting(model, rgbd_image, refined_eyes, MAX_PERTURBATION_COUNT)
    # Face localization does not depend on the voting forest, so the ablations reuse it.
    for variant, ablated_model, perturbation_count in ablations:
        yield (
            variant,
            _predict_by_voting(ablated_model, rgbd_image, refined_eyes, perturbation_count),
        )


def _predict_by_voting(
    model: PackedModel, rgbd_image: RgbdImage, refined_eyes: EyePair | None, perturbation_count: int
) -> list[Face]:
    """Return the votes' mode, as the paper does, even where the estimator would use the head."""
    face_fit = (
        fit_face(model, rgbd_image, refined_eyes, perturbation_count, 0.0) if refined_eyes else None
    )
    return [create_face(replace(face_fit, eyes_seen=True))] if face_fit else []
