"""Training samples from portraits, without depth."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from gaze_ros.geometry.rotations import angles_to_direction
from gaze_ros.synthesis.people.pose import BLINK_PROBABILITY
from gaze_ros.training.dataset.gaze_redirection import (
    PUPIL_DISPLACEMENT_MM,
    redirect_gaze,
    split_eyes,
)
from gaze_ros.training.dataset.portraits import PIXELS_PER_MM, Portrait
from gaze_ros.training.dataset.samples import IMAGE_CENTER, IMAGE_SHAPE, SAMPLE
from gaze_ros.type_aliases import FloatArray, ImageArray, RecordArray
from gaze_ros.vision.regression import state

_SAMPLES_PER_PORTRAIT = 4
_GAZE_SIGMA_DEG = (15, 13)
_GAZE_RANGE_DEG = np.array([[-32, -40], [32, 22]])
"""Minimum and maximum (yaw, pitch). Larger angles expose too much inpainted eyeball."""
_UNIFORM_GAZE_PROBABILITY = 0.5
"""Without uniform samples, the trees learn that photographed faces have small gaze angles."""
_LID_GAIN_RANGE = ((0.8, 0.3), (1.2, 0.7))
"""Minimum and maximum ratio of (upper, lower) eyelid displacement to pupil displacement."""
_LID_SIGMA_MM = (0.8, 0.5)
"""Independent eyelid noise, so that a narrow aperture does not imply a downward gaze."""
_BLINK_OVERSHOOT_MM = 2.0
"""Closes the eye over its full width: the upper eyelid is clamped to the lower."""
_LOG_ASPECT_SIGMA = 0.06
_DISTANCE_MM = 2000.0


def create_unmodified_samples(
    portraits: Sequence[Portrait], count: int, rng: np.random.Generator
) -> RecordArray:
    """Return `count` samples of random `portraits`, with their original gaze."""
    samples = _allocate_samples(count)
    for sample, index in zip(samples, rng.integers(len(portraits), size=count), strict=True):
        sample["picture"], sample["state"] = _resample_portrait(portraits[index], 1.0)
    return samples


def create_redirected_samples(
    portraits: Sequence[Portrait], count: int, rng: np.random.Generator
) -> RecordArray:
    """Return `count` samples of random `portraits`, with random gaze, eyelids and aspect ratio."""
    samples = _allocate_samples(count)
    for i, sample in enumerate(samples):
        if i % _SAMPLES_PER_PORTRAIT == 0:
            portrait = portraits[int(rng.integers(len(portraits)))]
            eyes = split_eyes(portrait)
        gaze = _sample_gaze(rng)
        displacements = _sample_lid_displacements(gaze, rng)
        if rng.random() < BLINK_PROBABILITY:
            closure = min(rng.uniform(0.2, 1.4), 1.0)
            sample["blink"] = closure
            displacements += _compute_blink_displacements(portrait, displacements, closure)
        redirected = redirect_gaze(portrait, eyes, gaze, displacements)
        sample["picture"], sample["state"] = _resample_portrait(
            redirected, np.exp(rng.normal(0, _LOG_ASPECT_SIGMA))
        )
    return samples


def _allocate_samples(count: int) -> RecordArray:
    samples = np.zeros(count, SAMPLE)
    samples["distance"] = _DISTANCE_MM
    return samples


def _sample_lid_displacements(gaze: FloatArray, rng: np.random.Generator) -> FloatArray:
    gaze_displacements = gaze[1] * PUPIL_DISPLACEMENT_MM[1] * rng.uniform(*_LID_GAIN_RANGE)
    return rng.normal(gaze_displacements, _LID_SIGMA_MM)


def _compute_blink_displacements(
    portrait: Portrait, displacements: FloatArray, closure: float
) -> FloatArray:
    """Return the (upper, lower) eyelid motion in mm that closes `closure` of the aperture."""
    upper, lower = portrait.state[state.EYELIDS[:, [state.UPPER_LID, state.LOWER_LID]], 1].T
    aperture_mm = max((lower - upper).max() + displacements[1] - displacements[0], 0.0)
    overshoot_mm = _BLINK_OVERSHOOT_MM if closure == 1 else 0.0
    return np.array([0.9, -0.1]) * closure * aperture_mm + (overshoot_mm, 0.0)


def _sample_gaze(rng: np.random.Generator) -> FloatArray:
    is_uniform = rng.random() < _UNIFORM_GAZE_PROBABILITY
    angles = rng.uniform(*_GAZE_RANGE_DEG) if is_uniform else rng.normal(0, _GAZE_SIGMA_DEG)
    return angles_to_direction(*np.clip(angles, *_GAZE_RANGE_DEG))[:2]


def _resample_portrait(portrait: Portrait, vertical_scale: float) -> tuple[ImageArray, FloatArray]:
    """Return the image and labels at sample resolution, stretched by `vertical_scale`."""
    scale = np.array([1, vertical_scale]) / PIXELS_PER_MM
    center = np.add(IMAGE_CENTER, 0.5) * PIXELS_PER_MM - 0.5
    image = cv2.warpAffine(
        cv2.GaussianBlur(portrait.image, (3, 3), 0.6),
        np.column_stack([np.diag(scale), IMAGE_CENTER - scale * center]),
        IMAGE_SHAPE[::-1],
        borderMode=cv2.BORDER_REPLICATE,
    )
    labels = portrait.state.copy()
    labels[state.IS_POINT, 1] += (labels[state.IS_POINT, 1] - IMAGE_CENTER[1]) * (
        vertical_scale - 1
    )
    return image, labels
