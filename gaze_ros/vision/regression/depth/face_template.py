"""Template matching of measured depth against the mean face, to find where the face lies in it.

Depth that lags color is displaced sideways, and a displaced face resembles a rotated one. The
nose and the eye sockets distinguish the two.
"""

from __future__ import annotations

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import LANES
from gaze_ros.geometry.vectors import cross, normalize
from gaze_ros.jit import kernel
from gaze_ros.paths import PACKAGE_DIRECTORY
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.regression.depth.depth_grid import (
    GRID_SIDE,
    GRID_SPACING_MM,
    GRID_TOP_MM,
    compute_center_median,
)
from gaze_ros.vision.regression.state import HEAD, complete_direction, compute_face_frame, get_row

MEAN_FACE_X_MM = np.arange(-76.0, 77.0, 4.0)
MEAN_FACE_Y_MM = np.arange(-72.0, 101.0, 4.0)
"""Sample positions of the mean face: right of and below the midpoint of the eye corners."""

_MAX_SHIFT_CELLS = 10
_TEMPLATE_PADDING = _MAX_SHIFT_CELLS + 1
_TEMPLATE_SIDE = GRID_SIDE + 2 * _TEMPLATE_PADDING
_TEMPLATE_SIZE = _TEMPLATE_SIDE**2
_ORIGIN_COLUMN = _TEMPLATE_PADDING + GRID_SIDE / 2
_ORIGIN_ROW = _TEMPLATE_PADDING + 0.5 - GRID_TOP_MM / GRID_SPACING_MM
_MAX_FACE_DEPTH_MM = 70.0
"""Cells farther than this from the median are background, or an occluder."""
_MIN_OVERLAP_CELLS = 60
_MISMATCH_COST_MM2 = 120.0
"""The cost of a cell that is face in only one of the measurement and the template."""
_TILT_PRIOR = 0.1
"""Ridge weight on the residual's slope, which absorbs the error of the head pose from color."""
_TILT_VARIANCE = GRID_SIDE**2 / 12 * (1 + _TILT_PRIOR)
_SIGNIFICANT_COST_RATIO = 0.8
"""A shift must lower the cost to this fraction of the unshifted cost, which includes noise."""


def load_mean_face() -> FloatArray:
    """Return the mean face as (3, N) float32 millimeters in the head frame."""
    depth = np.load(PACKAGE_DIRECTORY / "models/mean_face.npy")
    points = np.dstack([*np.meshgrid(MEAN_FACE_X_MM, MEAN_FACE_Y_MM), depth])
    return points[np.isfinite(depth)].T.astype(np.float32, order="C")


@kernel
def match_mean_face(
    mean_face: FloatArray, state: FloatArray, distance_mm: float, depth_mm: FloatArray
) -> complex:
    """Return the offset of the face in `depth_mm` from its expected position, in millimeters.

    `depth_mm` is the depth grid, NaN where invalid. The offset is x + iy along the grid's
    axes. It is zero unless a shift fits significantly better than none.
    """
    return _match_template(_render_template(mean_face, state, distance_mm), depth_mm)


@kernel
def _render_template(mean_face: FloatArray, state: FloatArray, distance_mm: float) -> FloatArray:
    """Return the depth of `mean_face` in the head pose of `state`, on a padded depth grid.

    The result is a flat square of float32 millimeters, NaN outside the face.
    """
    axis = compute_face_frame(state)[1]
    direction = get_row(state, HEAD) * abs(axis) / axis
    forward = complete_direction(direction.real, direction.imag)
    z_axis = (-forward[0], -forward[1], -forward[2])
    x_axis = normalize((1.0, 0.0, -forward[0] / forward[2]))
    y_axis = cross(z_axis, x_axis)
    sums = np.zeros(_TEMPLATE_SIZE, np.float32)
    counts = np.zeros(_TEMPLATE_SIZE, np.float32)
    cells, depths = np.empty(LANES, np.int32), np.empty(LANES, np.float32)
    point_count = mean_face.shape[1]
    for start in range(0, point_count, LANES):
        x = simd.load_clipped(mean_face, start, LANES)
        y = simd.load_clipped(mean_face, point_count + start, LANES)
        z = simd.load_clipped(mean_face, 2 * point_count + start, LANES)
        depth = x * x_axis[2] + y * y_axis[2] + z * z_axis[2]
        cells_per_mm = distance_mm / GRID_SPACING_MM / (depth + distance_mm)
        column = (x * x_axis[0] + y * y_axis[0] + z * z_axis[0]) * cells_per_mm + _ORIGIN_COLUMN
        row = (x * x_axis[1] + y * y_axis[1] + z * z_axis[1]) * cells_per_mm + _ORIGIN_ROW
        # No shift reads the outermost cells, so they collect the points that lie outside.
        column = simd.convert(simd.minimum(simd.maximum(column, 0), _TEMPLATE_SIDE - 1), np.int32)
        row = simd.convert(simd.minimum(simd.maximum(row, 0), _TEMPLATE_SIDE - 1), np.int32)
        simd.store(cells, 0, row * _TEMPLATE_SIDE + column)
        simd.store(depths, 0, depth)
        for lane in range(min(LANES, point_count - start)):
            cell = simd.load_scalar(cells, lane)
            total = simd.load_scalar(sums, cell) + simd.load_scalar(depths, lane)
            simd.store_scalar(sums, cell, total)
            simd.store_scalar(counts, cell, simd.load_scalar(counts, cell) + np.float32(1))
    for i in range(0, _TEMPLATE_SIZE, LANES):
        means = simd.load_clipped(sums, i, LANES) / simd.load_clipped(counts, i, LANES)
        simd.store_clipped(sums, i, means)
    return sums


