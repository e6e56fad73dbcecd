"""The probability of each target, given a gaze ray and its covariance.

The model is a mixture. A background gaze ends on whatever lies in its direction; a directed gaze
aims at a point of some target. A large target therefore scores by covering the error distribution,
and a small one by being close to its center.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gaze_ros.attention.ray_intersection import (
    MESH,
    SCREEN,
    find_gaze_point,
    intersect_mesh,
    intersect_primitive,
)
from gaze_ros.geometry.vectors import Vector, add_scaled, dot, normalize, to_vector
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray, IntArray

_DEGREE = math.pi / 180
TARGET_PRIOR_ODDS = 0.25
"""The prior odds of a gaze directed at a given target, against a background gaze."""
_TARGET_PRIOR_AREA = TARGET_PRIOR_ODDS * 100 * 80 * _DEGREE**2
"""The same prior as a solid angle, with background gazes spread over a 100° by 80° view."""
_ADDED_VARIANCE_DEG2 = 1.5**2
"""Accounts for fixational drift and for errors in the target positions."""
_DEGREES_OF_FREEDOM = 6
"""The error follows Student's t, because gaze errors have heavier tails than a Gaussian."""
_COVARIANCE_TO_SCALE = 2 / (_DEGREES_OF_FREEDOM * (0.32 ** (-2 / _DEGREES_OF_FREEDOM) - 1))
"""Puts 68% of isotropic errors within sigma, the square root of the covariance's trace."""
_MAX_ERROR_SCALES = 7.0
"""Targets farther from the gaze than this multiple of the error scale are skipped."""
_SMALL_TARGET_SAMPLE_COUNT = 8
_OCCLUSION_TOLERANCE_M = 0.002
"""The minimum distance behind a surface at which a point is occluded."""


def _create_error_samples(count: int) -> FloatArray:
    """Return (count, 2) equally probable errors of scale 1, on a golden-angle spiral."""
    quantiles = (np.arange(count) + 0.5) / count
    angles = np.arange(count) * math.pi * (3 - 5**0.5)
    radii = np.sqrt(_DEGREES_OF_FREEDOM * ((1 - quantiles) ** (-2 / _DEGREES_OF_FREEDOM) - 1))
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)


_ERROR_SAMPLES = _create_error_samples(48)

Axes = tuple[Vector, Vector, Vector]


@kernel
def _get_columns(matrix: FloatArray) -> Axes:
    return to_vector(matrix[:, 0]), to_vector(matrix[:, 1]), to_vector(matrix[:, 2])


@kernel
def _transform_to_local(axes: Axes, point: Vector) -> Vector:
    return dot(axes[0], point), dot(axes[1], point), dot(axes[2], point)


@kernel
def _transform_to_parent(axes: Axes, origin: Vector, point: Vector) -> Vector:
    return add_scaled(
        add_scaled(add_scaled(origin, axes[0], point[0]), axes[1], point[1]), axes[2], point[2]
    )


class _Candidate(NamedTuple):
    """A target near the gaze ray. `axes`, `center` and `bearing` are in the gaze frame."""

    row: int
    shape_type: int
    half_size: Vector
    axes: Axes
    center: Vector
    eye: Vector
    """The ray origin in the target frame."""
    bearing: Vector
    """The unit vector to its center."""
    radius: float
    """The half angle of the bounding cone, in radians."""
    min_distance: float
    max_distance: float
    first_triangle: int
    end_triangle: int


@kernel
def _find_candidates(
    shape_types: IntArray,
    extents: FloatArray,
    poses: FloatArray,
    origin: FloatArray,
    axes: FloatArray,
    viewer_row: int,
    max_angle: float,
) -> list[_Candidate]:
    """Return the targets within `max_angle` radians, except any that contains the ray origin."""
    gaze_axes = _get_columns(axes)
    candidates = []
    for row in range(len(poses)):
        center = _transform_to_local(
            gaze_axes, add_scaled(to_vector(poses[row, :, 3]), to_vector(origin), -1.0)
        )
        distance = math.sqrt(dot(center, center))
        bounding_radius = extents[row, 3]
        radius = math.asin(bounding_radius / distance) if bounding_radius < distance else math.pi
        if row == viewer_row or not center[2] >= distance * math.cos(
            min(max_angle + radius, math.pi)
        ):
            continue
        x, y, z = _get_columns(poses[row])
        target_axes = (
            _transform_to_local(gaze_axes, x),
            _transform_to_local(gaze_axes, y),
            _transform_to_local(gaze_axes, z),
        )
        eye = _transform_to_local(target_axes, (-center[0], -center[1], -center[2]))
        shape_type = shape_types[row, 0]
        half_size = to_vector(extents[row])
        if (
            shape_type == MESH
            or intersect_primitive(shape_type, half_size, eye, (0.0, 0.0, 1.0))[0] > 0
        ):
            cone = normalize(center), radius
            bounds = (
                distance - bounding_radius,
                distance + bounding_radius,
                shape_types[row, 1],
                shape_types[row, 2],
            )
            candidates.append(
                _Candidate(row, shape_type, half_size, target_axes, center, eye, *cone, *bounds)
            )
    return candidates


