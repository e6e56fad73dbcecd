"""Ridge regression of the affine correction, and of the feature correction on its residuals."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gaze_ros.calibration.profile import EXTRAPOLATION_MARGIN_DEG, FeatureCorrection, Profile
from gaze_ros.calibration.sample_set import SampleSet, compute_group_means
from gaze_ros.type_aliases import FloatArray, IntArray

NOISE_DEG = 3.0
"""The assumed standard deviation of one sample's error on each axis."""

_EFFECTIVE_SAMPLE_COUNT = 5
"""The errors within one group are correlated, so it weighs at most this many samples."""
_OFFSET_PRIOR_DEG = 6.0
_SLOPE_PRIORS = np.array([[0.2, 0.06, 0.08, 0.04], [0.06, 0.2, 0.04, 0.08]])
"""Prior standard deviations: a slope that the fixations do not constrain stays near 0."""
_FEATURE_PRIORS_DEG = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
"""Candidate prior standard deviations of the weights, for embeddings of unit total variance."""
_INPUT_SCALE_DEG = 30.0
"""Gives each input angle about the variance of an embedding's leading principal component."""
_FEATURE_ANGLE_RANGE_DEG = (0.1, 10.0)
"""The bounds of `FeatureCorrection.max_angle`."""


def fit_affine_profile(samples: SampleSet) -> Profile:
    """Return the angle-only profile for `samples`."""
    inputs, weights = _denoise_inputs(samples, samples.target_indices)
    center = np.average(inputs, axis=0, weights=weights)
    design = np.hstack([np.ones((len(samples), 1)), inputs - center])
    weighted = design.T * weights
    solutions = []
    for slope_priors, corrections in zip(_SLOPE_PRIORS, (samples.true_angles - inputs[:, :2]).T):
        prior = np.diag((NOISE_DEG / np.append(_OFFSET_PRIOR_DEG, slope_priors)) ** 2)
        solutions.append(np.linalg.solve(weighted @ design + prior, weighted @ corrections))
    offset = np.array(solutions)[:, 0]
    slopes = np.array(solutions)[:, 1:]
    limits = np.array(
        [
            inputs.min(axis=0) - EXTRAPOLATION_MARGIN_DEG,
            inputs.max(axis=0) + EXTRAPOLATION_MARGIN_DEG,
        ]
    )
    return Profile(offset - slopes @ center, slopes, limits)


def fit_candidate_profiles(samples: SampleSet) -> list[Profile]:
    """Return the angle-only profile and, with embeddings, one profile per ridge strength."""
    profile = fit_affine_profile(samples)
    if samples.embeddings is None:
        return [profile]
    # Every frame of a fixation has the same residual, so features that jitter get low weights.
    inputs, weights = _denoise_inputs(samples, samples.fixation_indices)
    residuals = samples.true_angles - profile.correct_angles(inputs)
    mean_residual = np.average(residuals, axis=0, weights=weights)

    # Center and scale the features.
    features = np.hstack([inputs, samples.embeddings])
    center = np.average(features, axis=0, weights=weights)
    variances = np.average((features - center) ** 2, axis=0, weights=weights)
    scales = np.full(len(center), max(np.sqrt(variances[4:].sum()), 1e-3))
    scales[:4] = _INPUT_SCALE_DEG
    design = (features - center) / scales

    # One eigendecomposition solves every ridge strength.
    weighted = design.T * weights
    eigenvalues, eigenvectors = np.linalg.eigh(weighted @ design)
    projections = eigenvectors.T @ (weighted @ residuals)
    candidates = [profile]
    for prior_deg in _FEATURE_PRIORS_DEG:
        penalty = (NOISE_DEG / prior_deg) ** 2
        solution = eigenvectors @ (projections / (eigenvalues + penalty)[:, None])
        fitted_angles = np.linalg.norm(design @ solution + mean_residual, axis=1)
        coefficients = solution.T / scales
        correction = FeatureCorrection(
            offset=mean_residual - coefficients @ center,
            slopes=coefficients[:, :4],
            weights=coefficients[:, 4:],
            max_angle=float(np.clip(fitted_angles.max(), *_FEATURE_ANGLE_RANGE_DEG)),
        )
        candidates.append(replace(profile, features=correction))
    return candidates


def _denoise_inputs(samples: SampleSet, group_indices: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return (N, 4) inputs whose gaze error is its group's mean, and (N,) regression weights.

    Noise in the inputs would bias the slopes toward ignoring the eyes.
    """
    _, groups, group_sizes = np.unique(group_indices, return_inverse=True, return_counts=True)
    precisions = samples.sigmas**-2.0
    inputs = samples.inputs.copy()
    for axis, true_angles in enumerate(samples.true_angles.T):
        biases = compute_group_means(inputs[:, axis] - true_angles, groups, precisions)
        inputs[:, axis] = true_angles + biases[groups]
    weights = np.minimum(_EFFECTIVE_SAMPLE_COUNT / group_sizes, 1.0)[groups]
    return inputs, weights * precisions / precisions.mean()
