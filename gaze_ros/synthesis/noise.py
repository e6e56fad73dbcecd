"""Smooth noise."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import ArrayLike

from gaze_ros.type_aliases import FloatArray


def generate_smooth_noise(
    shape: tuple[int, ...], cells: ArrayLike, rng: np.random.Generator
) -> FloatArray:
    """Return float32 noise of `shape` and about unit variance, upsampled from `cells` samples."""
    coarse = rng.normal(size=np.full(2, cells).astype(int)).astype(np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
