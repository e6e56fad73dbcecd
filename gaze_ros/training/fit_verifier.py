"""Fitting of the verification stage, which scores whether the face stages converged on eyes."""

from __future__ import annotations

import numpy as np

from gaze_ros.training.augmentation.verifier_crops import NO_FACE
from gaze_ros.training.config import StageConfig
from gaze_ros.training.feature_sampling import sample_patch_spec
from gaze_ros.training.fit_cascade import extract_features_batch, fit_score_stage
from gaze_ros.type_aliases import FloatArray, RecordArray
from gaze_ros.vision.regression import state
from gaze_ros.vision.regression.cascade import Stage

_ALIGNED_MAX_ERROR_MM = 5.0
_MISALIGNED_MIN_ERROR_MM = 11.0
"""The target score falls from 1 to 0 between these errors of the less accurate eye."""


def fit_verification_stage(
    config: StageConfig, samples: RecordArray, states: FloatArray, rng: np.random.Generator
) -> Stage:
    """Fit a stage that predicts whether `states` are aligned with the eyes in `samples`."""
    patch_spec = sample_patch_spec(
        config.patch, samples["truth"][samples["truth"][:, 0, 0] < NO_FACE], rng
    )
    features, errors = extract_features_batch(patch_spec, samples, states)
    scores = np.clip(
        (_MISALIGNED_MIN_ERROR_MM - _compute_max_eye_error(errors))
        / (_MISALIGNED_MIN_ERROR_MM - _ALIGNED_MAX_ERROR_MM),
        0,
        1,
    )
    return fit_score_stage(config, patch_spec, features, np.c_[scores, np.zeros_like(scores)], rng)


def balance_misaligned_samples(
    samples: RecordArray, states: FloatArray, rng: np.random.Generator
) -> RecordArray:
    """Return the `samples` whose `states` are misaligned, and equally many aligned samples.

    Trained on misaligned occluded samples only, the stage rejects faces with sunglasses. Trained on
    all occluded samples, it accepts almost any image.
    """
    is_misaligned = _compute_max_eye_error(samples["truth"] - states) > _MISALIGNED_MIN_ERROR_MM
    aligned_indices = rng.permutation(np.flatnonzero(~is_misaligned))[: is_misaligned.sum()]
    return np.concatenate([samples[is_misaligned], samples[aligned_indices]])


def _compute_max_eye_error(errors: FloatArray) -> FloatArray:
    return np.linalg.norm(errors[:, state.EYELIDS].mean(axis=2), axis=2).max(axis=1)
