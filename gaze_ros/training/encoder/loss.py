"""The encoder's training loss."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from gaze_ros.training.encoder.network import EYE_HEAD_SIZES, GAZE_HEAD_SIZES, Outputs
from gaze_ros.training.encoder.patches import Batch
from gaze_ros.vision.regression.encoder import LANDMARK_UNIT_MM
from gaze_ros.vision.regression.state import (
    DIRECTION_LENGTH_MM,
    EYE_GAZE,
    EYE_ROWS,
    HEAD,
    INNER_CORNER,
    LOWER_LID,
    OUTER_CORNER,
    PUPIL,
    UPPER_LID,
)

_MIN_OPEN_APERTURE_MM = 2.5
"""Below this, eyelids that follow a downward gaze cannot be told from closed ones."""
_OUTSIDE_PATCH_MM = (10.0, 14.0)
"""Distances from the patch origin over which an eye's label goes from visible to occluded."""
_UNREADABLE_WEIGHT = 0.25


def compute_loss(
    outputs: Outputs, batch: Batch, true_landmarks: Tensor, precision_exponent: float
) -> Tensor:
    """Return the mean gaze error in radians, plus the weighted losses of the other outputs.

    Args:
        outputs: The network's outputs for `batch`.
        batch: The examples.
        true_landmarks: `Patches.landmarks`.
        precision_exponent: Each gaze error is weighted by its predicted size to the minus this
            power. At 0, degraded images dominate the gradient noise; 1 is the Laplace likelihood.
    """
    eye_log_error, occlusion, openness, landmarks, eye_gaze = outputs.eyes.split(EYE_HEAD_SIZES, 2)
    gaze, log_deviation, head = outputs.gaze.split(GAZE_HEAD_SIZES, dim=1)
    directions = batch.targets / DIRECTION_LENGTH_MM
    true_gaze = to_angles((directions[:, 0, EYE_GAZE] + directions[:, 0, EYE_ROWS + EYE_GAZE]) / 2)
    aperture_mm = batch.targets[:, :, LOWER_LID, 1] - batch.targets[:, :, UPPER_LID, 1]
    true_openness = batch.openness[:, None] * (aperture_mm / _MIN_OPEN_APERTURE_MM).clamp(0, 1)
    center = (true_landmarks[:, :, OUTER_CORNER] + true_landmarks[:, :, INNER_CORNER]) / 2
    near_mm, far_mm = _OUTSIDE_PATCH_MM
    outside = ((center.norm(dim=2) - near_mm) / (far_mm - near_mm)).clamp(0, 1)
    occluded = torch.maximum(batch.occluded, outside)
    visible = 1 - occluded
    eye_weights = (visible * (4 * true_openness).clamp(max=1)).clamp(min=_UNREADABLE_WEIGHT)
    precision = torch.exp(-precision_exponent * log_deviation.detach().mean(dim=1).clamp(min=-4))
    precision = precision / precision.mean()

    residual = gaze - true_gaze
    eye_error = _compute_length(eye_gaze - to_angles(directions[:, :, EYE_GAZE]))
    landmark_errors = _compute_length(
        landmarks.unflatten(2, (-1, 2)) - true_landmarks / LANDMARK_UNIT_MM
    )
    landmark_error = landmark_errors.mean(dim=2) + 0.5 * landmark_errors[:, :, PUPIL]
    cross_entropy = functional.binary_cross_entropy_with_logits
    return (
        (precision * eye_weights.amax(dim=1) * _compute_length(residual)).mean()
        + 0.2 * (precision[:, None] * eye_weights * eye_error).mean()
        + 0.2 * _compute_length(head - to_angles(directions[:, 0, HEAD])).mean()
        + 0.3 * (precision[:, None] * (1 - outside) * (visible + 0.2) * landmark_error).mean()
        + 0.2 * cross_entropy(openness[..., 0], true_openness, visible)
        + 0.15 * cross_entropy(occlusion[..., 0], occluded)
        + 0.015 * _compute_laplace_loss(residual.detach().abs(), log_deviation)
        + 0.005 * _compute_laplace_loss(eye_error.detach(), eye_log_error[..., 0])
    )


def to_angles(directions: Tensor) -> Tensor:
    """Scale the (..., 2) x and y of unit vectors to the length of their angle from the z axis."""
    sine = directions.norm(dim=-1, keepdim=True).clamp(1e-6, 1.0)
    return directions * torch.asin(sine) / sine


def _compute_length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(dim=-1) + 1e-5).sqrt()


def _compute_laplace_loss(errors: Tensor, log_scale: Tensor) -> Tensor:
    return (errors * torch.exp(-log_scale.clamp(min=-6)) + log_scale).mean()
