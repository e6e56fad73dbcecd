"""Converts the CSV of OpenFace's FeatureExtraction and FaceLandmarkVidMulti.

OpenFace uses the optical frame, with a unit gaze vector for each eye and positions in millimeters.
"""

from __future__ import annotations

from array import array

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.evaluation.ground_truth.gaze_series import NameIndex, create_empty_rows
from gaze_ros.geometry.rotations import normalize_vectors
from gaze_ros.io.files.csv_table import CsvTable
from gaze_ros.type_aliases import FloatArray, RecordArray

_METERS_PER_MILLIMETER = 0.001
_IRIS_LANDMARKS = (0, 4, 28, 32)
"""Two opposite points on the iris of each eye."""
_COLUMN_GROUPS = {
    "stamp": ["timestamp"],
    "success": ["success"],
    "gaze": [f"gaze_{eye}_{axis}" for eye in (0, 1) for axis in "xyz"],
    "head_position": ["pose_tx", "pose_ty", "pose_tz"],
    "iris_pixels": [f"eye_lmk_{axis}_{index}" for index in _IRIS_LANDMARKS for axis in "xy"],
    "iris_points": [f"eye_lmk_{axis}_{index}" for index in _IRIS_LANDMARKS for axis in "XYz"],
}


def is_openface_table(table: CsvTable) -> bool:
    """Return whether `table` has OpenFace's timestamp and per-eye gaze columns."""
    return {*_COLUMN_GROUPS["stamp"], *_COLUMN_GROUPS["gaze"]} <= set(table.columns)


def read_openface_rows(table: CsvTable) -> tuple[RecordArray, FloatArray, list[str]]:
    """Return the `GAZE_ROW` records of `table`, their line numbers, and the face ids.

    A row whose `success` is 0 has only a stamp: OpenFace writes a placeholder gaze there.
    """
    _restore_landmark_case(table.columns)
    groups = {
        name: columns
        for name, columns in _COLUMN_GROUPS.items()
        if set(columns) <= set(table.columns)
    }
    numeric_columns = [column for columns in groups.values() for column in columns]
    id_columns = ["face_id"] if "face_id" in table.columns else []
    face_ids = NameIndex()
    buffer = array("d")
    for line_number, numbers, texts in table.read_rows(numeric_columns, id_columns):
        if np.isnan(numbers[0]):
            raise InputError(f"{table.path}, line {line_number}: timestamp is empty")
        buffer.extend((line_number, face_ids["".join(texts)], *numbers))
    if not buffer:
        raise InputError(f"{table.path} has no rows below its header")
    cells = np.frombuffer(buffer).reshape(-1, 2 + len(numeric_columns))
    values = {
        name: cells[:, [2 + numeric_columns.index(column) for column in columns]]
        for name, columns in groups.items()
    }
    rows = create_empty_rows(len(cells))
    with np.errstate(invalid="ignore", divide="ignore"):
        rows["gaze"] = normalize_vectors(values["gaze"].reshape(-1, 2, 3).sum(axis=1))
    if "iris_points" in values:
        iris_points_mm = values["iris_points"].reshape(-1, 4, 3)
        rows["origin"] = iris_points_mm.mean(axis=1) * _METERS_PER_MILLIMETER
    elif "head_position" in values:
        rows["origin"] = values["head_position"] * _METERS_PER_MILLIMETER
    if "iris_pixels" in values:
        rows["pupils"] = values["iris_pixels"].reshape(-1, 2, 2, 2).mean(axis=2).reshape(-1, 4)
    if "success" in values:
        rows[values["success"][:, 0] != 1] = create_empty_rows(1)
    rows["stamp"] = values["stamp"][:, 0]
    rows["person_index"] = cells[:, 1]
    return rows, cells[:, 0], list(face_ids)


def _restore_landmark_case(columns: list[str]) -> None:
    """Rename the second eye_lmk_x_N in `columns` to eye_lmk_X_N, and likewise for y.

    OpenFace distinguishes pixels from millimeters by case, which `CsvTable` removes.
    """
    for index, name in enumerate(columns):
        if name.startswith("eye_lmk_") and columns.index(name) < index:
            columns[index] = name.replace("_x_", "_X_").replace("_y_", "_Y_")
