"""A time series of gaze, from a tracker or from ground truth."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gaze_ros.geometry.quaternions import quaternion_to_matrix
from gaze_ros.io.messages.transforms import get_xyz, is_orientation_set
from gaze_ros.type_aliases import BoolArray, FloatArray, RecordArray
from gaze_ros.vision.face import Face

# In the camera's optical frame, in meters, pixels and degrees. NaN marks a missing value.
GAZE_ROW = np.dtype(
    [
        ("stamp", "f8"),
        ("person_index", "i4"),  # An index into `GazeSeries.names`.
        ("gaze", "f4", 3),
        ("target", "f4", 3),
        ("origin", "f4", 3),
        ("head", "f4", 3),  # The head's forward direction.
        ("pixel", "f4", 2),  # An image point near the eyes, for association.
        ("pupils", "f4", 4),
        ("box", "f4", 4),  # x, y, width and height.
        ("sigma", "f4"),
        ("eyes_seen", "f4"),
    ]
)
MEASURED_FIELDS = (GAZE_ROW.names or ())[2:]
_EYE_POSITIONS_IN_BOX = np.array([[0.275, 0.37], [0.725, 0.37]])
"""The typical position of each eye, as fractions of the face box's width and height."""


@dataclass(frozen=True)
class GazeSeries:
    """Gaze samples of one or more people."""

    rows: RecordArray
    """`GAZE_ROW` records, sorted by stamp."""
    names: list[str]
    """Person names or face ids; an empty string if the source has none."""
    source: str
    is_image_set: bool = False
    """Whether each row labels one still image. Such labels need not include gaze."""

    @property
    def span(self) -> tuple[float, float]:
        """The first and last stamp, in seconds."""
        return self.rows["stamp"][0], self.rows["stamp"][-1]


def is_finite_row(values: FloatArray) -> BoolArray:
    """Return an (N,) mask of the rows of `values` (N, ...) whose elements are all finite."""
    return np.isfinite(values).all(axis=tuple(range(1, values.ndim)))


def estimate_eye_pixels(rows: RecordArray) -> FloatArray:
    """Return the (N, 2, 2) pixels of both eyes in `rows`: the pupils, or else from the box."""
    boxes = rows["box"][:, None]
    return np.where(
        is_finite_row(rows["pupils"])[:, None, None],
        rows["pupils"].reshape(-1, 2, 2),
        boxes[..., :2] + _EYE_POSITIONS_IN_BOX * boxes[..., 2:],
    )


def create_empty_rows(count: int, dtype: np.dtype = GAZE_ROW) -> RecordArray:
    """Return `count` records of `dtype`, with NaN in float fields and 0 in the others."""
    rows = np.zeros(count, dtype)
    for name in dtype.names or ():
        if dtype[name].base.kind == "f":
            rows[name] = math.nan
    return rows


class NameIndex(dict[str, int]):
    """Maps names to consecutive indices, assigned on first access."""

    def __missing__(self, name: str) -> int:
        return self.setdefault(name, len(self))


class GazeSeriesBuilder:
    """Accumulates rows in a byte buffer, so that an hour of samples needs only megabytes."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._names = NameIndex()
        self._buffer = bytearray()
        self._empty_row = create_empty_rows(1)

    def add(self, stamp: float, name: str = "", **fields: Any) -> None:
        """Append a row for person `name` at `stamp` seconds. Omitted or None `fields` are NaN."""
        row = self._empty_row.copy()
        row["stamp"] = stamp
        row["person_index"] = self._names[name]
        for field, value in fields.items():
            if value is not None:
                row[field] = value
        self._buffer += row.tobytes()

    def add_faces(self, stamp: float, faces: Iterable[Face]) -> None:
        """Append one row per face at `stamp` seconds."""
        for face in faces:
            self.add(
                stamp,
                str(face.id),
                gaze=face.gaze,
                origin=face.origin,
                head=face.head_rotation[:, 0],
                pupils=face.pupils.ravel(),
                box=face.box,
                sigma=face.sigma,
                eyes_seen=face.eyes_seen,
            )

    def add_messages(self, stamp: float, gazes: Iterable[Any]) -> None:
        """Append the `gazes` of a GazeArray at `stamp` seconds. All-zero vectors count as unset."""
        for gaze in gazes:
            quaternion = (*get_xyz(gaze.head_orientation), gaze.head_orientation.w)
            has_head = is_orientation_set(gaze.head_orientation)
            self.add(
                stamp,
                gaze.id,
                gaze=get_xyz(gaze.direction) if any(get_xyz(gaze.direction)) else None,
                origin=get_xyz(gaze.origin) if any(get_xyz(gaze.origin)) else None,
                head=quaternion_to_matrix(*quaternion)[:, 0] if has_head else None,
                pupils=gaze.pupils if gaze.pupils.any() else None,
                box=gaze.box if gaze.box.any() else None,
                sigma=gaze.sigma,
                eyes_seen=gaze.eyes_seen,
            )

    @property
    def rows(self) -> RecordArray:
        """A view in insertion order. The buffer cannot grow while the view exists."""
        return np.frombuffer(self._buffer, GAZE_ROW)

    def build(self) -> GazeSeries:
        """Return the rows as a series sorted by stamp."""
        return create_sorted_series(self.rows, list(self._names), self._source)


def create_sorted_series(rows: RecordArray, names: list[str], source: str) -> GazeSeries:
    """Return a series of `rows`, stably sorted by stamp."""
    if (np.diff(rows["stamp"]) < 0).any():
        rows = rows[np.argsort(rows["stamp"], kind="stable")]
    return GazeSeries(rows, names, source)
