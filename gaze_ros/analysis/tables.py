"""The columns of the analysis tables, and their CSV encoding."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TextIO

import numpy as np

from gaze_ros.analysis.pipeline import AnalyzedFrame
from gaze_ros.geometry.rotations import direction_to_angles
from gaze_ros.io.files.cell_escaping import escape_cell
from gaze_ros.vision.face import Face

TABLE_FILES = FRAMES_FILE, EVENTS_FILE, SUMMARY_FILE = "frames.csv", "events.csv", "summary.csv"
TEXT_COLUMNS = ("recording", "kind", "person", "partner", "target")
FRAME_COLUMNS = (
    *("recording", "frame", "time", "stamp", "person", "face_id"),
    *("target", "probability", "eye_contact", "screen_x", "screen_y"),
    *("gaze_x", "gaze_y", "gaze_z", "gaze_yaw", "gaze_pitch"),
    *("head_yaw", "head_pitch", "head_roll", "origin_x", "origin_y", "origin_z"),
    *("sigma", "eyes_seen", "depth_used", "box_x", "box_y", "box_width", "box_height"),
)


class EventRow(NamedTuple):
    """A row of events.csv. `start` and `end` are seconds since the first frame."""

    recording: str
    kind: str
    person: str
    partner: str
    target: str
    start: float
    end: float
    duration: float
    start_stamp: float
    end_stamp: float
    truncated: bool


class SummaryRow(NamedTuple):
    """A row of summary.csv. Times are in seconds."""

    recording: str
    person: str
    target: str
    dwell_time: float
    dwell_fraction: float | None
    look_count: int
    time_to_first_look: float | None
    tracked_time: float
    eyes_seen_time: float


class TableWriter:
    """Writes a header of `columns`, then rows, to a text stream."""

    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._writer = csv.writer(stream, lineterminator="\n")
        self._writer.writerow(columns)

    def write_rows(self, rows: Iterable[Sequence[Any]]) -> None:
        """Write `rows`. None is an empty cell, and text is escaped against formula evaluation."""
        self._writer.writerows(map(_format_cell, row) for row in rows)


def _format_cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    if isinstance(value, str):
        return escape_cell(value)
    return int(value) if isinstance(value, bool) else value


def create_frame_rows(recording: str, result: AnalyzedFrame) -> Iterator[Sequence[Any]]:
    """Yield `FRAME_COLUMNS` for each person in `result`, or one row if it has no person."""
    frame_cells = (recording, result.frame_index, result.time, result.frame.stamp)
    if not result.faces:
        yield frame_cells + (None,) * (len(FRAME_COLUMNS) - len(frame_cells))
    for face, attention in zip(result.faces, result.attentions):
        yield (
            *(*frame_cells, attention.id, face.id),
            *(attention.target, round(attention.probability, 3), attention.eye_contact),
            *([round(value, 1) for value in attention.pixel] if attention.pixel else (None, None)),
            *face.gaze.tolist(),
            *(round(angle, 2) for angle in _compute_angles(face)),
            *face.origin.round(4).tolist(),
            *(round(float(face.sigma), 2), bool(face.eyes_seen), bool(face.depth_used)),
            *(round(float(value), 1) for value in face.box),
        )


def _compute_angles(face: Face) -> tuple[float, ...]:
    """Return the gaze's yaw and pitch, then the head's yaw, pitch and roll, in degrees."""
    forward, left, up = face.head_rotation.T
    gaze_angles, head_angles = direction_to_angles(np.array([face.gaze, forward])).tolist()
    # Both vertical components are scaled by the cosine of the pitch.
    return (*gaze_angles, *head_angles, math.degrees(math.atan2(left[1], -up[1])))
