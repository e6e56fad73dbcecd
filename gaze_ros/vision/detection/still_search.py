"""The search of a still image: coarse first, and fine wherever small faces are likely."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.geometry.channel_order import resize_image
from gaze_ros.type_aliases import ImageArray
from gaze_ros.vision.detection.detection import Detection, DetectionMode, Detector
from gaze_ros.vision.detection.search import SearchRegion, compute_coarse_scale, search_region
from gaze_ros.vision.head.boxes import HeadBox

_MAX_INPUT_SIZE = 720.0
"""The square root of the largest pixel count that a detector receives."""
_FULL_RESOLUTION_SIZE = 400.0
"""A still image up to this size is not downscaled."""
_MIN_TWO_LEVEL_SIZE = 480.0
"""Below this size of the fine level, a coarse level saves too little."""
_PROPOSAL_SCALE = 0.66
"""Of the coarse level, relative to the fine one."""
_LARGE_HEAD_SIZE_PX = 90.0
"""At the fine level. It is over four times the size of the smallest detectable head."""
_MAX_SMALL_HEAD_SIZE_PX = 64.0
"""At the fine level. A larger head is detected as reliably at the coarse one."""
_MIN_LARGE_SCORE = 0.5
_MAX_PROPOSAL_COUNT = 32
_PROPOSAL_PATCH_SIDE_PX = 32
_MIN_PATCH_SCORE = 0.5
"""Below that of a detection, since a patch shows little context."""


def search_still_image(
    detector: Detector, image: ImageArray, quarter_turns: int, min_face_width_px: float
) -> list[Detection]:
    """Return the faces in `image` after `quarter_turns`. Only 0 searches to `min_face_width_px`."""
    height, width = image.shape[:2]
    size = math.sqrt(height * width)
    coarse_scale = compute_coarse_scale(detector, height * width)
    fine_scale = max(
        detector.min_face_width_px / min_face_width_px,
        min(1.5 * coarse_scale, 1.0),
        float(size <= _FULL_RESOLUTION_SIZE),
    )
    fine_scale = min(fine_scale, _MAX_INPUT_SIZE / size, detector.max_scale)
    if math.isclose(fine_scale, 0.5, rel_tol=0.03):
        fine_scale = 0.5  # Halving is the fastest resizing.
    scale = min(fine_scale, 1.5 * coarse_scale) if quarter_turns else fine_scale
    region = SearchRegion(0, 0, width, height, scale, quarter_turns, bool(quarter_turns))
    is_exhaustive = min_face_width_px <= detector.min_face_width_px
    is_two_level = (
        detector.has_proposals and scale * size > _MIN_TWO_LEVEL_SIZE and not is_exhaustive
    )
    if is_two_level and (detections := _search_large_faces(detector, image, region)):
        return detections
    detections = search_region(detector, image, region, DetectionMode.FULL)
    if not detections and not quarter_turns and coarse_scale < 0.6 * fine_scale:
        # A face that fills the image can be too large for the detector.
        region = region._replace(scale=coarse_scale)
        return search_region(detector, image, region, DetectionMode.FULL)
    return detections


def _search_large_faces(
    detector: Detector, image: ImageArray, fine_region: SearchRegion
) -> list[Detection]:
    """Return the faces at the coarse level, or none if all of `fine_region` must be searched.

    The fine level is skipped only if there is a confident large face, and no small face at the best
    proposals. People at similar distances, as in a crowd, always get the fine level.
    """
    coarse_region = fine_region._replace(scale=_PROPOSAL_SCALE * fine_region.scale)
    large, small = [], []
    for detection in search_region(detector, image, coarse_region, DetectionMode.PROPOSAL):
        size_px = detection.box.size_px * fine_region.scale
        if size_px < _MAX_SMALL_HEAD_SIZE_PX:
            small.append(detection)
        elif detection.score >= _MIN_LARGE_SCORE:
            large.append(detection)
    if not any(
        item.score >= detector.high_score
        and item.box.size_px * fine_region.scale >= _LARGE_HEAD_SIZE_PX
        for item in large
    ):
        return []
    patches = [
        _crop_patch(image, item.box, fine_region.scale) for item in small[:_MAX_PROPOSAL_COUNT]
    ]
    detections = detector.detect(np.hstack(patches), DetectionMode.PROPOSAL) if patches else []
    return [] if any(item.score >= _MIN_PATCH_SCORE for item in detections) else large


def _crop_patch(image: ImageArray, box: HeadBox, scale: float) -> ImageArray:
    """Return a square about `box`, shifted into `image`, and resized by at most `scale`."""
    center_px = box.center_px
    height, width = image.shape[:2]
    side = min(round(max(_PROPOSAL_PATCH_SIDE_PX / scale, box.size_px)), height, width)
    left = min(max(round(center_px[0] - side / 2), 0), width - side)
    top = min(max(round(center_px[1] - side / 2), 0), height - side)
    patch = image[top : top + side, left : left + side]
    return resize_image(patch, (_PROPOSAL_PATCH_SIDE_PX,) * 2)
