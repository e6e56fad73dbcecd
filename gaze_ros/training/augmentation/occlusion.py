"""Synthetic eye occluders: sunglasses, hands, hair, objects and frosted glass."""

from __future__ import annotations

import cv2
import numpy as np

from gaze_ros.synthesis.noise import generate_smooth_noise
from gaze_ros.type_aliases import FloatArray, ImageArray

_BOTH_EYES_PROBABILITY = 0.5
_OFF_EYE_PROBABILITY = 0.25
"""Probability of an occluder beside the eye, so that an edge alone does not imply occlusion."""
_HALF_SIZE_RANGE_MM = ((14, 8), (45, 26))
"""Minimum and maximum (x, y) semi-axes of an occluder."""


def occlude_eyes(
    image: ImageArray, eyelids: FloatArray, rng: np.random.Generator
) -> tuple[ImageArray, FloatArray]:
    """Draw a random occluder over one or both eyes.

    Args:
        image: A gray sample image.
        eyelids: (2, 8, 2) eyelid landmarks in pixels.
        rng: The random generator.

    Returns:
        The occluded image and the (2,) occluded fraction of each eye.
    """
    opacity = _sample_opacity(image.shape, eyelids.mean(axis=1), rng)
    generators = (
        _generate_dark_lens,
        _generate_streaks,
        _generate_pattern,
        _generate_skin,
        _generate_frosted_glass,
    )
    occluder = generators[rng.integers(len(generators))](image, rng)
    occluded_image = cv2.convertScaleAbs(image + opacity * (occluder - image))
    midline_points = eyelids[:, 1:4] / 2 + eyelids[:, :4:-1] / 2
    occlusion = cv2.remap(opacity, midline_points.astype(np.float32), None, cv2.INTER_LINEAR)
    return occluded_image, occlusion.mean(axis=1)


def _sample_opacity(
    shape: tuple[int, ...], eyes: FloatArray, rng: np.random.Generator
) -> FloatArray:
    opacity = np.zeros(shape, np.float32)
    half_size = rng.uniform(*_HALF_SIZE_RANGE_MM)
    offset = rng.normal(0, 0.15, 2) * half_size
    if rng.random() < _OFF_EYE_PROBABILITY:
        offset[1] = rng.choice([-1, 1]) * (half_size[1] + rng.uniform(3, 9))
    for eye in eyes if rng.random() < _BOTH_EYES_PROBABILITY else eyes[rng.integers(2), None]:
        outline = (tuple(eye + offset), tuple(2 * half_size), rng.normal(0, 10))
        cv2.ellipse(opacity, outline, (1.0,), -1)
    return cv2.GaussianBlur(opacity, (0, 0), rng.uniform(0.3, 1.5))


def _generate_dark_lens(image: ImageArray, rng: np.random.Generator) -> FloatArray:
    cells = image.shape / rng.uniform(3, 20, 2) + 2
    reflection = np.maximum(generate_smooth_noise(image.shape, cells, rng), 0) ** 2
    return rng.uniform(0, 45) + reflection * np.float32(40 * rng.random() ** 3)


def _generate_streaks(image: ImageArray, rng: np.random.Generator) -> FloatArray:
    """Return streaks of random orientation, which simulate hair or fingers."""
    side = max(image.shape)
    streaks = generate_smooth_noise(
        (side, side), side / np.exp(rng.uniform((0.3, 2.5), (2.3, 4))) + 2, rng
    )
    rotation = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 180), 1)
    streaks = cv2.warpAffine(streaks, rotation, image.shape[::-1], borderMode=cv2.BORDER_REFLECT)
    brightness = np.float32(image.mean() * np.exp(rng.normal(-0.1, 0.5)))
    return np.minimum(brightness * np.exp(streaks * np.float32(0.5 * rng.random() ** 2)), 255)


def _generate_pattern(image: ImageArray, rng: np.random.Generator) -> FloatArray:
    """Return a multi-scale pattern, which simulates cloth, print or other objects."""
    pattern = np.zeros(image.shape, np.float32)
    for size in (2, 5, 12, 30):
        patches = generate_smooth_noise(
            image.shape, image.shape / (size * rng.uniform(1, 2, 2)) + 2, rng
        )
        pattern += rng.random() * size**0.3 * np.tanh(patches * rng.uniform(0.3, 4) + rng.normal())
    return np.clip(rng.uniform(30, 190) + pattern * rng.uniform(3, 35), 0, 255)


def _generate_skin(image: ImageArray, rng: np.random.Generator) -> FloatArray:
    """Return `image` shifted up, so that the cheeks and nose cover the eyes."""
    shifted = np.roll(image, rng.integers((-50, -40), (-28, 40)), axis=(0, 1))
    return shifted.astype(np.float32)


def _generate_frosted_glass(image: ImageArray, rng: np.random.Generator) -> FloatArray:
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(6, 14)).astype(np.float32)
