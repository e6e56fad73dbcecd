"""Multi-head tracking: refit each track, detect new heads, and assign observations to tracks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

from gaze_ros.geometry.assignment import solve_assignment
from gaze_ros.vision.config import MAX_FACES, EstimatorConfig
from gaze_ros.vision.detection.detection import Detection
from gaze_ros.vision.detection.scheduler import SearchScheduler
from gaze_ros.vision.detection.search import get_quarter_turns, search_near
from gaze_ros.vision.detection.verification import FaceVerifier
from gaze_ros.vision.face import Face
from gaze_ros.vision.head.boxes import HeadBox
from gaze_ros.vision.observation import Observation, compute_separation
from gaze_ros.vision.regression.inputs import RgbdImage
from gaze_ros.vision.tracking.prints import find_wearers
from gaze_ros.vision.tracking.refitting import REFIT_RUN_COUNT, refit_track
from gaze_ros.vision.tracking.track import Track, get_measured_distance

_LOCAL_SEARCH_DURATION_S = 0.35
"""For this long, the detector searches around a lost head in every frame."""
_FIRST_FRAME_MIN_FACE_WIDTH_PX = 12.0
"""The first frame is searched at full resolution, which far profiles need."""
_CONTACT_SEPARATION = 0.85
"""In head sizes. Heads that are closer overlap in the image."""
_EDGE_MARGIN = 0.55
"""In head sizes, from the center of a head."""
_OCCLUDED_MEMORY_FACTOR = 3.0
"""A track behind another head is kept for this multiple of `EstimatorConfig.memory`."""
_LOST_TRACK_COST = 0.15
"""Added in the assignment, so that an occluded track never displaces the one in front of it."""
_MAX_COST = 1 + _LOST_TRACK_COST


class Tracker:
    """Tracks the heads of one video. Stamps are in seconds."""

    def __init__(self, verifier: FaceVerifier, ids: Iterator[int], model_id: str) -> None:
        self._verifier = verifier
        self._ids = ids
        self._model_id = model_id
        self._scheduler = SearchScheduler(verifier.detector)
        self._tracks: list[Track] = []
        self._visible_tracks: list[Track] = []
        self._lost_tracks: list[Track] = []
        self._stamp = -math.inf
        self._shape: tuple[int, ...] = ()

    def is_continuous(self, image: RgbdImage, stamp: float) -> bool:
        """Return whether `image` at `stamp` can follow the last frame."""
        return stamp >= self._stamp and image.image.shape[:2] == self._shape

    def get_observations(self) -> list[Observation]:
        """Return the last frame's observations, including planar ones."""
        return [track.observation for track in self._visible_tracks]

    def update(
        self,
        image: RgbdImage,
        stamp: float,
        config: EstimatorConfig,
        on_result: Callable[[list[Face]], None],
    ) -> list[Face]:
        """Return the faces in the next frame, oldest first.

        `on_result` is called once: before the search for new heads, unless a track was just lost.
        """
        if self._lost_tracks:
            self._remove_expired_tracks(stamp, config.memory)
        self._refit_tracks(image, stamp, config.max_faces)
        faces = self._report_faces(config.smoothing)
        recently_lost_tracks = [
            track
            for track in self._lost_tracks
            if stamp - track.motion.stamp < _LOCAL_SEARCH_DURATION_S
        ]
        is_reported_early = bool(faces) and not recently_lost_tracks
        if is_reported_early:
            on_result(faces.copy())

        if observations := self._detect_heads(image, stamp, config, recently_lost_tracks):
            unassigned = self._assign(self._lost_tracks, observations, stamp)
            new_tracks = [Track(item, stamp, not self._shape) for item in unassigned]
            self._set_tracks(self._tracks + new_tracks)
        if len(self._visible_tracks) > 1:
            self._update_print_detectors(stamp)
        self._stamp = stamp
        self._shape = image.image.shape[:2]
        if observations or len(self._visible_tracks) > 1:
            faces = self._report_faces(config.smoothing)
        if not is_reported_early:
            on_result(faces)
        return faces

    def _set_tracks(self, tracks: list[Track]) -> None:
        """Replace the tracks, or partition them again after their visibility changed."""
        self._tracks, self._visible_tracks, self._lost_tracks = tracks, [], []
        for track in tracks:
            (self._visible_tracks if track.is_visible else self._lost_tracks).append(track)

    def _report_faces(self, smoothing: bool) -> list[Face]:
        return [
            track.report_face(self._ids, smoothing, self._model_id)
            for track in self._visible_tracks
            if track.is_person and track.confirmation.is_reportable
        ]

    def _is_occluded(self, track: Track, stamp: float) -> bool:
        """Return whether a visible head covers the predicted position of the lost `track`."""
        box = track.motion.predict_box(stamp)
        return any(
            compute_separation(box, other.observation.box) < _CONTACT_SEPARATION
            for other in self._visible_tracks
        )

    def _remove_expired_tracks(self, stamp: float, timeout_s: float) -> None:
        def is_active(track: Track) -> bool:
            age_s = stamp - track.motion.stamp
            if track.is_visible or age_s <= timeout_s:
                return True
            return age_s <= _OCCLUDED_MEMORY_FACTOR * timeout_s and self._is_occluded(track, stamp)

        self._set_tracks(list(filter(is_active, self._tracks)))

    def _refit_tracks(self, image: RgbdImage, stamp: float, max_faces: int) -> None:
        fits: list[tuple[Track, Observation]] = []
        person_count = 0
        for track in self._visible_tracks + self._lost_tracks:
            if person_count >= max_faces and track.is_person:
                continue
            if observation := refit_track(self._verifier, image, track, stamp):
                fits.append((track, observation))
                person_count += track.is_person
        if fits and len(fits) < len(self._visible_tracks):
            fits += self._redetect_displaced_tracks(image, fits, max_faces - person_count)
        observations = [observation for _, observation in fits]
        if touching_indices := _find_touching_heads(observations):
            observations = _remove_duplicates(fits, touching_indices, stamp)

        previous_centers = {track: track.motion.center for track in self._visible_tracks}
        self._assign(self._tracks, observations, stamp, bool(touching_indices))
        for track in self._tracks:
            if track.is_visible:
                track.confirmation.update(self._verifier, image, track.observation, stamp)
        self._set_tracks([track for track in self._tracks if not track.confirmation.is_rejected])
        if self._lost_tracks:
            self._update_lost_tracks(previous_centers, stamp)

    def _redetect_displaced_tracks(
        self, image: RgbdImage, fits: list[tuple[Track, Observation]], max_count: int
    ) -> list[tuple[Track, Observation]]:
        """Return other heads near each track whose fit has jumped, maybe onto a lost neighbor."""
        verifier = self._verifier
        extra_fits: list[tuple[Track, Observation]] = []
        observations = [observation for _, observation in fits]
        for track, fitted in fits:
            if compute_separation(fitted.box, track.motion.box) > _CONTACT_SEPARATION:
                detections = search_near(verifier.detector, image.image, track.motion.box)
                free_count, turns = max_count - len(extra_fits), self._scheduler.quarter_turns
                for observation in verifier.verify_detections(
                    image, detections, observations, REFIT_RUN_COUNT, free_count, turns
                ):
                    observations.append(observation)
                    extra_fits.append((track, observation))
        return extra_fits

    def _update_lost_tracks(self, previous_centers: dict[Track, complex], stamp: float) -> None:
        """`previous_centers` has the position of each track that the last frame showed."""
        shifts = [
            track.motion.center - center
            for track, center in previous_centers.items()
            if track.is_visible
        ]
        for track in self._lost_tracks:
            if shifts:
                track.motion.scene_shift += sum(shifts) / len(shifts)
            if track in previous_centers:
                self._scheduler.request_full_search()
                if self._is_occluded(track, stamp):
                    track.motion.mark_occluded()

    def _assign(
        self,
        tracks: Sequence[Track],
        observations: Sequence[Observation],
        stamp: float,
        may_touch: bool = True,
    ) -> list[Observation]:
        """Update `tracks` or mark them lost. Return the `observations` that continue none.

        Unless `may_touch`, the caller has found that no two `observations` touch.
        """
        assignment = solve_assignment(_compute_costs(tracks, observations, stamp), _MAX_COST)
        touching_indices = _find_touching_heads(observations) if may_touch else ()
        unassigned = dict(enumerate(observations))
        for row, track in enumerate(tracks):
            if (index := assignment.get(row)) is None:
                track.is_visible = False
                continue
            observation = unassigned.pop(index)
            is_isolated = index not in touching_indices and _is_inside(observation.box, self._shape)
            track.update(observation, stamp, is_isolated)
        return list(unassigned.values())

    def _detect_heads(
        self,
        image: RgbdImage,
        stamp: float,
        config: EstimatorConfig,
        recently_lost_tracks: list[Track],
    ) -> list[Observation]:
        verifier, scheduler = self._verifier, self._scheduler
        if not self._shape:
            scheduler.mark_searched(image.image, stamp, config.search_period)
            return verifier.detect_faces(
                image, REFIT_RUN_COUNT, config.max_faces, _FIRST_FRAME_MIN_FACE_WIDTH_PX
            )

        existing = self.get_observations()
        if existing:
            scheduler.quarter_turns = get_quarter_turns(existing[0].box)
            scheduler.record_head_size(min([item.box.size_px for item in existing]), stamp)
        detections: list[Detection] = []
        for track in recently_lost_tracks:
            detections += search_near(verifier.detector, image.image, track.motion.box)
        boxes = [observation.face.box for observation in existing]
        detections += scheduler.run_due_search(image.image, stamp, config.search_period, boxes)
        if not detections or len(existing) >= 2 * MAX_FACES:
            return []
        free_count = config.max_faces - sum(track.is_person for track in self._visible_tracks)
        return verifier.verify_detections(
            image, detections, existing, REFIT_RUN_COUNT, free_count, scheduler.quarter_turns
        )

    def _update_print_detectors(self, stamp: float) -> None:
        tracks = self._visible_tracks
        wearers = find_wearers([track.observation.box for track in tracks])
        for index, (wearer, position) in wearers.items():
            tracks[index].print_detector.update(tracks[index].observation, wearer, position, stamp)


