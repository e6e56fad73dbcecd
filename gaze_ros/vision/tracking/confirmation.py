"""Repeated verification of a track while its eyes are not seen.

The head stage can follow a sleeve or a print indefinitely. On such clutter the detector fires in
few frames and the head stage is uncertain, so their results accumulate as evidence.
"""

from __future__ import annotations

import itertools

from gaze_ros.vision.detection.verification import FaceVerifier
from gaze_ros.vision.head.fit import HeadFit
from gaze_ros.vision.observation import Observation
from gaze_ros.vision.observer import HIGH_CONFIDENCE
from gaze_ros.vision.regression.inputs import RgbdImage

_INITIAL_EVIDENCE = 2.0
_HIT_EVIDENCE = 2.0
_CONFIRMED_EVIDENCE = 6.0
_MAX_EVIDENCE = 10.0
"""All four are in missed detections. Below 0, the track is rejected."""
_UNCONFIRMED_PERIOD_S = 0.05
_CONFIRMED_PERIOD_S = 0.5
_SCALE_FACTORS = (1.0, 0.85, 1.15)
"""Of successive detections, so that a static image does not repeat one false alarm."""
_CERTAIN_HEAD_CONFIDENCE = 0.999
UNCERTAIN_HEAD_CONFIDENCE = 0.99
"""Nine tenths of rendered heads exceed the first, and half of the false tracks miss the second."""
_CERTAIN_ROTATION_SIGMA_DEG = 15.0
_UNCERTAIN_ROTATION_SIGMA_DEG = 30.0


class TrackConfirmation:
    """The evidence that one track is a head. Stamps are in seconds.

    Attributes:
        is_reportable: False for an uncertain head until the detector has found it a second time.
    """

    def __init__(self, observation: Observation, stamp: float, is_reportable: bool) -> None:
        self.is_reportable = (
            is_reportable
            or observation.has_high_score
            or observation.face.eyes_seen
            or _is_certain(observation.head_fit)
        )
        self._evidence = _INITIAL_EVIDENCE
        self._is_confirmed = False
        self._next_stamp = stamp
        self._scale_factors = itertools.cycle(_SCALE_FACTORS)
        if _has_clear_eyes(observation):
            self._add_evidence(_HIT_EVIDENCE, stamp)

    @property
    def is_rejected(self) -> bool:
        """Whether the verification has failed too often."""
        return self._evidence < 0

    def update(
        self, verifier: FaceVerifier, image: RgbdImage, observation: Observation, stamp: float
    ) -> None:
        """Add the track's `observation` in `image`, and verify it if that is due."""
        if _has_clear_eyes(observation):
            self._add_evidence(_HIT_EVIDENCE, stamp)
        elif stamp >= self._next_stamp:
            self._add_evidence(self._compute_evidence(verifier, image, observation), stamp)

    def _compute_evidence(
        self, verifier: FaceVerifier, image: RgbdImage, observation: Observation
    ) -> float:
        score = verifier.rescore(image, observation.box, next(self._scale_factors))
        if score is not None and score >= verifier.detector.high_score:
            return _HIT_EVIDENCE
        head_fit = observation.head_fit or verifier.observer.fit_head(image, observation.box)
        if not head_fit:
            return -1.0
        if score is not None and (
            head_fit.confidence >= _CERTAIN_HEAD_CONFIDENCE
            or head_fit.rotation_sigma_deg < _UNCERTAIN_ROTATION_SIGMA_DEG
        ):
            return _HIT_EVIDENCE if score >= verifier.detector.min_rescored_score else 0.0
        if not self.is_reportable:
            return -1.0

        # The detector also misses a true head that is occluded or seen from behind.
        confidence = min(head_fit.confidence, _CERTAIN_HEAD_CONFIDENCE)
        weight = min((1 - confidence) / (1 - UNCERTAIN_HEAD_CONFIDENCE), 1.0)
        rear_view_probability = head_fit.confidence - head_fit.face_confidence
        return -weight * (1 - rear_view_probability if self._is_confirmed else 1.0)

    def _add_evidence(self, evidence: float, stamp: float) -> None:
        self._evidence = min(self._evidence + evidence, _MAX_EVIDENCE)
        self.is_reportable |= self._evidence > _INITIAL_EVIDENCE
        self._is_confirmed |= self._evidence >= _CONFIRMED_EVIDENCE
        period_s = _CONFIRMED_PERIOD_S if self._is_confirmed else _UNCONFIRMED_PERIOD_S
        self._next_stamp = stamp + period_s


def _has_clear_eyes(observation: Observation) -> bool:
    return observation.face.eyes_seen and observation.face.confidence >= HIGH_CONFIDENCE


def _is_certain(head_fit: HeadFit | None) -> bool:
    return (
        head_fit is not None
        and head_fit.confidence >= _CERTAIN_HEAD_CONFIDENCE
        and head_fit.rotation_sigma_deg < _CERTAIN_ROTATION_SIGMA_DEG
    )
