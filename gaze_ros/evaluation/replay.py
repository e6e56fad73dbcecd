"""Collects the results that the live nodes publish during bag playback."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.evaluation.ground_truth.gaze_series import GazeSeriesBuilder
from gaze_ros.evaluation.job_config import Job
from gaze_ros.evaluation.run import Run, summarize_durations
from gaze_ros.io.messages.serialization import Message
from gaze_ros.units import NANOSECONDS_PER_SECOND


class ReplayCollector:
    """Matches results to bag frames by stamp. A dropped frame counts as a miss."""

    def __init__(self, job: Job) -> None:
        self._name = job.name
        self._frame_stamps = job.read_frame_stamps()
        self._results = GazeSeriesBuilder("gaze_node, live")
        self._image_times_s, self._result_times_s = np.full((2, len(self._frame_stamps)), np.nan)

    @property
    def is_complete(self) -> bool:
        """Whether the last frame has a result."""
        return bool(np.isfinite(self._result_times_s[-1]))

    def add_image(self, stamp_ns: int, receive_time_s: float) -> None:
        """Record when the image with header stamp `stamp_ns` was received."""
        if (index := self._find_frame_index(stamp_ns)) is not None:
            self._image_times_s[index] = receive_time_s

    def add_result(self, stamp_ns: int, gazes: Iterable[Message], receive_time_s: float) -> None:
        """Record the `gazes` of the GazeArray with header stamp `stamp_ns`."""
        if (index := self._find_frame_index(stamp_ns)) is not None:
            self._result_times_s[index] = receive_time_s
            self._results.add_messages(self._frame_stamps[index], gazes)

    def finish(self, is_interrupted: bool) -> Run:
        """Return the run. If `is_interrupted`, frames after the last result are excluded."""
        if not len(result_indices := np.flatnonzero(np.isfinite(self._result_times_s))):
            if is_interrupted:
                raise InputError("the replay was stopped before its first result")
            raise InputError(
                f"no result had the stamp of an image of {self._name}; it must be played with its "
                "original stamps (player_node: restamp:=false), and those must not be zero"
            )
        frame_count = int(result_indices[-1]) + 1 if is_interrupted else len(self._frame_stamps)
        latencies_s = np.maximum(self._result_times_s - self._image_times_s, 0)
        timing = {
            "dropped_frames": frame_count - len(result_indices),
            **summarize_durations("delay", latencies_s),
        }
        return Run(self._name, self._frame_stamps[:frame_count], self._results.build(), timing)

    def _find_frame_index(self, stamp_ns: int) -> int | None:
        index = int(np.searchsorted(self._frame_stamps, stamp := stamp_ns / NANOSECONDS_PER_SECOND))
        return index if stamp in self._frame_stamps[index : index + 1] else None
