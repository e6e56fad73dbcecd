"""Telling a face that is printed on clothing from a person, without depth."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence

from gaze_ros.vision.head.boxes import HeadBox
from gaze_ros.vision.observation import Observation

_TORSO_HALF_WIDTH = 0.7
_TORSO_TOP = 0.9
_TORSO_BOTTOM = 3.0
"""In the wearer's head sizes, from the center of their head."""
_MAX_DRIFT = 0.35
"""In the same unit. A print stays this close to where it was first seen on the torso."""
_MIN_WEARER_TRAVEL = 1.0
_MIN_DURATION_S = 3.0
_MAX_ROTATION_CHORD = 2 * math.sin(math.radians(20) / 2)
_BLINK_OPENNESS_RATIO = 0.4


def find_wearers(boxes: Sequence[HeadBox]) -> dict[int, tuple[HeadBox, complex]]:
    """Map the index of each box on another's torso to that box, and to the offset from it.

    The offset is x + iy in the wearer's head sizes.
    """
    centers = [complex(*box.center_px) for box in boxes]
    wearers: dict[int, tuple[HeadBox, complex]] = {}
    for wearer, wearer_center in zip(boxes, centers):
        scale = cmath.rect(1 / wearer.size_px, -round(wearer.roll_deg / 90) * math.pi / 2)
        for index, center in enumerate(centers):
            offset = (center - wearer_center) * scale
            if _TORSO_TOP < offset.imag < _TORSO_BOTTOM and abs(offset.real) < _TORSO_HALF_WIDTH:
                wearers.setdefault(index, (wearer, offset))
    return wearers


class PrintDetector:
    """A print lies on a torso, moves with its wearer, and never blinks or rotates."""

    def __init__(self) -> None:
        self.is_print = False
        self._is_alive = False
        self._first: tuple[list[float], float, HeadBox, complex, float] | None = None

    def update(
        self, observation: Observation, wearer: HeadBox, position: complex, stamp: float
    ) -> None:
        """Add one frame's `observation`, with its `wearer` and `position` from `find_wearers`."""
        if self._is_alive:
            return
        face = observation.face
        forward, openness = face.head_rotation[:, 0].tolist(), max(face.openness.tolist())
        self._first = self._first or (forward, openness, wearer, position, stamp)
        first_forward, first_openness, first_wearer, first_position, first_stamp = self._first
        self._is_alive = (
            face.depth_used
            or abs(position - first_position) > _MAX_DRIFT
            or math.dist(forward, first_forward) > _MAX_ROTATION_CHORD
            or openness < _BLINK_OPENNESS_RATIO * first_openness
        )
        travel = math.dist(wearer.center_px, first_wearer.center_px) / wearer.size_px
        has_moved_rigidly = travel > _MIN_WEARER_TRAVEL and stamp - first_stamp > _MIN_DURATION_S
        # A blink would go unnoticed in eyes that are not seen.
        self.is_print = not self._is_alive and (
            self.is_print or (has_moved_rigidly and face.eyes_seen)
        )
