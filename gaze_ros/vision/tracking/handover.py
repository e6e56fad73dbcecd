"""Continuity of the gaze when its source changes between the eyes and the head."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.face import Face, replace_fields

_TO_HEAD_DURATION_S = 0.65
"""Longer than a blink, so the gaze holds through one."""
_TO_EYES_DURATION_S = 0.1
_MAX_FRAME_GAP_S = 0.35
_MIN_WEIGHT = 0.01


class HandoverFilter:
    """Fades out the step between the last gaze of one source and the first of the other."""

    def __init__(self) -> None:
        self._last_face: Face | None = None
        self._last_stamp = -math.inf
        self._offset: FloatArray | None = None
        self._start_stamp = 0.0

    def update(self, face: Face, stamp: float) -> Face:
        """Return `face` with the remaining offset added to its gaze and to its covariance."""
        last_face = self._last_face
        if last_face is None or stamp - self._last_stamp > _MAX_FRAME_GAP_S:
            self._offset = None
        elif face.eyes_seen != last_face.eyes_seen:
            self._offset = last_face.gaze - face.gaze
            self._start_stamp = self._last_stamp
        if self._offset is not None:
            duration_s = _TO_EYES_DURATION_S if face.eyes_seen else _TO_HEAD_DURATION_S
            weight = math.exp(-(((stamp - self._start_stamp) / duration_s) ** 3))
            if weight < _MIN_WEIGHT:
                self._offset = None
            else:
                face = _add_offset(face, weight * self._offset)
                face = face if face.eyes_seen else replace_fields(face, held_weight=weight)
        self._last_face = face
        self._last_stamp = stamp
        return face


def _add_offset(face: Face, offset: FloatArray) -> Face:
    gaze = face.gaze + offset
    covariance = face.covariance
    if face.eyes_seen:
        offset_deg = np.degrees(offset @ face.gaze_rotation[:, :2])
        covariance = covariance + np.outer(offset_deg, offset_deg)
    sigma = math.sqrt(covariance.trace())
    return replace_fields(
        face, gaze=gaze / np.linalg.norm(gaze), sigma=sigma, covariance=covariance
    )
