"""Fitting one person near an initial position: the eyes where they show, or else the head."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gaze_ros.vision.head.boxes import HeadBox
from gaze_ros.vision.head.fit import HeadFit, fit_head
from gaze_ros.vision.head.model import HeadPoseModel
from gaze_ros.vision.observation import (
    Observation,
    blend_observations,
    compute_separation,
    compute_view_angle,
    observe_eyes,
    observe_head,
)
from gaze_ros.vision.regression.face_fit import (
    FaceAlignment,
    FaceFit,
    align_face,
    complete_fit,
    fit_face,
    refine_eyes,
)
from gaze_ros.vision.regression.inputs import EyePair, RgbdImage
from gaze_ros.vision.regression.model import PackedModel
from gaze_ros.vision.regression.state import EYE_DISTANCE_MM

HIGH_CONFIDENCE = 0.8
"""A landmark fit with this confidence is a face without further evidence."""
STILL_RUN_COUNT = 4
"""Perturbed starts for a face in a still image."""

_REFINEMENT_RUN_COUNT = 2
"""The plain and the mirrored start suffice to center the crop."""
_CONVERGED_DISPLACEMENT = 0.06
"""In eye distances. A fit that moves farther from its start may have stopped short of the eyes."""
_MAX_RESTART_COUNT = 2
_HANDOVER_START_DEG = 48.0
_HANDOVER_END_DEG = 68.0
"""View angles over which the estimate passes from the eyes, trained to 60°, to the head."""
_MIN_EYE_DISTANCE_PX = 10.0
"""Below this, the head stage gives a better pose than the landmarks do."""
_MAX_POSE_DISAGREEMENT_COSINE = 0.8
_MAX_BOX_DISAGREEMENT = 0.25
"""In head sizes. Beyond these two, uncertain landmarks have settled beside the eyes."""
_MIN_HEAD_CONFIDENCE = 0.5
_EYES_IN_HEAD_M = (
    np.array([[-18.0, -EYE_DISTANCE_MM / 2, -3.0], [-18.0, EYE_DISTANCE_MM / 2, -3.0]]) / 1000
)
"""From the sellion, along the face axes (forward, left, up)."""


@dataclass(frozen=True)
class Observer:
    """Runs the eye model and the head model. `run_count` is a number of perturbed starts."""

    model: PackedModel
    head_model: HeadPoseModel

    def fit_eyes(
        self, image: RgbdImage, eyes: EyePair, run_count: int, min_confidence: float
    ) -> FaceFit | None:
        """Return the landmark fit from approximate `eyes`, or None below `min_confidence`."""
        alignment = self._align_from(image, eyes, run_count)
        if not alignment or alignment.confidence < min_confidence:
            return None
        for _ in range(_MAX_RESTART_COUNT):
            eyes = alignment.compute_eyes()
            if eyes.is_near(alignment.initial_eyes, _CONVERGED_DISPLACEMENT):
                break
            restarted = self._align_from(image, eyes, run_count)
            if not restarted or restarted.confidence < alignment.confidence:
                break
            alignment = restarted
        return complete_fit(self.model, image, alignment)

    def _align_from(self, image: RgbdImage, eyes: EyePair, run_count: int) -> FaceAlignment | None:
        refined = refine_eyes(self.model, image, eyes, min(run_count, _REFINEMENT_RUN_COUNT))
        return align_face(self.model, image, refined, run_count) if refined else None

    def fit_head(self, image: RgbdImage, box: HeadBox) -> HeadFit | None:
        """Return the head fit from an approximate `box`, or None if that is outside the image."""
        depth = image.depth
        if depth and image.depth_scale != 1:
            depth = depth.rescale(image.depth_scale)
        return fit_head(self.head_model, image.image, depth, image.camera, box)

    def observe_given_eyes(self, image: RgbdImage, eyes: EyePair) -> Observation | None:
        """Return the face at a caller's `eyes`, whatever its confidence."""
        refined = refine_eyes(self.model, image, eyes, STILL_RUN_COUNT)
        if refined and refined.is_valid_in(image) and refined.overlaps_any([eyes]):
            eyes = refined
        face_fit = fit_face(self.model, image, eyes, STILL_RUN_COUNT, 0.0)
        return observe_eyes(face_fit, image.camera) if face_fit else None

    def observe_from_eyes(self, image: RgbdImage, face_fit: FaceFit) -> Observation:
        """Return the observation of `face_fit`. The head stage runs only if that is unreliable."""
        eyes = observe_eyes(face_fit, image.camera)
        is_reliable = (
            face_fit.confidence >= HIGH_CONFIDENCE
            and face_fit.fitted_eyes.size >= _MIN_EYE_DISTANCE_PX
            and compute_view_angle(eyes.face) <= _HANDOVER_START_DEG
        )
        head_fit = None if is_reliable else self.fit_head(image, eyes.box)
        if not head_fit or head_fit.confidence < _MIN_HEAD_CONFIDENCE:
            return eyes
        head = observe_head(head_fit, image)
        # The cascade has local minima beside the eyes, which the head's pose does not share.
        if face_fit.confidence < HIGH_CONFIDENCE and (
            better_fit := self._fit_eyes_of_head(image, head, 1, HIGH_CONFIDENCE)
        ):
            eyes = observe_eyes(better_fit, image.camera)
        return _combine(eyes, head)

    def observe_from_head(self, image: RgbdImage, head_fit: HeadFit, run_count: int) -> Observation:
        """Return the observation of `head_fit`, refined by the eyes if they can be fitted."""
        head = observe_head(head_fit, image)
        face_fit = self._fit_eyes_of_head(image, head, run_count, _MIN_HEAD_CONFIDENCE)
        return _combine(observe_eyes(face_fit, image.camera), head) if face_fit else head

    def _fit_eyes_of_head(
        self, image: RgbdImage, head: Observation, run_count: int, min_confidence: float
    ) -> FaceFit | None:
        """Return the landmark fit from where the pose of `head` puts the eyes, if they can show."""
        if compute_view_angle(head.face) >= _HANDOVER_END_DEG:
            return None
        sellion, rotation = head.face.origin, head.face.head_rotation
        ray = sellion / np.linalg.norm(sellion)
        foreshortening = math.sqrt(1 - float(rotation[:, 1] @ ray) ** 2)
        eyes = EyePair(image.camera.project(sellion + _EYES_IN_HEAD_M @ rotation.T), foreshortening)
        if eyes.size < _MIN_EYE_DISTANCE_PX:
            return None
        face_fit = self.fit_eyes(image, eyes, run_count, min_confidence)
        return face_fit if face_fit and face_fit.fitted_eyes.overlaps_any([eyes]) else None


def _combine(eyes: Observation, head: Observation) -> Observation:
    """Return `eyes` for a frontal view, `head` for a profile, and a blend in between."""
    assert eyes.face_fit is not None
    cosine = eyes.face.head_rotation[:, 0] @ head.face.head_rotation[:, 0]
    is_consistent = (
        cosine >= _MAX_POSE_DISAGREEMENT_COSINE
        and compute_separation(eyes.box, head.box) <= _MAX_BOX_DISAGREEMENT
    )
    is_confident = eyes.face.confidence >= HIGH_CONFIDENCE
    if eyes.face_fit.fitted_eyes.size < _MIN_EYE_DISTANCE_PX or not (is_consistent or is_confident):
        return head
    view_angle = (compute_view_angle(eyes.face) + compute_view_angle(head.face)) / 2
    eye_weight = (_HANDOVER_END_DEG - view_angle) / (_HANDOVER_END_DEG - _HANDOVER_START_DEG)
    return blend_observations(eyes, head, min(eye_weight, 1.0)) if eye_weight > 0 else head
