"""The stored form of a whole-head training sample, before augmentation."""

from __future__ import annotations

import cv2
import numpy as np

from gaze_ros.type_aliases import (
    FloatArray,
    Record,
)
from gaze_ros.vision.head.anatomy import HEAD_HEIGHT_MM

SAMPLE_SIDE_PX = 112
SAMPLE_HEAD_SIZE_PX = 56.0
"""The head's height. Its center is at the center of the sample."""
SAMPLE_MM_PER_PX = HEAD_HEIGHT_MM / SAMPLE_HEAD_SIZE_PX
DEPTH_STEP_MM = 2.0
NO_SURFACE = 127

HEAD_SAMPLE = np.dtype(
    [
        ("gray", np.uint8, (SAMPLE_SIDE_PX,) * 2),  # premultiplied by alpha
        ("alpha", np.uint8, (SAMPLE_SIDE_PX,) * 2),
        ("depth", np.int8, (SAMPLE_SIDE_PX // 2,) * 2),  # DEPTH_STEP_MM beyond the head's center
        ("rotation", np.float32, (3, 3)),  # from the mesh frame to the camera's
    ]
)


def store_sample(
    sample: Record, gray: FloatArray, alpha: FloatArray, depth_mm: FloatArray, rotation: FloatArray
) -> None:
    """Fill `sample` from square float32 images of any resolution that cover its field of view.

    `gray` is premultiplied by `alpha`; both are from 0 to 1. `depth_mm` is relative to the head's
    center, inf for none.
    """
    for key, image in (("gray", gray), ("alpha", alpha)):
        resized = cv2.resize(image, (SAMPLE_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
        sample[key] = cv2.convertScaleAbs(resized, alpha=255)
    is_surface = np.isfinite(depth_mm)
    coverage, total = (
        cv2.resize(image, sample["depth"].shape, interpolation=cv2.INTER_AREA)
        for image in (is_surface.astype(np.float32), np.where(is_surface, depth_mm, np.float32(0)))
    )
    steps = np.clip(np.rint(total / (coverage + 1e-6) / DEPTH_STEP_MM), -128, NO_SURFACE - 1)
    sample["depth"] = np.where(coverage > 0.5, steps, NO_SURFACE)
    sample["rotation"] = rotation
