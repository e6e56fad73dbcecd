"""Limits the latency and memory that a backlog of frames causes."""

from __future__ import annotations

import math
import time

from gaze_ros.allocator import release_free_memory

_BATCH_BUDGET_S = 0.02
_MIN_FRAME_DURATION_S = 1e-3
_SMOOTHING_FACTOR = 0.2
_STALL_THRESHOLD_S = 0.05
_TRIM_DELAY_S = 1.0


class LoadShedder:
    """Limits how many queued frames are processed, from the mean processing time."""

    def __init__(self) -> None:
        self._mean_duration_s = 0.0

    def record_duration(self, duration_s: float) -> None:
        """Add one frame's processing time to the exponential moving average."""
        self._mean_duration_s += _SMOOTHING_FACTOR * (duration_s - self._mean_duration_s)

    def get_batch_size(self) -> int:
        """Return how many frames fit in the time budget, at least 1."""
        return max(1, int(_BATCH_BUDGET_S / max(self._mean_duration_s, _MIN_FRAME_DURATION_S)))


class HeapTrimmer:
    """Releases the memory of images that queued during a stall, which glibc would retain."""

    def __init__(self) -> None:
        self._deadline_s = math.inf

    def schedule_if_stalled(self, start_s: float, duration_s: float, queued_count: int) -> None:
        """Schedule a trim after a slow frame, or if `queued_count` frames were a backlog.

        The frame began at monotonic time `start_s`, and took `duration_s`.
        """
        if duration_s > _STALL_THRESHOLD_S or queued_count > 1:
            self._deadline_s = start_s + _TRIM_DELAY_S

    def trim_if_due(self) -> None:
        """Release the free memory if a scheduled trim is due."""
        if time.monotonic() > self._deadline_s:
            release_free_memory()
            self._deadline_s = math.inf
