"""Accumulation of a recording's events, dwell times and screen heat maps."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from gaze_ros.analysis.config import AnalysisJob
from gaze_ros.analysis.looks import LOOK, LookSegmenter
from gaze_ros.analysis.pipeline import AnalyzedFrame
from gaze_ros.analysis.tables import EventRow, SummaryRow
from gaze_ros.attention.events import DEBOUNCE_S, Event
from gaze_ros.attention.targets import NOTHING, PERSON_PREFIX, ROBOT, Target
from gaze_ros.attention.tracker import Attention
from gaze_ros.type_aliases import FloatArray

_HEAT_MAP_SHAPE = (36, 64)


@dataclass
class PersonStatistics:
    """One person's totals, in seconds."""

    tracked_time: float = 0.0
    eyes_seen_time: float = 0.0
    dwell_times: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    segmenter: LookSegmenter = field(default_factory=LookSegmenter)
    presence: LookSegmenter = field(default_factory=LookSegmenter)
    """The intervals in which the person is tracked, by "eyes" or "head"."""


class RecordingStatistics:
    """The totals of `job`. It retains no image or per-frame value."""

    def __init__(self, job: AnalysisJob) -> None:
        self.job = job
        self._participants = [name for name, seat in job.seats.items() if not seat.is_ignored]
        self.people = defaultdict(
            PersonStatistics, {name: PersonStatistics() for name in self._participants}
        )
        self.screen_sizes = {
            name: target.pixels
            for name, target in job.targets.items()
            if isinstance(target, Target) and target.pixels
        }
        self.heat_maps: dict[str, FloatArray] = {
            name: np.zeros(_HEAT_MAP_SHAPE) for name in self.screen_sizes
        }
        """Seconds of gaze in each cell of each screen, with the top left cell first."""
        self.frame_count = 0
        self.duration = 0.0
        self.has_depth = False
        self.is_calibrated = False
        self._start_stamp = 0.0
        self._events: list[EventRow] = []
        self._warning_counts: Counter[str] = Counter()
        self._warning_messages: dict[str, str] = {}

    def add_frame(self, result: AnalyzedFrame) -> None:
        """Add the next frame's `result`."""
        if not self.frame_count:
            self._start_stamp = result.frame.stamp
        self.frame_count += 1
        self.duration = max(self.duration, result.time + result.duration)
        self.has_depth |= result.frame.depth is not None
        self.is_calibrated |= result.frame.calibrated
        self._warning_counts.update(result.warnings.keys())
        self._warning_messages.update(result.warnings)
        for face, attention in zip(result.faces, result.attentions):
            person = self.people[attention.id]
            person.tracked_time += result.duration
            person.eyes_seen_time += result.duration * bool(face.eyes_seen)
            person.dwell_times[attention.target] += result.duration
            person.segmenter.add_frame(attention.target, result.time, result.duration)
            visible_part = "eyes" if face.eyes_seen else "head"
            person.presence.add_frame(visible_part, result.time, result.duration)
            self._add_to_heat_map(attention, result.duration)
        self._events += (self._convert_event(e, False) for e in result.events if not e.started)
        self._events += (self._convert_event(event, True) for event in result.truncated_events)

    def get_warnings(self) -> list[str]:
        """Return messages about conditions that affect the results."""
        warnings = [
            f"{self._warning_messages[cause]} (in {count} of {self.frame_count} frames)"
            for cause, count in self._warning_counts.items()
        ]
        warnings += [
            f"no face was found in the seat of {name!r}"
            for name in self._participants
            if not self.people[name].tracked_time
        ]
        return warnings if self.people else [*warnings, "no face was found"]

    def create_event_rows(self) -> list[EventRow]:
        """Return the looks and the tracker's events, sorted by start time."""
        rows = list(self._events)
        for name, person in self.people.items():
            for look in person.segmenter.looks:
                is_active = look is person.segmenter.looks[-1]
                is_active &= self.duration - look.end < DEBOUNCE_S
                rows.append(
                    self._create_row(LOOK, (name,), look.target, look.start, look.end, is_active)
                )
        return sorted(rows, key=lambda row: (row.start, row.person, row.kind))

    def create_summary_rows(self) -> list[SummaryRow]:
        """Return a row for each person and each declared target, participant or attended face."""
        targets = [*self.job.targets, ROBOT, *(PERSON_PREFIX + n for n in self._participants)]
        rows = []
        for name, person in self.people.items():
            start_times = defaultdict(list)
            for look in person.segmenter.looks:
                start_times[look.target].append(look.start)
            for target in dict.fromkeys([*targets, *person.dwell_times]):
                if target in (NOTHING, PERSON_PREFIX + name):
                    continue
                dwell_time = person.dwell_times.get(target, 0.0)
                rows.append(
                    SummaryRow(
                        self.job.name,
                        name,
                        target,
                        dwell_time,
                        dwell_time / person.tracked_time if person.tracked_time else None,
                        len(start_times[target]),
                        min(start_times[target], default=None),
                        person.tracked_time,
                        person.eyes_seen_time,
                    )
                )
        return rows

    def _add_to_heat_map(self, attention: Attention, duration_s: float) -> None:
        if attention.pixel:
            width, height = self.screen_sizes[attention.target]
            row = int(attention.pixel[1] / height * _HEAT_MAP_SHAPE[0])
            column = int(attention.pixel[0] / width * _HEAT_MAP_SHAPE[1])
            self.heat_maps[attention.target][row, column] += duration_s

    def _convert_event(self, event: Event, is_truncated: bool) -> EventRow:
        end = event.stamp - self._start_stamp
        start = max(end - event.duration, 0.0)
        return self._create_row(event.kind, event.ids, event.target, start, end, is_truncated)

    def _create_row(
        self,
        kind: str,
        ids: tuple[str, ...],
        target: str,
        start: float,
        end: float,
        is_truncated: bool,
    ) -> EventRow:
        person, partner = (*ids, "")[:2]
        stamps = (self._start_stamp + start, self._start_stamp + end)
        return EventRow(
            self.job.name,
            kind,
            person,
            partner,
            target,
            start,
            end,
            end - start,
            *stamps,
            is_truncated,
        )
