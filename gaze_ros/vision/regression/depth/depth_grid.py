"""Sampling and quantization of a face's depth on a small, face-aligned grid."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import LANES
from gaze_ros.geometry.depth import DepthSource
from gaze_ros.geometry.interpolation import sample_bilinear
from gaze_ros.geometry.quantiles import compute_median
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import ByteArray, FloatArray
from gaze_ros.vision.regression.features import quantize_to_bytes
from gaze_ros.vision.regression.normalization import CROP_CENTER, Crop, transform_point
from gaze_ros.vision.regression.state import SELLION, compute_face_frame, get_row, set_row

GRID_SIDE = 16
"""Cells per side."""
GRID_SPACING_MM = 6.0
GRID_TOP_MM = -33.0
"""The y coordinate of the first row, downward from the eyes."""
EMPTY_GRID = np.zeros((GRID_SIDE, GRID_SIDE), np.uint8)
CENTER_CELLS = np.s_[3:13, 4:12]
"""Ten rows of `LANES` cells, which lie on the face in any pose."""

_CENTER_START = CENTER_CELLS[0].start * GRID_SIDE + CENTER_CELLS[1].start
_CELL_COUNT = GRID_SIDE**2
_STEPS_PER_MM = 1.5
_MAX_RELATIVE_DEPTH_MM = 80.0
_MIN_VALID_FRACTION = 0.4


class FaceDepthGrid(NamedTuple):
    """The quantized depth of one face."""

    cells: ByteArray
    """(GRID_SIDE, GRID_SIDE) depth relative to the median, along the virtual camera's axis."""
    sellion_depth_mm: float
    """Depth of the sellion along the same axis."""
    convexity_mm: float
    """Protrusion of the center relative to the sides: 0 for a plane, NaN if undetermined."""


def extract_depth_grid(depth: DepthSource, crop: Crop, state: FloatArray) -> FaceDepthGrid | None:
    """Return the grid of the face at `state` in `crop`, or None if too few cells are valid."""
    return quantize_depth_grid(sample_depth_grid(depth, crop, state), state)


def sample_depth_grid(
    depth: DepthSource, crop: Crop, state: FloatArray, offset: complex = 0j
) -> FloatArray:
    """Return (SIDE, SIDE) millimeters along the crop's axis, on a grid moved by `offset` mm."""
    pixels, grid = np.empty((_CELL_COUNT, 2)), np.empty((GRID_SIDE, GRID_SIDE), np.float32)
    _locate_cells(state, crop.to_image, crop.rotation, crop.focal_length, offset, pixels, grid)
    grid *= depth.sample(pixels).reshape(GRID_SIDE, GRID_SIDE)
    return grid


def quantize_depth_grid(depth_mm: FloatArray, state: FloatArray) -> FaceDepthGrid | None:
    """Quantize a grid from `sample_depth_grid`. Return None if too few of its cells are valid."""
    cells = np.empty((GRID_SIDE, GRID_SIDE), np.uint8)
    sellion_depth_mm, convexity_mm = _fill_and_quantize(depth_mm, state, cells)
    return FaceDepthGrid(cells, sellion_depth_mm, convexity_mm) if sellion_depth_mm > 0 else None


@kernel
def compute_center_median(depth_mm: FloatArray) -> float:
    """Return the median of the valid `CENTER_CELLS` of a grid from `sample_depth_grid`."""
    center = np.empty(10 * LANES, np.float32)
    for row in range(10):
        simd.store(center, row * LANES, simd.load(depth_mm, _CENTER_START + row * GRID_SIDE, LANES))
    return compute_median(center)


@kernel
def _locate_cells(
    state: FloatArray,
    to_image: FloatArray,
    rotation: FloatArray,
    focal_length: float,
    offset: complex,
    pixels: FloatArray,
    scales: FloatArray,
) -> None:
    """Fill each cell's image `pixels`, and `scales` from its z in meters to crop depth in mm."""
    origin, axis = compute_face_frame(state)
    slope_x, slope_y = rotation[2, 0] / focal_length, rotation[2, 1] / focal_length
    center_z = rotation[2, 2] - slope_x * CROP_CENTER[0] - slope_y * CROP_CENTER[1]
    for cell in range(_CELL_COUNT):
        point = origin + axis * complex(
            (cell % GRID_SIDE - (GRID_SIDE - 1) / 2) * GRID_SPACING_MM,
            GRID_TOP_MM + cell // GRID_SIDE * GRID_SPACING_MM,
        )
        set_row(pixels, cell, transform_point(to_image, point + axis * offset))
        ray_z = center_z + slope_x * point.real + slope_y * point.imag
        simd.store_scalar(scales, cell, 1000 / ray_z)


