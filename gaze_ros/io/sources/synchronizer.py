"""Approximate time synchronization of color and depth images."""

from __future__ import annotations

from collections import deque
from statistics import median
from typing import NamedTuple

from gaze_ros.io.messages.serialization import Message
from gaze_ros.units import NANOSECONDS_PER_SECOND

MAX_WAIT_S = 0.15
"""Seconds for which a color image waits for its depth."""
_MAX_QUEUE_SIZE = 10
_MAX_DEPTH_AGE_S = 2.0
_CLOCK_RESET_THRESHOLD_S = 0.5
_MAX_CONSECUTIVE_LATE = 2
_DEFAULT_DEPTH_PERIOD_S = 0.002
_MATCH_TOLERANCE_PERIODS = 0.55
"""Within half a depth period, plus jitter, no other depth image can be nearer."""
_MAX_NEWER_DEPTH_COUNT = 1
"""When more depth images than this are newer than a color image, its match was dropped."""


class ReceivedImage(NamedTuple):
    """An image message with its timestamps."""

    message: Message
    stamp_ns: int
    """The header's stamp or, if that is zero, the receive time."""
    has_stamp: bool
    arrival_time_s: float
    """Seconds on the receiver's steady clock."""

    def compute_offset_s(self, other: ReceivedImage) -> float:
        """Return the seconds by which this image is newer than `other`."""
        if self.has_stamp and other.has_stamp:
            return (self.stamp_ns - other.stamp_ns) / NANOSECONDS_PER_SECOND
        return self.arrival_time_s - other.arrival_time_s


class ImagePair(NamedTuple):
    """A color image and its matching depth image."""

    color: ReceivedImage
    depth: ReceivedImage | None
    """The nearest in time, even if its offset exceeds `max_skew`."""


class ApproximateTimeSynchronizer:
    """Pairs every color image, in order, as soon as no nearer depth image is expected."""

    def __init__(self) -> None:
        self.out_of_order_count = 0
        """The number of color images dropped for arriving after a newer one."""
        self._color_queue: deque[ReceivedImage] = deque()
        self._depth_queue: deque[ReceivedImage] = deque(maxlen=_MAX_QUEUE_SIZE)
        self._depth_intervals_s: deque[float] = deque(maxlen=5)
        self._last_color: ReceivedImage | None = None
        self._consecutive_late_count = 0
        self._is_synchronized = True

    def add_color(self, color: ReceivedImage) -> None:
        """Queue `color`, unless it is out of order."""
        lag_s = self._last_color.compute_offset_s(color) if self._last_color else 0.0
        if (
            0 < lag_s < _CLOCK_RESET_THRESHOLD_S
            and self._consecutive_late_count < _MAX_CONSECUTIVE_LATE
        ):
            self._consecutive_late_count += 1
            self.out_of_order_count += 1
            return
        self._consecutive_late_count = 0
        self._last_color = color._replace(message=None)
        self._color_queue.append(color)

    def add_depth(self, depth: ReceivedImage) -> None:
        """Queue `depth` for matching."""
        if (
            self._depth_queue
            and 0 < (interval_s := depth.compute_offset_s(self._depth_queue[-1])) < 1
        ):
            self._depth_intervals_s.append(interval_s)
        self._depth_queue.append(depth)

    def pop_ready(self, now: float, max_skew: float) -> list[ImagePair]:
        """Remove and return the pairs that are ready.

        Args:
            now: Seconds on the clock of `arrival_time_s`. Infinity flushes the queue.
            max_skew: The maximum offset, in seconds, at which the streams count as synchronized.
        """
        pairs = []
        while self._color_queue:
            color = self._color_queue[0]
            while (
                self._depth_queue
                and self._depth_queue[0].arrival_time_s < color.arrival_time_s - _MAX_DEPTH_AGE_S
            ):
                self._depth_queue.popleft()
            depth = min(
                self._depth_queue,
                key=lambda queued: abs(queued.compute_offset_s(color)),
                default=None,
            )
            offset_s = depth.compute_offset_s(color) if depth else float("inf")
            can_wait = (
                now - color.arrival_time_s < MAX_WAIT_S
                and len(self._color_queue) <= _MAX_QUEUE_SIZE
            )
            if can_wait and self._expects_nearer_depth(color, offset_s):
                break
            self._is_synchronized = abs(offset_s) <= max_skew
            while (
                depth and self._is_synchronized and self._depth_queue[0].stamp_ns < depth.stamp_ns
            ):
                self._depth_queue.popleft()
            pairs.append(ImagePair(self._color_queue.popleft(), depth))
        return pairs

    def _expects_nearer_depth(self, color: ReceivedImage, offset_s: float) -> bool:
        period_s = median(self._depth_intervals_s or [_DEFAULT_DEPTH_PERIOD_S])
        if abs(offset_s) <= _MATCH_TOLERANCE_PERIODS * period_s:
            return False
        newer_count = sum(depth.compute_offset_s(color) > 0 for depth in self._depth_queue)
        if newer_count > _MAX_NEWER_DEPTH_COUNT:
            return False
        # Once depth has stopped, or is on another clock, waiting would only add delay.
        return self._is_synchronized or -(MAX_WAIT_S + period_s) < offset_s < 0
