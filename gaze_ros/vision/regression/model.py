"""The components of a trained model, and its identifier."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

from gaze_ros.compiler.packing import pack
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.regression.cascade import Stage
from gaze_ros.vision.regression.encoder import Encoder
from gaze_ros.vision.regression.eye_analysis import EyeAnalyzer, create_eye_analyzer
from gaze_ros.vision.regression.voting import VotingForest


class Model(NamedTuple):
    """A trained model: its components in execution order."""

    mean_shape: FloatArray
    face_stages: tuple[Stage, ...]
    verification_stage: Stage
    eye_stages: tuple[Stage, ...]
    depth_stages: tuple[Stage, ...]
    eye_quality_stage: Stage | None
    """None where the encoder rates the eyes."""
    encoder: Encoder | None
    """None in formats 1 and 2, and in the paper baseline."""
    voting_forest: VotingForest


class PackedModel(NamedTuple):
    """A `Model` in the form that the kernels run."""

    mean_shape: FloatArray
    face_stages: tuple[Stage, ...]
    verification_stage: Stage
    eye_stages: tuple[Stage, ...]
    depth_stages: tuple[Stage, ...]
    eye_analyzer: EyeAnalyzer
    voting_forest: VotingForest


def pack_model(model: Model) -> PackedModel:
    """Return `model` with its encoder quantized, and every component packed."""
    analyzer = create_eye_analyzer(model.eye_quality_stage, model.encoder)
    return pack(PackedModel(*model[:5], analyzer, model.voting_forest))


def compute_model_id(model: Model) -> str:
    """Return 12 hex digits that identify `model`, whichever file format it was read from."""
    digest = hashlib.sha256()
    for stage in (*model.face_stages, *model.eye_stages, *model.depth_stages):
        digest.update(stage.regressor.bias.tobytes())
    digest.update(model.voting_forest.forest.leaves.tobytes())
    return digest.hexdigest()[:12]
