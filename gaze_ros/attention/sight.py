"""The gaze ray of one person in one frame: the input of attention tracking."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.face import Face

_HEAD_ONLY_SIGMA_DEG = 20.0
_RIM_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_UNIT_CIRCLE = np.stack([np.cos(_RIM_ANGLES), np.sin(_RIM_ANGLES)], axis=1)


class Sight(NamedTuple):
    """A gaze ray with its uncertainty, in the optical frame. `origin` is (3,) meters."""

    id: str
    origin: FloatArray
    axes: FloatArray
    """(3, 3) rotation whose last column is the gaze direction."""
    covariance: FloatArray
    """(2, 2) square degrees along the first two axes."""
    openness: float = 1.0
    """The openness of the more open eye, from 0 to 1; NaN if unknown."""
    surface_distance: float = 0.0
    """Meters along the gaze to the depth image's surface; 0 for none."""

    @classmethod
    def of(cls, face: Face, surface_distance: float = 0.0) -> Sight:
        """Return the gaze ray of `face`, with `surface_distance` in meters."""
        openness = float(np.fmax(*face.openness))
        axes = face.gaze_rotation
        return cls(str(face.id), face.origin, axes, face.covariance, openness, surface_distance)

    @property
    def sigma(self) -> float:
        """The square root of the covariance's trace, in degrees."""
        return math.sqrt(self.covariance[0, 0] + self.covariance[1, 1])

    @property
    def is_head_only(self) -> bool:
        """Whether `sigma` is so large that the ray is only the head direction."""
        return self.sigma >= _HEAD_ONLY_SIGMA_DEG

    def compute_cone_rim(self, length: float) -> FloatArray:
        """Return (16, 3) points on the uncertainty cone, `length` meters along the gaze.

        The half angle of an isotropic cone is sigma.
        """
        variances, eigenvectors = np.linalg.eigh(2 * self.covariance)
        widths = np.tan(np.radians(np.sqrt(variances.clip(0, 60**2))))
        lateral_offsets = (_UNIT_CIRCLE * widths) @ eigenvectors.T @ self.axes[:, :2].T
        return self.origin + length * (self.axes[:, 2] + lateral_offsets)
