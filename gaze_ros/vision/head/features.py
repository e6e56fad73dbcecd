"""Byte features of a window on a head: gradient histograms and cell means, of gray and depth.

A window is two complex numbers in plane coordinates: its center, and its x axis, whose length is
the head's size and whose phase is the head's roll.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import LANES
from gaze_ros.geometry.histograms import CELL_SIZE, ORIENTATION_BINS, extract_gradient_histograms
from gaze_ros.geometry.interpolation import downsample, warp_perspective
from gaze_ros.geometry.quantiles import select_quantile
from gaze_ros.geometry.vectors import Vector, dot, stack_columns, to_vector
from gaze_ros.jit import jitable, kernel
from gaze_ros.type_aliases import (
    ByteArray,
    FloatArray,
)
from gaze_ros.vision.head.region import (
    DEPTH_GRID_EXTENT,
    DEPTH_GRID_SIDE,
    DEPTH_STEP_MM,
    HeadRegion,
)
from gaze_ros.vision.regression.features import (
    quantize_to_bytes,
    standardize_patch,
)

DEPTH_PATCH_SIDE = 24
_DEPTH_MEAN_COUNT = (DEPTH_PATCH_SIDE // 2) ** 2
DEPTH_FEATURE_COUNT = (DEPTH_PATCH_SIDE // CELL_SIZE) ** 2 * ORIENTATION_BINS + _DEPTH_MEAN_COUNT

_MAX_STEP_PX = 1.5
_TO_DEPTH_GRID = np.c_[
    np.eye(2) * DEPTH_GRID_SIDE / DEPTH_GRID_EXTENT, np.full(2, (DEPTH_GRID_SIDE - 1) / 2)
]
_REFERENCE_SIDE = 6
_DEPTH_RANGE_MM = (-80.0, 170.0)
_DEPTH_UNIT_MM = 40.0


class WindowSpec(NamedTuple):
    """The geometry of a window's gray patch."""

    side_px: int
    extent: float
    """The side in head sizes."""


@jitable
def count_gray_features(spec: WindowSpec) -> int:
    """Return the number of gray features. `DEPTH_FEATURE_COUNT` depth features follow them."""
    cell_count = spec.side_px // CELL_SIZE
    return cell_count * cell_count * (ORIENTATION_BINS + 1)


@kernel
def extract_features(
    spec: WindowSpec,
    region: HeadRegion,
    center: complex,
    axis: complex,
    mirrored: bool,
    features: ByteArray,
) -> tuple[FloatArray, FloatArray]:
    """Fill uint8 `features`, and return the gray and depth patches. Absent depth gives zeros."""
    gray = _sample_gray(spec, region, center, axis, mirrored)
    depth_start = count_gray_features(spec)
    histogram_count = depth_start // (ORIENTATION_BINS + 1) * ORIENTATION_BINS
    extract_gradient_histograms(gray, features[:histogram_count])
    _pool_cells(gray, CELL_SIZE, features[histogram_count:depth_start])
    depth = np.empty((DEPTH_PATCH_SIDE + 2, DEPTH_PATCH_SIDE + 2), np.float32)
    if region.depth.size == 0:
        simd.fill(depth, 0)
        simd.fill(features[depth_start:], 0)
        return gray, depth
    _sample_depth(spec, region.depth, center, axis, mirrored, depth)
    means_start = len(features) - _DEPTH_MEAN_COUNT
    extract_gradient_histograms(depth, features[depth_start:means_start])
    _pool_cells(depth, 2, features[means_start:])
    return gray, depth


@kernel
def _compose_patch_map(
    to_source: FloatArray, center: complex, step: complex, side: int, mirrored: bool
) -> FloatArray:
    """Return the homography from a patch with a 1 px border to the source image."""
    step_x, step_y = -step if mirrored else step, 1j * step
    corner = center - (step_x + step_y) * ((side + 1) / 2)
    return stack_columns(
        _apply_affine_map(to_source, (step_x.real, step_x.imag, 0.0)),
        _apply_affine_map(to_source, (step_y.real, step_y.imag, 0.0)),
        _apply_affine_map(to_source, (corner.real, corner.imag, 1.0)),
    )


@kernel
def _apply_affine_map(matrix: FloatArray, vector: Vector) -> Vector:
    return dot(to_vector(matrix[0]), vector), dot(to_vector(matrix[1]), vector), vector[2]


@kernel
def _sample_gray(
    spec: WindowSpec, region: HeadRegion, center: complex, axis: complex, mirrored: bool
) -> FloatArray:
    """Return the patch at zero mean and unit variance."""
    step = axis * (spec.extent / spec.side_px)
    matrix = _compose_patch_map(region.to_gray, center, step, spec.side_px, mirrored)
    image = region.gray
    while (
        math.hypot(matrix[0, 1], matrix[1, 1]) > _MAX_STEP_PX
        and min(image.shape[0], image.shape[1]) >= 4
    ):
        image = downsample(image)
        for row in range(2):
            matrix[row, 2] -= 0.5
            for column in range(3):
                matrix[row, column] /= 2
    patch = np.empty((spec.side_px + 2, spec.side_px + 2), np.float32)
    warp_perspective(image, matrix, patch)
    standardize_patch(patch)
    return patch


@kernel
def _sample_depth(
    spec: WindowSpec,
    grid: ByteArray,
    center: complex,
    axis: complex,
    mirrored: bool,
    patch: FloatArray,
) -> None:
    """Fill `patch` with depth relative to the near side of its center, in `_DEPTH_UNIT_MM`."""
    step = axis * (spec.extent / DEPTH_PATCH_SIDE)
    warp_perspective(
        grid, _compose_patch_map(_TO_DEPTH_GRID, center, step, DEPTH_PATCH_SIDE, mirrored), patch
    )
    start = DEPTH_PATCH_SIDE // 2 - 2
    central = np.empty(_REFERENCE_SIDE * _REFERENCE_SIDE, np.float32)
    for i in range(len(central)):
        central[i] = patch[start + i // _REFERENCE_SIDE, start + i % _REFERENCE_SIDE]
    reference = select_quantile(central, 0.3)
    for i in range(0, patch.size, LANES):
        offset_mm = (simd.load_clipped(patch, i, LANES) - reference) * DEPTH_STEP_MM
        clipped_mm = simd.minimum(simd.maximum(offset_mm, _DEPTH_RANGE_MM[0]), _DEPTH_RANGE_MM[1])
        simd.store_clipped(patch, i, clipped_mm / _DEPTH_UNIT_MM - 1)


@kernel
def _pool_cells(patch: FloatArray, cell_px: int, features: ByteArray) -> None:
    """Fill `features` with the mean of each cell of `patch`, row by row."""
    side = (len(patch) - 2) // cell_px
    for row in range(side):
        for column in range(0, side, LANES):
            offsets = simd.minimum(simd.get_lane_indices() + column, side - 1) * cell_px
            totals = simd.broadcast(np.float32(0), LANES)
            for y in range(1 + row * cell_px, 1 + (row + 1) * cell_px):
                for x in range(1, 1 + cell_px):
                    totals += simd.gather(patch, y * len(patch) + x, offsets, np.float32)
            means = quantize_to_bytes(totals * (36 / (cell_px * cell_px)))
            simd.store_clipped(features, row * side + column, means)
