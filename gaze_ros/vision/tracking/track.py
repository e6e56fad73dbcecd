"""The state of one tracked head."""

from __future__ import annotations

from collections.abc import Iterator

from gaze_ros.vision.face import Face, discard_eye_gaze, replace_fields
from gaze_ros.vision.observation import Observation
from gaze_ros.vision.regression.inputs import EyePair
from gaze_ros.vision.tracking.blinks import BlinkDetector
from gaze_ros.vision.tracking.confirmation import UNCERTAIN_HEAD_CONFIDENCE, TrackConfirmation
from gaze_ros.vision.tracking.embeddings import smooth_embedding
from gaze_ros.vision.tracking.handover import HandoverFilter
from gaze_ros.vision.tracking.motion import MotionModel
from gaze_ros.vision.tracking.prints import PrintDetector
from gaze_ros.vision.tracking.smoothing import GazeFilter

_PLANARITY_FRAME_COUNT = 45
"""The planarity flag is averaged over this many frames, so that depth lag rejects nobody."""
_SIZE_LEARNING_RATE = 0.2
_UNOCCLUDED_CONFIDENCE = 0.97
"""Landmarks with less confidence beside another head may be displaced by it."""


def get_measured_distance(observation: Observation) -> float | None:
    """Return the z of the observation in meters, or None without depth."""
    return observation.face.origin.item(2) if observation.face.depth_used else None


class Track:
    """Stamps are in seconds. Association uses only geometry, and no descriptor of appearance."""

    observation: Observation
    is_visible: bool
    _face: Face | None

    def __init__(self, observation: Observation, stamp: float, is_initial: bool) -> None:
        """`is_initial` is true in a video's first frame, which is reported like a still image."""
        self.motion = MotionModel(observation.box, get_measured_distance(observation), stamp)
        self.confirmation = TrackConfirmation(observation, stamp, is_initial)
        self.print_detector = PrintDetector()
        self._id: int | None = None
        self._planarity = 0.0
        self._depth_frame_count = 0
        self._size_ratio = observation.size_ratio or 1.0
        self._blink_detector = BlinkDetector()
        self._gaze_filter = GazeFilter()
        self._smoothed_face: Face | None = None
        self._handover_filter = HandoverFilter()
        self._set_observation(observation)

    @property
    def is_person(self) -> bool:
        """False for a poster, a screen or a print, which is tracked only to avoid redetection."""
        return self._planarity < 0.5 and not self.print_detector.is_print

    def predict_eyes(self, stamp: float) -> EyePair | None:
        """Return the expected eye positions at `stamp`, or None if they were not last fitted."""
        if self.observation.face_fit is None:
            return None
        return self.observation.face_fit.fitted_eyes.translate(self.motion.predict_shift(stamp))

    def update(self, observation: Observation, stamp: float, is_isolated: bool) -> None:
        """Add `observation`. Unless it `is_isolated`, another head or the image edge may cut it."""
        confidence = observation.face.confidence
        if observation.face_fit:
            is_reliable = is_isolated or confidence >= _UNOCCLUDED_CONFIDENCE
        else:
            is_reliable = is_isolated and confidence >= UNCERTAIN_HEAD_CONFIDENCE
        self.motion.update(observation.box, get_measured_distance(observation), stamp, is_reliable)
        if observation.size_ratio:
            self._size_ratio += _SIZE_LEARNING_RATE * (observation.size_ratio - self._size_ratio)
        self._set_observation(observation)

    def report_face(self, ids: Iterator[int], smoothing: bool, model_id: str) -> Face:
        """Return the result for the last observation. The first call takes an id from `ids`."""
        if self._face:
            return self._face
        if self._id is None:
            self._id = next(ids)
        face, stamp = self.observation.face, self.motion.stamp
        is_scaled = not face.depth_used and self._size_ratio != 1
        origin = face.origin * self._size_ratio if is_scaled else face.origin
        face = replace_fields(face, id=self._id, origin=origin, model_id=model_id)
        self._face = self._filter_gaze(face, stamp) if smoothing else face
        return self._face

    def _filter_gaze(self, face: Face, stamp: float) -> Face:
        self._blink_detector.update(max(face.openness.tolist()), stamp)
        if face.eyes_seen and self._blink_detector.is_dipping:
            face = discard_eye_gaze(face)
        if face.eyes_seen:
            gaze = self._gaze_filter.update(face.gaze, face.sigma, stamp)
            embedding = smooth_embedding(self._smoothed_face, face, gaze)
            face = replace_fields(face, gaze=gaze, embedding=embedding)
        else:
            self._gaze_filter.reset()
        self._smoothed_face = face
        return self._handover_filter.update(face, stamp)

    def _set_observation(self, observation: Observation) -> None:
        self.observation = observation
        self.is_visible = True
        self._face = None
        if observation.size_ratio or observation.is_planar:
            self._depth_frame_count = min(self._depth_frame_count + 1, _PLANARITY_FRAME_COUNT)
            self._planarity += (observation.is_planar - self._planarity) / self._depth_frame_count
