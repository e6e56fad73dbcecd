"""A personal calibration profile and its gaze correction."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.geometry.rotations import angles_to_direction, create_basis, direction_to_angles
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.face import Face

EXTRAPOLATION_MARGIN_DEG = 15.0
"""How far `Profile.limits` extend beyond the inputs that were seen in calibration."""
_FADE_WIDTH_DEG = 10.0
"""The feature correction and the reduction of sigma fade to zero over this much of the margin."""
_SUCCESSOR_MODEL_IDS = {"68d0cbe7e660": "20e57fe32e49"}
"""The id of release 0.3.0's model, and of the shipped model, to which its profiles also apply.

Both share the cascade, and a person's offset is nearly the same in both.
"""


def compute_view_axes(origin: FloatArray, head_rotation: FloatArray) -> FloatArray:
    """Return the (3, 3) view frame: z from the camera to `origin`, x rolled with the head.

    Angles in this frame depend on the face's appearance, and not on its position in the image.
    """
    view_direction = origin / math.hypot(*origin)
    forward = head_rotation[:, 0]
    left = head_rotation[:, 1]
    # The head's left axis after the minimal rotation that makes the head face the camera.
    denominator = max(1 - float(forward @ view_direction), 1e-6)
    x_axis = left + (left @ view_direction) * (forward - view_direction) / denominator
    return create_basis(view_direction, x_axis)


def compute_view_angles(directions: FloatArray, axes: FloatArray) -> FloatArray:
    """Return (..., 2) yaw and pitch in degrees of `directions` in the view frame `axes`."""
    return direction_to_angles(directions @ axes)


@dataclass(frozen=True, eq=False)
class FeatureCorrection:
    """A bounded linear correction from `Face.embedding`, which is added to the affine one."""

    offset: FloatArray
    """(2,) degrees of yaw and pitch."""
    slopes: FloatArray
    """(2, 4) degrees for each degree of a `Profile` input."""
    weights: FloatArray
    """(2, features) degrees for each unit of an embedding component."""
    max_angle: float
    """A longer correction is scaled down to this many degrees."""

    def predict(self, inputs: FloatArray, embeddings: FloatArray) -> FloatArray:
        """Return (..., 2) degrees for (..., 4) `inputs` and (..., features) `embeddings`."""
        if embeddings.shape[-1] != self.weights.shape[1]:
            raise InputError(
                f"the profile has {self.weights.shape[1]} feature weights per axis, but the model "
                f"gives {embeddings.shape[-1]} features; calibrate again"
            )
        correction = self.offset + inputs @ self.slopes.T + embeddings @ self.weights.T
        angle = np.hypot(correction[..., :1], correction[..., 1:])
        return correction * (self.max_angle / np.maximum(angle, self.max_angle))


@dataclass(frozen=True, eq=False)
class Profile:
    """A gaze correction. Its four inputs are the view angles of the gaze, then of the head."""

    offset: FloatArray
    """(2,) degrees that are added to the gaze's yaw and pitch."""
    slopes: FloatArray
    """(2, 4) degrees that are added for each degree of an input."""
    limits: FloatArray
    """(2, 4) minimum and maximum inputs; the affine correction is constant beyond them."""
    model_id: str = ""
    """The `GazeEstimator.model_id` that it was calibrated with; empty if unknown."""
    name: str = ""
    """The name or path that it was loaded by."""
    features: FeatureCorrection | None = None
    """None for an angle-only profile."""
    sigma_before: float = 1.0
    """The median uncorrected `Face.sigma` during calibration, in degrees."""
    sigma_after: float = 1.0
    """What `sigma_before` is reduced to. With equal values, `Face.sigma` is unchanged."""

    def validate_model(self, model_id: str) -> None:
        """Raise `InputError` if `model_id` and the profile's are known and incompatible."""
        compatible_ids = (self.model_id, _SUCCESSOR_MODEL_IDS.get(self.model_id))
        if model_id and self.model_id and model_id not in compatible_ids:
            raise InputError(
                f"the profile {self.name!r} was calibrated with model {self.model_id}, but the "
                f"gaze comes from model {model_id}; calibrate again, or use the profile's model"
            )

    def get_warning(self) -> str:
        """Return the warning for a profile whose model is unknown; empty for any other."""
        if self.model_id:
            return ""
        return (
            f"the profile {self.name!r} does not record its model, so it is applied unchecked, "
            "and is wrong if the model has changed since; calibrate again to record the model"
        )

    def correct_angles(
        self, inputs: FloatArray, embeddings: FloatArray | None = None
    ) -> FloatArray:
        """Return the corrected (..., 2) yaw and pitch for (..., 4) `inputs`, all in degrees.

        Without (..., features) `embeddings`, only the affine correction is applied.
        """
        clipped = np.minimum(np.maximum(inputs, self.limits[0]), self.limits[1])
        angles = inputs[..., :2] + self.offset + clipped @ self.slopes.T
        if self.features is None or embeddings is None:
            return angles
        return angles + self._compute_fade(inputs) * self.features.predict(inputs, embeddings)

    def correct(self, face: Face) -> Face:
        """Return `face` with its gaze, sigma and covariance corrected, if its eyes were seen.

        Raises `InputError` if `face` comes from another model than the profile's.
        """
        self.validate_model(face.model_id)
        if not (face.eyes_seen or face.held_weight):
            return face
        axes = compute_view_axes(face.origin, face.head_rotation)
        inputs = compute_view_angles(np.array([face.gaze, face.head_rotation[:, 0]]), axes).ravel()
        gaze = axes @ angles_to_direction(*self.correct_angles(inputs, face.embedding))
        if not face.eyes_seen:
            # The gaze that is held through a blink keeps its correction.
            gaze = face.gaze + face.held_weight * (gaze - face.gaze)
            return replace(face, gaze=gaze / np.linalg.norm(gaze))
        if self.sigma_after >= self.sigma_before or (self.features and face.embedding is None):
            return replace(face, gaze=gaze)
        # The removed variance is a constant, so a sigma that blur has widened stays wide.
        removed_variance = self.sigma_before**2 - self.sigma_after**2
        removed_fraction = removed_variance / max(face.sigma, self.sigma_before) ** 2
        variance_scale = 1 - self._compute_fade(inputs).item() * removed_fraction
        return replace(
            face,
            gaze=gaze,
            sigma=face.sigma * math.sqrt(variance_scale),
            covariance=face.covariance * variance_scale,
        )

    def _compute_fade(self, inputs: FloatArray) -> FloatArray:
        """Return (..., 1) weights: 1 for `inputs` in the calibrated range, 0 beyond `limits`."""
        distances = np.minimum(inputs - self.limits[0], self.limits[1] - inputs)
        fade = distances.min(axis=-1, keepdims=True) / _FADE_WIDTH_DEG
        return np.minimum(np.maximum(fade, 0.0), 1.0)


def warm_up() -> None:
    """Compile or load the kernel now, so that the first corrected gaze is not late."""
    compute_view_axes(np.array([0.0, 0.0, 1.0]), np.eye(3))
