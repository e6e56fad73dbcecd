"""The bundled recording and its ground truth, cached for benchmarks and tests."""

from __future__ import annotations

import csv
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.io.sources.dispatch import DEMO_BAG, open_source
from gaze_ros.type_aliases import DepthArray, FloatArray, ImageArray

FRONTAL_FRAME_COUNT = 120
"""After these frames, the two people turn to each other."""


class RecordedFrame(NamedTuple):
    """A color image with its registered depth and intrinsics."""

    stamp_ns: int
    image: ImageArray
    depth: DepthArray
    camera: Camera


@cache
def load_demo_frames(count: int | None = FRONTAL_FRAME_COUNT) -> list[RecordedFrame]:
    """Return the first `count` decoded frames of the demo bag; all of them for None."""
    with open_source(DEMO_BAG) as source:
        return [
            RecordedFrame(frame.stamp_ns, frame.image, frame.depth, frame.camera)
            for frame in islice(source.frames, count)
        ]


@cache
def load_demo_ground_truth(
    count: int | None = FRONTAL_FRAME_COUNT,
) -> tuple[FloatArray, FloatArray]:
    """Return origins (m) and gaze directions, both (frame, person, 3), left person first.

    `count` is as for `load_demo_frames`.
    """
    with DEMO_BAG.with_name("two_people_truth.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    origins, gazes = (
        np.array([[float(row[f"{name}_{axis}"]) for axis in "xyz"] for row in rows])
        for name in ("origin", "gaze")
    )
    return origins.reshape(-1, 2, 3)[:count], gazes.reshape(-1, 2, 3)[:count]
