"""Cross-validation over targets or time blocks: it selects the profile, and sets its sigma."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaze_ros.calibration.profile import Profile
from gaze_ros.calibration.regression import NOISE_DEG, fit_candidate_profiles
from gaze_ros.calibration.sample_set import SampleSet
from gaze_ros.type_aliases import BoolArray, FloatArray

_MIN_HELD_OUT_TARGET_COUNT = 3
_MAX_TIME_BLOCK_COUNT = 10
_MIN_FEATURE_TARGET_COUNT = 5
_MIN_GAIN_STANDARD_ERRORS = 2.0
_SIGMA_PERCENTILE = 68
_PRIOR_TARGET_COUNT = 2
"""The model's own sigma weighs as much as the cross-validation errors on this many targets."""


class Fold(NamedTuple):
    """Disjoint (N,) sample masks. Each sample is in the validation mask of exactly one fold."""

    training: BoolArray
    validation: BoolArray


def create_target_folds(samples: SampleSet) -> list[Fold]:
    """Return a fold per target or, for fewer than three, per half of each target's samples."""
    masks = [samples.target_indices == index for index in np.unique(samples.target_indices)]
    if len(masks) < _MIN_HELD_OUT_TARGET_COUNT:
        is_first_half = np.any(
            [mask & (2 * mask.cumsum() <= mask.sum() + 1) for mask in masks], axis=0
        )
        masks = [is_first_half, ~is_first_half]
    return [Fold(~mask, mask) for mask in masks]


def create_time_folds(samples: SampleSet, stamps: FloatArray, gap_s: float) -> list[Fold]:
    """Return a fold per block of consecutive fixations, or else `create_target_folds`.

    `stamps` are (N,) seconds. Samples within `gap_s` of a block are left out of its training mask.
    """
    if samples.target_count < _MIN_HELD_OUT_TARGET_COUNT:
        return create_target_folds(samples)
    fixations = np.unique(samples.fixation_indices)
    folds = []
    for block in np.array_split(fixations, min(len(fixations), _MAX_TIME_BLOCK_COUNT)):
        validation = np.isin(samples.fixation_indices, block)
        start_s, end_s = stamps[validation][[0, -1]]
        folds.append(Fold((stamps < start_s - gap_s) | (stamps > end_s + gap_s), validation))
    return folds


def select_profile(samples: SampleSet, folds: Sequence[Fold]) -> tuple[Profile, FloatArray]:
    """Return the best profile for `samples`, and its (N,) cross-validation errors in degrees.

    The profile is angle-only unless features reduce the error significantly across `folds`.
    """
    if not _can_fit_features(samples):
        samples = replace(samples, embeddings=None)
    candidates = fit_candidate_profiles(samples)
    errors = np.empty((len(candidates), len(samples)))
    for fold in folds:
        held_out = samples.select(fold.validation)
        errors[:, fold.validation] = [
            held_out.compute_errors(profile.correct_angles(held_out.inputs, held_out.embeddings))
            for profile in fit_candidate_profiles(samples.select(fold.training))
        ]
    fold_errors = np.array([errors[:, fold.validation].mean(axis=1) for fold in folds])
    best_index = int(fold_errors.mean(axis=0).argmin())
    gains = fold_errors[:, 0] - fold_errors[:, best_index]
    if gains.mean() <= _MIN_GAIN_STANDARD_ERRORS * gains.std(ddof=1) / math.sqrt(len(folds)):
        best_index = 0
    sigma = float(np.median(samples.sigmas))
    sigma_after = sigma * _estimate_sigma_scale(samples, errors[best_index])
    profile = replace(candidates[best_index], sigma_before=sigma, sigma_after=sigma_after)
    return profile, errors[best_index]


def _can_fit_features(samples: SampleSet) -> bool:
    """Return whether the targets spread in both dimensions by more than the noise.

    Otherwise a correction that ignores the eyes would have the lowest cross-validation error.
    """
    if samples.target_count < _MIN_FEATURE_TARGET_COUNT:
        return False
    first_indices = np.unique(samples.fixation_indices, return_index=True)[1]
    covariance = np.cov(samples.true_angles[first_indices].T)
    return bool(np.linalg.eigvalsh(covariance)[0] >= NOISE_DEG**2)


def _estimate_sigma_scale(samples: SampleSet, errors: FloatArray) -> float:
    """Return the factor, at most 1, that makes sigma cover 68% of the (N,) `errors`.

    Few targets say little about other directions, so the factor is shrunk toward 1.
    """
    measured_scale = min(float(np.percentile(errors / samples.sigmas, _SIGMA_PERCENTILE)), 1.0)
    measured_weight = samples.target_count / (samples.target_count + _PRIOR_TARGET_COUNT)
    return math.sqrt(1 - measured_weight * (1 - measured_scale**2))
