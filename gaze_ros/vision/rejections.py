"""Why faces or their depth are left out, and warnings about the causes that persist."""

from __future__ import annotations

import math
from collections.abc import Collection
from enum import Enum


class Rejection(Enum):
    """A cause, with its message."""

    MAX_FACES = "more people are in view than max_faces allows, so some are not reported"
    PLANAR = (
        "a face is not reported because its depth is planar, as a poster's or a screen's is;"
        " if it is a person, check that depth is registered to color and synchronized with it"
    )
    UNVERIFIED = (
        "the detector finds faces, but none passes verification: they may be too small, dark,"
        " blurred, occluded or rotated"
    )
    DEPTH_MISSING = (
        "depth is not used for a face because under 40% of it has valid depth: the person may be"
        " outside the sensor's range, or the depth unit may be wrong"
    )
    DEPTH_SHAPE = (
        "depth is not used for a face because it does not have a face's shape there:"
        " check that depth is registered to color and synchronized with it"
    )
    DEPTH_SIZE = (
        "depth is not used for a face because it gives a size that no person has:"
        " check the depth unit, the focal length and the registration of depth to color"
    )


_MIN_DURATION_S = 2.0
_MAX_GAP_S = 0.5
_MAX_SEARCH_GAP_S = 5.0
"""For causes that only a detection pass reveals: an unchanged scene is searched every 4 s."""
_SEARCH_CAUSES = (Rejection.MAX_FACES, Rejection.UNVERIFIED)


class RejectionMonitor:
    """Keeps the time interval over which each cause has recurred."""

    def __init__(self) -> None:
        self._intervals: dict[Rejection, tuple[float, float]] = {}

    def update(self, rejections: Collection[Rejection], stamp: float | None) -> None:
        """Record the causes of one frame. `stamp` is in seconds, or None for a still image."""
        if stamp is None:
            self._intervals = dict.fromkeys(rejections, (-math.inf, 0.0))
            return
        for cause, (_, last) in list(self._intervals.items()):
            max_gap = _MAX_SEARCH_GAP_S if cause in _SEARCH_CAUSES else _MAX_GAP_S
            if cause not in rejections and not 0 <= stamp - last <= max_gap:
                del self._intervals[cause]
        for cause in rejections:
            self._intervals[cause] = self._intervals.get(cause, (stamp,))[0], stamp

    def get_warnings(self) -> dict[str, str]:
        """Return the message of each persistent cause, by its lowercase name."""
        return {
            cause.name.lower(): cause.value
            for cause, (first, last) in self._intervals.items()
            if cause is Rejection.MAX_FACES or last - first >= _MIN_DURATION_S
        }
