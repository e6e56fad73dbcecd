"""Grouping of the frames of unsynchronized cameras that may join, lag or stop."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import NamedTuple

from gaze_ros.fusion.observation import Observation
from gaze_ros.units import NANOSECONDS_PER_SECOND

DEFAULT_MAX_AGE_S = 0.3
_WAIT_FRACTION = 0.75
"""The fraction of a frame period within which frames belong together, and the longest wait."""
_INTERVAL_COUNT = 5


class ViewSet(NamedTuple):
    """The latest observations of each running camera, and the newest of their stamps."""

    stamp_ns: int
    views: dict[str, Sequence[Observation]]


@dataclass
class _CameraState:
    stamp_ns: int
    observations: Sequence[Observation]
    period_ns: int = 0
    """0 until the second frame."""
    intervals_ns: deque[int] = field(default_factory=lambda: deque(maxlen=_INTERVAL_COUNT))


class CameraSynchronizer:
    """Emits a `ViewSet` as soon as every camera that is due has delivered its frame.

    A camera is due if its last stamp plus its period is near the pending frame's stamp. One that
    stops is therefore awaited once, and one that lags is not awaited. A camera's last frame is
    used until it is `max_age_s` older than the output.
    """

    def __init__(self, max_age_s: float = DEFAULT_MAX_AGE_S) -> None:
        self.max_age_s = max_age_s
        self.deadline_s = math.inf
        """The monotonic time at which `poll` emits the pending frames; infinite without any."""
        self._cameras: dict[str, _CameraState] = {}
        self._pending_cameras: set[str] = set()
        self._due_cameras: set[str] = set()
        self._output_stamp_ns = -1
        self._output_time_s = -math.inf

    def add_frame(
        self, camera: str, stamp_ns: int, observations: Sequence[Observation], now_s: float
    ) -> list[ViewSet]:
        """Store a frame that arrived at monotonic `now_s`, and return the completed sets."""
        view_sets = [self._flush(now_s)] if camera in self._pending_cameras else []
        state = self._cameras.setdefault(camera, _CameraState(stamp_ns, observations))
        interval_ns = stamp_ns - state.stamp_ns
        if interval_ns > 0:
            state.intervals_ns.append(interval_ns)
            state.period_ns = median_low(state.intervals_ns)
        state.stamp_ns = stamp_ns
        state.observations = observations

        # Output stamps only increase, unless time jumps back or the leading camera has stopped.
        if self._output_stamp_ns - stamp_ns > self.max_age_s * NANOSECONDS_PER_SECOND and (
            interval_ns < 0 or now_s - self._output_time_s > 2 * self.max_age_s
        ):
            self._output_stamp_ns = -1
        self._due_cameras.discard(camera)
        if stamp_ns > self._output_stamp_ns:
            if not self._pending_cameras:
                self._start_waiting(camera, now_s)
            self._pending_cameras.add(camera)
        if self._pending_cameras and not self._due_cameras:
            view_sets.append(self._flush(now_s))
        return view_sets

    def poll(self, now_s: float) -> list[ViewSet]:
        """Return the pending frames if monotonic `now_s` has reached `deadline_s`."""
        return [self._flush(now_s)] if now_s >= self.deadline_s else []

    def _start_waiting(self, camera: str, now_s: float) -> None:
        state = self._cameras[camera]
        periods_ns = [
            other.period_ns
            for other in self._cameras.values()
            if other.period_ns and abs(other.stamp_ns - state.stamp_ns) <= 2 * other.period_ns
        ]
        window_ns = _WAIT_FRACTION * min(periods_ns, default=0)
        self._due_cameras = {
            name
            for name, other in self._cameras.items()
            if name != camera and abs(other.stamp_ns + other.period_ns - state.stamp_ns) < window_ns
        }
        self.deadline_s = now_s + min(window_ns / NANOSECONDS_PER_SECOND, self.max_age_s)

    def _flush(self, now_s: float) -> ViewSet:
        stamp_ns = max(self._cameras[camera].stamp_ns for camera in self._pending_cameras)
        self._pending_cameras.clear()
        self.deadline_s = math.inf
        self._output_stamp_ns = stamp_ns
        self._output_time_s = now_s
        max_age_ns = self.max_age_s * NANOSECONDS_PER_SECOND
        views = {
            camera: state.observations
            for camera, state in self._cameras.items()
            if abs(stamp_ns - state.stamp_ns) <= max_age_ns
        }
        return ViewSet(stamp_ns, views)