@kernel
def _factor_error_scale(covariance: FloatArray) -> Vector:
    """The Cholesky factor of the error's scale, in the plane one unit along the gaze."""
    variance_scale = _COVARIANCE_TO_SCALE * _DEGREE**2
    scale_x = math.sqrt((covariance[0, 0] + _ADDED_VARIANCE_DEG2) * variance_scale)
    shear = covariance[0, 1] * variance_scale / scale_x
    return (
        scale_x,
        shear,
        math.sqrt((covariance[1, 1] + _ADDED_VARIANCE_DEG2) * variance_scale - shear**2),
    )


@kernel
def _sum_values(values: FloatArray) -> float:
    """A kernel that calls `ndarray.sum` imports SciPy's linear algebra when it is loaded."""
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@kernel
def _is_back_facing(target: _Candidate) -> bool:
    return target.shape_type == SCREEN and target.eye[2] < 0


@kernel
def _add_background_likelihood(
    weights: FloatArray, candidates: list[_Candidate], triangles: FloatArray, error_scale: Vector
) -> None:
    scale_x, shear, scale_y = error_scale
    count = len(_ERROR_SAMPLES)
    xs, ys, lengths, depths = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    hit_rows = np.empty(count, np.int64)
    for i in range(count):
        xs[i] = scale_x * _ERROR_SAMPLES[i, 0]
        ys[i] = shear * _ERROR_SAMPLES[i, 0] + scale_y * _ERROR_SAMPLES[i, 1]
        lengths[i] = math.sqrt(1 + xs[i] * xs[i] + ys[i] * ys[i])
        depths[i] = math.inf
        hit_rows[i] = len(weights) - 1
    for target in candidates:
        cosine = math.cos(target.radius)
        for i in range(len(xs)):
            if dot((xs[i], ys[i], 1.0), target.bearing) < cosine * lengths[i]:
                continue
            direction = _transform_to_local(target.axes, (xs[i], ys[i], 1.0))
            depth = intersect_primitive(target.shape_type, target.half_size, target.eye, direction)[
                0
            ]
            if target.shape_type == MESH and depth < math.inf:
                mesh_triangles = triangles[target.first_triangle : target.end_triangle]
                depth = intersect_mesh(mesh_triangles, target.eye, direction)
            if depth < depths[i]:
                depths[i] = depth
                hit_rows[i] = len(weights) - 1 if _is_back_facing(target) else target.row
    for hit_row in hit_rows:
        weights[hit_row] += 1 / len(hit_rows)


@kernel
def _mask_occluded_points(
    likelihoods: FloatArray, points: FloatArray, occluder: _Candidate, triangles: FloatArray
) -> None:
    """Zero the `likelihoods` of `points` behind `occluder`. Points inside it stay visible."""
    for i in range(len(likelihoods)):
        if likelihoods[i] > 0:
            direction = _transform_to_local(
                occluder.axes, (points[i, 0], points[i, 1], points[i, 2])
            )
            exit_distance = intersect_primitive(
                occluder.shape_type, occluder.half_size, occluder.eye, direction
            )[1]
            if occluder.shape_type == MESH and exit_distance < math.inf:
                mesh_triangles = triangles[occluder.first_triangle : occluder.end_triangle]
                exit_distance = intersect_mesh(mesh_triangles, occluder.eye, direction)
            if exit_distance < 1 - _OCCLUSION_TOLERANCE_M / points[i, 2]:
                likelihoods[i] = 0.0


