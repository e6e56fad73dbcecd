"""Gaze estimation for every frame of a source."""

from __future__ import annotations

from collections.abc import Iterator

from gaze_ros.calibration.profile import Profile
from gaze_ros.io.sources.depth_alignment import apply_depth_scale
from gaze_ros.io.sources.dispatch import Source
from gaze_ros.io.sources.frame import Frame
from gaze_ros.outputs.postprocessing import postprocess_faces
from gaze_ros.vision.estimator import GazeEstimator
from gaze_ros.vision.face import Face


def estimate_frames(
    source: Source,
    estimator: GazeEstimator,
    profile: Profile | None = None,
    with_surface_distance: bool = False,
) -> Iterator[tuple[Frame, list[Face]]]:
    """Yield each frame of `source` with its faces, after `postprocess_faces`.

    `profile` corrects every face; one from another model raises before the first frame is read.
    """
    if profile:
        profile.validate_model(estimator.model_id)
    for frame, faces in estimate_raw_frames(source, estimator):
        yield frame, postprocess_faces(frame, faces, [profile] * len(faces), with_surface_distance)


def estimate_raw_frames(
    source: Source, estimator: GazeEstimator
) -> Iterator[tuple[Frame, list[Face]]]:
    """Yield each frame of `source` with its faces, before `postprocess_faces`."""
    for frame in source.frames:
        if source.stills:
            faces = estimator.estimate(frame.image, frame.depth, frame.camera)
        else:
            faces = estimator.track(frame.image, frame.depth, frame.camera, frame.stamp)
        yield apply_depth_scale(frame, estimator.depth_scale), faces
