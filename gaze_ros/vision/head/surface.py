"""What depth says about a fitted head: its distance, and whether it is planar."""

from __future__ import annotations

import numpy as np

from gaze_ros.geometry.quantiles import select_quantile
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import (
    ByteArray,
)
from gaze_ros.vision.head.region import (
    DEPTH_GRID_EXTENT,
    DEPTH_GRID_SIDE,
    DEPTH_STEP_MM,
)

_SPOKE_COUNT = 12
_SPOKES = np.exp(1j * np.pi * np.arange(_SPOKE_COUNT) / _SPOKE_COUNT)
_INNER_RADII = (0.06, 0.14, 0.22)
_OUTER_RADII = (0.45, 0.6, 0.75)
"""In head sizes. The outer ones clear the hair, and a sensor's widening of silhouettes."""
_INVALID = 255


@kernel
def measure_surface(grid: ByteArray, center: complex, size: float) -> tuple[float, float]:
    """Return the offset of the head's near surface from the grid's 128, and its convexity, in mm.

    Convexity is how far the mean of two opposite points around the head lies behind the center: 0
    for any plane. A point without depth counts as far. Both are NaN if the center has no depth.
    """
    inner, inner_count = np.empty(2 * _SPOKE_COUNT * len(_INNER_RADII), np.float32), 0
    outer = np.empty(_SPOKE_COUNT * len(_OUTER_RADII), np.float32)
    for spoke in range(_SPOKE_COUNT):
        direction = size * _SPOKES[spoke]
        for radius in _INNER_RADII:
            for sign in (-1, 1):
                inner[inner_count] = _read_cell(grid, center + sign * radius * direction)
                inner_count += inner[inner_count] != _INVALID
        for index, radius in enumerate(_OUTER_RADII):
            first = _read_cell(grid, center + radius * direction)
            second = _read_cell(grid, center - radius * direction)
            outer[spoke * len(_OUTER_RADII) + index] = (first + second) / 2
    if inner_count < len(inner) // 4:
        return np.nan, np.nan
    surface = select_quantile(inner[:inner_count], 0.5)
    return (surface - 128) * DEPTH_STEP_MM, (select_quantile(outer, 0.5) - surface) * DEPTH_STEP_MM


@kernel
def _read_cell(grid: ByteArray, point: complex) -> float:
    cell = point * (DEPTH_GRID_SIDE / DEPTH_GRID_EXTENT) + (1 + 1j) * (DEPTH_GRID_SIDE / 2)
    last = DEPTH_GRID_SIDE - 1
    return float(grid[min(max(int(cell.imag), 0), last), min(max(int(cell.real), 0), last)])
