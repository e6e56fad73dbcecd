"""Reads ground truth, or any tracker's results, from a CSV file."""

from __future__ import annotations

import math
import unicodedata
from array import array
from itertools import product
from pathlib import Path

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.evaluation.ground_truth.gaze_series import (
    GazeSeries,
    NameIndex,
    create_empty_rows,
    create_sorted_series,
    is_finite_row,
)
from gaze_ros.evaluation.ground_truth.openface_reader import is_openface_table, read_openface_rows
from gaze_ros.geometry.quaternions import quaternion_to_matrix
from gaze_ros.geometry.rotations import angles_to_direction, normalize_vectors
from gaze_ros.io.files.csv_table import CsvTable
from gaze_ros.type_aliases import FloatArray, RecordArray

_TIME_UNITS = {"": 1.0, "_s": 1.0, "_sec": 1.0, "_seconds": 1.0, "_ms": 1e-3, "_ns": 1e-9}
_LENGTH_UNITS = {"": 1.0, "_m": 1.0, "_cm": 0.01, "_mm": 0.001}
_ANGLE_UNITS = {"": 1.0, "_deg": 1.0, "_degrees": 1.0, "_rad": 180 / math.pi}
_NO_UNITS = {"": 1.0, "_px": 1.0}
# For each quantity: its column name patterns, its components, and the scale of each unit suffix.
_QUANTITIES = {
    "stamp": (("stamp", "timestamp", "time"), ("",), _TIME_UNITS),
    "gaze": (("gaze_{}", "direction_{}"), "xyz", _NO_UNITS),
    "angles": (("gaze_{}", "{}"), ("yaw", "pitch"), _ANGLE_UNITS),
    "target": (("target_{}",), "xyz", _LENGTH_UNITS),
    "origin": (("origin_{}", "position_{}", "head_{}", "face_{}"), "xyz", _LENGTH_UNITS),
    "head_quaternion": (("head_q{}",), "xyzw", _NO_UNITS),
    "pixel": (("pixel_{}",), "xy", _NO_UNITS),
    "pupils": (("pupil{}",), ("0_x", "0_y", "1_x", "1_y"), _NO_UNITS),
    "box": (("box_{}",), ("x", "y", "width", "height"), _NO_UNITS),
    "sigma": (("sigma",), ("",), _ANGLE_UNITS),
    "eyes_seen": (("eyes_seen",), ("",), _NO_UNITS),
}
_STAMP_COLUMNS = [
    "".join(components) for components in product(_QUANTITIES["stamp"][0], _TIME_UNITS)
]
_PERSON_COLUMNS = ("person", "face_id", "person_id", "subject", "participant")
_MAX_MEDIAN_DISTANCE_M = 30.0


def read_gaze_csv(path: Path, first_frame_stamp: float = 0.0) -> GazeSeries:
    """Read the CSV at `path`, converting its columns to seconds, meters and degrees.

    `first_frame_stamp` is added to OpenFace's timestamps, which count from a video's first frame.
    """
    table = CsvTable(path, _STAMP_COLUMNS)
    if is_openface_table(table):
        rows, line_numbers, names = read_openface_rows(table)
        rows["stamp"] += first_frame_stamp
    else:
        rows, line_numbers, names = _read_rows(table)
    return create_sorted_series(_remove_duplicate_rows(rows, line_numbers, path), names, path.name)


