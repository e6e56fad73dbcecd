"""Simulation of a camera's image degradation and of a Kinect's depth noise."""

from __future__ import annotations

import cv2
import numpy as np

from gaze_ros.type_aliases import ByteArray, DepthArray, FloatArray, ImageArray

# Depth step per disparity step of a Kinect v1 at 1 m (Khoshelham & Elberink 2012). It grows with
# the square of the range.
_DEPTH_STEP_MM = 2.85


def simulate_camera(
    image: ImageArray, scale: float, degradation_strength: float, rng: np.random.Generator
) -> ImageArray:
    """Return the gray `image` resized by `scale`, with blur, a response curve, noise and JPEG.

    `degradation_strength` scales the probability or magnitude of each effect; 1 is typical.
    """
    if scale < 1:
        method = cv2.INTER_AREA if rng.random() < 0.8 else cv2.INTER_LINEAR
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=method)
    if rng.random() < 0.55 * degradation_strength:
        sigma_x = rng.uniform(0.3, 1.1)
        image = cv2.GaussianBlur(image, (0, 0), sigma_x, sigmaY=sigma_x * rng.uniform(0.6, 1.2))
    if rng.random() < 0.25:
        amount = rng.uniform(0.2, 1.0)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (5, 5), 0), -amount, 0)
    image = cv2.LUT(image, _sample_response_curve(degradation_strength, rng))
    noise_sigma = 9 * degradation_strength * rng.random() ** 2.5
    if noise_sigma > 0.5:
        noise = rng.standard_normal(image.shape, np.float32)
        image = cv2.addWeighted(image, 1, noise, noise_sigma, 0, dtype=cv2.CV_8U)
    if rng.random() < 0.4 * degradation_strength:
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(35, 95))])[1]
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return image


def _sample_response_curve(degradation_strength: float, rng: np.random.Generator) -> ByteArray:
    levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(0.05, 0.25))
    levels += rng.uniform(-0.2, 0.8) * (levels * levels * (3 - 2 * levels) - levels)
    gain = np.exp(rng.normal(-0.08, 0.22 * degradation_strength))
    return np.clip((levels * gain + rng.normal(0, 0.04)) * 255, 0, 255).astype(np.uint8)


def simulate_kinect_depth(
    depth_mm: FloatArray, pixel_size_mm: float, noise_scale: float, rng: np.random.Generator
) -> DepthArray:
    """Add speckle, disparity quantization and dropouts to a depth image.

    Args:
        depth_mm: (H, W) true depth.
        pixel_size_mm: The width of a pixel at the face.
        noise_scale: The noise level, 1 for a Kinect v1.
        rng: The random generator.

    Returns:
        (H, W) uint16 millimeters, 0 where invalid.
    """
    true_depth = np.minimum(depth_mm, 9000).astype(np.float32)
    disparity = 1e9 / _DEPTH_STEP_MM / true_depth
    speckle_size_px = max(rng.uniform(3, 9) / pixel_size_mm, 1.0)
    coarse = rng.standard_normal(
        [int(side / speckle_size_px) + 2 for side in true_depth.shape], np.float32
    )
    speckle = cv2.resize(coarse, true_depth.shape[::-1])
    disparity = disparity / 1000 + 0.6 * noise_scale * speckle
    if noise_scale > 0.5:
        offset = rng.random()
        disparity = np.rint(disparity + offset) - offset
    measured_depth = 1e6 / _DEPTH_STEP_MM / np.maximum(disparity, 1)
    slope = (
        cv2.morphologyEx(true_depth, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) / pixel_size_mm
    )
    is_invalid = (
        (slope > rng.uniform(2.5, 12))
        | (speckle[::-1] > rng.uniform(1.6, 4))
        | (true_depth >= 8000)
    )
    return np.where(is_invalid, 0, np.rint(measured_depth)).astype(np.uint16)
