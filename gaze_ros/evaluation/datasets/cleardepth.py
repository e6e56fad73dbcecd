"""ClearDepth's example (Koerner & Sze 2024): RGB-D frames of one person at a tablet."""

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

_CAMERA = Camera(597.84, 597.84, 240.91, 318.96)


def read_cleardepth(directory: Path) -> Iterator[LabelledImage]:
    """Yield the RGB-D frames listed in the labels.csv of `directory`."""
    table = CsvTable(directory / LABELS_FILE, ["frame"])
    for _, gaze, (frame,) in table.read_rows(("gaze_x", "gaze_y", "gaze_z"), ["frame"]):
        image, depth = (
            read_unconverted_image(directory / f"{frame}_{stream}.png")
            for stream in ("rgb", "depth")
        )
        yield LabelledImage(frame, image, _CAMERA, depth, gaze=np.array(gaze))
