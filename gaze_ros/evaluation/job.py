"""Orchestration of one evaluation: estimate gaze or read results, then score them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gaze_ros.errors import InputError
from gaze_ros.evaluation.datasets import read_dataset
from gaze_ros.evaluation.ground_truth.csv_reader import read_gaze_csv
from gaze_ros.evaluation.ground_truth.gaze_series import GazeSeries
from gaze_ros.evaluation.ground_truth.time_alignment import validate_overlap
from gaze_ros.evaluation.job_config import Job
from gaze_ros.evaluation.job_options import serialize_options
from gaze_ros.evaluation.report.thumbnails import create_worst_frame_thumbnails
from gaze_ros.evaluation.result import EvaluationResult, create_result
from gaze_ros.evaluation.run import Run, RunRecorder, get_tracker_name
from gaze_ros.evaluation.run_scoring import compute_scores
from gaze_ros.evaluation.still_images import create_image_run, predict_images
from gaze_ros.io.sources.dispatch import open_source
from gaze_ros.offline.estimation import estimate_frames
from gaze_ros.vision.estimator import GazeEstimator

_CSV_SUFFIXES = (".csv", ".tsv", ".txt")


def parse_ground_truth_argument(text: str) -> Path | str:
    """Return a path if `text` is a file or has a CSV suffix, else the topic or TF frame name."""
    path = Path(text).expanduser()
    return path.absolute() if path.is_file() or path.suffix.lower() in _CSV_SUFFIXES else text


def evaluate_job(job: Job, progress: bool = False) -> EvaluationResult:
    """Run and score `job`. `progress` shows a progress bar."""
    if job.dataset:
        labelled_images = tqdm(
            read_dataset(job.dataset, job.input), unit=" images", disable=not progress
        )
        estimator = GazeEstimator(job.estimator)
        estimator.warm_up()
        run, ground_truth = create_image_run(
            predict_images(labelled_images, estimator), job.name, get_tracker_name(estimator)
        )
    else:
        ground_truth = job.read_ground_truth()
        run = _read_external_run(job, ground_truth) or _run_estimator(job, progress)
    return score_run(job, run, ground_truth)


def score_run(job: Job, run: Run, ground_truth: GazeSeries) -> EvaluationResult:
    """Score `run` against `ground_truth`, with face thumbnails if `job` requests them."""
    scores, metadata = compute_scores(run, ground_truth, job.scoring)
    result = create_result(job.name, scores, metadata | {"options": serialize_options(job)})
    if job.scoring.show_faces:
        return replace(
            result, thumbnails=create_worst_frame_thumbnails(result.scores, job.read_images())
        )
    return result


def _read_external_run(job: Job, ground_truth: GazeSeries) -> Run | None:
    """Read another tracker's results, or return None if `job` has none.

    Without a recording, each ground-truth stamp counts as a frame.
    """
    if job.results:
        frame_stamps = job.read_frame_stamps()
        results = read_gaze_csv(job.results, frame_stamps[0] if len(frame_stamps) else 0.0)
        validate_overlap(results.source, results.span, job.name, frame_stamps)
    elif job.input.suffix.lower() in _CSV_SUFFIXES:
        if job.scoring.show_faces:
            raise InputError(
                f"--show-faces needs the recording as INPUT, with --results {job.input}"
            )
        frame_stamps = np.unique(ground_truth.rows["stamp"])
        results = read_gaze_csv(job.input)
        validate_overlap(
            ground_truth.source, ground_truth.span, results.source, results.rows["stamp"]
        )
    else:
        return None
    return Run(job.name, frame_stamps, results, has_person_names=True)


def _run_estimator(job: Job, progress: bool) -> Run:
    with open_source(job.input, job.source) as source:
        if source.live:
            raise InputError(f"{job.input} is a camera; make a recording with `gaze-ros record`")
        estimator = GazeEstimator(job.estimator)
        estimator.warm_up()
        tracker_name = get_tracker_name(estimator)
        if job.profile:
            tracker_name += ", with a profile" + (
                "" if job.profile.model_id else " of an unknown model"
            )
        recorder = RunRecorder(tracker_name)
        frames = estimate_frames(source, estimator, job.profile)
        for frame, faces in tqdm(frames, total=source.count, unit=" frames", disable=not progress):
            recorder.add(frame.stamp, faces)
        return recorder.finish(job.name, source.stills)
