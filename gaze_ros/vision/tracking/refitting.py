"""Fitting a tracked head again in a new frame, by the cheapest method that succeeds."""

from __future__ import annotations

from gaze_ros.vision.detection.search import search_near
from gaze_ros.vision.detection.verification import FaceVerifier
from gaze_ros.vision.head.boxes import HeadBox
from gaze_ros.vision.head.fit import HeadFit
from gaze_ros.vision.observation import Observation, compute_separation
from gaze_ros.vision.observer import HIGH_CONFIDENCE, Observer
from gaze_ros.vision.regression.face_fit import FaceFit, fit_face
from gaze_ros.vision.regression.inputs import EyePair, RgbdImage
from gaze_ros.vision.tracking.track import Track

REFIT_RUN_COUNT = 4
"""Perturbed starts for a face that is not at its predicted position."""

_TRACK_MIN_CONFIDENCE = 0.35
_TRACK_MIN_HEAD_CONFIDENCE = 0.5
_REACQUIRE_MIN_HEAD_CONFIDENCE = 0.9
_DRIFT_CONFIDENCE_RATIO = 0.75
"""Landmarks whose confidence falls to this fraction of the last may lie beside the eyes."""
_MAX_SIZE_RATIO = 1.35
_MAX_HEAD_SHIFT = 0.45
"""In head sizes, from the prediction."""


def refit_track(
    verifier: FaceVerifier, image: RgbdImage, track: Track, stamp: float
) -> Observation | None:
    """Return the observation near `track`'s predicted position at `stamp` seconds, or None."""
    observer = verifier.observer
    if eyes := track.predict_eyes(stamp):
        if track.is_visible:
            face_fit = _refit_eyes(verifier, image, track, eyes)
        else:
            face_fit = fit_face(observer.model, image, eyes, 1, HIGH_CONFIDENCE)
        observation = observer.observe_from_eyes(image, face_fit) if face_fit else None
        if observation and _has_expected_size(observation.box, track):
            return observation
    head_fit = _refit_head(observer, image, track, stamp)
    if not head_fit or not _has_expected_size(head_fit.box, track):
        return None
    return observer.observe_from_head(image, head_fit, REFIT_RUN_COUNT if eyes else 1)


def _has_expected_size(box: HeadBox, track: Track) -> bool:
    return 1 / _MAX_SIZE_RATIO < box.size_px / track.motion.box.size_px < _MAX_SIZE_RATIO


def _refit_eyes(
    verifier: FaceVerifier, image: RgbdImage, track: Track, eyes: EyePair
) -> FaceFit | None:
    observer = verifier.observer
    face_fit = fit_face(observer.model, image, eyes, 1, _TRACK_MIN_CONFIDENCE)
    if not (face_fit and face_fit.fitted_eyes.is_near(eyes)):
        face_fit = observer.fit_eyes(image, eyes, REFIT_RUN_COUNT, _TRACK_MIN_CONFIDENCE)
    last_confidence = track.observation.face.confidence
    if not face_fit or face_fit.confidence >= _DRIFT_CONFIDENCE_RATIO * last_confidence:
        return face_fit

    detection = min(
        search_near(verifier.detector, image.image, track.observation.box),
        key=lambda detection: abs(complex(*detection.eyes.mean(axis=0)) - eyes.center),
        default=None,
    )
    if detection is None:
        return face_fit
    detected_eyes = EyePair(detection.eyes)
    return observer.fit_eyes(image, detected_eyes, REFIT_RUN_COUNT, face_fit.confidence) or face_fit


def _refit_head(observer: Observer, image: RgbdImage, track: Track, stamp: float) -> HeadFit | None:
    box = track.motion.predict_box(stamp)
    head_fit = observer.fit_head(image, box)
    if not head_fit or compute_separation(head_fit.box, box) > _MAX_HEAD_SHIFT:
        return None
    (x, y), (height, width) = head_fit.box.center_px, image.image.shape[:2]
    if not (0 <= x < width and 0 <= y < height):
        return None
    min_confidence = (
        _TRACK_MIN_HEAD_CONFIDENCE if track.is_visible else _REACQUIRE_MIN_HEAD_CONFIDENCE
    )
    return head_fit if head_fit.confidence >= min_confidence else None
