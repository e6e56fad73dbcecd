"""Blink detection from the time course of eye openness, against the person's own baseline."""

from __future__ import annotations

import bisect
import math
from collections import deque
from dataclasses import dataclass

_BASELINE_WINDOW_S = 0.7
_MIN_BASELINE = 0.25
_DIP_RATIO = 0.8
"""Below this fraction of the baseline, the eyelids bias the gaze downwards."""
_MIN_DIP_DEPTH = 0.1
"""In openness: about three times its noise."""
_BLINK_RATIO = 0.72
"""A dip must reach this. A camera seldom catches the eyelids fully closed."""
_CLOSED_RATIO = 0.45
_REOPENED_RATIO = 0.65
_MAX_DIP_DURATION_S = 0.4
"""A dip that lasts longer is a squint or a downward gaze, unless the eyes are closed."""


@dataclass
class _Dip:
    start_stamp: float
    baseline: float
    min_openness: float
    is_reported: bool = False


class BlinkDetector:
    """Follows one person's openness, from 0 to 1. Stamps are in seconds.

    Attributes:
        is_closed: The eyes are closed now, for however long.
        partial_blink_stamp: The start of a blink that ended with the last update, and was
            recognized by its shape alone, without `is_closed`. Otherwise None.
    """

    def __init__(self) -> None:
        self.is_closed = False
        self.partial_blink_stamp: float | None = None
        self._history: deque[tuple[float, float]] = deque()
        self._sorted_openness: list[float] = []
        self._dip: _Dip | None = None

    @property
    def is_dipping(self) -> bool:
        """Whether a blink may be in progress, so that the measured gaze is unreliable."""
        return self._dip is not None

    def update(self, openness: float, stamp: float) -> None:
        """Add one frame. NaN is an unknown openness: no blink, and no change of the baseline."""
        self.partial_blink_stamp = None
        if math.isnan(openness):
            self.is_closed = False
            if self._dip and stamp - self._dip.start_stamp >= _MAX_DIP_DURATION_S:
                self._dip = None
            return
        if self._dip is None and self._history:
            middle = len(self._sorted_openness) // 2
            baseline = (self._sorted_openness[middle] + self._sorted_openness[~middle]) / 2
            if openness < min(_DIP_RATIO * baseline, baseline - _MIN_DIP_DEPTH):
                self._dip = _Dip(stamp, baseline, openness)
        if self._dip:
            self._update_dip(self._dip, openness, stamp)
        if self._dip is None and openness >= _MIN_BASELINE:
            self._history.append((stamp, openness))
            bisect.insort(self._sorted_openness, openness)
            while stamp - self._history[0][0] > _BASELINE_WINDOW_S:
                self._sorted_openness.remove(self._history.popleft()[1])

    def _update_dip(self, dip: _Dip, openness: float, stamp: float) -> None:
        ratio = openness / dip.baseline
        self.is_closed = ratio < (_REOPENED_RATIO if self.is_closed else _CLOSED_RATIO)
        dip.min_openness = min(dip.min_openness, openness)
        dip.is_reported |= self.is_closed
        is_deep = dip.min_openness < _BLINK_RATIO * dip.baseline
        has_recovered = openness > (dip.min_openness + dip.baseline) / 2
        if is_deep and has_recovered and not dip.is_reported:
            dip.is_reported = True
            self.partial_blink_stamp = dip.start_stamp
        if ratio >= _DIP_RATIO:
            self._dip = None
        elif stamp - dip.start_stamp >= _MAX_DIP_DURATION_S and openness >= _MIN_BASELINE:
            # The eyelids have settled at a new level.
            self.is_closed = False
            self._dip = None
            self._history.clear()
            self._sorted_openness.clear()
