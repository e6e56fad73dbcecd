"""Augmentations for the encoder: makeup, indoor light, motion blur and the image border.

Images are gray uint8. Unless a scale is given, one pixel is one millimeter.
"""

from __future__ import annotations

import cv2
import numpy as np

from gaze_ros.training.augmentation.socket_shading import sample_socket_shade
from gaze_ros.type_aliases import FloatArray, ImageArray, IntArray

_MAKEUP_PROBABILITY = 0.25
_SOCKET_SHADE_PROBABILITY = 0.25
_DARK_CIRCLE_PROBABILITY = 0.2
_SIDE_LIGHT_PROBABILITY = 0.35
_MOTION_BLUR_PROBABILITY = 0.1
_MOTION_BLUR_LENGTH_MM = (2.0, 24.0)
_UNDEREXPOSURE_PROBABILITY = 0.25
_BORDER_PROBABILITY = 0.35
_BORDER_AT_EYE_PROBABILITY = 0.05
_SUPERSAMPLING = 3
_UPPER_LID_POINTS = slice(0, 5)


def vary_appearance(image: ImageArray, eyelids: FloatArray, rng: np.random.Generator) -> ImageArray:
    """Randomly add dark lashes, eye socket shadows and side light. `eyelids` is (2, 8, 2)."""
    gain = np.ones(image.shape, np.float32)
    if rng.random() < _MAKEUP_PROBABILITY:
        gain *= sample_makeup(image.shape, eyelids, rng)
    if rng.random() < _SOCKET_SHADE_PROBABILITY:
        gain *= sample_socket_shade(image.shape, eyelids.mean(axis=1), rng)
    if rng.random() < _DARK_CIRCLE_PROBABILITY:
        gain *= _sample_dark_circles(image.shape, eyelids, rng)
    if rng.random() < _SIDE_LIGHT_PROBABILITY:
        x = (np.arange(image.shape[1]) - rng.normal(image.shape[1] / 2, 15)) * rng.choice([-1, 1])
        gain *= 1 - rng.uniform(0.2, 0.75) / (1 + np.exp(x / rng.uniform(3, 30)))
    return cv2.multiply(image, gain, dtype=cv2.CV_8U)


