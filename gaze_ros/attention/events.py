"""Debouncing of per-frame conditions into start and end events."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

EYE_CONTACT = "eye_contact"
FIXATION = "fixation"
BLINK = "blink"
MUTUAL_GAZE = "mutual_gaze"
JOINT_ATTENTION = "joint_attention"
CALIBRATION_PROMPT = "calibration_prompt"

DEBOUNCE_S = 0.3
"""The longest interruption, by a gaze shift or a lost track, that does not end a condition."""
_DEBOUNCE_DELAYS_S = {
    EYE_CONTACT: (0.19, DEBOUNCE_S),
    FIXATION: (0.19, 0.19),
    BLINK: (0.0, 0.0),
    MUTUAL_GAZE: (0.19, DEBOUNCE_S),
    JOINT_ATTENTION: (0.29, DEBOUNCE_S),
}
"""How long a condition must be true to start, and false to end."""


class Condition(NamedTuple):
    """A condition that is true in one frame, for the people in `ids`."""

    kind: str
    ids: tuple[str, ...]
    target: str = ""
    serial: int = 0
    """Distinguishes consecutive fixations on the same target."""


class Event(NamedTuple):
    """The start or end of a condition. `stamp` and `duration` (of an end) are in seconds."""

    stamp: float
    kind: str
    started: bool
    ids: tuple[str, ...]
    target: str = ""
    duration: float = 0.0


@dataclass
class _Interval:
    start_stamp: float
    end_stamp: float
    started: bool = False


class EventDebouncer:
    """Converts each frame's active conditions to debounced events."""

    def __init__(self) -> None:
        self._intervals: dict[Condition, _Interval] = {}

    def has_started(self, condition: Condition) -> bool:
        """Return whether `condition` has had a start event and no end event since."""
        return condition in self._intervals and self._intervals[condition].started

    def update(self, stamp: float, active_conditions: Collection[Condition]) -> list[Event]:
        """Return the events at `stamp` seconds, with ends before starts."""
        ends = []
        starts = []
        for condition in active_conditions:
            interval = self._intervals.setdefault(condition, _Interval(stamp, stamp))
            interval.end_stamp = stamp
        for condition, interval in list(self._intervals.items()):
            start_delay_s, end_delay_s = _DEBOUNCE_DELAYS_S[condition.kind]
            if condition in active_conditions:
                if not interval.started and stamp - interval.start_stamp >= start_delay_s:
                    interval.started = True
                    starts.append(
                        Event(interval.start_stamp, condition.kind, True, *condition[1:3])
                    )
            elif not interval.started or stamp - interval.end_stamp >= end_delay_s:
                if not end_delay_s:
                    interval.end_stamp = stamp
                ends += self._end_condition(condition)
        return ends + starts

    def end_all(self) -> list[Event]:
        """Clear all conditions, and return an end event for each that has started."""
        return [
            event for condition in list(self._intervals) for event in self._end_condition(condition)
        ]

    def _end_condition(self, condition: Condition) -> list[Event]:
        interval = self._intervals.pop(condition)
        kind, ids, target, _ = condition
        end = Event(
            interval.end_stamp, kind, False, ids, target, interval.end_stamp - interval.start_stamp
        )
        return [end] if interval.started else []
