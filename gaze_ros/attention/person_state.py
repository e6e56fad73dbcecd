"""Per-person state across frames: blinks, dwell time and fixations."""

from __future__ import annotations

import math

from gaze_ros.attention.events import DEBOUNCE_S
from gaze_ros.attention.sight import Sight
from gaze_ros.attention.targets import NOTHING
from gaze_ros.vision.tracking.blinks import BlinkDetector

_MAX_BLINK_DURATION_S = 0.5
_FIXATION_RADIUS_DEG = 5.0
_ANCHOR_RATE = 0.1


class PersonState:
    """One person's blink, dwell and fixation state. Stamps are in seconds."""

    def __init__(self, stamp: float) -> None:
        self.stamp = stamp
        self.target = NOTHING
        self.blink_detector = BlinkDetector()
        self._last_open: tuple[float, Sight] | None = None
        self._dwell_intervals: dict[str, tuple[float, float]] = {}
        self._anchors: list[tuple[int, str, list[float]]] = []
        self._fixation_count = 0

    def update_blink_state(self, stamp: float, gaze_ray: Sight) -> Sight:
        """Update `blink_detector`; return `gaze_ray`, or the pre-blink gaze during a blink."""
        self.stamp = stamp
        self.blink_detector.update(gaze_ray.openness, stamp)
        if self.blink_detector.is_dipping:
            if self._last_open and stamp - self._last_open[0] <= _MAX_BLINK_DURATION_S:
                return self._last_open[1]._replace(origin=gaze_ray.origin)
        elif not gaze_ray.is_head_only:
            self._last_open = stamp, gaze_ray
        return gaze_ray

    def update_dwell(self, target: str) -> float:
        """Set the current `target`, and return the dwell time on it in seconds."""
        start_stamp, end_stamp = self._dwell_intervals.get(target, (self.stamp, self.stamp))
        if target != self.target and self.stamp - end_stamp > DEBOUNCE_S:
            start_stamp = self.stamp
        if target != self.target:
            intervals = self._dwell_intervals.items()
            self._dwell_intervals = {
                name: interval
                for name, interval in intervals
                if self.stamp - interval[1] <= DEBOUNCE_S
            }
        self.target = target
        self._dwell_intervals[target] = (start_stamp, self.stamp)
        return self.stamp - start_stamp

    def update_fixation(self, relative_direction: list[float], sigma: float) -> int:
        """Return a serial number that is constant while `relative_direction` is stable.

        `relative_direction` is the gaze relative to the target's bearing, and `sigma` is in
        degrees. Recent fixations are kept too, so that one outlier frame does not end a fixation.
        """
        radius = math.radians(max(sigma, _FIXATION_RADIUS_DEG))
        for serial, target, anchor in self._anchors:
            if target == self.target and math.dist(relative_direction, anchor) < radius:
                anchor[:] = [
                    old + _ANCHOR_RATE * (new - old) for old, new in zip(anchor, relative_direction)
                ]
                return serial
        self._fixation_count += 1
        self._anchors = [
            *self._anchors[-2:],
            (self._fixation_count, self.target, relative_direction),
        ]
        return self._fixation_count
