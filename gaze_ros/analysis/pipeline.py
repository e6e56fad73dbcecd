"""The per-frame pipeline: estimation, naming, profiles and attention."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from gaze_ros.analysis.config import AnalysisJob
from gaze_ros.analysis.participants import SeatAssigner
from gaze_ros.attention.events import DEBOUNCE_S, Event
from gaze_ros.attention.tracker import Attention
from gaze_ros.errors import InputError
from gaze_ros.io.files.yaml_mapping import prefix_errors
from gaze_ros.io.sources.dispatch import Source
from gaze_ros.io.sources.frame import Frame
from gaze_ros.offline.attention import RecordingAttention
from gaze_ros.offline.estimation import estimate_raw_frames
from gaze_ros.option_names import format_option
from gaze_ros.outputs.postprocessing import postprocess_faces
from gaze_ros.units import NANOSECONDS_PER_SECOND
from gaze_ros.vision.estimator import GazeEstimator
from gaze_ros.vision.face import Face

_MAX_GAP_PERIODS = 3


class AnalyzedFrame(NamedTuple):
    """One frame with its results. `attentions[i].id` is the name of `faces[i]`."""

    frame_index: int
    time: float
    """Seconds since the first frame."""
    duration: float
    """Seconds to the next frame; one nominal period at the end or before a gap."""
    frame: Frame
    faces: list[Face]
    attentions: list[Attention]
    events: list[Event]
    truncated_events: list[Event]
    """In the last frame, the end events of the conditions that are still active."""
    warnings: dict[str, str]
    """Messages by cause."""

    @property
    def names(self) -> list[str]:
        """The participant name or track id of each of `faces`."""
        return [attention.id for attention in self.attentions]


def analyze_frames(job: AnalysisJob, source: Source) -> Iterator[AnalyzedFrame]:
    """Yield the results for each frame of `source`, which is the opened `job.input`."""
    if source.live:
        raise InputError(f"{job.input} is a camera; make a recording with `gaze-ros record`")
    if source.stills:
        raise InputError(
            f"{job.input} is not a bag or video; a directory of images needs {format_option('fps')}"
        )
    estimator = GazeEstimator(job.estimator)
    assigner = SeatAssigner(job.seats)
    profiles = {name: seat.profile for name, seat in assigner.seats.items()}
    for profile in filter(None, (job.profile, *profiles.values())):
        profile.validate_model(estimator.model_id)
    attention = RecordingAttention(job.input, job.targets)
    period_s = 1 / source.rate
    max_interval_s = max(_MAX_GAP_PERIODS * period_s, DEBOUNCE_S)
    previous = None
    for frame_index, (frame, raw_faces) in enumerate(estimate_raw_frames(source, estimator)):
        if previous is None:
            start_ns = frame.stamp_ns
            _validate_seat_regions(job, frame)
        else:
            interval_s = (frame.stamp_ns - previous.frame.stamp_ns) / NANOSECONDS_PER_SECOND
            is_gap = not 0 <= interval_s <= max_interval_s
            yield previous if is_gap else previous._replace(duration=interval_s)
        named_faces = assigner.assign_names(frame.stamp, raw_faces)
        face_profiles = [profiles.get(name) or job.profile for name in named_faces]
        faces = postprocess_faces(frame, list(named_faces.values()), face_profiles, False)
        result = attention.update(frame, faces, list(named_faces))
        warnings = estimator.get_warnings() | {
            f"unplaced {name}": f"TF has no pose for target {name!r}" for name in result.unplaced
        }
        time_s = (frame.stamp_ns - start_ns) / NANOSECONDS_PER_SECOND
        previous = AnalyzedFrame(
            frame_index,
            time_s,
            period_s,
            frame,
            faces,
            result.attentions,
            result.events,
            [],
            warnings,
        )
    if previous:
        yield previous._replace(truncated_events=attention.tracker.reset())


def _validate_seat_regions(job: AnalysisJob, frame: Frame) -> None:
    for name, seat in job.seats.items():
        if seat.region:
            with prefix_errors(f"participants entry {name!r}"):
                seat.region.validate_overlap(frame.image.shape)
