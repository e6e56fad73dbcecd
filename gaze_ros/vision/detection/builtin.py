"""The built-in face detector: a small convolutional network over an image pyramid."""

from __future__ import annotations

import math
from collections.abc import Iterator

import cv2
import numpy as np

from gaze_ros.compiler.packing import pack
from gaze_ros.geometry.channel_order import copy_as_gray
from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.detection.builtin_model import (
    CELL_SIZE_PX,
    HEAD_SIZE_RANGE_PX,
    LAYER_SHAPES,
    LOG_SIZE,
    LOGIT,
    POINTS,
    REFERENCE_SIZE_PX,
    DetectorModel,
    normalize_contrast,
)
from gaze_ros.vision.detection.detection import (
    Candidates,
    Detection,
    DetectionMode,
    select_cells,
    suppress_overlaps,
)
from gaze_ros.vision.detection.layers import align_filter, apply_convolution, create_feature_map
from gaze_ros.vision.head.boxes import HeadBox

_MIN_SCORE = 0.7
_MIN_LOGIT = -math.log(1 / _MIN_SCORE - 1)


class BuiltinDetector:
    """Finds frontal faces and profiles in gray. Each pyramid level covers an octave of sizes."""

    name = "builtin"
    min_confidence = 0.67
    min_head_confidence = 0.99
    """High, since the head stage learns from the same samples and shares many false alarms."""
    min_rescored_score = 0.9
    high_score = math.inf
    min_face_width_px = 15.0
    max_scale = 1.25
    local_head_size_px = 32.0
    rescoring_head_size_px = 36.0
    input_size = 200.0
    size_multiple = CELL_SIZE_PX
    has_proposals = False
    uses_color = False

    def __init__(self, model: DetectorModel) -> None:
        self._model = pack(DetectorModel(tuple(map(align_filter, model.layers))))

    def detect(
        self, image: ImageArray, mode: DetectionMode, frontal_only: bool = False
    ) -> list[Detection]:
        """Return the faces in a BGR or gray `image`. Profiles cost it no extra time."""
        levels = []
        for level, gray in enumerate(_create_pyramid(copy_as_gray(image))):
            outputs = compute_outputs(self._model, gray)
            if selection := select_cells(outputs, outputs[..., LOGIT], _MIN_LOGIT):
                levels.append(_decode_cells(*selection, 2**level))
        detections = [
            Detection(HeadBox((x + size_px / 2, y + size_px / 2), size_px), eyes, score)
            for (x, y, size_px, _), eyes, score in suppress_overlaps(levels, _MIN_SCORE)
        ]
        return _suppress_nested(detections)


def _decode_cells(corners: FloatArray, cells: FloatArray, scale: int) -> Candidates:
    offsets = REFERENCE_SIZE_PX * cells[:, POINTS].reshape(-1, 3, 2)
    points = scale * (CELL_SIZE_PX * (corners[:, None] + 0.5) + offsets) - 0.5
    sizes = scale * REFERENCE_SIZE_PX * np.exp(cells[:, [LOG_SIZE] * 2])
    return Candidates(points[:, 0], sizes, points[:, 1:], 1 / (1 + np.exp(-cells[:, LOGIT])))


def compute_outputs(model: DetectorModel, gray: ImageArray) -> FloatArray:
    """Return the (rows, columns, channels) outputs of the packed `model` for `gray`."""
    features = create_feature_map(normalize_contrast(gray)[..., None], CELL_SIZE_PX)
    for layer, (_, stride) in zip(model.layers, LAYER_SHAPES, strict=True):
        features = apply_convolution(features, layer, stride, layer is not model.layers[-1])
    return features[1:-1, 1:-1]


def _suppress_nested(detections: list[Detection]) -> list[Detection]:
    """Keep the first of any two `detections` of which one contains the other's center.

    Other levels of the pyramid fire on a head's ear or eye, and on the head with its torso.
    """
    kept: list[Detection] = []
    for detection in detections:
        center_px, size_px, _ = detection.box
        if all(
            math.dist(center_px, other.box.center_px) > max(size_px, other.box.size_px) / 2
            for other in kept
        ):
            kept.append(detection)
    return kept


def _create_pyramid(gray: ImageArray) -> Iterator[ImageArray]:
    """Yield `gray`, and its halves as long as a head that is too large for a level could fit."""
    yield gray
    while min(gray.shape) > 0.8 * HEAD_SIZE_RANGE_PX[1]:
        height, width = (side // 2 for side in gray.shape)
        even = gray[: 2 * height, : 2 * width]
        gray = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
        yield gray
