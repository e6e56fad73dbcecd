"""The encoder's input patches in PyTorch, with the random changes that each batch gets."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from gaze_ros.training.config import EncoderConfig, PatchConfig
from gaze_ros.vision.regression.state import PUPIL

_MISALIGNMENT_PROBABILITY = 0.15
_MISALIGNMENT_SIGMA_MM = 4.0
"""A vertical offset of both eye patches, as when the cascade converges on a shadow or a rim."""


class Batch(NamedTuple):
    """Training examples, with the fields of `ENCODER_EXAMPLE`."""

    crop: Tensor
    eye_centers: Tensor
    axis: Tensor
    targets: Tensor
    occluded: Tensor
    openness: Tensor


class Patches(NamedTuple):
    """The network's inputs, and the true landmarks in them."""

    eyes: Tensor
    """(batch, 2, height, width)"""
    face: Tensor
    """(batch, 1, height, width)"""
    landmarks: Tensor
    """(batch, 2, PUPIL + 1, 2) millimeters from each eye patch's origin."""


def mirror_examples(batch: Batch, mirrored: Tensor) -> Batch:
    """Swap the eyes of the examples where the (batch,) mask `mirrored` is set."""

    def swap_eyes(values: Tensor) -> Tensor:
        return torch.where(mirrored.view(-1, *[1] * (values.ndim - 1)), values.flip(1), values)

    eye_centers, targets, occluded = map(
        swap_eyes, (batch.eye_centers, batch.targets, batch.occluded)
    )
    return batch._replace(eye_centers=eye_centers, targets=targets, occluded=occluded)


def extract_patches(
    config: EncoderConfig, batch: Batch, mirrored: Tensor, jitter: float
) -> Patches:
    """Sample the network's inputs as `extract_patch` does.

    Args:
        config: The patch geometry.
        batch: Examples after `mirror_examples`.
        mirrored: The (batch,) mask that `mirror_examples` was given.
        jitter: The strength of the random warps and tone curves; 0 for none.
    """
    crop = batch.crop[:, None].float()
    count, device = len(crop), crop.device
    sign = 1 - 2 * mirrored[:, None].float()
    right, down = batch.axis * sign, torch.stack([-batch.axis[:, 1], batch.axis[:, 0]], dim=1)
    is_misaligned = torch.rand(count, device=device) < _MISALIGNMENT_PROBABILITY * min(jitter, 1)
    offset_y_mm = is_misaligned * _MISALIGNMENT_SIGMA_MM * torch.randn(count, device=device)

    eyes, landmarks = [], []
    for eye, x_axis in enumerate((right, -right)):
        warp = _sample_warp(offset_y_mm, jitter)
        origin = batch.eye_centers[:, eye]
        eyes.append(_sample_patch(config.eye_patch, crop, origin, x_axis, down, warp))
        landmarks.append(_invert_warp(config.eye_patch, warp, batch.targets[:, eye, : PUPIL + 1]))
    center = (batch.eye_centers.mean(dim=1) - 0.5) / 2
    warp = _sample_warp(offset_y_mm, 1.5 * jitter)
    row_sums = crop[:, :, ::2] + crop[:, :, 1::2]
    half_crop = (row_sums[..., ::2] + row_sums[..., 1::2]) / 4
    face = _sample_patch(config.face_patch, half_crop, center, right / 2, down / 2, warp)

    coefficients = jitter * torch.randn(3, count, 1, 1, 1, device=device)
    return Patches(
        _normalize_patches(torch.cat(eyes, dim=1), coefficients),
        _normalize_patches(face, coefficients),
        torch.stack(landmarks, dim=1),
    )


def _sample_warp(offset_y_mm: Tensor, jitter: float) -> Tensor:
    """Return (batch, 3, 3, 4) x and y displacements in mm, and log gains, on a grid of knots."""
    count, device = len(offset_y_mm), offset_y_mm.device
    knots = jitter * torch.randn(count, 3, 3, 4, device=device)
    noise = jitter * torch.randn(5, count, 1, 1, device=device)
    x = torch.linspace(-22, 22, 4, device=device)
    y = torch.linspace(-15, 15, 3, device=device)[:, None]
    shift_x = 0.45 * knots[:, 0] + x * (0.03 * noise[0] + 0.015 * noise[1]) + 0.7 * noise[2]
    shift_y = 0.45 * knots[:, 1] + y * (0.03 * noise[0] + 0.025 * noise[3]) + 0.7 * noise[4]
    return torch.stack([shift_x, shift_y + offset_y_mm[:, None, None], 0.12 * knots[:, 2]], dim=1)


def _invert_warp(patch: PatchConfig, warp: Tensor, points: Tensor) -> Tensor:
    """Return where the (batch, N, 2) `points`, in millimeters, appear in the warped `patch`."""
    warped = points
    for _ in range(2):
        x = warped[..., 0] * (2 / ((patch.width + 1) * patch.pixel_size_mm))
        y = (warped[..., 1] - patch.offset_y_mm) * (2 / ((patch.height + 1) * patch.pixel_size_mm))
        grid = torch.stack([x, y], dim=2)[:, None]
        shifts = functional.grid_sample(warp, grid, padding_mode="border", align_corners=True)
        warped = points - shifts[:, :2, 0].transpose(1, 2)
    return warped


def _sample_patch(
    patch: PatchConfig, image: Tensor, origin: Tensor, x_axis: Tensor, y_axis: Tensor, warp: Tensor
) -> Tensor:
    """`origin` is (batch, 2) pixels; the axes are (batch, 2) pixels per millimeter."""
    shape, device = (patch.height + 2, patch.width + 2), image.device
    y, x = ((torch.arange(n, device=device) - (n - 1) / 2) * patch.pixel_size_mm for n in shape)
    # Bilinear upsampling as two products: `interpolate` is slow on large batches of small images.
    row_weights, column_weights = (
        (1 - (torch.linspace(0, n - 1, side, device=device) - knots[:, None]).abs()).clamp(min=0)
        for side, n in zip(shape, warp.shape[2:], strict=True)
        for knots in [torch.arange(n, device=device)]
    )
    field = row_weights.T @ (warp @ column_weights)
    x, y = x + field[:, 0], y[:, None] + patch.offset_y_mm + field[:, 1]
    coordinates = [
        (origin[:, i, None, None] + x * x_axis[:, i, None, None] + y * y_axis[:, i, None, None])
        * (2 / (image.shape[3 - i] - 1))
        - 1
        for i in (0, 1)
    ]
    grid = torch.stack(coordinates, dim=3)
    pixels = functional.grid_sample(image, grid, padding_mode="border", align_corners=True)
    return torch.exp(field[:, 2:]) * pixels


def _normalize_patches(patches: Tensor, coefficients: Tensor) -> Tensor:
    """Apply the tone curve that `coefficients` set, then standardize each patch."""
    amplitude, phase, curvature = coefficients
    patches = patches + 10 * amplitude * torch.sin(patches / 42 + 3 * phase)
    patches = torch.addcmul(patches, patches * patches, 0.0017 * torch.tanh(curvature))
    patches = patches - patches.mean(dim=(2, 3), keepdim=True)
    return patches / (patches.square().mean(dim=(2, 3), keepdim=True).sqrt() + 1)
