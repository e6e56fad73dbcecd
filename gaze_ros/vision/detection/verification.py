"""Verification of detections by the eye model and the head model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gaze_ros.vision.detection.detection import Detection, Detector
from gaze_ros.vision.detection.search import (
    QUARTER_TURNS,
    get_quarter_turns,
    search_near,
)
from gaze_ros.vision.detection.still_search import search_still_image
from gaze_ros.vision.head.boxes import HeadBox
from gaze_ros.vision.head.fit import HeadFit
from gaze_ros.vision.observation import Observation, compute_separation
from gaze_ros.vision.observer import HIGH_CONFIDENCE, Observer
from gaze_ros.vision.regression.inputs import EyePair, RgbdImage
from gaze_ros.vision.rejections import Rejection

_MIN_HEAD_CONFIDENCE_AT_HIGH_SCORE = 0.1
_MAX_HEAD_SHIFT = 0.45
"""In head sizes. A head fit that ends farther from its detection has found something else."""


@dataclass(frozen=True)
class FaceVerifier:
    """Turns detections into observations. `run_count` is a number of perturbed starts."""

    observer: Observer
    detector: Detector

    def detect_faces(
        self, image: RgbdImage, run_count: int, max_count: int, min_face_width_px: float = 26.0
    ) -> list[Observation]:
        """Return up to `max_count` people in a still `image` of any orientation, largest first."""
        for quarter_turns in QUARTER_TURNS:
            detections = search_still_image(
                self.detector, image.image, quarter_turns, min_face_width_px
            )
            if observations := self.verify_detections(image, detections, [], run_count, max_count):
                return observations
        return []

    def verify_detections(
        self,
        image: RgbdImage,
        detections: Sequence[Detection],
        existing: Sequence[Observation],
        run_count: int,
        max_count: int,
        quarter_turns: int = 0,
    ) -> list[Observation]:
        """Return the verified `detections` that overlap none of `existing`, largest first.

        At most `max_count` of them are not planar. One more is verified, to report that the limit
        is reached. `quarter_turns` is the camera's known orientation.
        """
        observations: list[Observation] = []
        for detection in sorted(detections, key=lambda detection: -detection.box.size_px):
            others = (*existing, *observations)
            if any(other.overlaps(detection.box) for other in others):
                continue
            is_upright = get_quarter_turns(detection.box) == quarter_turns
            observation = self.verify_detection(image, detection, run_count, is_upright)
            if not observation:
                if is_upright:
                    image.rejections.add(Rejection.UNVERIFIED)
            elif not any(other.overlaps(observation.box) for other in others):
                max_count -= not observation.is_planar
                if max_count < 0:
                    image.rejections.add(Rejection.MAX_FACES)
                    break
                observations.append(observation)
        return observations

    def verify_detection(
        self, image: RgbdImage, detection: Detection, run_count: int, is_upright: bool = True
    ) -> Observation | None:
        """Return the person at `detection`, or None. Unless `is_upright`, it needs landmarks."""
        score = detection.score
        if 0 < score < self.detector.high_score:
            # A downscaled search mistakes prints and clutter for faces; a closer one rarely does.
            score = self.rescore(image, detection.box) or 0.0
            if score < self.detector.min_rescored_score:
                return None
        has_high_score = score >= self.detector.high_score
        observation = self._fit_detection(image, detection, run_count, is_upright, has_high_score)
        return replace(observation, has_high_score=has_high_score) if observation else None

    def _fit_detection(
        self,
        image: RgbdImage,
        detection: Detection,
        run_count: int,
        is_upright: bool,
        has_high_score: bool,
    ) -> Observation | None:
        observer, detector = self.observer, self.detector
        min_confidence = detector.min_confidence if is_upright else HIGH_CONFIDENCE
        if face_fit := observer.fit_eyes(image, EyePair(detection.eyes), run_count, min_confidence):
            return observer.observe_from_eyes(image, face_fit)

        head_fit = observer.fit_head(image, detection.box) if is_upright else None
        if not head_fit or compute_separation(head_fit.box, detection.box) > _MAX_HEAD_SHIFT:
            return None
        if head_fit.face_confidence < (
            _MIN_HEAD_CONFIDENCE_AT_HIGH_SCORE if has_high_score else detector.min_head_confidence
        ):
            return None
        if not (has_high_score or head_fit.is_plausible or head_fit.is_planar):
            return None
        observation = observer.observe_from_head(image, head_fit, run_count)
        return (
            observation if observation.face_fit or not self._is_rotated(image, head_fit) else None
        )

    def _is_rotated(self, image: RgbdImage, head_fit: HeadFit) -> bool:
        """Return whether the head shows clear landmarks when taken as sideways or upside down."""
        for quarter_turns in QUARTER_TURNS[1:]:
            box = head_fit.box._replace(roll_deg=head_fit.box.roll_deg + 90 * quarter_turns)
            rotated_fit = self.observer.fit_head(image, box)
            if rotated_fit and rotated_fit.face_confidence >= self.detector.min_head_confidence:
                face_fit = self.observer.observe_from_head(image, rotated_fit, 1).face_fit
                if face_fit and face_fit.confidence >= HIGH_CONFIDENCE:
                    return True
        return False

    def rescore(self, image: RgbdImage, box: HeadBox, scale_factor: float = 1.0) -> float | None:
        """Return the detector's score for the head in `box`, or None if it finds none there.

        The head is scaled to `scale_factor` times the size at which the score is most reliable.
        """
        head_size_px = scale_factor * self.detector.rescoring_head_size_px
        detections = search_near(self.detector, image.image, box, head_size_px)
        return max(
            (
                detection.score
                for detection in detections
                if compute_separation(detection.box, box) < _MAX_HEAD_SHIFT
            ),
            default=None,
        )
