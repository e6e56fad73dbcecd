"""Histograms of oriented gradients. One SIMD vector holds the orientations of a pixel or cell."""

import math

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import LANES, SimdVector
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import ByteArray, FloatArray

CELL_SIZE = 4
ORIENTATION_BINS = 8

_BOUNDARY_ANGLES = np.arange(ORIENTATION_BINS) * math.pi / 4 + [[math.pi / 4], [-math.pi / 4]]
_PROJECTIONS = np.float32(
    math.sqrt(2) * np.array([np.cos(_BOUNDARY_ANGLES), np.sin(_BOUNDARY_ANGLES)])
).round(7)
"""(x or y, 2, bins). A gradient's part in a bin is the smaller of two projections, if positive."""


@kernel
def extract_gradient_histograms(patch: FloatArray, features: ByteArray) -> None:
    """Fill (cell row, orientation, cell column) `features`, normalized over 3x3 cells.

    `patch` is contiguous float32, with a border of one pixel around whole cells.
    """
    rows, columns = (patch.shape[0] - 2) // CELL_SIZE, (patch.shape[1] - 2) // CELL_SIZE
    cells = _pool_gradients(patch, rows, columns)
    stride = columns + 2
    energy = np.zeros((rows + 2) * stride, np.float32)
    for row in range(1, rows + 1):
        for cell in range(row * stride + 1, row * stride + 1 + columns):
            simd.store_scalar(energy, cell, simd.sum_lanes(simd.load(cells, cell * LANES, LANES)))
    histogram = np.empty(ORIENTATION_BINS, np.uint8)
    for row in range(rows):
        for column in range(columns):
            corner = row * stride + column
            total = np.float32(40)
            for y in range(3):
                for x in range(3):
                    total += simd.load_scalar(energy, corner + y * stride + x)
            values = simd.load(cells, (corner + stride + 1) * LANES, LANES)
            values = simd.sqrt(values * (np.float32(200**2 * 9) / total))
            simd.store(histogram, 0, simd.convert(simd.minimum(values, 255), np.uint8))
            for orientation in range(ORIENTATION_BINS):
                index = (row * ORIENTATION_BINS + orientation) * columns + column
                simd.store_scalar(features, index, simd.load_scalar(histogram, orientation))


@kernel
def _pool_gradients(patch: FloatArray, rows: int, columns: int) -> FloatArray:
    """Return flat (rows + 2, columns + 2, bins) sums, with a border of one cell.

    Each gradient is distributed over its two nearest orientations, cell rows and cell columns.
    """
    width, stride = patch.shape[1], (columns + 2) * LANES
    gradients = np.empty((2, patch.size), np.float32)
    last = patch.size - 2 * width - 2 - LANES
    for start in range(0, last + LANES, LANES):
        i = min(start, last)
        left, right = simd.load(patch, i + width, LANES), simd.load(patch, i + width + 2, LANES)
        upper, lower = simd.load(patch, i + 1, LANES), simd.load(patch, i + 2 * width + 1, LANES)
        simd.store(gradients, i, right - left)
        simd.store(gradients, patch.size + i, lower - upper)

    cells = np.zeros((rows + 2) * stride, np.float32)
    for y in range(rows * CELL_SIZE):
        cell = (y + 2) // CELL_SIZE * stride
        alpha = np.float32(((y + 2) % CELL_SIZE + 0.5) / CELL_SIZE)
        previous = current = simd.broadcast(np.float32(0), LANES)
        for column in range(columns):
            pixel = y * width + column * CELL_SIZE
            first, second = _bin_gradient(gradients, pixel), _bin_gradient(gradients, pixel + 1)
            third, fourth = _bin_gradient(gradients, pixel + 2), _bin_gradient(gradients, pixel + 3)
            previous = previous + 0.375 * first + 0.125 * second
            _add_to_rows(cells, cell + column * LANES, stride, previous, alpha)
            previous = current + 0.625 * (first + fourth) + 0.875 * (second + third)
            current = 0.125 * third + 0.375 * fourth
        _add_to_rows(cells, cell + columns * LANES, stride, previous, alpha)
    return cells


@kernel
def _bin_gradient(gradients: FloatArray, pixel: int) -> SimdVector:
    x = simd.load_scalar(gradients, pixel)
    y = simd.load_scalar(gradients, gradients.shape[1] + pixel)
    first = simd.load(_PROJECTIONS, 0, LANES) * x + simd.load(_PROJECTIONS, 16, LANES) * y
    second = simd.load(_PROJECTIONS, 8, LANES) * x + simd.load(_PROJECTIONS, 24, LANES) * y
    return simd.maximum(simd.minimum(first, second), 0)


@kernel
def _add_to_rows(
    cells: FloatArray, index: int, stride: int, values: SimdVector, alpha: np.float32
) -> None:
    simd.store(cells, index, simd.load(cells, index, LANES) + values * (np.float32(1) - alpha))
    simd.store(cells, index + stride, simd.load(cells, index + stride, LANES) + values * alpha)
