"""One person in one image: the eye fit and the head fit, combined into one `Face`."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.detection.search import Rectangle
from gaze_ros.vision.face import EYE_IN_HEAD_COVARIANCE, Face
from gaze_ros.vision.head.anatomy import HEAD_HEIGHT_MM
from gaze_ros.vision.head.boxes import HeadBox, project_head_box
from gaze_ros.vision.head.fit import HeadFit
from gaze_ros.vision.regression.camera_frame import FACE_OUTLINE_MM, create_face
from gaze_ros.vision.regression.face_fit import FaceFit
from gaze_ros.vision.regression.inputs import RgbdImage
from gaze_ros.vision.rejections import Rejection

_FACE_CENTER_BEHIND_SELLION_M = 0.043
_MIN_SEPARATION = 0.4
"""In head sizes. Two boxes that are closer show the same head."""


@dataclass(slots=True, eq=False)
class Observation:
    """At least one of `face_fit` and `head_fit` is set."""

    face: Face
    """With id 0. Without depth, its distance is that of an average head."""
    box: HeadBox
    face_fit: FaceFit | None
    head_fit: HeadFit | None
    size_ratio: float | None
    """The size that depth gives, relative to an average adult's. None without depth."""
    depth_rejection: Rejection | None
    """Why the depth image was not used, if there is one."""
    has_high_score: bool = False
    """It comes from a detection that reached `Detector.high_score`."""

    @property
    def is_planar(self) -> bool:
        """Whether depth shows a poster or a screen."""
        return self.depth_rejection is Rejection.PLANAR

    def overlaps(self, box: HeadBox) -> bool:
        """Return whether `box` lies on the same head."""
        return compute_separation(self.box, box) < _MIN_SEPARATION


def compute_separation(first: HeadBox, second: HeadBox) -> float:
    """Return the distance between two boxes' centers, in units of their mean size."""
    return 2 * math.dist(first.center_px, second.center_px) / (first.size_px + second.size_px)


def compute_view_angle(face: Face) -> float:
    """Return the degrees between the head's direction and the direction to the camera."""
    x, y, z = face.origin.tolist()
    (forward_x, _, _), (forward_y, _, _), (forward_z, _, _) = face.head_rotation.tolist()
    cosine = -(forward_x * x + forward_y * y + forward_z * z) / math.hypot(x, y, z)
    return math.degrees(math.acos(min(max(cosine, -1.0), 1.0)))


def observe_eyes(face_fit: FaceFit, camera: Camera) -> Observation:
    """Return the observation of a face whose landmarks were fitted."""
    face, size_ratio = create_face(face_fit), face_fit.size
    box = project_head_box(camera, face.origin, face.head_rotation, size_ratio or 1.0)
    return Observation(face, box, face_fit, None, size_ratio, face_fit.depth.rejection)


def observe_head(head_fit: HeadFit, image: RgbdImage) -> Observation:
    """Return the observation of a head without landmarks, whose gaze is its direction."""
    (pitch_variance, cross_term), (_, yaw_variance) = head_fit.rotation_covariance[1:, 1:].tolist()
    covariance = EYE_IN_HEAD_COVARIANCE + np.array(
        [[yaw_variance, -cross_term], [-cross_term, pitch_variance]]
    )
    face = Face(
        id=0,
        box=_compute_face_box(head_fit, image.camera),
        pupils=np.full((2, 2), np.nan),
        eyelids=np.full((2, 8, 2), np.nan),
        origin=head_fit.sellion,
        gaze=head_fit.rotation[:, 0].copy(),
        sigma=math.sqrt(covariance.trace()),
        covariance=covariance,
        head_rotation=head_fit.rotation,
        openness=np.full(2, np.nan),
        confidence=head_fit.confidence,
        depth_used=head_fit.depth_used,
        eyes_seen=False,
    )
    if head_fit.depth_used or image.depth is None:
        return Observation(face, head_fit.box, None, head_fit, head_fit.size_ratio, None)
    rejection = Rejection.DEPTH_SIZE if head_fit.size_ratio else Rejection.DEPTH_MISSING
    rejection = Rejection.PLANAR if head_fit.is_planar else rejection
    return Observation(face, head_fit.box, None, head_fit, None, rejection)


def blend_observations(eyes: Observation, head: Observation, eye_weight: float) -> Observation:
    """Return `eyes` with its gaze and head pose moved towards `head`'s by 1 - `eye_weight`."""

    def blend(eye_value: FloatArray, head_value: FloatArray) -> FloatArray:
        return eye_weight * eye_value + (1 - eye_weight) * head_value

    left, _, right = np.linalg.svd(blend(eyes.face.head_rotation, head.face.head_rotation))
    head_rotation = left @ right
    gaze = blend(eyes.face.gaze, head.face.gaze) if eyes.face.eyes_seen else head_rotation[:, 0]
    covariance = blend(eyes.face.covariance, head.face.covariance)
    face = replace(
        eyes.face,
        gaze=gaze / np.linalg.norm(gaze),
        sigma=math.sqrt(covariance.trace()),
        covariance=covariance,
        head_rotation=head_rotation,
    )
    if head.face.depth_used and not eyes.face.depth_used:
        face = replace(face, origin=head.face.origin, depth_used=True)
        return replace(head, face=face, face_fit=eyes.face_fit)
    return replace(eyes, face=face, head_fit=head.head_fit)


def _compute_face_box(head_fit: HeadFit, camera: Camera) -> Rectangle:
    center = head_fit.sellion - _FACE_CENTER_BEHIND_SELLION_M * head_fit.rotation[:, 0]
    axis = head_fit.box.size_px / HEAD_HEIGHT_MM * np.exp(1j * math.radians(head_fit.box.roll_deg))
    outline = complex(*camera.project(center[None])[0]) + axis * FACE_OUTLINE_MM
    left, top = float(outline.real.min()), float(outline.imag.min())
    return left, top, float(outline.real.max()) - left, float(outline.imag.max()) - top
