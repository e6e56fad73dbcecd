"""The BioID Face Database: pupil positions."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gaze_ros.evaluation.datasets.labelled_image import (
    LABELS_FILE,
    LabelledImage,
    read_numbers,
    read_unconverted_image,
)
from gaze_ros.io.files.csv_table import CsvTable


def read_bioid(directory: Path) -> Iterator[LabelledImage]:
    """Yield the images in `directory`: as published (.pgm and .eye), or listed in labels.csv."""
    if (directory / LABELS_FILE).exists():
        columns = ("pupil0_x", "pupil0_y", "pupil1_x", "pupil1_y")
        for _, values, (file,) in CsvTable(directory / LABELS_FILE, ["file"]).read_rows(
            columns, ["file"]
        ):
            yield LabelledImage(
                file, read_unconverted_image(directory / file), pupils=np.reshape(values, (2, 2))
            )
        return
    for path in sorted(directory.rglob("BioID_*.eye")):
        # The person's left eye comes first, and it lies on the image's right.
        pupils = read_numbers(path, 4).reshape(2, 2)[::-1]
        yield LabelledImage(
            path.stem, read_unconverted_image(path.with_suffix(".pgm")), pupils=pupils
        )
