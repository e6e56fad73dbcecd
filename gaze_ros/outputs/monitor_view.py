"""The terminal view of people, events, rates and warnings. Message text is never markup."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable

import numpy as np
from rich.console import Group
from rich.table import Table
from rich.text import Text

from gaze_ros.geometry.rotations import direction_to_angles
from gaze_ros.io.messages.serialization import Message
from gaze_ros.io.messages.transforms import get_xyz

_TIMEOUT_S = 3.0
"""Older messages are not shown."""
_EVENT_COUNT = 8
_MAX_RATE_SAMPLES = 1000
_PERSON_COLUMNS = ("id", "distance", "yaw", "pitch", "sigma", "eyes", "target", "p", "dwell")
_STATUS_KEYS = {"result rate (Hz)": "{} Hz", "median delay (ms)": "{} ms delay"}


class MonitorView:
    """Collects messages and renders them. Every `now_s` is a monotonic time."""

    def __init__(self, gazes_topic: str) -> None:
        self._gazes_topic = gazes_topic
        self._gazes: list[Message] = []
        self._gaze_times_s: deque[float] = deque(maxlen=_MAX_RATE_SAMPLES)
        self._attentions: dict[str, Message] = {}
        self._unplaced_targets: list[str] = []
        self._attention_time_s = -math.inf
        self._events: deque[tuple[float, Message]] = deque(maxlen=_EVENT_COUNT)
        self._statuses: dict[str, tuple[float, Message]] = {}

    def add_gazes(self, message: Message, now_s: float) -> None:
        """Store a GazeArray."""
        self._gazes = message.gazes
        self._gaze_times_s.append(now_s)

    def add_attention(self, message: Message, now_s: float) -> None:
        """Store an AttentionArray."""
        self._attentions = {attention.id: attention for attention in message.attentions}
        self._unplaced_targets = message.unplaced
        self._attention_time_s = now_s

    def add_event(self, message: Message, now_s: float) -> None:
        """Store an AttentionEvent, unless it is a fixation, which `dwell` already shows."""
        if message.kind != "fixation" and (message.kind != "blink" or not message.started):
            self._events.appendleft((now_s, message))

    def add_diagnostics(self, message: Message, now_s: float) -> None:
        """Store the statuses of gaze_node and fusion_node in a DiagnosticArray."""
        for status in message.status:
            if any(entry.key == "result rate (Hz)" for entry in status.values):
                self._statuses[status.name] = (now_s, status)

    def render(self, now_s: float) -> Group:
        """Return the view. Warnings come first, because a small terminal crops the end."""
        times_s = [time_s for time_s in self._gaze_times_s if now_s - time_s < _TIMEOUT_S]
        rate_hz = (len(times_s) - 1) / (now_s - times_s[0] or math.inf) if times_s else 0.0
        if now_s - self._attention_time_s > _TIMEOUT_S:
            self._attentions = {}
            self._unplaced_targets = []
        gazes = self._gazes if times_s else []
        title = f"{self._gazes_topic}  {rate_hz:.1f} Hz  people: {len(gazes)}"
        lines = [_create_text(title, "bold"), *self._format_statuses(now_s)]
        if not times_s:
            warning = f"no messages on {self._gazes_topic}; check the namespace and ROS_DOMAIN_ID"
            lines.append(_create_text(warning, "red"))
        if self._unplaced_targets:
            warning = f"targets without a transform: {', '.join(self._unplaced_targets)}"
            lines.append(_create_text(warning, "yellow"))
        people = _create_table(_PERSON_COLUMNS, map(self._format_person, gazes))
        event_rows = (_format_event(event, now_s - time_s) for time_s, event in self._events)
        events = _create_table(("age", "event", "ids", "target", "state"), event_rows)
        return Group(*lines, "", people, "", events)

    def _format_statuses(self, now_s: float) -> Iterable[Text]:
        for name, (time_s, status) in sorted(self._statuses.items()):
            if now_s - time_s > _TIMEOUT_S:
                yield _create_text(f"{name}  no status for {now_s - time_s:.0f} s", "red")
                continue
            fields = [
                _STATUS_KEYS[entry.key].format(entry.value)
                for entry in status.values
                if entry.key in _STATUS_KEYS and entry.value
            ]
            style = {b"\0": "", b"\1": "yellow"}.get(status.level, "red")
            yield _create_text("  ".join([name, *fields, status.message if style else ""]), style)

    def _format_person(self, gaze: Message) -> list[str]:
        yaw, pitch = direction_to_angles(np.array(get_xyz(gaze.direction)))
        distance_m = math.hypot(*get_xyz(gaze.origin))
        cells = [
            gaze.id,
            f"{'' if gaze.depth_used else '~'}{distance_m:.2f} m",
            f"{yaw:+.0f}°",
            f"{pitch:+.0f}°",
            f"{gaze.sigma:.0f}°",
            "yes" if gaze.eyes_seen else "no",
        ]
        if attention := self._attentions.get(gaze.id):
            target = (attention.target or "-") + (" (contact)" if attention.eye_contact else "")
            cells += [target, f"{attention.probability:.2f}", f"{attention.dwell:.1f} s"]
        return cells


def _format_event(event: Message, age_s: float) -> list[str]:
    state = "started" if event.started else f"ended after {event.duration:.1f} s"
    return [f"{age_s:.0f} s", event.kind, ", ".join(event.ids), event.target, state]


def _create_text(text: str, style: str = "") -> Text:
    """Return `text` without markup, with control characters replaced."""
    return Text("".join(char if char.isprintable() else "�" for char in text), style)


def _create_table(columns: Iterable[str], rows: Iterable[list[str]]) -> Table:
    table = Table(*columns, box=None, header_style="bold underline", pad_edge=False)
    for row in rows:
        table.add_row(*map(_create_text, row))
    return table
