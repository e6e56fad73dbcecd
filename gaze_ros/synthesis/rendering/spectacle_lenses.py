"""Refraction, attenuation and reflection by spectacle lenses."""

from __future__ import annotations

import cv2
import numpy as np

from gaze_ros.geometry.interpolation import sample_bilinear
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray

MAX_LENS_DISTANCE_MM = 60.0
"""Distance behind a lens at which the refractive displacement is clamped."""


@kernel
def render_lens(
    image: FloatArray,
    depth: FloatArray,
    outline: FloatArray,
    outline_exponent: float,
    power: float,
    transmission: float,
    reflection: FloatArray,
) -> None:
    """Apply a lens to one `image` plane, in place.

    `outline` is (3, 3): the screen coordinates of the lens center, then its two semi-axes.
    `outline_exponent`, `power` and `transmission` are as in `SpectacleLens` and `Glasses`.
    """
    source_image = image.copy()
    clamped_depth = np.minimum(depth, np.float32(1e4))
    center = outline[0]
    x_axis = outline[1]
    y_axis = outline[2]
    area = x_axis[0] * y_axis[1] - x_axis[1] * y_axis[0]
    extent_x = abs(x_axis[0]) + abs(y_axis[0])
    extent_y = abs(x_axis[1]) + abs(y_axis[1])
    steps = np.linspace(0, 1, 65)
    half_height = (1 - steps**outline_exponent) ** (1 / outline_exponent)
    reflection_center = (len(reflection) - 1) / 2
    for y in range(max(int(center[1] - extent_y), 0), min(int(center[1] + extent_y), len(image))):
        left = max(int(center[0] - extent_x), 0)
        for x in range(left, min(int(center[0] + extent_x), image.shape[1])):
            dx = x - center[0]
            dy = y - center[1]
            u = (dx * y_axis[1] - dy * y_axis[0]) / area
            v = (dy * x_axis[0] - dx * x_axis[1]) / area
            if abs(u) >= 1 or abs(v) > half_height[int(abs(u) * 64 + 0.5)]:
                continue
            lens_depth = center[2] + u * x_axis[2] + v * y_axis[2]
            if lens_depth < depth[y, x]:
                source_x = float(x)
                source_y = float(y)
                for _ in range(2):
                    lens_distance = min(
                        abs(sample_bilinear(clamped_depth, source_x, source_y) - lens_depth),
                        MAX_LENS_DISTANCE_MM,
                    )
                    source_x = x - dx * power * lens_distance
                    source_y = y - dy * power * lens_distance
                transmitted = sample_bilinear(source_image, source_x, source_y)
                reflected = sample_bilinear(
                    reflection, (u + 1) * reflection_center, (v + 1) * reflection_center
                )
                image[y, x] = np.sqrt((transmitted * transmission) ** 2 + reflected**2)


def sample_reflection(rng: np.random.Generator) -> FloatArray:
    """Return a (32, 32) reflection map: a uniform term plus random windows and light sources."""
    reflection = np.full((32, 32), 0.3 * rng.random() ** 2, np.float32)
    for _ in range(rng.poisson(1.0)):
        (x, y) = rng.integers(0, 28, 2)
        (width, height) = rng.integers(2, 16, 2)
        is_small = width * height < 30
        reflection[y : y + height, x : x + width] += rng.uniform(0.05, 0.9 if is_small else 0.35)
    if rng.random() < 0.4:
        environment = cv2.resize(rng.random(rng.integers(3, 14, 2), np.float32), (32, 32))
        reflection += rng.uniform(0.05, 0.3) * environment
    return cv2.GaussianBlur(reflection, (0, 0), rng.uniform(0.3, 1.2))
