"""The YuNet face detector (Wu, Peng & Yu)."""

from __future__ import annotations

import math
from pathlib import Path

import cv2
import numpy as np

from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.detection.detection import (
    Candidates,
    Detection,
    DetectionMode,
    select_cells,
    suppress_overlaps,
)
from gaze_ros.vision.detection.yunet_network import (
    BOX,
    CLASS_LOGIT,
    EYES,
    OBJECT_LOGIT,
    STRIDES,
    YuNetNetwork,
)
from gaze_ros.vision.head.boxes import convert_yunet_box

_MIN_SCORES = {
    DetectionMode.FULL: 0.6,
    DetectionMode.FAST: 0.5,
    DetectionMode.LOCAL: 0.5,
    DetectionMode.PROPOSAL: 0.03,
}
"""Fast and local searches shrink faces, which lowers their scores."""


class YuNet:
    """Its score is the geometric mean of the class and object probabilities."""

    name = "yunet"
    min_confidence = 0.5
    min_head_confidence = 0.5
    min_rescored_score = 0.6
    high_score = 0.8
    min_face_width_px = 12.0
    max_scale = 1.0
    local_head_size_px = 45.0
    rescoring_head_size_px = 90.0
    input_size = 184.0
    size_multiple = STRIDES[-1]
    has_proposals = True
    uses_color = True

    def __init__(self, path: Path) -> None:
        self._network = YuNetNetwork(path)

    def detect(
        self, image: ImageArray, mode: DetectionMode, frontal_only: bool = False
    ) -> list[Detection]:
        """Return the faces in a BGR or gray `image`. Profiles cost it no extra time."""
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        min_score = _MIN_SCORES[mode]
        # Neither probability can be below the squared score.
        min_logit = -math.log(min_score**-2 - 1)
        levels = []
        for outputs, stride in zip(self._network.compute_outputs(image), STRIDES, strict=True):
            logits = np.minimum(outputs[..., CLASS_LOGIT], outputs[..., OBJECT_LOGIT])
            if selection := select_cells(outputs, logits, min_logit):
                levels.append(_decode_cells(*selection, stride))
        return [
            Detection(convert_yunet_box(box, eyes), eyes, score)
            for box, eyes, score in suppress_overlaps(levels, min_score)
        ]


def _decode_cells(corners: FloatArray, cells: FloatArray, stride: int) -> Candidates:
    inverses = (1 + np.exp(-cells[:, CLASS_LOGIT])) * (1 + np.exp(-cells[:, OBJECT_LOGIT]))
    return Candidates(
        centers=stride * (corners + cells[:, BOX][:, :2]),
        sizes=stride * np.exp(cells[:, BOX][:, 2:]),
        eyes=stride * (corners[:, None] + cells[:, EYES].reshape(-1, 2, 2)) - 0.5,
        scores=inverses**-0.5,
    )
