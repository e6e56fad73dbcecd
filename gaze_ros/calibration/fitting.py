"""Calibration from samples: outlier removal, the fit, and rejection of unusable results."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaze_ros.calibration.cross_validation import (
    Fold,
    create_target_folds,
    create_time_folds,
    select_profile,
)
from gaze_ros.calibration.profile import Profile, compute_view_angles, compute_view_axes
from gaze_ros.calibration.regression import NOISE_DEG
from gaze_ros.calibration.sample_set import SampleSet, compute_group_means, segment_fixations
from gaze_ros.errors import InputError
from gaze_ros.type_aliases import BoolArray, FloatArray, IntArray
from gaze_ros.vision.face import Face

MIN_SAMPLE_COUNT = 6
CORRELATION_TIME_S = 0.5
"""The default gap between a validation time block and its training samples."""

_MAX_SCATTER_DEG = 6.0
_MAX_OFFSET_DEG = 15.0
_MAX_MEAN_ERROR_DEG = 8.0
_MAX_FIXATION_ERROR_DEG = 12.0
_MAX_GAIN_DEVIATION = 0.9
"""The largest plausible spectral norm of the gaze slopes; a mirrored axis gives 2."""


class RawGaze(NamedTuple):
    """The parts of an uncorrected `Face` that calibration needs."""

    origin: FloatArray
    gaze: FloatArray
    head_rotation: FloatArray
    sigma: float
    embedding: FloatArray | None = None


class Sample(NamedTuple):
    """Estimated and true angles in degrees, as defined by `compute_view_angles`."""

    yaw: float
    pitch: float
    head_yaw: float
    head_pitch: float
    true_yaw: float
    true_pitch: float
    sigma: float = 1.0
    embedding: FloatArray | None = None

    @classmethod
    def from_gaze(cls, raw_gaze: Face | RawGaze, point: FloatArray) -> Sample:
        """Return the sample for `raw_gaze` aimed at `point`, in meters in the optical frame."""
        axes = compute_view_axes(raw_gaze.origin, raw_gaze.head_rotation)
        true_direction = point - raw_gaze.origin
        directions = np.array([raw_gaze.gaze, raw_gaze.head_rotation[:, 0], true_direction])
        angles = compute_view_angles(directions, axes).ravel().tolist()
        return cls._make([*angles, max(raw_gaze.sigma, 0.1), raw_gaze.embedding])


class Calibration(NamedTuple):
    """A fitted profile, with its errors and its target and sample counts."""

    profile: Profile
    error_before: float
    error_after: float
    """The mean cross-validation error in degrees."""
    targets: int
    samples: int

    def format_summary(self) -> str:
        """Return one line with the errors before and after calibration."""
        return (
            f"error {self.error_before:.1f}° before and {self.error_after:.1f}° after, on images "
            f"left out of the fit (images: {self.samples}, targets: {self.targets}, correction: "
            f"{'angles and features' if self.profile.features else 'angles only'})"
        )


def create_sample_set(
    samples: Sequence[Sample], target_indices: IntArray | None = None
) -> SampleSet:
    """Stack `samples`. Without (N,) `target_indices`, they are grouped by their true direction."""
    rows = np.array([sample[:7] for sample in samples], float)
    embeddings = [sample.embedding for sample in samples if sample.embedding is not None]
    if target_indices is None:
        fixation_indices, target_indices = segment_fixations(rows[:, 4:6])
    else:
        fixation_indices = target_indices
    return SampleSet(
        inputs=rows[:, :4],
        true_angles=rows[:, 4:6],
        sigmas=rows[:, 6],
        embeddings=np.array(embeddings) if len(embeddings) == len(samples) else None,
        fixation_indices=fixation_indices,
        target_indices=target_indices,
    )


def calibrate(samples_by_target: Mapping[str, Sequence[Sample]], model_id: str = "") -> Calibration:
    """Fit and validate a profile for `samples_by_target`, each in time order.

    `model_id` names the model that produced the samples; empty if unknown. Unusable samples raise
    `InputError` with the cause.
    """
    if not samples_by_target:
        raise InputError("there is no target to calibrate on")
    is_inlier = np.concatenate(
        [_validate_fixation(name, samples) for name, samples in samples_by_target.items()]
    )
    fixations = list(samples_by_target.values())
    target_indices = np.repeat(np.arange(len(fixations)), list(map(len, fixations)))
    all_samples = [sample for fixation in fixations for sample in fixation]
    inliers = create_sample_set(all_samples, target_indices).select(is_inlier)
    return _fit_and_validate(
        inliers, create_target_folds(inliers), model_id, list(samples_by_target)
    )


def calibrate_time_series(
    samples: Sequence[Sample],
    stamps: Sequence[float],
    model_id: str = "",
    gap_s: float = CORRELATION_TIME_S,
) -> Calibration:
    """Fit and validate a profile for `samples` of any, also moving, targets.

    `stamps` are their ascending times in seconds. `gap_s` separates training from validation
    samples; 0 suits still images. `model_id` and the errors are as for `calibrate`.
    """
    if len(samples) < MIN_SAMPLE_COUNT:
        raise InputError(
            f"the eyes were seen in {len(samples)} images with ground truth, "
            f"and {MIN_SAMPLE_COUNT} are needed"
        )
    sample_set = create_sample_set(samples)
    is_inlier, _ = _find_inliers(sample_set)
    inliers = sample_set.select(is_inlier)
    folds = create_time_folds(inliers, np.array(stamps)[is_inlier], gap_s)
    if not all(fold.training.any() for fold in folds):
        raise InputError(
            f"the images with ground truth span {stamps[-1] - stamps[0]:.1f} s, which is too short "
            "for cross-validation; record for longer"
        )
    return _fit_and_validate(inliers, folds, model_id, [])


def _fit_and_validate(
    samples: SampleSet, folds: list[Fold], model_id: str, target_names: list[str]
) -> Calibration:
    """Fit a profile. `target_names` has one name per fixation, or is empty."""
    fixation_indices = samples.fixation_indices
    biases = (samples.inputs[:, :2] - samples.true_angles).T
    offset = math.hypot(*(compute_group_means(bias, fixation_indices).mean() for bias in biases))
    if offset > _MAX_OFFSET_DEG:
        raise InputError(
            f"the gaze was {offset:.0f}° off, over the limit of {_MAX_OFFSET_DEG:.0f}°: the person "
            "looked elsewhere, or the targets are not where they are declared"
        )
    profile, sample_errors = select_profile(samples, folds)
    errors = compute_group_means(sample_errors, fixation_indices)
    error_after = float(errors.mean())
    if target_names and (
        error_after > _MAX_MEAN_ERROR_DEG or errors.max() > _MAX_FIXATION_ERROR_DEG
    ):
        raise InputError(
            f"the fixations disagree: {error_after:.0f}° of error remain, "
            f"and {errors.max():.0f}° at {target_names[int(errors.argmax())]!r}; "
            "check its position, and that the person looked at it"
        )
    gain_deviation = np.linalg.norm(profile.slopes[:, :2], 2)
    if error_after > _MAX_MEAN_ERROR_DEG or gain_deviation > _MAX_GAIN_DEVIATION:
        raise InputError(
            f"the gaze does not follow the targets: {error_after:.0f}° of error remain (limit: "
            f"{_MAX_MEAN_ERROR_DEG:.0f}°), with angles changed by up to {gain_deviation:.0%} "
            f"(limit: {_MAX_GAIN_DEVIATION:.0%}); check the targets' axes and times"
        )
    raw_errors = samples.compute_errors(samples.inputs[:, :2])
    error_before = float(compute_group_means(raw_errors, fixation_indices).mean())
    if error_after >= error_before:
        raise InputError(
            f"calibration would not help: the error is {error_before:.1f}° without it "
            f"and {error_after:.1f}° with it"
        )
    profile = replace(profile, model_id=model_id)
    return Calibration(profile, error_before, error_after, samples.target_count, len(samples))


def _validate_fixation(name: str, samples: Sequence[Sample]) -> BoolArray:
    """Return the inlier mask of the fixation on target `name`; raise if it is unusable."""
    if len(samples) < MIN_SAMPLE_COUNT:
        raise InputError(
            f"the eyes were seen in {len(samples)} images of the fixation on {name!r}, and "
            f"{MIN_SAMPLE_COUNT} are needed; come closer, or look for longer"
        )
    is_inlier, scatter = _find_inliers(create_sample_set(samples))
    if scatter > _MAX_SCATTER_DEG:
        raise InputError(
            f"the gaze scatter is {scatter:.0f}° during the fixation on {name!r}, "
            f"over the limit of {_MAX_SCATTER_DEG:.0f}°; keep the eyes on it"
        )
    return is_inlier


def _find_inliers(samples: SampleSet) -> tuple[BoolArray, float]:
    """Return a mask without outliers such as saccades, and the scatter in degrees."""
    angles = samples.inputs[:, :2]
    deviations = samples.compute_errors(angles - np.median(angles - samples.true_angles, axis=0))
    scatter = float(np.percentile(deviations, 70))
    return deviations <= max(2.5 * scatter, NOISE_DEG), scatter
