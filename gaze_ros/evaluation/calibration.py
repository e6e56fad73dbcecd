"""Personal calibration from a recording with ground truth, associated as in an evaluation."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np

from gaze_ros.calibration.fitting import (
    CORRELATION_TIME_S,
    Calibration,
    Sample,
    calibrate_time_series,
)
from gaze_ros.errors import InputError
from gaze_ros.evaluation.job_config import Job
from gaze_ros.evaluation.run import Run, RunRecorder
from gaze_ros.evaluation.run_scoring import compute_scores
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.evaluation.scoring.sanity_checks import run_sanity_checks
from gaze_ros.geometry.rotations import angles_to_direction
from gaze_ros.io.sources.dispatch import open_source
from gaze_ros.offline.calibration import validate_face_id
from gaze_ros.offline.estimation import estimate_frames
from gaze_ros.vision.estimator import GazeEstimator
from gaze_ros.vision.face import Face

_logger = logging.getLogger(__name__)

_MAX_FRAME_COUNT = 10_000
"""A longer recording is subsampled evenly, which bounds the memory for embeddings."""

_FacesByStamp = dict[float, dict[str, Face]]


def calibrate_job(job: Job, person: str | None, face_id: int | None) -> Calibration:
    """Fit a profile to the recording and ground truth of `job`.

    With several people, either `person` (a name in the ground truth) or `face_id` selects one.
    Raises `InputError` if the selection is ambiguous or the samples are unusable.
    """
    ground_truth = job.read_ground_truth()
    if person is not None and person not in ground_truth.names:
        raise InputError(
            f"{ground_truth.source} has no person {person!r}; choose from {ground_truth.names}"
        )
    estimator = GazeEstimator(job.estimator)
    run, faces_by_stamp = _estimate_faces(job, estimator, face_id)
    scores = _select_person(compute_scores(run, ground_truth, job.scoring)[0], person)
    samples = []
    stamps = []
    for row in scores.rows:
        if face := faces_by_stamp.get(row["stamp"], {}).get(scores.get_name("face", row["face"])):
            true_gaze = angles_to_direction(*row["true_angles"])
            samples.append(Sample.from_gaze(face, face.origin + true_gaze))
            stamps.append(float(row["stamp"]))
    for warning in run_sanity_checks(scores)["warnings"]:
        _logger.warning("%s", warning)
    gap_s = 0.0 if run.is_image_set else CORRELATION_TIME_S
    return calibrate_time_series(samples, stamps, estimator.model_id, gap_s)


def _estimate_faces(
    job: Job, estimator: GazeEstimator, face_id: int | None
) -> tuple[Run, _FacesByStamp]:
    """Return the run, and the faces with visible eyes in at most `_MAX_FRAME_COUNT` frames."""
    recorder = RunRecorder("the estimator")
    faces_by_stamp: _FacesByStamp = {}
    detected_ids: set[int] = set()
    stride = 1
    with open_source(job.input, job.source) as source:
        if source.live:
            raise InputError(f"{job.input} is a camera; make a recording with `gaze-ros record`")
        for index, (frame, all_faces) in enumerate(estimate_frames(source, estimator)):
            detected_ids.update(face.id for face in all_faces)
            faces = [face for face in all_faces if face_id in (None, face.id)]
            recorder.add(frame.stamp, faces)
            if index % stride == 0:
                faces_by_stamp[frame.stamp] = {
                    str(face.id): face for face in faces if face.eyes_seen
                }
            if len(faces_by_stamp) > _MAX_FRAME_COUNT:
                faces_by_stamp = dict(list(faces_by_stamp.items())[::2])
                stride *= 2
        validate_face_id(face_id, detected_ids)
        return recorder.finish(job.name, source.stills), faces_by_stamp


def _select_person(scores: Scores, person: str | None) -> Scores:
    """Return the rows of `person`, or of the only person, that have a gaze error."""
    rows = scores.rows[np.isfinite(scores.rows["error"])]
    if person is not None:
        rows = rows[rows["person"] == scores.names["person"].index(person)]
    names = [scores.get_name("person", index) for index in np.unique(rows["person"])]
    if len(names) > 1:
        raise InputError(f"the ground truth has {len(names)} people; choose with --person: {names}")
    return replace(scores, rows=rows)
