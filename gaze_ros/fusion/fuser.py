"""Fusion of simultaneous views into one estimate per person."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gaze_ros.fusion.algebra import Quaternion, Vector, rotate_vector
from gaze_ros.fusion.association import FusedTrack, TrackAssociator
from gaze_ros.fusion.estimates import fuse_gazes, fuse_head_orientations, fuse_origins
from gaze_ros.fusion.observation import Observation

_VARIANCE_SMOOTHING_ALPHA = 0.05
_SOURCE_HYSTERESIS = math.log(2)
"""Another camera becomes the source at half the variance. A change could resemble a blink."""


class FusedGaze(NamedTuple):
    """One person's fused estimate. The geometric fields are as in `Observation`."""

    track_id: int
    origin: Vector
    gaze_orientation: Quaternion
    covariance: tuple[float, float, float]
    head_orientation: Quaternion
    observations: Sequence[Observation]
    source: Observation
    """The view that supplies the values that cannot be fused, such as pixels and eye openness."""

    @property
    def direction(self) -> Vector:
        """The unit gaze vector."""
        return rotate_vector(self.gaze_orientation, (0.0, 0.0, 1.0))


class GazeFuser:
    """Tracks people across cameras, and fuses their estimates."""

    def __init__(self) -> None:
        self._associator = TrackAssociator()

    def fuse_views(
        self, stamp_s: float, views: Mapping[str, Sequence[Observation]]
    ) -> list[FusedGaze]:
        """Return the people at `stamp_s`, oldest first. `views` has each running camera's."""
        return [
            FusedGaze(
                track.id,
                fuse_origins(track.observations),
                *fuse_gazes(track.observations),
                fuse_head_orientations(track.observations),
                track.observations,
                _select_source(track),
            )
            for track in self._associator.update(stamp_s, views)
        ]


def _select_source(track: FusedTrack) -> Observation:
    """Return the view with landmarks whose gaze variance has recently been the lowest."""
    means = track.mean_log_variances
    for observation in track.observations:
        log_variance = math.log(observation.gaze_variance)
        mean = means.get(observation.camera, log_variance)
        means[observation.camera] = mean + _VARIANCE_SMOOTHING_ALPHA * (log_variance - mean)
    source = min(
        track.observations,
        key=lambda view: (
            not view.has_landmarks,
            means[view.camera] - _SOURCE_HYSTERESIS * (view.camera == track.source_camera),
        ),
    )
    track.source_camera = source.camera
    return source
