"""Tracking the two people of the demo recording, from a bag or from frames in memory."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gaze_ros import Face, GazeEstimator
from gaze_ros.io.sources.dispatch import open_source
from gaze_ros.offline.estimation import estimate_frames
from gaze_ros.type_aliases import (
    FloatArray,
)
from support.demo_recording import RecordedFrame


def track_bag(path: Path) -> list[list[Face]]:
    """Return the faces of each frame of the bag at `path`."""
    with open_source(path) as source:
        return [faces for _, faces in estimate_frames(source, GazeEstimator())]


def track_frames(frames: Iterable[RecordedFrame], with_depth: bool = True) -> list[list[Face]]:
    """Return the faces of each of `frames`, passed to the estimator without messages."""
    estimator = GazeEstimator()
    return [
        estimator.track(image, depth if with_depth else None, camera, stamp_ns / 1e9)
        for stamp_ns, image, depth, camera in frames
    ]


def sort_gazes_left_to_right(frames: list[list[Face]]) -> FloatArray:
    """Return (frame, 2, 3) gaze directions; NaN in a frame without exactly two faces."""
    ordered = (sorted(faces, key=lambda face: face.origin[0]) for faces in frames)
    missing = np.full((2, 3), np.nan)
    return np.array(
        [[face.gaze for face in faces] if len(faces) == 2 else missing for faces in ordered]
    )
