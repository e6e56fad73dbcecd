"""A face detector from OpenCV's frontal and profile Haar cascades."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.geometry.channel_order import copy_as_gray
from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.detection.detection import Detection, DetectionMode
from gaze_ros.vision.head.boxes import convert_haar_box

FRONTAL_FILE = "haarcascade_frontalface_alt2.xml"
PROFILE_FILE = "haarcascade_profileface.xml"
_INSTALL_PREFIXES = (sys.prefix, "/usr/local", "/usr")

_LEFT, _FRONTAL, _RIGHT = -1, 0, 1
"""The image direction in which a face points. The profile cascade finds `_LEFT`."""
_EYES_IN_BOX = np.array([[0.30, 0.385], [0.70, 0.385]])
"""As fractions of a frontal box."""
_WINDOW_PX = 20
_SWEEP_SCALE_STEP = 1.4
_REFINEMENT_SIDE_PX = 38
_REFINEMENT_FACE_PX = 26


def find_cascade_file(name: str) -> Path:
    """Return the path of OpenCV's cascade `name`, bundled by pip or installed under `share`."""
    directories = [Path(cv2.data.haarcascades)] if hasattr(cv2, "data") else []
    for prefix in _INSTALL_PREFIXES:
        directories += sorted(Path(prefix).glob("share/opencv*/haarcascades"))
    for directory in directories:
        if (directory / name).is_file():
            return directory / name
    raise InputError(
        f"OpenCV's {name} is not installed: run `gaze-ros fetch` to use YuNet, "
        "or `apt install opencv-data`"
    )


class Haar:
    """The profile cascade is slow, so it always gets a sparse sweep. It has no score."""

    name = "haar"
    min_confidence = 0.67
    min_head_confidence = 0.9
    min_rescored_score = 0.0
    high_score = 1.0
    min_face_width_px = float(_WINDOW_PX)
    max_scale = 1.0
    local_head_size_px = rescoring_head_size_px = 45.0
    input_size = 230.0
    size_multiple = 1
    has_proposals = False
    uses_color = False

    def __init__(self) -> None:
        if not hasattr(cv2, "CascadeClassifier"):
            raise InputError(
                f"this build of OpenCV {cv2.__version__} has no Haar detector: run `gaze-ros fetch`"
                " to use YuNet, or replace it with pip's opencv-contrib-python-headless"
            )
        self._frontal_cascade = cv2.CascadeClassifier(str(find_cascade_file(FRONTAL_FILE)))
        self._profile_cascade = cv2.CascadeClassifier(str(find_cascade_file(PROFILE_FILE)))

    def detect(
        self, image: ImageArray, mode: DetectionMode, frontal_only: bool = False
    ) -> list[Detection]:
        """Return the faces in a BGR or gray `image`, frontal ones first."""
        gray = copy_as_gray(image)
        detections = []
        for direction in (_FRONTAL,) if frontal_only else (_FRONTAL, _LEFT, _RIGHT):
            is_dense = direction == _FRONTAL and mode is not DetectionMode.FAST
            find_boxes = _scan_densely if is_dense else _sweep_and_refine
            cascade = self._frontal_cascade if direction == _FRONTAL else self._profile_cascade
            for box in find_boxes(cascade, cv2.flip(gray, 1) if direction == _RIGHT else gray):
                if direction == _RIGHT:
                    box[0] = gray.shape[1] - box[0] - box[2]
                eyes = box[:2] + box[2:] * (_EYES_IN_BOX if direction == _FRONTAL else [[0.5]] * 2)
                detections.append(
                    Detection(convert_haar_box(box.tolist(), direction), eyes - 0.5, 0)
                )
        return detections


def _scan_densely(cascade: Any, gray: ImageArray) -> list[FloatArray]:
    """Return (x, y, width, height) boxes. A margin lets the window cover a head at the edge."""
    margin = max(gray.shape) // 10
    padded = cv2.copyMakeBorder(gray, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    return [box - (margin, margin, 0.0, 0.0) for box in cascade.detectMultiScale(padded, 1.1, 2)]


def _sweep_and_refine(cascade: Any, gray: ImageArray) -> list[FloatArray]:
    """Return boxes from a sparse sweep and a dense scan of each hit, in half the time."""
    boxes: list[FloatArray] = []
    for center, width in _sweep(cascade, gray):
        if all(np.abs(box[:2] + box[2:] / 2 - center).sum() > width / 2 for box in boxes):
            boxes += _refine_hit(cascade, gray, center, width)
    return boxes


def _sweep(cascade: Any, gray: ImageArray) -> Iterator[tuple[FloatArray, float]]:
    """Yield centers and widths. At the window's own size, OpenCV tests every second position."""
    width = float(_WINDOW_PX)
    while width <= min(gray.shape):
        scale = _WINDOW_PX / width
        level = cv2.resize(gray, None, fx=scale, fy=scale)
        for box in cascade.detectMultiScale(level, 2, 0, maxSize=(_WINDOW_PX, _WINDOW_PX)):
            yield (box[:2] + box[2:] / 2) / scale, width
        width *= _SWEEP_SCALE_STEP


def _refine_hit(
    cascade: Any, gray: ImageArray, center: FloatArray, width: float
) -> list[FloatArray]:
    scale = _REFINEMENT_FACE_PX / width
    offset = _REFINEMENT_SIDE_PX / 2 - center * scale
    transform = np.column_stack([scale * np.eye(2), offset])
    size = (_REFINEMENT_SIDE_PX, _REFINEMENT_SIDE_PX)
    region = cv2.warpAffine(gray, transform, size, borderMode=cv2.BORDER_REPLICATE)
    return [(box - (*offset, 0, 0)) / scale for box in cascade.detectMultiScale(region, 1.15, 1)]
