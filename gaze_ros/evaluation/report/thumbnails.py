"""Face thumbnails of the frames with the largest errors, for --show-faces."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from gaze_ros.evaluation.scoring.metrics import find_worst_rows
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.type_aliases import FloatArray, ImageArray

_WIDTH_PX = 192
_HEIGHT_PX = 112
_EYE_DISTANCE_PX = 84


def create_worst_frame_thumbnails(
    scores: Scores, images: Iterable[tuple[float, ImageArray]]
) -> dict[int, bytes]:
    """Return JPEG crops keyed by error rank. `images` yields (stamp in seconds, image)."""
    ranked_rows = enumerate(scores.rows[find_worst_rows(scores)])
    rows_by_rank = {rank: row for rank, row in ranked_rows if np.isfinite(row["eye_pixels"]).all()}
    thumbnails: dict[int, bytes] = {}
    for stamp, image in images:
        for rank, row in rows_by_rank.items():
            if row["stamp"] == stamp:
                thumbnails[rank] = _encode_eye_crop(image, row["eye_pixels"])
        if len(thumbnails) == len(rows_by_rank):
            break
    return thumbnails


def _encode_eye_crop(image: ImageArray, pupils: FloatArray) -> bytes:
    scale = _EYE_DISTANCE_PX / max(float(np.linalg.norm(pupils[1] - pupils[0])), 1.0)
    translation = np.array([_WIDTH_PX, _HEIGHT_PX]) / 2 - scale * pupils.mean(axis=0)
    crop = cv2.warpAffine(
        image, np.column_stack([scale * np.eye(2), translation]), (_WIDTH_PX, _HEIGHT_PX)
    )
    return cv2.imencode(".jpg", crop)[1].tobytes()
