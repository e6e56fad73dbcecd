"""Ray intersection with shapes, in each shape's local frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gaze_ros.attention.targets import SHAPES, Target
from gaze_ros.geometry.vectors import ZERO, Vector, add_scaled, cross, dot, to_vector
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray, IntArray

SPHERE, BOX, SCREEN, MESH = range(len(SHAPES))

_SAMPLE_PAIR_COUNT = 16
_LOW_DISCREPANCY_STEPS = 1.2207440846 ** -np.arange(1, 4)
"""Multiples of these, modulo 1, fill a cube uniformly."""
_CUBE_SAMPLES = (
    2 * ((0.5 + np.outer(np.arange(1, 4 * _SAMPLE_PAIR_COUNT), _LOW_DISCREPANCY_STEPS)) % 1) - 1
)
_BALL_SAMPLES = _CUBE_SAMPLES[np.linalg.norm(_CUBE_SAMPLES, axis=1) < 1]


class Primitives(NamedTuple):
    """Targets as arrays for the kernels, one row per target."""

    shape_types: IntArray
    """(N, 3): the shape type, and the start and end index in `triangles`."""
    extents: FloatArray
    """(N, 4) meters: the half size along each axis, and the bounding sphere's radius."""
    sample_points: FloatArray
    """(N, samples, 3) uniformly distributed points; any prefix is also uniform."""
    triangles: FloatArray

    @classmethod
    def from_targets(cls, targets: list[Target]) -> Primitives:
        """Convert `targets` to arrays, in order."""
        shape_types = np.zeros((len(targets), 3), np.int64)
        extents = np.zeros((len(targets), 4))
        sample_points = np.zeros((len(targets), 2 * _SAMPLE_PAIR_COUNT, 3))
        triangles: list[FloatArray] = [np.zeros((0, 3, 3))]
        triangle_count = 0
        for row, target in enumerate(targets):
            half_size = np.divide(target.size, 2)
            is_sphere = target.shape == "sphere"
            extents[row] = *half_size, half_size[0] if is_sphere else np.linalg.norm(half_size)
            shape_types[row] = SHAPES.index(target.shape), triangle_count, triangle_count
            if target.triangles is None:
                pattern = (_BALL_SAMPLES if is_sphere else _CUBE_SAMPLES)[
                    :_SAMPLE_PAIR_COUNT
                ] * half_size
                sample_points[row] = np.stack([pattern, -pattern], axis=1).reshape(-1, 3)
            else:
                sample_points[row] = _sample_mesh_surface(target.triangles)
                triangles.append(target.triangles)
                triangle_count += len(target.triangles)
                shape_types[row, 2] = triangle_count
        return cls(shape_types, extents, sample_points, np.concatenate(triangles))


def _sample_mesh_surface(triangles: FloatArray) -> FloatArray:
    edges = triangles[:, 1:] - triangles[:, :1]
    areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)
    rng = np.random.default_rng(0)
    selected = triangles[rng.choice(len(areas), 2 * _SAMPLE_PAIR_COUNT, p=areas / areas.sum())]
    return np.einsum("nc,ncx->nx", rng.dirichlet((1, 1, 1), len(selected)), selected)


@kernel
def intersect_primitive(
    shape_type: int, half_size: Vector, origin: Vector, direction: Vector
) -> tuple[float, float]:
    """Return a ray's entry and exit distances, in lengths of `direction`; inf for a miss."""
    near = -math.inf
    far = math.inf
    if shape_type == SPHERE:
        squared_length = dot(direction, direction)
        midpoint = -dot(origin, direction) / squared_length
        closest = add_scaled(origin, direction, midpoint)
        half_chord_squared = (half_size[0] ** 2 - dot(closest, closest)) / squared_length
        if half_chord_squared < 0:
            return math.inf, math.inf
        near = midpoint - math.sqrt(half_chord_squared)
        far = midpoint + math.sqrt(half_chord_squared)
    else:
        for axis in range(3):
            if direction[axis] != 0:
                midpoint = -origin[axis] / direction[axis]
                half_interval = abs(half_size[axis] / direction[axis])
                near = max(near, midpoint - half_interval)
                far = min(far, midpoint + half_interval)
            elif abs(origin[axis]) > half_size[axis]:
                return math.inf, math.inf
    return (near, far) if near <= far and far > 0 else (math.inf, math.inf)


@kernel
def intersect_mesh(triangles: FloatArray, origin: Vector, direction: Vector) -> float:
    """Return the distance to the first of (N, 3, 3) `triangles` (Möller-Trumbore), or inf."""
    min_distance = math.inf
    for i in range(len(triangles)):
        corner = triangles[i, 0, 0], triangles[i, 0, 1], triangles[i, 0, 2]
        edge_1 = add_scaled(
            (triangles[i, 1, 0], triangles[i, 1, 1], triangles[i, 1, 2]), corner, -1.0
        )
        edge_2 = add_scaled(
            (triangles[i, 2, 0], triangles[i, 2, 1], triangles[i, 2, 2]), corner, -1.0
        )
        offset = add_scaled(origin, corner, -1.0)
        p_vector = cross(direction, edge_2)
        scale = 1 / dot(edge_1, p_vector)
        q_vector = cross(offset, edge_1)
        u = dot(offset, p_vector)
        v = dot(direction, q_vector)
        distance = dot(edge_2, q_vector) * scale
        if (
            u * scale >= 0
            and v * scale >= 0
            and (u + v) * scale <= 1
            and 0 < distance < min_distance
        ):
            min_distance = distance
    return min_distance


@kernel
def _clamp_to_primitive(shape_type: int, half_size: Vector, point: Vector) -> Vector:
    if shape_type == SPHERE:
        return add_scaled(ZERO, point, min(half_size[0] / math.sqrt(dot(point, point)), 1.0))
    return (
        min(max(point[0], -half_size[0]), half_size[0]),
        min(max(point[1], -half_size[1]), half_size[1]),
        min(max(point[2], -half_size[2]), half_size[2]),
    )


@kernel
def find_gaze_point(
    shape_type: int, half_size: Vector, triangles: FloatArray, origin: Vector, direction: Vector
) -> Vector:
    """Return a unit ray's first intersection with a shape, or the shape's nearest point to it."""
    if shape_type == MESH:
        distance = intersect_mesh(triangles, origin, direction)
    else:
        distance = intersect_primitive(shape_type, half_size, origin, direction)[0]
    if distance < math.inf:
        return add_scaled(origin, direction, distance)
    point = ZERO
    min_squared_distance = math.inf
    for corner in triangles.reshape(-1, 3):
        perpendicular = cross(add_scaled(to_vector(corner), origin, -1.0), direction)
        if dot(perpendicular, perpendicular) < min_squared_distance:
            point = to_vector(corner)
            min_squared_distance = dot(perpendicular, perpendicular)
    if shape_type != MESH:
        # Alternating projections onto two convex sets converge to their nearest points.
        for _ in range(24):
            distance = max(dot(add_scaled(point, origin, -1.0), direction), 0.0)
            point = _clamp_to_primitive(
                shape_type, half_size, add_scaled(origin, direction, distance)
            )
    return point
