"""Photometric augmentation, applied before the camera simulation."""

from __future__ import annotations

import cv2
import numpy as np

from gaze_ros.training.dataset.samples import IMAGE_CENTER
from gaze_ros.type_aliases import FloatArray, ImageArray, Record
from gaze_ros.vision.regression import state

_REFLECTION_SIZE_MM = np.array([60, 44])
"""Width and height of the environment reflected in a lens."""


def augment_photometrically(
    sample: Record, illumination_variation: float, rng: np.random.Generator
) -> ImageArray:
    """Return the image of `sample` with uneven illumination, reflections and occluders.

    `illumination_variation` is the maximum standard deviation of the log gain.
    """
    image = _vary_illumination(sample["picture"], illumination_variation, rng)
    eyes = sample["state"][state.EYELIDS].mean(axis=1)
    if rng.random() < (0.6 if sample["glasses"] else 0.25):
        image = _add_reflection(image, eyes, rng)
    if rng.random() < (0.35 if sample["glasses"] else 0.12):
        image = _add_glare(image, eyes, rng)
    return _occlude_and_truncate(image, rng)


def _vary_illumination(image: ImageArray, strength: float, rng: np.random.Generator) -> ImageArray:
    """Apply a smooth gain field, correlated between the eyes, which the renderer lacks."""
    cell_size = rng.uniform(5, 14)
    field = rng.standard_normal(
        (int(image.shape[0] / cell_size / 1.5), int(image.shape[1] / cell_size)), np.float32
    )
    field += rng.uniform(0, 1.5) * np.roll(field, round(state.EYE_DISTANCE_MM / cell_size), axis=1)
    gain = np.exp(field * np.float32(strength * rng.random() / field.std()))
    gain = cv2.resize(gain, image.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return cv2.multiply(image, gain, dtype=cv2.CV_8U)


def _add_reflection(image: ImageArray, eyes: FloatArray, rng: np.random.Generator) -> ImageArray:
    """Add lens reflections of windows and walls, with about the contrast of the eyes."""
    environment = _sample_environment(rng)
    roll_deg = rng.normal(0, 6)
    reflection: FloatArray = np.zeros(image.shape, np.float32)
    for eye in eyes:
        transform = cv2.getRotationMatrix2D(tuple(_REFLECTION_SIZE_MM / 2), roll_deg, 1)
        transform[:, 2] += eye - _REFLECTION_SIZE_MM / 2 + rng.normal(0, (5, 1.5))
        lens_reflection = cv2.warpAffine(environment, transform, image.shape[::-1]) * rng.uniform(
            0.5, 1
        )
        reflection = np.maximum(reflection, lens_reflection)
    brightness = cv2.getRectSubPix(image, (24, 12), eyes[0].tolist()).mean()
    reflection *= brightness * rng.uniform(0.5, 1.8)
    # Radiance is additive, and a pixel value is approximately its square root.
    return cv2.convertScaleAbs(cv2.magnitude(image.astype(np.float32), reflection), alpha=0.85)


def _sample_environment(rng: np.random.Generator) -> FloatArray:
    environment = np.full(_REFLECTION_SIZE_MM[::-1], 0.6 * rng.random(), np.float32)
    for _ in range(rng.integers(4, 20)):
        size = np.exp(rng.normal((1.6, 2.3), 0.8))
        center = rng.normal(_REFLECTION_SIZE_MM / 2, (12, 8))
        corners = (center + size * [[-0.5], [0.5]]).astype(int).tolist()
        cv2.rectangle(environment, *corners, (rng.random(),), -1)
    return cv2.GaussianBlur(environment, (0, 0), rng.uniform(0.4, 1.2))


def _add_glare(image: ImageArray, eyes: FloatArray, rng: np.random.Generator) -> ImageArray:
    """Add specular highlights of light sources, in a similar pattern on both lenses."""
    glare = np.zeros_like(image)
    centers = eyes + rng.normal(0, 3, (2, 2))
    for _ in range(rng.integers(1, 10)):
        offset = rng.normal((0, -2), (10, 6))
        size = np.exp(rng.normal(1.1, 0.6, 2))
        for center in centers[rng.random(2) < 0.8]:
            outline = (tuple(center + offset), tuple(size), rng.uniform(-60, 60))
            cv2.ellipse(glare, outline, (rng.uniform(30, 255),), -1)
    # A light source can be many times brighter than the face, which lowers the exposure.
    glare = cv2.GaussianBlur(glare, (0, 0), rng.uniform(0.5, 1.2))
    return cv2.addWeighted(image, rng.uniform(0.3, 1.0), glare, 1, 0)


def _occlude_and_truncate(image: ImageArray, rng: np.random.Generator) -> ImageArray:
    """Randomly add an elliptical occluder, and simulate an image border within the face."""
    image = image.copy()
    if rng.random() < 0.05:
        center = rng.uniform(0, image.shape[::-1])
        size = rng.uniform(10, (90, 40))
        outline = (tuple(center), tuple(size), rng.uniform(0, 180))
        cv2.ellipse(image, outline, (rng.uniform(20, 220),), -1)
    if rng.random() < 0.2:
        x, y = IMAGE_CENTER
        margins = rng.uniform((50, 50, 16, 24), (80, 80, 42, 58))
        left, right, top, bottom = ((x, x, y, y) + margins * (-1, 1, -1, 1)).astype(int)
        image[:top], image[bottom:] = image[top], image[bottom]
        image[:, :left], image[:, right:] = image[:, left, None], image[:, right, None]
    return image
