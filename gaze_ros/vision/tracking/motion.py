"""The motion model of one head: constant velocity in the image and, with depth, in distance."""

from __future__ import annotations

import math
from collections.abc import Iterable

from gaze_ros.vision.head.boxes import HeadBox

_MIN_FRAME_INTERVAL_S = 0.015
"""Frames can arrive in bursts, with stamps that are closer than their exposures were."""
_FAST_TIME_CONSTANT_S = 0.05
_SLOW_TIME_CONSTANT_S = 0.3
_SIZE_TIME_CONSTANT_S = 0.1
_MAX_EXTRAPOLATION_S = 0.25
"""For a head that is lost for no known reason. One behind another head keeps moving."""

_GATE_RADIUS = 0.6
_GATE_GROWTH_PER_S = 1.15
_MAX_GATE_GROWTH_S = 0.75
"""The association gate, in head sizes, widens with the time since the last observation."""
_MAX_SIZE_RATIO = 1.6
_SIZE_GATE_GROWTH_PER_S = 1.0
"""Of the ratio's logarithm. The last size before a loss may be that of a partly occluded head."""
_GATE_DEPTH_M = 0.3
_GATE_DEPTH_GROWTH_M_PER_S = 1.0
_MANEUVER_COST = 0.25
"""Added for a head that is off its predicted position: it stopped, or it had accelerated."""


class MotionModel:
    """Positions are x + iy in pixels, and stamps are in seconds."""

    def __init__(self, box: HeadBox, distance_m: float | None, stamp: float) -> None:
        self.box = box
        """The last observed position, with the size of the last reliable observations."""
        self.center = complex(*box.center_px)
        self.stamp = stamp
        """Of the last observation."""
        self._distance_m = distance_m
        self._fast_velocity = 0j
        self._reliable_center = self.center
        self._reliable_stamp = stamp
        self._reliable_velocity = 0j
        self._slow_displacement = 0j
        self._slow_duration_s = 0.0
        self.scene_shift = 0j
        """How far the other heads have moved since the last observation, as in a camera pan."""
        self._was_occluded = False

    def update(
        self, box: HeadBox, distance_m: float | None, stamp: float, is_reliable: bool
    ) -> None:
        """Add an observation.

        A partly occluded head is fitted off-center and too small, so only an observation that
        `is_reliable` changes the size and the long-term trajectory.
        """
        center = complex(*box.center_px)
        if stamp > self.stamp:
            interval_s = max(stamp - self.stamp, _MIN_FRAME_INTERVAL_S)
            velocity = (center - self.center) / interval_s
            decay = math.exp(-interval_s / _FAST_TIME_CONSTANT_S)
            self._fast_velocity += (1 - decay) * (velocity - self._fast_velocity)
        size_px = self.box.size_px
        if is_reliable:
            interval_s = max(stamp - self._reliable_stamp, _MIN_FRAME_INTERVAL_S)
            size_px += (box.size_px - size_px) * (1 - math.exp(-interval_s / _SIZE_TIME_CONSTANT_S))
            decay = math.exp(-interval_s / _SLOW_TIME_CONSTANT_S)
            displacement = center - self._reliable_center
            self._slow_displacement = decay * self._slow_displacement + displacement
            self._slow_duration_s = decay * self._slow_duration_s + interval_s
            self._reliable_center = center
            self._reliable_stamp = stamp
            self._reliable_velocity = self._fast_velocity
            self._distance_m = distance_m
        self.box = HeadBox(box.center_px, size_px, box.roll_deg)
        self.center = center
        self.stamp = stamp
        self.scene_shift = 0j
        self._was_occluded = False

    def mark_occluded(self) -> None:
        """Predict from the long-term trajectory until the next observation."""
        self._was_occluded = True

    def predict_shift(self, stamp: float) -> complex:
        """Return the displacement from the last observation to `stamp`."""
        if self._was_occluded and self._slow_duration_s:
            velocity = self._slow_displacement / self._slow_duration_s
            center = self._reliable_center + velocity * (stamp - self._reliable_stamp)
            return center - self.center
        return self._fast_velocity * min(stamp - self.stamp, _MAX_EXTRAPOLATION_S)

    def predict_box(self, stamp: float) -> HeadBox:
        """Return the expected box at `stamp`."""
        center = self.center + self.predict_shift(stamp)
        return HeadBox((center.real, center.imag), self.box.size_px, self.box.roll_deg)

    def compute_costs(
        self, candidates: Iterable[tuple[HeadBox, float | None]], stamp: float, max_cost: float
    ) -> list[float]:
        """Return the cost of associating each box and distance with this head.

        1 is the gate's edge. A cost above `max_cost` may be reported as infinity.
        """
        elapsed_s = min(stamp - self.stamp, _MAX_GATE_GROWTH_S)
        center_px, size_px, _ = self.box
        radius_px = (_GATE_RADIUS + _GATE_GROWTH_PER_S * elapsed_s) * size_px
        # The long-term velocity lags behind a head that accelerated just before its occlusion.
        reliable_age_s = min(stamp - self._reliable_stamp, _MAX_GATE_GROWTH_S)
        accelerated_shift = (
            self._reliable_center + self._reliable_velocity * reliable_age_s - self.center
        )
        shift, scene_shift = self.predict_shift(stamp), self.scene_shift
        reach_px = max_cost * radius_px + abs(accelerated_shift) + abs(shift) + abs(scene_shift)
        costs = []
        for box, distance_m in candidates:
            if math.dist(box.center_px, center_px) > reach_px:
                costs.append(math.inf)
                continue
            offset = complex(*box.center_px) - self.center
            maneuver_px = min(
                abs(offset - accelerated_shift), abs(offset), abs(offset - scene_shift)
            )
            position_cost = min(
                abs(offset - shift) / radius_px, math.hypot(maneuver_px / radius_px, _MANEUVER_COST)
            )
            if distance_m and self._distance_m:
                gate_m = _GATE_DEPTH_M + _GATE_DEPTH_GROWTH_M_PER_S * elapsed_s
                distance_cost = (distance_m - self._distance_m) / gate_m
            else:
                distance_cost = math.log(box.size_px / size_px, _MAX_SIZE_RATIO)
                distance_cost /= 1 + _SIZE_GATE_GROWTH_PER_S * elapsed_s
            costs.append(math.hypot(position_cost, distance_cost))
        return costs