def _read_rows(table: CsvTable) -> tuple[RecordArray, FloatArray, list[str]]:
    """Return the `GAZE_ROW` records of `table`, their line numbers, and the person names."""
    path = table.path
    quantities = {name: match for name in _QUANTITIES if (match := _find_columns(table, name))}
    if not quantities.keys() & {"gaze", "angles", "target"}:
        raise InputError(
            f"{path} needs the columns gaze_x, gaze_y and gaze_z, or target_x, target_y and "
            f"target_z, or yaw and pitch; it has {', '.join(filter(None, table.columns))[:300]}"
        )
    person_columns = [name for name in _PERSON_COLUMNS if name in table.columns][:1]
    numeric_columns = [column for columns, _ in quantities.values() for column in columns]
    names = NameIndex()
    buffer = array("d")
    for line, values, texts in table.read_rows(numeric_columns, person_columns):
        if math.isnan(values[0]):
            raise InputError(f"{path}, line {line}: there is no stamp")
        # Normalize Unicode, so that visually identical names identify one person.
        person = unicodedata.normalize("NFC", "".join(texts)).replace("\xa0", " ")
        buffer.extend((line, names[person], *values))
    if not buffer:
        raise InputError(f"{path} has no rows below its header")
    cells = np.frombuffer(buffer).reshape(-1, 2 + len(numeric_columns))
    rows = create_empty_rows(len(cells))
    rows["person_index"] = cells[:, 1]
    for name, (columns, scale) in reversed(quantities.items()):
        start = 2 + numeric_columns.index(columns[0])
        _validate_unit(path, name, columns, cells[:, start : start + len(columns)] * scale)
        _set_quantity(rows, name, cells[:, start : start + len(columns)] * scale)
    return rows, cells[:, 0], list(names)


def _find_columns(table: CsvTable, quantity: str) -> tuple[list[str], float] | None:
    patterns, components, units = _QUANTITIES[quantity]
    for pattern, (suffix, scale) in product(patterns, units.items()):
        columns = [pattern.format(component) + suffix for component in components]
        if set(columns) <= set(table.columns):
            return columns, scale
    return None


def _validate_unit(path: Path, quantity: str, columns: list[str], values: FloatArray) -> None:
    values = np.abs(values[is_finite_row(values)])
    if not values.any():
        return
    if quantity == "angles" and columns[0].endswith("yaw") and values.max() <= math.pi:
        raise InputError(
            f"{path}: no angle is above {values.max():g}, so they may be degrees or radians; "
            "name the columns yaw_deg and pitch_deg, or yaw_rad and pitch_rad"
        )
    if (
        quantity in ("target", "origin")
        and (distance_m := np.median(values.max(axis=1))) > _MAX_MEDIAN_DISTANCE_M
    ):
        raise InputError(
            f"{path}: {quantity} is typically {distance_m:g} m from the camera; "
            f"if that is another unit, name the columns "
            f"{quantity}_x_mm or {quantity}_x_cm and so on"
        )


def _set_quantity(rows: RecordArray, quantity: str, values: FloatArray) -> None:
    with np.errstate(invalid="ignore", divide="ignore"):
        if quantity == "angles":
            rows["gaze"] = angles_to_direction(*values.T)
        elif quantity == "gaze":
            # Trackers write a zero vector for a missing result; it becomes NaN.
            rows["gaze"] = normalize_vectors(values)
        elif quantity == "head_quaternion":
            rows["head"] = [quaternion_to_matrix(*quaternion)[:, 0] for quaternion in values]
        else:
            rows[quantity] = values.reshape(rows[quantity].shape)


def _remove_duplicate_rows(rows: RecordArray, line_numbers: FloatArray, path: Path) -> FloatArray:
    """Drop identical rows. Raise if rows with the same person and stamp differ."""
    order = np.lexsort((rows["stamp"], rows["person_index"]))
    first = order[:-1]
    second = order[1:]
    is_duplicate = (np.diff(rows["stamp"][order]) == 0) & (
        np.diff(rows["person_index"][order]) == 0
    )
    for first_index, second_index in zip(first[is_duplicate], second[is_duplicate]):
        if rows[first_index].tobytes() != rows[second_index].tobytes():
            raise InputError(
                f"{path}, lines {line_numbers[first_index]:.0f} and "
                f"{line_numbers[second_index]:.0f}: both have the stamp "
                f"{rows['stamp'][first_index]:.6f}. If they are two people, add a person column; "
                "if a spreadsheet rounded the stamps, save them with more decimals"
            )
    return np.delete(rows, second[is_duplicate]) if is_duplicate.any() else rows
