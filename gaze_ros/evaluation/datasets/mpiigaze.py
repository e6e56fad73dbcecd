"""MPIIGaze (Zhang, Sugano, Fritz & Bulling 2015), as eye region strips with a label table."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gaze_ros.evaluation.datasets.labelled_image import (
    LABELS_FILE,
    LabelledImage,
    read_unconverted_image,
)
from gaze_ros.geometry.camera import Camera
from gaze_ros.io.files.csv_table import CsvTable

_COLUMNS = (
    *("fx", "fy", "cx", "cy"),
    *("eye0_x", "eye0_y", "eye1_x", "eye1_y"),
    *("gaze_x", "gaze_y", "gaze_z"),
)


def read_mpiigaze(directory: Path) -> Iterator[LabelledImage]:
    """Yield the strips listed in the labels.csv of `directory`, with intrinsics and rough eyes."""
    table = CsvTable(directory / LABELS_FILE, ["file"])
    for _, values, (file, person) in table.read_rows(_COLUMNS, ("file", "person")):
        yield LabelledImage(
            file,
            read_unconverted_image(directory / file),
            Camera(values[0], values[1], values[2], values[3]),
            eyes=np.reshape(values[4:8], (2, 2)),
            gaze=np.array(values[8:]),
            person=person,
        )