@kernel
def _match_template(template: FloatArray, depth_mm: FloatArray) -> complex:
    median_mm = compute_center_median(depth_mm)
    relative_mm = np.empty(depth_mm.size, np.float32)
    for i in range(0, depth_mm.size, LANES):
        simd.store(relative_mm, i, simd.load(depth_mm, i, LANES) - median_mm)
    unshifted_cost = best_cost = _compute_cost(template, relative_mm, 0, 0)
    best_x = best_y = 0
    for radius, step in ((_MAX_SHIFT_CELLS - 2, 2), (1, 1)):
        center_x = best_x
        center_y = best_y
        for y in range(center_y - radius, center_y + radius + 1, step):
            for x in range(center_x - radius, center_x + radius + 1, step):
                cost = _compute_cost(template, relative_mm, x, y)
                if cost < best_cost:
                    best_cost = cost
                    best_x = x
                    best_y = y
    if not best_cost < _SIGNIFICANT_COST_RATIO * unshifted_cost:
        return 0j
    left = _compute_cost(template, relative_mm, best_x - 1, best_y)
    right = _compute_cost(template, relative_mm, best_x + 1, best_y)
    above = _compute_cost(template, relative_mm, best_x, best_y - 1)
    below = _compute_cost(template, relative_mm, best_x, best_y + 1)
    return GRID_SPACING_MM * complex(
        best_x + _interpolate_minimum(left, best_cost, right),
        best_y + _interpolate_minimum(above, best_cost, below),
    )


@kernel
def _compute_cost(template: FloatArray, relative_mm: FloatArray, x: int, y: int) -> float:
    """Return the mean squared residual in mm², for a face displaced by (`x`, `y`) cells."""
    zeros = simd.broadcast(np.float32(0), LANES)
    counts = mismatches = sums_r = sums_rr = sums_u = sums_v = sums_ru = sums_rv = zeros
    corner = (_TEMPLATE_PADDING - y) * _TEMPLATE_SIDE + _TEMPLATE_PADDING - x
    for column in range(0, GRID_SIDE, LANES):
        u = simd.convert(simd.get_lane_indices() + column, np.float32) - (GRID_SIDE - 1) / 2
        v = zeros - (GRID_SIDE - 1) / 2
        for row in range(GRID_SIDE):
            expected = simd.load(template, corner + row * _TEMPLATE_SIDE + column, LANES)
            measured = simd.load(relative_mm, row * GRID_SIDE + column, LANES)
            in_template = expected == expected
            is_face = simd.maximum(measured, 0 - measured) < _MAX_FACE_DEPTH_MM
            is_background = measured > _MAX_FACE_DEPTH_MM
            weight = simd.select(in_template & is_face, zeros + 1, 0)
            residual = simd.select(in_template & is_face, measured - expected, 0)
            mismatches += simd.select(
                simd.select(in_template, is_background, is_face), zeros + 1, 0
            )
            counts += weight
            sums_r += residual
            sums_rr += residual * residual
            sums_u += weight * u
            sums_v += weight * v
            sums_ru += residual * u
            sums_rv += residual * v
            v += 1
    count, mismatch_count = simd.sum_lanes(counts), simd.sum_lanes(mismatches)
    if count < _MIN_OVERLAP_CELLS:
        return np.inf
    mean = simd.sum_lanes(sums_r) / count
    tilt_u, tilt_v = (
        simd.sum_lanes(sums_ru - mean * sums_u),
        simd.sum_lanes(sums_rv - mean * sums_v),
    )
    tilt = (tilt_u * tilt_u + tilt_v * tilt_v) / (count * _TILT_VARIANCE)
    squares = simd.sum_lanes(sums_rr - mean * sums_r) - tilt
    return float((squares + _MISMATCH_COST_MM2 * mismatch_count) / (count + mismatch_count))


@kernel
def _interpolate_minimum(before: float, center: float, after: float) -> float:
    """Return the vertex of the parabola through three costs, from -0.5 to 0.5 cells."""
    curvature = before - 2 * center + after
    return min(max((before - after) / (2 * curvature), -0.5), 0.5) if 0 < curvature < np.inf else 0
