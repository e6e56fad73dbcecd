"""The results and timing of one tracker on one recording."""

from __future__ import annotations

import time
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gaze_ros.evaluation.ground_truth.gaze_series import GazeSeries, GazeSeriesBuilder
from gaze_ros.evaluation.ground_truth.time_alignment import compute_median_period
from gaze_ros.evaluation.scoring.metrics import Metrics, compute_percentile
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.estimator import GazeEstimator
from gaze_ros.vision.face import Face


@dataclass(frozen=True)
class Run:
    """One pass of a tracker over a recording."""

    recording: str
    frames: FloatArray
    """The sorted, unique stamps in seconds of all frames, including those without a result."""
    results: GazeSeries
    timing: Metrics = field(default_factory=dict)
    is_image_set: bool = False
    has_person_names: bool = False
    """Whether `results.names` may be ground-truth person names, as in a user's CSV."""


class RunRecorder:
    """Collects a `Run`. A frame's duration is the time since the previous frame, I/O included."""

    def __init__(self, tracker_name: str) -> None:
        self._results = GazeSeriesBuilder(tracker_name)
        self._stamps = array("d")
        self._durations_s = array("f")
        self._cpu_start_s = time.process_time()
        self._last_frame_time_s = time.perf_counter()

    def add(self, stamp: float, faces: Sequence[Face]) -> None:
        """Record the `faces` of the frame at `stamp` seconds."""
        self._results.add_faces(stamp, faces)
        self._stamps.append(stamp)
        now = time.perf_counter()
        self._durations_s.append(now - self._last_frame_time_s)
        self._last_frame_time_s = now

    def finish(self, recording: str, is_image_set: bool) -> Run:
        """Return the run, named `recording`. An image set has no real-time factor."""
        frames = np.unique(self._stamps)
        cpu_s = time.process_time() - self._cpu_start_s
        recording_duration_s = len(self._stamps) * compute_median_period(frames)
        timing = {
            **summarize_durations("frame", np.array(self._durations_s)),
            "cpu_s": cpu_s,
            "times_real_time": None if is_image_set else recording_duration_s / max(cpu_s, 1e-6),
        }
        return Run(recording, frames, self._results.build(), timing, is_image_set)


def get_tracker_name(estimator: GazeEstimator) -> str:
    """Return a label with the model, detector and smoothing of `estimator`."""
    config = estimator.config
    model_name = Path(config.model).name if config.model else "shipped model"
    suffix = "" if config.smoothing else ", unsmoothed"
    return f"gaze_ros, {model_name}, {estimator.detector_name}{suffix}"


def summarize_durations(name: str, durations_s: FloatArray) -> Metrics:
    """Return the median and 95th percentile in milliseconds, under keys prefixed with `name`."""
    return {
        f"{name}_median_ms": compute_percentile(1000 * durations_s, 50),
        f"{name}_p95_ms": compute_percentile(1000 * durations_s, 95),
    }
