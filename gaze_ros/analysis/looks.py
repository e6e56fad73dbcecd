"""Segmentation of one person's per-frame targets into looks."""

from __future__ import annotations

from dataclasses import dataclass

from gaze_ros.attention.events import DEBOUNCE_S
from gaze_ros.attention.targets import NOTHING

LOOK = "look"
_MIN_DWELL_S = 0.19


@dataclass
class Look:
    """An interval on `target`, in seconds. `dwell` excludes the interruptions within it."""

    target: str
    start: float
    end: float
    dwell: float = 0.0


class LookSegmenter:
    """Collects non-overlapping `looks`, and bridges interruptions of up to `DEBOUNCE_S`."""

    def __init__(self) -> None:
        self.looks: list[Look] = []
        self._candidates: dict[str, Look] = {}

    def add_frame(self, target: str, start: float, duration: float) -> None:
        """Add a frame on `target` that lasts `duration` seconds from `start`."""
        if target == NOTHING:
            return
        look = self._candidates.get(target)
        if look is None or not look.start <= start <= look.end + DEBOUNCE_S:
            look = self._candidates[target] = Look(target, start, start)
        look.end = start + duration
        look.dwell += duration
        if look.dwell >= _MIN_DWELL_S:
            if not self.looks or self.looks[-1] is not look:
                self.looks.append(look)
            self._candidates = {target: look}
