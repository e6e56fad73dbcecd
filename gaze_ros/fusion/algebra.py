"""Vectors and quaternions as tuples. At these sizes a NumPy or kernel call costs more."""

from __future__ import annotations

import math
from collections.abc import Iterable

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
"""A unit quaternion: x, y, z, w."""


def rotate_vector(rotation: Quaternion, vector: Vector) -> Vector:
    """Return `vector` rotated by `rotation`."""
    x, y, z, w = rotation
    a, b, c = vector
    u, v, t = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return a + w * u + y * t - z * v, b + w * v + z * u - x * t, c + w * t + x * v - y * u


def multiply_quaternions(left: Quaternion, right: Quaternion) -> Quaternion:
    """Return the rotation that applies `right`, then `left`."""
    x, y, z, w = left
    a, b, c, d = right
    return (
        w * a + x * d + y * c - z * b,
        w * b - x * c + y * d + z * a,
        w * c + x * b - y * a + z * d,
        w * d - x * a - y * b - z * c,
    )


def invert_quaternion(rotation: Quaternion) -> Quaternion:
    """Return the inverse of `rotation`."""
    x, y, z, w = rotation
    return -x, -y, -z, w


def normalize_quaternion(x: float, y: float, z: float, w: float) -> Quaternion:
    """Return the quaternion scaled to unit norm, with w >= 0."""
    norm = math.copysign(math.hypot(x, y, z, w), w)
    return x / norm, y / norm, z / norm, w / norm


def solve_ray_system(diagonal: float, terms: Iterable[tuple[float, Vector]], rhs: Vector) -> Vector:
    """Solve `(diagonal * I + sum(scale * outer(ray, ray))) @ x = rhs` for (scale, ray) `terms`."""
    xx = yy = zz = diagonal
    xy = xz = yz = 0.0
    for scale, (x, y, z) in terms:
        xx += scale * x * x
        yy += scale * y * y
        zz += scale * z * z
        xy += scale * x * y
        xz += scale * x * z
        yz += scale * y * z
    # The cofactors of the symmetric matrix.
    a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    determinant = xx * a + xy * b + xz * c
    x, y, z = rhs[0] / determinant, rhs[1] / determinant, rhs[2] / determinant
    return a * x + b * y + c * z, b * x + d * y + e * z, c * x + e * y + f * z
