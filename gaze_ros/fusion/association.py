"""Association of the cameras' person ids with fused tracks, by head position."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gaze_ros.fusion.observation import Observation, compute_squared_distance
from gaze_ros.geometry.assignment import solve_assignment

_MATCH_THRESHOLD = 11.3
"""The 99% quantile of chi-squared with 3 degrees of freedom."""
_SPLIT_THRESHOLD = 3 * _MATCH_THRESHOLD
_MIN_SPLIT_DISTANCE_M = 0.3
_SPEED_SIGMA_M_S = 0.5
_MAX_MOTION_SIGMA_M = 0.2
_HANDOVER_TIMEOUT_S = 1.0
"""How long a person may be outside every view before another camera finds them."""
_LINK_TIMEOUT_S = 60.0
"""The limit of gaze_node's `memory`. It is less than the time after which an id is reused."""
_CAMERA_TIMEOUT_S = 2.0
"""After a longer gap the camera's node may have restarted, and its ids denote other people."""


@dataclass(eq=False)
class FusedTrack:
    """One person across cameras."""

    id: int
    observations: list[Observation] = field(default_factory=list)
    """Those of the current update, at most one per camera."""
    last_observation: Observation | None = None
    source_camera: str = ""
    """The camera that supplies the values that cannot be fused."""
    mean_log_variances: dict[str, float] = field(default_factory=dict)
    """The moving average of the log gaze variance, by camera."""

    def is_consistent(self, observation: Observation) -> bool:
        """Return whether `observation`, which is linked to this track, agrees with the others."""
        for other in self.observations:
            if other.camera == observation.camera or (
                math.dist(other.origin, observation.origin) > _MIN_SPLIT_DISTANCE_M
                and _compute_cost(observation, other) > _SPLIT_THRESHOLD
            ):
                return False
        return True

    def compute_cost(self, observation: Observation) -> float:
        """Return the squared Mahalanobis distance of `observation`; infinite if it cannot match."""
        references = self.observations
        if not references and (last := self.last_observation):
            if abs(observation.stamp_s - last.stamp_s) > _HANDOVER_TIMEOUT_S:
                return math.inf
            references = [last]
        # A camera that assigns two ids has seen two people.
        if not references or any(other.camera == observation.camera for other in references):
            return math.inf
        return sum(_compute_cost(observation, other) for other in references) / len(references)


def _compute_cost(first: Observation, second: Observation) -> float:
    motion_m = min(_SPEED_SIGMA_M_S * abs(first.stamp_s - second.stamp_s), _MAX_MOTION_SIGMA_M)
    return compute_squared_distance(first, second, motion_m)


class TrackAssociator:
    """Links each (camera, person id) to a track for as long as their positions agree."""

    def __init__(self) -> None:
        self._track_ids = itertools.count()
        self._links: dict[tuple[str, str], tuple[FusedTrack, float]] = {}
        """The track and the last stamp of each (camera, person id), oldest link first."""
        self._camera_stamps_s: dict[str, float] = {}

    def update(
        self, stamp_s: float, views: Mapping[str, Sequence[Observation]]
    ) -> list[FusedTrack]:
        """Return the tracks that are observed in `views`, which is keyed by camera, by id."""
        self._expire_links(stamp_s)
        self._camera_stamps_s.update(dict.fromkeys(views, stamp_s))
        tracks = list(dict.fromkeys(track for track, _ in self._links.values()))
        for track in tracks:
            track.observations = []
        unlinked = {
            (camera, observation.person_id): observation
            for camera, observations in views.items()
            for observation in observations
        }
        # The oldest link comes first, so that it keeps the track when the views diverge.
        for key, (track, _) in self._links.items():
            if (observation := unlinked.get(key)) and track.is_consistent(observation):
                track.observations.append(unlinked.pop(key))
        for camera in views if unlinked else ():
            observations = [value for key, value in unlinked.items() if key[0] == camera]
            self._assign_observations(observations, tracks)

        tracks = sorted((track for track in tracks if track.observations), key=lambda t: t.id)
        if len(views) > 1:
            tracks = _merge_tracks(tracks, len(views))
        for track in tracks:
            track.last_observation = track.observations[0]
            for observation in track.observations:
                self._links[observation.camera, observation.person_id] = (track, stamp_s)
        return tracks

    def _expire_links(self, stamp_s: float) -> None:
        self._links = {
            key: link
            for key, link in self._links.items()
            if abs(stamp_s - link[1]) <= _LINK_TIMEOUT_S
            and abs(stamp_s - self._camera_stamps_s[key[0]]) <= _CAMERA_TIMEOUT_S
        }

    def _assign_observations(
        self, observations: list[Observation], tracks: list[FusedTrack]
    ) -> None:
        """Add one camera's `observations` to `tracks`, appending a track for each new person."""
        costs = [[track.compute_cost(value) for track in tracks] for value in observations]
        assignment = solve_assignment(costs, _MATCH_THRESHOLD)
        for row, observation in enumerate(observations):
            self._links.pop((observation.camera, observation.person_id), None)
            if row not in assignment:
                tracks.append(FusedTrack(next(self._track_ids)))
            tracks[assignment.get(row, -1)].observations.append(observation)


def _merge_tracks(tracks: list[FusedTrack], camera_count: int) -> list[FusedTrack]:
    """Merge the `tracks` that different cameras observe at one position into the older one."""
    partial_tracks = [track for track in tracks if len(track.observations) < camera_count]
    for older, newer in itertools.combinations(partial_tracks, 2):
        if older.observations and all(
            older.compute_cost(observation) < _MATCH_THRESHOLD for observation in newer.observations
        ):
            older.observations += newer.observations
            newer.observations = []
            newer.last_observation = None
    return [track for track in tracks if track.observations]
