"""Head pose, gaze target, and the resulting eyelid deformation."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from gaze_ros.geometry.rotations import (
    angles_to_direction,
    angles_to_rotation,
    direction_to_angles,
    normalize_vectors,
)
from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.synthesis.people.person import Person
from gaze_ros.type_aliases import FloatArray

HEAD_RANGE_DEG = np.array([60.0, 50.0])
"""Maximum absolute yaw and pitch relative to the camera."""
EYE_RANGE_DEG = np.array([[-42.0, -46.0], [42.0, 30.0]])
"""Minimum and maximum (yaw, pitch) relative to the head."""
BLINK_PROBABILITY = 0.1

_TABLE_GAZE_PROBABILITY = 0.2
_TABLE_GAZE_RANGE_DEG = ((-50.0, -72.0), (50.0, -22.0))
"""Minimum and maximum (yaw, pitch) relative to the camera."""
_LID_CLOSURE_SIGMA = 0.12
"""Standard deviation of the closure of open eyes, so that it does not imply a downward gaze."""
_BLINK_TRAVEL_MM = 7.7
_LENS_TO_PIVOT_MM = 27.0
# Per expression: blend shapes, probability and maximum weight.
_EXPRESSIONS = (
    (("mouthSmile_L", "mouthSmile_R", "cheekRaiser_L", "cheekRaiser_R"), 0.2, 0.8),
    (("browDown_L", "browDown_R"), 0.2, 0.8),
    (("browInnerUp_L", "browInnerUp_R", "browOuterUp_L", "browOuterUp_R"), 0.25, 0.8),
    (("eyeSquint_L", "eyeSquint_R"), 0.25, 0.7),
    (("eyeWide_L", "eyeWide_R"), 0.2, 0.5),
    (("noseSneer_L", "noseSneer_R"), 0.05, 0.5),
)


@dataclass(frozen=True)
class Pose:
    """A person's head pose, fixation point and expression in one frame."""

    rotation: FloatArray
    """(3, 3) rotation from the head frame to the camera frame."""
    position: FloatArray
    """The sellion in the camera frame, in millimeters."""
    target: FloatArray
    """The fixation point of both eyes in the camera frame, in millimeters."""
    blink: float = 0.0
    expression: dict[str, float] = field(default_factory=dict)

    def to_camera(self, points: FloatArray) -> FloatArray:
        """Transform (..., 3) `points` from the head frame to the camera frame."""
        return points @ self.rotation.T + self.position

    def to_head(self, points: FloatArray) -> FloatArray:
        """Transform (..., 3) `points` from the camera frame to the head frame."""
        return (points - self.position) @ self.rotation


def sample_pose(person: Person, anchor: FloatArray, rng: np.random.Generator) -> Pose:
    """Return a random pose with the head-frame point `anchor` on the optical axis.

    A fraction of the gazes is directed near the camera, as when looking at a robot, and another
    at a table.
    """
    position = np.array([0.0, 0.0, np.exp(rng.uniform(np.log(270), np.log(2500)))])
    is_table_gaze = rng.random() < _TABLE_GAZE_PROBABILITY
    while True:
        head_angles, gaze = _sample_table_gaze(rng) if is_table_gaze else _sample_free_gaze(rng)
        rotation = angles_to_rotation(head_angles[0], head_angles[1], rng.normal(0, 8))
        eye_angles = direction_to_angles(gaze @ rotation)
        is_in_range = (EYE_RANGE_DEG[0] < eye_angles).all() and (
            eye_angles < EYE_RANGE_DEG[1]
        ).all()
        if is_in_range and (np.abs(head_angles) < HEAD_RANGE_DEG).all() and gaze[2] < -0.2:
            break
    target_distance = np.clip(position[2] * np.exp(rng.normal(0.2, 0.5)), 250, 6000)
    position = position - rotation @ anchor
    target = position + rotation @ person.shape[-2:].mean(axis=0) + target_distance * gaze
    expression = {}
    for shapes, probability, max_weight in _EXPRESSIONS:
        if rng.random() < probability:
            expression.update(dict.fromkeys(shapes, max_weight * rng.random() ** 1.5))
    blinking = rng.random() < BLINK_PROBABILITY
    blink = min(1.0, rng.uniform(0.2, 1.4)) if blinking else abs(rng.normal(0, _LID_CLOSURE_SIGMA))
    return Pose(rotation, position, target, blink, expression)


def _sample_free_gaze(rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """Return the (2,) head yaw and pitch in degrees, and a (3,) gaze vector."""
    is_normal = rng.random() < 0.8
    head_angles = rng.normal(0, (27, 16)) if is_normal else rng.uniform(-1, 1, 2) * HEAD_RANGE_DEG
    if rng.random() < 0.35:
        return head_angles, angles_to_direction(*rng.normal((0, -3), (18, 16)))
    sigma_deg = (13, 11) if rng.random() < 0.3 else (24, 21)
    gaze_in_head = angles_to_direction(*rng.normal((0, -3), sigma_deg))
    return head_angles, angles_to_rotation(*head_angles) @ gaze_in_head


def _sample_table_gaze(rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """As `_sample_free_gaze`, for an object on a table. The head does part of the rotation."""
    gaze_angles = rng.uniform(*_TABLE_GAZE_RANGE_DEG)
    head_angles = gaze_angles * rng.uniform(0.15, 0.85) + rng.normal(0, (10, 5))
    return head_angles, angles_to_direction(*gaze_angles)


def compute_eye_gazes(person: Person, pose: Pose) -> FloatArray:
    """Return the (2, 3) unit gaze vectors of the eyes, in the head frame."""
    return normalize_vectors(pose.to_head(pose.target) - person.shape[-2:])


def compute_eye_angles(person: Person, pose: Pose) -> FloatArray:
    """Return the (2, 2) yaw and pitch of the eyeballs in degrees, including lens refraction."""
    power = person.glasses.power if person.glasses else 0.0
    return direction_to_angles(compute_eye_gazes(person, pose)) / (1 - power * _LENS_TO_PIVOT_MM)


def compute_posed_shape(head: HeadModel, person: Person, pose: Pose) -> FloatArray:
    """Return the (N, 3) vertices of `person` with the expression, gaze and blink of `pose`."""
    weights = {"mouthShrugLower": 0.25, **pose.expression}
    up_gain, down_gain, lower_lid_gain, sideways_gain = person.lid_gains
    angles = compute_eye_angles(person, pose)
    for side, inward, (yaw, pitch) in zip("RL", (1, -1), angles, strict=True):
        downward_gaze = max(-pitch, 0) / 33
        weights[f"eyeLookUp_{side}"] = up_gain * max(pitch, 0) / 20
        weights[f"eyeLookDown_{side}"] = down_gain * downward_gaze
        weights[f"eyeSquint_{side}"] = (
            weights.get(f"eyeSquint_{side}", 0) - lower_lid_gain * downward_gaze
        )
        weights[f"eyeLook{'In' if yaw * inward > 0 else 'Out'}_{side}"] = (
            sideways_gain * abs(yaw) / 45
        )
    shape = person.shape.copy()
    for name, weight in weights.items():
        if weight:
            shape += np.float32(weight) * head.expressions[name]
    for side, lids in zip("RL", head.lid_points, strict=True):
        aperture_height = max(shape[lids[6], 1] - shape[lids[2], 1], 0)
        shape += (
            np.float32(pose.blink * aperture_height / _BLINK_TRAVEL_MM)
            * head.expressions[f"eyeBlink_{side}"]
        )
    return shape