@kernel
def _fill_and_quantize(
    depth_mm: FloatArray, state: FloatArray, cells: ByteArray
) -> tuple[float, float]:
    """Fill `cells`, and return the sellion's depth and the convexity; zeros for too few cells."""
    median_mm = compute_center_median(depth_mm)
    relative_mm = np.empty((GRID_SIDE, GRID_SIDE), np.float32)
    valid_counts = simd.broadcast(np.int32(0), LANES)
    for i in range(0, _CELL_COUNT, LANES):
        values = simd.load(depth_mm, i, LANES) - median_mm
        is_valid = simd.maximum(values, 0 - values) < _MAX_RELATIVE_DEPTH_MM
        simd.store(relative_mm, i, simd.select(is_valid, values, np.nan))
        valid_counts = simd.select(is_valid, valid_counts + 1, valid_counts)
    if simd.sum_lanes(valid_counts) < _MIN_VALID_FRACTION * _CELL_COUNT:
        return 0.0, 0.0
    convexity_mm = _compute_convexity(relative_mm)
    _fill_holes(relative_mm)
    for i in range(0, _CELL_COUNT, LANES):
        simd.store(cells, i, quantize_to_bytes(simd.load(relative_mm, i, LANES) * _STEPS_PER_MM))
    origin, axis = compute_face_frame(state)
    sellion = (get_row(state, SELLION) - origin) / axis
    x = sellion.real / GRID_SPACING_MM + (GRID_SIDE - 1) / 2
    y = (sellion.imag - GRID_TOP_MM) / GRID_SPACING_MM
    sellion_mm = median_mm
    for row in range(-1, 2):
        sellion_mm += float(sample_bilinear(relative_mm, x, y + row)) / 3
    return sellion_mm, convexity_mm


@kernel
def _fill_holes(relative_mm: FloatArray) -> None:
    """Fill NaN cells in place with the mean of their valid neighbors, iteratively."""
    stride = GRID_SIDE + 2
    padded = np.empty(stride * stride, np.float32)
    simd.fill(padded, np.nan)
    zeros = simd.broadcast(np.float32(0), LANES)
    for _ in range(GRID_SIDE):
        totals = zeros
        for i in range(0, _CELL_COUNT, LANES):
            values = simd.load(relative_mm, i, LANES)
            simd.store(padded, i + i // GRID_SIDE * 2 + stride + 1, values)
            totals += values
        if not math.isnan(simd.sum_lanes(totals)):
            return
        for i in range(0, _CELL_COUNT, LANES):
            totals = counts = zeros
            for y in range(3):
                for x in range(3):
                    values = simd.load(padded, i + i // GRID_SIDE * 2 + y * stride + x, LANES)
                    totals += simd.select(values == values, values, 0)
                    counts = simd.select(values == values, counts + 1, counts)
            values = simd.load(relative_mm, i, LANES)
            simd.store(relative_mm, i, simd.select(values == values, values, totals / counts))


@kernel
def _compute_convexity(relative_mm: FloatArray) -> float:
    """Return the x² coefficient common to all rows, after removing each row's offset and slope."""
    numerator = 0.0
    denominator = 1e-9
    for row in range(GRID_SIDE):
        count = sum_x = sum_xx = sum_xxx = sum_xxxx = sum_z = sum_xz = sum_xxz = 0.0
        for column in range(GRID_SIDE):
            value = np.float64(simd.load_scalar(relative_mm, row * GRID_SIDE + column))
            if not math.isnan(value):
                position = 2 * column / (GRID_SIDE - 1) - 1
                square = position * position
                count += 1
                sum_x += position
                sum_xx += square
                sum_xxx += square * position
                sum_xxxx += square * square
                sum_z += value
                sum_xz += position * value
                sum_xxz += square * value
        if count >= GRID_SIDE // 2:
            covariance = sum_xxx - sum_x * sum_xx / count
            variance = sum_xx - sum_x * sum_x / count
            numerator += (
                sum_xxz
                - sum_xx * sum_z / count
                - covariance * (sum_xz - sum_x * sum_z / count) / variance
            )
            denominator += sum_xxxx - sum_xx * sum_xx / count - covariance * covariance / variance
    return numerator / denominator if denominator > 1 else np.nan