def _sample_dark_circles(
    shape: tuple[int, ...], eyelids: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return a float32 gain for a dark band below each lower lid."""
    shadow = np.zeros(shape, np.float32)
    bands = np.rint(eyelids[:, [0, 7, 6, 5, 4]] + (0, rng.uniform(4, 12)))
    thickness = int(rng.integers(3, 9))
    cv2.polylines(shadow, list(bands.astype(np.int32, order="C")), False, (1.0,), thickness)
    return 1 - cv2.GaussianBlur(shadow, (0, 0), rng.uniform(1.5, 4)) * np.float32(
        rng.uniform(0, 0.7)
    )


def sample_makeup(
    shape: tuple[int, ...], eyelids: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return a float32 gain for eyeliner, lashes and eye shadow along each upper lid.

    The lashes of an open eye point up. Those of a closed eye form a dark crescent below the lid.
    """
    liner = np.zeros(np.multiply(shape, _SUPERSAMPLING), np.uint8)
    shadow = np.zeros(shape, np.float32)
    thickness_mm, lash_mm = rng.uniform(0.4, 2.2), rng.uniform(1.5, 6.0)
    for lids in eyelids:
        positions = np.linspace(0, 3.6, 24)
        margin = np.column_stack(
            [np.interp(positions, range(5), axis) for axis in lids[_UPPER_LID_POINTS].T]
        )
        taper = np.sin(np.pi * (positions + 0.8) / 4.6)[:, None]
        lash_drop = np.interp(lids[6, 1] - lids[2, 1], (1.0, 7.0), (1.0, -0.5))
        outward = np.sign(lids[0, 0] - lids[4, 0]) * (0.6 - positions / 4)
        lashes = np.column_stack([outward, np.full(len(margin), lash_drop)])
        tips = margin + lash_mm * taper * (lashes + rng.normal(0, 0.12, margin.shape))
        band = np.concatenate([margin, (margin - taper * (0, thickness_mm))[::-1]])
        cv2.fillPoly(liner, [_to_supersampled(band)], (255,))
        cv2.polylines(liner, list(_to_supersampled(np.stack([margin, tips], 1))), False, (255,), 2)
        cv2.polylines(shadow, [np.rint(margin - (0, 4)).astype(np.int32)], False, (1.0,), 4)
    coverage = cv2.resize(liner, shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
    shadow = cv2.GaussianBlur(shadow, (0, 0), 1.5) * np.float32(0.5 * rng.random() ** 2)
    return (1 - coverage * np.float32(rng.uniform(0.4, 0.9))) * (1 - shadow)


def blur_randomly(image: ImageArray, rng: np.random.Generator) -> ImageArray:
    """Apply motion blur to some images, most often near the horizontal."""
    if rng.random() >= _MOTION_BLUR_PROBABILITY:
        return image
    length_mm = np.exp(rng.uniform(*np.log(_MOTION_BLUR_LENGTH_MM)))
    return apply_motion_blur(image, length_mm, rng.normal(0, 0.9))


def underexpose_randomly(image: ImageArray, rng: np.random.Generator) -> ImageArray:
    """Dim some images, and add veiling glare and a webcam's spatially correlated noise."""
    if rng.random() >= _UNDEREXPOSURE_PROBABILITY:
        return image
    gain = min(rng.uniform(20, 80) / (image.mean() + 1), 1.0)
    noise = cv2.GaussianBlur(rng.standard_normal(image.shape, np.float32), (0, 0), 0.5)
    noise *= rng.uniform(0.5, 3.0)
    return cv2.addWeighted(image, gain, noise, 1, 30 * rng.random() ** 2, dtype=cv2.CV_8U)


def apply_motion_blur(image: ImageArray, length_px: float, angle_rad: float) -> ImageArray:
    """Average `image` along a line of `length_px` at `angle_rad` from the x axis."""
    radius = int(length_px / 2) + 1
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    offsets = (x + 1j * y) * np.exp(-1j * angle_rad)
    along = np.clip(length_px / 2 + 0.5 - np.abs(offsets.real), 0, 1)
    weights = along * np.clip(1 - np.abs(offsets.imag), 0, 1)
    return cv2.filter2D(image, -1, weights / weights.sum(), borderType=cv2.BORDER_REPLICATE)


def cut_at_border(
    image: ImageArray, eyelids: FloatArray, scale: float, rng: np.random.Generator
) -> tuple[ImageArray, FloatArray]:
    """Randomly end the image near the eyes, and replicate its border as normalization does.

    Args:
        image: The captured image.
        eyelids: (2, 8, 2) pixels in `image`.
        scale: Pixels per millimeter.
        rng: The random generator.

    Returns:
        The image, and the (2,) fraction of each eye's lid points that lie beyond the border.
    """
    first, last = np.zeros(2), np.subtract(image.shape[::-1], 1.0)
    eye_centers = eyelids.mean(axis=1)
    low, high = first.copy(), last.copy()
    if rng.random() < _BORDER_PROBABILITY:
        low = eye_centers.min(axis=0) - scale * rng.uniform((18, 14), (50, 36))
        high = eye_centers.max(axis=0) + scale * rng.uniform((18, 16), (50, 48))
    if rng.random() < _BORDER_AT_EYE_PROBABILITY:
        axis = int(rng.random() < 0.35)
        inset = scale * (rng.uniform(-10, 10) if axis else rng.uniform(-16, 28))
        if rng.random() < 0.5:
            low[axis] = eye_centers[:, axis].min() + inset
        else:
            high[axis] = eye_centers[:, axis].max() - inset
    low, high = np.clip(low, first, last).astype(int), np.clip(high, first, last).astype(int)
    columns, rows = (np.clip(np.arange(last[i] + 1, dtype=int), low[i], high[i]) for i in (0, 1))
    outside = ((eyelids < low) | (eyelids > high)).any(axis=2).mean(axis=1)
    return np.ascontiguousarray(image[rows][:, columns]), outside


def _to_supersampled(points: FloatArray) -> IntArray:
    return np.rint((points + 0.5) * _SUPERSAMPLING - 0.5).astype(np.int32)
