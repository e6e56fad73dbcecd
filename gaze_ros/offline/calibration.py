"""Calibration from a recording, with targets defined in the camera frame."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from gaze_ros.attention.scene import Scene
from gaze_ros.calibration.fitting import Calibration, calibrate
from gaze_ros.calibration.sample_collector import FixationInterval, SampleCollector
from gaze_ros.calibration.timing import SessionTimer
from gaze_ros.errors import InputError
from gaze_ros.io.sources.frame import Frame
from gaze_ros.io.target_poses import get_camera_frame_poses
from gaze_ros.vision.face import Face


def calibrate_from_recording(
    results: Iterable[tuple[Frame, list[Face]]],
    intervals: Sequence[FixationInterval],
    scene: Scene,
    face_id: int | None,
) -> Calibration:
    """Fit a profile to `results` in `intervals`; `face_id` is required with several faces."""
    collector = SampleCollector(intervals, scene)
    timer = SessionTimer()
    face_ids = set()
    model_id = ""
    for frame, faces in results:
        if timer.start_s is None:
            scene.update_poses([], get_camera_frame_poses(scene, frame, collector.samples))
        elapsed_s = timer.measure_elapsed(frame.stamp)
        if elapsed_s >= collector.end:
            break
        if face_id is None and len(faces) > 1 and collector.find_interval(elapsed_s):
            descriptions = ", ".join(
                f"{face.id} at x = {face.box[0] + face.box[2] / 2:.0f}" for face in faces
            )
            raise InputError(
                f"{len(faces)} faces were detected; choose with --face: {descriptions}"
            )
        for face in faces:
            face_ids.add(face.id)
            model_id = face.model_id
            if face.eyes_seen and face_id in (None, face.id):
                collector.add(elapsed_s, scene, face)
    validate_face_id(face_id, face_ids)
    return calibrate(collector.samples, model_id)


def validate_face_id(face_id: int | None, detected_ids: set[int]) -> None:
    """Raise `InputError` if `detected_ids` is empty, or lacks a `face_id` that is not None."""
    if not detected_ids:
        raise InputError("no face was detected in the recording")
    if face_id is not None and face_id not in detected_ids:
        raise InputError(f"there is no face {face_id}; choose from {sorted(detected_ids)}")
