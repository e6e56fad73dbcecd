"""Running a detector on an image or a region, at a suitable scale and rotation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gaze_ros.geometry.channel_order import copy_as_gray, resize_image
from gaze_ros.type_aliases import ImageArray
from gaze_ros.vision.detection.detection import Detection, DetectionMode, Detector
from gaze_ros.vision.head.boxes import HeadBox

Rectangle = tuple[float, float, float, float]
"""x, y, width and height in pixels."""

QUARTER_TURNS = (0, 1, 3, 2)
"""Counterclockwise rotations that may bring an image upright, most likely first."""
FACE_WIDTH_PER_HEAD_SIZE = 0.64

_LOCAL_RADIUS = 1.05
"""Of a local search, in head sizes."""
_MAX_LOCAL_SCALE = 2.0
_MASK_GRAY_LEVEL = 128
_MASK_SPAN = (0.2, 0.8)
"""As fractions of a tracked box."""
_ROTATION_CODES = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
_APPROXIMATE_MODES = (DetectionMode.FAST, DetectionMode.PROPOSAL)


class SearchRegion(NamedTuple):
    """A part of an image, and how it is presented to the detector."""

    left: int
    top: int
    right: int
    bottom: int
    scale: float
    quarter_turns: int = 0
    frontal_only: bool = False
    """For a rotation that is only a hypothesis, which a profile could not confirm."""


def compute_coarse_scale(detector: Detector, pixel_count: float) -> float:
    """Return the scale that reduces `pixel_count` pixels to the detector's `input_size`."""
    return min(detector.input_size / math.sqrt(pixel_count), 1.0)


def get_quarter_turns(box: HeadBox) -> int:
    """Return the counterclockwise quarter turns that bring `box` upright; 0 for a mere tilt."""
    quarter_turns = math.remainder(box.roll_deg, 360) / 90
    return 0 if abs(quarter_turns) < 0.7 else round(quarter_turns) % 4


def search_near(
    detector: Detector,
    image: ImageArray,
    box: HeadBox,
    head_size_px: float | None = None,
) -> list[Detection]:
    """Return the faces near `box`, scaled to `head_size_px` or the detector's default for it."""
    (x, y), radius = box.center_px, _LOCAL_RADIUS * box.size_px
    height, width = image.shape[:2]
    left, top = max(int(x - radius), 0), max(int(y - radius), 0)
    right, bottom = min(int(x + radius), width), min(int(y + radius), height)
    if left >= right or top >= bottom:
        return []
    scale = min((head_size_px or detector.local_head_size_px) / box.size_px, _MAX_LOCAL_SCALE)
    region = SearchRegion(left, top, right, bottom, scale, get_quarter_turns(box))
    return search_region(detector, image, region, DetectionMode.LOCAL)


def search_region(
    detector: Detector,
    image: ImageArray,
    region: SearchRegion,
    mode: DetectionMode,
    tracked_boxes: Sequence[Rectangle] = (),
) -> list[Detection]:
    """Return the faces in `region` of `image`, in the image's pixels.

    The centers of `tracked_boxes` are masked, since a detector spends longest on faces.
    """
    pixels = image[region.top : region.bottom, region.left : region.right]
    height, width = pixels.shape[:2]

    # Resize. A few percent of distortion cost less than padding does, so round mostly down.
    multiple = detector.size_multiple if mode in _APPROXIMATE_MODES and region.scale < 1 else 1
    scaled_size = [
        multiple * max((round(side * region.scale) + multiple // 4) // multiple, 1)
        for side in (width, height)
    ]
    if mode is DetectionMode.FULL and not detector.uses_color:
        pixels = copy_as_gray(pixels)  # Antialiased resizing reads every pixel.
    pixels = _resize_for_mode(pixels, scaled_size, mode)
    scale_x, scale_y = scaled_size[0] / width, scaled_size[1] / height

    for x, y, box_width, box_height in tracked_boxes:
        left, right = (max(int((x - region.left + f * box_width) * scale_x), 0) for f in _MASK_SPAN)
        top, bottom = (max(int((y - region.top + f * box_height) * scale_y), 0) for f in _MASK_SPAN)
        pixels[top:bottom, left:right] = _MASK_GRAY_LEVEL
    rotated = pixels
    if region.quarter_turns:
        rotated = cv2.rotate(pixels, _ROTATION_CODES[region.quarter_turns - 1])
    detections = detector.detect(rotated, mode, region.frontal_only)
    if not detections:
        return []

    # Undo the rotation, then the resizing and the cropping.
    to_image = np.eye(3)
    for index in range(region.quarter_turns):
        to_image = (
            np.array([[0, -1, rotated.shape[index % 2] - 1], [1, 0, 0], [0, 0, 1]]) @ to_image
        )
    unscale = [
        [1 / scale_x, 0, region.left + 0.5 / scale_x - 0.5],
        [0, 1 / scale_y, region.top + 0.5 / scale_y - 0.5],
    ]
    to_image = np.array(unscale) @ to_image
    return [detection.transform(to_image) for detection in detections]


def _resize_for_mode(pixels: ImageArray, size: Sequence[int], mode: DetectionMode) -> ImageArray:
    """Return a copy of `pixels` with `size` (width, height), antialiased only for a full search."""
    if mode is not DetectionMode.FULL or 2 * size[0] > pixels.shape[1]:
        return resize_image(pixels, size)
    # INTER_AREA is fast only at exactly 1/2. Above that, bilinear sampling skips no pixel.
    double_size = (2 * size[0], 2 * size[1])
    if pixels.shape[1::-1] != double_size:
        pixels = resize_image(pixels, double_size)
    return resize_image(pixels, size, cv2.INTER_AREA)
