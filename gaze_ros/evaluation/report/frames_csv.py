"""frames.csv: the scores, a row for each person in each frame."""

from __future__ import annotations

import csv
from array import array
from pathlib import Path

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.evaluation.ground_truth.gaze_series import NameIndex, create_empty_rows
from gaze_ros.evaluation.scoring.association import UNMATCHED
from gaze_ros.evaluation.scoring.sample_errors import LABELS, SCORE_ROW, Scores
from gaze_ros.io.files.cell_escaping import escape_cell, unescape_cell

_LABEL_COLUMNS = ("recording", "person", "face_id")
_FIELD_COLUMNS = {
    "error": ("error_deg",),
    "true_angles": ("true_yaw_deg", "true_pitch_deg"),
    "angles": ("yaw_deg", "pitch_deg"),
    "sigma": ("sigma_deg",),
    "eyes_seen": ("eyes_seen",),
    "distance": ("distance_m",),
    "head_turn": ("head_turn_deg",),
    "head_error": ("head_error_deg",),
    "origin_error": ("origin_error_m",),
    "pupil_error": ("pupil_error",),
}
_VALUE_COLUMNS = [column for columns in _FIELD_COLUMNS.values() for column in columns]


def write_scores(scores: Scores, path: Path) -> None:
    # The byte order mark tells spreadsheets that names are UTF-8.
    """Write `scores` to `path` as CSV. Missing values are empty cells."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["stamp", *_LABEL_COLUMNS, "has_result", *_VALUE_COLUMNS])
        for rows in np.array_split(scores.rows, len(scores.rows) // 1024 + 1):
            values = np.column_stack([rows[field] for field in _FIELD_COLUMNS]).tolist()
            for (stamp, *labels), numbers in zip(rows[["stamp", *LABELS]].tolist(), values):
                writer.writerow(
                    [
                        f"{stamp:.6f}",
                        *(
                            escape_cell(scores.get_name(*label_and_index))
                            for label_and_index in zip(LABELS, labels)
                        ),
                        int(labels[-1] != UNMATCHED),
                        *(f"{number:.7g}".replace("nan", "") for number in numbers),
                    ]
                )


def read_scores(path: Path, is_image_set: bool) -> Scores:
    """Read a file from `write_scores`. `is_image_set` marks its rows as independent images."""
    names = {label: NameIndex() for label in LABELS}
    buffer = array("d")
    numbers = ["stamp", "has_result", *_VALUE_COLUMNS]
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        try:
            for row in reader:
                values = [float("nan" if row[column] == "" else row[column]) for column in numbers]
                recording, person, face = (unescape_cell(row[column]) for column in _LABEL_COLUMNS)
                face_index = names["face"][face] if values[1] else UNMATCHED
                buffer.extend((names["recording"][recording], names["person"][person], face_index))
                buffer.extend(values)
        except (csv.Error, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}, line {reader.line_num}: the file is not as `gaze-ros eval` wrote it "
                f"({type(error).__name__}: {error}); run the evaluation again"
            ) from error
    columns = dict(zip([*LABELS, *numbers], np.frombuffer(buffer).reshape(-1, 3 + len(numbers)).T))
    rows = create_empty_rows(len(columns["stamp"]), SCORE_ROW)
    for field, parts in ({name: (name,) for name in ("stamp", *LABELS)} | _FIELD_COLUMNS).items():
        rows[field] = np.column_stack([columns[part] for part in parts]).reshape(rows[field].shape)
    return Scores(
        rows, {label: list(name_index) for label, name_index in names.items()}, is_image_set
    )
