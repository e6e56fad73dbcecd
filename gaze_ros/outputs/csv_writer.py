"""CSV output, with one row per face per frame."""

from __future__ import annotations

import csv
import math
from typing import TextIO

from gaze_ros.geometry.quaternions import matrix_to_quaternion
from gaze_ros.io.files.cell_escaping import is_formula
from gaze_ros.io.sources.frame import Frame
from gaze_ros.units import NANOSECONDS_PER_SECOND
from gaze_ros.vision.face import Face

COLUMNS = (
    *("stamp", "face_id"),
    *("origin_x", "origin_y", "origin_z"),
    *("gaze_x", "gaze_y", "gaze_z"),
    *("head_qx", "head_qy", "head_qz", "head_qw"),
    "sigma",
    *("box_x", "box_y", "box_width", "box_height"),
    *("pupil0_x", "pupil0_y", "pupil1_x", "pupil1_y"),
    *("openness0", "openness1", "confidence"),
    *("depth_used", "eyes_seen", "calibrated", "file"),
)


class ResultsCsvWriter:
    """Writes a header row of `COLUMNS`, then the results, to a text stream."""

    def __init__(self, stream: TextIO) -> None:
        self._writer = csv.writer(stream, lineterminator="\n")
        self._writer.writerow(COLUMNS)

    def write(self, frame: Frame, faces: list[Face]) -> None:
        """Write one row for each of the `faces` in `frame`. A NaN is an empty cell."""
        seconds, nanoseconds = divmod(abs(frame.stamp_ns), NANOSECONDS_PER_SECOND)
        sign = "-" if frame.stamp_ns < 0 else ""
        stamp = f"{sign}{seconds}.{nanoseconds:09d}"
        # The ./ prefix keeps the path valid and prevents evaluation as a spreadsheet formula.
        file_name = f"./{frame.name}" if is_formula(frame.name) else frame.name
        for face in faces:
            pose_values = (*face.origin, *face.gaze, *matrix_to_quaternion(face.head_rotation))
            image_values = (
                face.sigma,
                *face.box,
                *face.pupils.flat,
                *face.openness,
                face.confidence,
            )
            self._writer.writerow(
                (
                    stamp,
                    face.id,
                    *(f"{value:.6f}" for value in pose_values),
                    *("" if math.isnan(value) else f"{value:.2f}" for value in image_values),
                    *map(int, (face.depth_used, face.eyes_seen, frame.calibrated)),
                    file_name,
                )
            )
