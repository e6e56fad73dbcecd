"""Eyeball geometry and texture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gaze_ros.synthesis.noise import generate_smooth_noise
from gaze_ros.type_aliases import FloatArray

KAPPA_DEG = 4.0
"""Angle in degrees by which the optical axis points temporally from the visual axis."""
PUPIL_ROTATION_RADIUS_MM = 10.2
"""Distance from the eyeball center to the entrance pupil."""
TEXTURE_RADIUS_MM = 13.0
"""Distance from the center of `Eyes.texture` to its edge."""

# The center of rotation is 15.3 mm behind the cornea for yaw and 12.5 mm for pitch (Ophthalmic
# Physiol Opt 42:376, 2022). The eyeball center is at 12.9 mm.
TRANSLATION_MM = (2.4, -0.4)
_TEXTURE_SIZE_PX = 78
_BROWN = np.array([0.07, 0.11, 0.19])
_LIGHT_IRISES = np.array([[0.48, 0.42, 0.34], [0.26, 0.36, 0.33], [0.16, 0.28, 0.38]])


@dataclass(frozen=True)
class Eyes:
    """The parameters that a person's two eyeballs have in common."""

    texture: FloatArray
    """BGR from 0 to 1: the eyeball viewed along its axis, without the pupil."""
    iris_radius: float
    size: float
    """Relative to an average eyeball."""
    translation_mm: FloatArray
    """Translation of the eyeball along x and y, per unit of the gaze vector."""


def sample_eyes(iris_radius: float, skin_color: FloatArray, rng: np.random.Generator) -> Eyes:
    """Return random eyes with `iris_radius` in mm, and colors correlated with `skin_color`."""
    y, x = (np.mgrid[:_TEXTURE_SIZE_PX, :_TEXTURE_SIZE_PX] - (_TEXTURE_SIZE_PX - 1) / 2) * (
        2 * TEXTURE_RADIUS_MM / _TEXTURE_SIZE_PX
    )
    radius = np.hypot(x, y * rng.uniform(1.0, 1.08))[..., None] / iris_radius
    skin_level = float(skin_color.mean())
    if rng.random() < (0.45 if skin_level > 0.45 else 0.1):
        color = _LIGHT_IRISES[rng.integers(3)] * rng.uniform(0.65, 1.25)
    else:
        color = _BROWN * rng.uniform(0.6, 2.2)

    def sample_noise(cell_count: int) -> FloatArray:
        return generate_smooth_noise(x.shape, cell_count, rng)[..., None]

    radial_pattern = np.interp(
        np.arctan2(y, x), np.linspace(-np.pi, np.pi, 50), rng.normal(size=50)
    )
    iris = color * (1 + 0.1 * radial_pattern[..., None] + 0.08 * sample_noise(24))
    iris *= 1 + rng.uniform(-0.4, 0.15) * np.exp(-(((radius - 0.4) / 0.22) ** 2))
    iris *= 1 - rng.uniform(0.1, 0.6) * np.exp(-(((radius - 0.95) / 0.15) ** 2))
    sclera_level = (0.5 + 0.42 * skin_level) * rng.uniform(0.8, 1.25)
    sclera = (
        sclera_level * np.array([0.93, 0.95, 1.0]) * (1 + rng.uniform(0, 0.05) * sample_noise(14))
    )
    limbus = 1 / (1 + np.exp((1 - radius) / rng.uniform(0.02, 0.07)))
    texture = (iris + limbus * (sclera - iris)).astype(np.float32)
    return Eyes(texture, iris_radius, float(rng.normal(1.0, 0.03)), rng.normal(TRANSLATION_MM, 0.5))
