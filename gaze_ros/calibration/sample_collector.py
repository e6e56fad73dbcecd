"""Collection of calibration samples during a sequence of fixations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaze_ros.attention.scene import Scene
from gaze_ros.attention.targets import ROBOT
from gaze_ros.calibration.fitting import RawGaze, Sample
from gaze_ros.calibration.timing import CALIBRATION_SETTLING_TIME_S
from gaze_ros.errors import InputError
from gaze_ros.vision.face import Face

CAMERA = "camera"


class FixationInterval(NamedTuple):
    """A time interval in which the person fixates one target."""

    target: str
    """A declared target (its center), or else `camera` or `robot` (the optical center)."""
    start: float
    end: float
    """Seconds from the session's first image, as is `start`."""


class SampleCollector:
    """Groups gaze samples by the target of non-overlapping `intervals`."""

    def __init__(self, intervals: Sequence[FixationInterval], scene: Scene) -> None:
        valid_names = dict.fromkeys([CAMERA, ROBOT, *scene.targets])
        for interval in intervals:
            if interval.target not in valid_names:
                raise InputError(
                    f"there is no target {interval.target!r}; choose from {', '.join(valid_names)}"
                )
        self._intervals = sorted(intervals, key=lambda interval: interval.start)
        for earlier, later in zip(self._intervals, self._intervals[1:]):
            if later.start < earlier.end:
                raise InputError(
                    f"the fixations on {earlier.target!r} and {later.target!r} overlap in time"
                )
        self.end = self._intervals[-1].end
        self.samples: dict[str, list[Sample]] = {interval.target: [] for interval in intervals}

    def find_interval(self, elapsed_s: float) -> FixationInterval | None:
        """Return the interval that contains `elapsed_s`, or None."""
        return next(
            (
                interval
                for interval in self._intervals
                if interval.start <= elapsed_s < interval.end
            ),
            None,
        )

    def add(self, elapsed_s: float, scene: Scene, raw_gaze: Face | RawGaze) -> None:
        """Add an uncorrected gaze of visible eyes; `scene` must have the poses for its image."""
        interval = self.find_interval(elapsed_s)
        if interval is None or elapsed_s < interval.start + CALIBRATION_SETTLING_TIME_S:
            return
        pose = scene.get_pose(interval.target)
        if pose is None and interval.target not in (CAMERA, ROBOT):
            raise InputError(
                f"target {interval.target!r} has no known position in the camera's frame"
            )
        point = np.zeros(3) if pose is None else pose[:3, 3]
        self.samples[interval.target].append(Sample.from_gaze(raw_gaze, point))
