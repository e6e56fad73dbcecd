"""Lens distortion kernels.

`intrinsics` is `Camera.intrinsics`: fx, fy, cx, cy, fisheye and 8 distortion coefficients.
"""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.geometry.vectors import Vector, to_vector
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray

_MAX_NEWTON_STEPS = 20
_TOLERANCE_PX = 1e-4
_FINITE_DIFFERENCE_STEP = 1e-6


@kernel
def ray_to_pixel(intrinsics: FloatArray, x: float, y: float) -> tuple[float, float]:
    """Return the pixel (u, v) of the point (`x`, `y`, 1) in the optical frame."""
    radius_squared = x * x + y * y
    if intrinsics[4]:
        radius = math.sqrt(radius_squared) + 1e-12
        angle = math.atan(radius)
        angle_squared = angle * angle
        gain = (
            angle
            / radius
            * (
                1
                + angle_squared
                * (
                    intrinsics[5]
                    + angle_squared
                    * (
                        intrinsics[6]
                        + angle_squared * (intrinsics[7] + angle_squared * intrinsics[8])
                    )
                )
            )
        )
        distorted_x = x * gain
        distorted_y = y * gain
    else:
        gain = 1 + radius_squared * (
            intrinsics[5] + radius_squared * (intrinsics[6] + radius_squared * intrinsics[9])
        )
        gain /= 1 + radius_squared * (
            intrinsics[10] + radius_squared * (intrinsics[11] + radius_squared * intrinsics[12])
        )
        distorted_x = (
            x * gain + 2 * intrinsics[7] * x * y + intrinsics[8] * (radius_squared + 2 * x * x)
        )
        distorted_y = (
            y * gain + 2 * intrinsics[8] * x * y + intrinsics[7] * (radius_squared + 2 * y * y)
        )
    return intrinsics[0] * distorted_x + intrinsics[2], intrinsics[1] * distorted_y + intrinsics[3]


@kernel
def point_to_pixel(intrinsics: FloatArray, point: Vector) -> tuple[float, float]:
    """Return the pixel (u, v) of `point` in the optical frame."""
    return ray_to_pixel(intrinsics, point[0] / point[2], point[1] / point[2])


@kernel
def points_to_pixels(intrinsics: FloatArray, points: FloatArray) -> FloatArray:
    """Project (N, 3) `points` in the optical frame to (N, 2) pixels."""
    pixels = np.empty((len(points), 2))
    for i in range(len(points)):
        pixels[i, 0], pixels[i, 1] = point_to_pixel(intrinsics, to_vector(points[i]))
    return pixels


@kernel
def pixel_to_ray(intrinsics: FloatArray, pixel_u: float, pixel_v: float) -> Vector:
    """Return the point at z = 1 that projects to a pixel.

    Uses Newton's method, which stops where the distortion model is no longer invertible.
    """
    x = (pixel_u - intrinsics[2]) / intrinsics[0]
    y = (pixel_v - intrinsics[3]) / intrinsics[1]
    for _ in range(_MAX_NEWTON_STEPS):
        u, v = ray_to_pixel(intrinsics, x, y)
        residual_u = pixel_u - u
        residual_v = pixel_v - v
        if abs(residual_u) + abs(residual_v) < _TOLERANCE_PX:
            break
        u_x, v_x = ray_to_pixel(intrinsics, x + _FINITE_DIFFERENCE_STEP, y)
        u_y, v_y = ray_to_pixel(intrinsics, x, y + _FINITE_DIFFERENCE_STEP)
        u_x, v_x, u_y, v_y = u_x - u, v_x - v, u_y - u, v_y - v
        determinant = (u_x * v_y - u_y * v_x) / _FINITE_DIFFERENCE_STEP
        if not determinant > 1e-3 * _FINITE_DIFFERENCE_STEP * intrinsics[0] * intrinsics[1]:
            break
        x += (v_y * residual_u - u_y * residual_v) / determinant
        y += (u_x * residual_v - v_x * residual_u) / determinant
    return x, y, 1.0


@kernel
def pixels_to_rays(intrinsics: FloatArray, pixels: FloatArray) -> FloatArray:
    """Unproject (N, 2) `pixels` to (N, 3) points at z = 1."""
    rays = np.empty((len(pixels), 3))
    for i in range(len(pixels)):
        rays[i, 0], rays[i, 1], rays[i, 2] = pixel_to_ray(intrinsics, pixels[i, 0], pixels[i, 1])
    return rays