def _is_inside(box: HeadBox, shape: Sequence[int]) -> bool:
    """Return whether the edges of an image of `shape` leave the head in `box` uncut."""
    (x, y), margin_px = box.center_px, _EDGE_MARGIN * box.size_px
    return margin_px < x < shape[1] - margin_px and margin_px < y < shape[0] - margin_px


def _find_touching_heads(observations: Sequence[Observation]) -> set[int]:
    """Return the indices of the `observations` that overlap another in the image."""
    indices: set[int] = set()
    for first in range(1, len(observations)):
        box = observations[first].box
        for second in range(first):
            if compute_separation(box, observations[second].box) < _CONTACT_SEPARATION:
                indices.update((first, second))
    return indices


def _remove_duplicates(
    fits: Sequence[tuple[Track, Observation]], touching_indices: set[int], stamp: float
) -> list[Observation]:
    """Where two fits reach the same head, keep the one with landmarks, or else the nearer one."""

    def get_rank(index: int) -> tuple[bool, float]:
        track, observation = fits[index]
        return observation.face_fit is None, _compute_costs([track], [observation], stamp)[0][0]

    observations: list[Observation] = []
    for index in sorted(sorted(touching_indices), key=get_rank):
        if not any(fits[index][1].overlaps(other.box) for other in observations):
            observations.append(fits[index][1])
    return observations + [
        fit[1] for index, fit in enumerate(fits) if index not in touching_indices
    ]


def _compute_costs(
    tracks: Sequence[Track], observations: Sequence[Observation], stamp: float
) -> list[list[float]]:
    candidates = [(item.box, get_measured_distance(item)) for item in observations]
    rows = []
    for track in tracks:
        costs = track.motion.compute_costs(candidates, stamp, _MAX_COST)
        rows.append(costs if track.is_visible else [cost + _LOST_TRACK_COST for cost in costs])
    return rows
