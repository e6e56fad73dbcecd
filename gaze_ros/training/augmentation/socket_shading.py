"""Eye socket shadows, as cast by overhead lights.

Portraits, and therefore the skin textures, are lit to avoid them. Without this augmentation, dark
eyes would occur mostly in degraded images, and be rated low in quality even when sharp.
"""

from __future__ import annotations

import cv2
import numpy as np

from gaze_ros.type_aliases import FloatArray, RecordArray
from gaze_ros.vision.regression import state

_SHADING_PROBABILITY = 0.5
_SIZE_RANGE_MM = ((28, 16), (50, 36))
"""Minimum and maximum (width, height) of a shadow."""


def shade_sockets(samples: RecordArray, rng: np.random.Generator) -> None:
    """Darken the eye regions of random augmented `samples`, in place.

    Noise is attenuated equally, so the signal-to-noise ratio is unchanged.
    """
    for sample in samples:
        if rng.random() < _SHADING_PROBABILITY:
            gain = sample_socket_shade(
                sample["crop"].shape, sample["truth"][state.EYELIDS].mean(axis=1), rng
            )
            sample["crop"] = cv2.multiply(sample["crop"], gain, dtype=cv2.CV_8U)


def sample_socket_shade(
    shape: tuple[int, ...], eyes: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return a gain image of `shape` with a random shadow at each of the (2, 2) `eyes`."""
    gain = np.ones(shape, np.float32)
    size = rng.uniform(*_SIZE_RANGE_MM)
    attenuation = rng.uniform(0.15, 0.7)
    inward_offset, offset_y, roll_deg = rng.normal((1, -1, 0), (3, 3, 10))
    for eye, side in zip(eyes, (1, -1), strict=True):
        outline = (tuple(eye + (side * inward_offset, offset_y)), tuple(size), side * roll_deg)
        cv2.ellipse(gain, outline, (1 - attenuation * rng.uniform(0.75, 1),), -1)
    return cv2.GaussianBlur(gain, (0, 0), rng.uniform(2, 6))