@kernel
def _add_target_likelihood(
    weights: FloatArray,
    candidates: list[_Candidate],
    sample_points: FloatArray,
    triangles: FloatArray,
    error_scale: Vector,
) -> None:
    scale_x, shear, scale_y = error_scale
    all_likelihoods = np.empty(sample_points.shape[1])
    points = np.empty((sample_points.shape[1], 3))
    cones = np.empty((len(candidates), 5))  # Much faster to search than the list.
    for j, target in enumerate(candidates):
        cones[j, 0], cones[j, 1], cones[j, 2] = target.bearing
        cones[j, 3] = target.radius
        cones[j, 4] = target.min_distance
    for target in candidates:
        if _is_back_facing(target):
            continue
        count = _SMALL_TARGET_SAMPLE_COUNT if target.radius < min(scale_x, scale_y) else len(points)
        likelihoods = all_likelihoods[:count]
        peak = _TARGET_PRIOR_AREA / (2 * math.pi * scale_x * scale_y * count)
        for i in range(count):
            sample_point = (
                sample_points[target.row, i, 0],
                sample_points[target.row, i, 1],
                sample_points[target.row, i, 2],
            )
            x, y, z = _transform_to_parent(target.axes, target.center, sample_point)
            points[i, 0] = x
            points[i, 1] = y
            points[i, 2] = z
            normalized_x = x / (z * scale_x)
            mahalanobis_squared = normalized_x**2 + ((y / z - shear * normalized_x) / scale_y) ** 2
            likelihoods[i] = (
                peak
                / (1 + mahalanobis_squared / _DEGREES_OF_FREEDOM) ** (_DEGREES_OF_FREEDOM // 2 + 1)
                if z > 0
                else 0.0
            )
        for j in range(len(candidates)):
            # A chord is shorter than its arc, so this test skips no overlapping pair.
            chord_squared = 2 - 2 * dot(target.bearing, (cones[j, 0], cones[j, 1], cones[j, 2]))
            overlaps = chord_squared < (target.radius + cones[j, 3]) ** 2
            if overlaps and cones[j, 4] < target.max_distance and candidates[j].row != target.row:
                _mask_occluded_points(likelihoods, points, candidates[j], triangles)
                if _sum_values(likelihoods) == 0:
                    break
        weights[target.row] += _sum_values(likelihoods)


@kernel
def compute_target_probabilities(
    shape_types: IntArray,
    extents: FloatArray,
    sample_points: FloatArray,
    triangles: FloatArray,
    poses: FloatArray,
    origin: FloatArray,
    axes: FloatArray,
    covariance: FloatArray,
    viewer_row: int,
) -> FloatArray:
    """Return (N + 1,) probabilities: one for each of (N, 4, 4) `poses`, then one for no target.

    The first four arguments are the fields of `Primitives`; `origin`, `axes` and `covariance` are
    those of `Sight`. NaN poses and `viewer_row` are excluded.
    """
    error_scale = scale_x, shear, scale_y = _factor_error_scale(covariance)
    max_angle = math.atan(_MAX_ERROR_SCALES * max(scale_x, math.hypot(shear, scale_y)))
    candidates = _find_candidates(shape_types, extents, poses, origin, axes, viewer_row, max_angle)
    weights = np.zeros(len(poses) + 1)
    _add_background_likelihood(weights, candidates, triangles, error_scale)
    _add_target_likelihood(weights, candidates, sample_points, triangles, error_scale)
    total_weight = _sum_values(weights)
    for row in range(len(weights)):
        weights[row] /= total_weight
    return weights


@kernel
def compute_focus_point(
    shape_type: IntArray,
    extent: FloatArray,
    triangles: FloatArray,
    pose: FloatArray,
    origin: FloatArray,
    axes: FloatArray,
) -> tuple[Vector, Vector]:
    """Return the gaze point on one target in meters, in the optical and in the target frame."""
    target_axes = _get_columns(pose)
    center = to_vector(pose[:, 3])
    eye = _transform_to_local(target_axes, add_scaled(to_vector(origin), center, -1.0))
    direction = _transform_to_local(target_axes, to_vector(axes[:, 2]))
    point = find_gaze_point(
        shape_type[0], to_vector(extent), triangles[shape_type[1] : shape_type[2]], eye, direction
    )
    return _transform_to_parent(target_axes, center, point), point
