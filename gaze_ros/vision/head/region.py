"""The gray pixels and the depth around a head, as seen by a virtual camera that points at it.

Plane coordinates lie in that camera's image plane, as complex numbers: the origin is the initial
center, and the unit is the initial size.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.geometry.channel_order import copy_as_gray, resize_image
from gaze_ros.geometry.distortion import pixel_to_ray, point_to_pixel
from gaze_ros.geometry.quantiles import select_quantile
from gaze_ros.geometry.rotations import compute_axes
from gaze_ros.geometry.vectors import add_scaled, get_column, stack_columns
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import (
    ByteArray,
    FloatArray,
    ImageArray,
)

DEPTH_GRID_SIDE = 40
DEPTH_GRID_EXTENT = 2.3
"""In plane units."""
DEPTH_STEP_MM = 2.5
NO_DEPTH = np.zeros((0, 0), np.uint8)

_REGION_RADIUS = 1.4
_MAX_SIZE_PX = 120.0
_REDUCED_SIZE_PX = 96.0
_MIN_VALID_FRACTION = 0.3
_REFERENCE_QUANTILE = 0.3
_REFERENCE_RADIUS = 0.25


class HeadRegion(NamedTuple):
    """The input of every head kernel."""

    gray: ImageArray
    to_gray: FloatArray
    """(2, 3) affine map from plane coordinates to pixels of `gray`."""
    depth: ByteArray
    """uint8 grid over `DEPTH_GRID_EXTENT`, in `DEPTH_STEP_MM`; 255 is far or invalid.

    `NO_DEPTH` where there is none.
    """


@kernel
def compute_virtual_camera(
    intrinsics: FloatArray, x_px: float, y_px: float
) -> tuple[FloatArray, FloatArray]:
    """Return the virtual-to-camera rotation for a pixel, and (2, 2) pixels per radian there."""
    x_axis, y_axis, z_axis = compute_axes(pixel_to_ray(intrinsics, x_px, y_px), (1.0, 0.0, 0.0))
    rotation = stack_columns(x_axis, y_axis, z_axis)
    x, y = point_to_pixel(intrinsics, z_axis)
    jacobian, step = np.empty((2, 2)), 1e-5
    for axis in range(2):
        moved = add_scaled(z_axis, get_column(rotation, axis), step)
        moved_x, moved_y = point_to_pixel(intrinsics, moved)
        jacobian[0, axis], jacobian[1, axis] = (moved_x - x) / step, (moved_y - y) / step
    return rotation, jacobian


def crop_gray(image: ImageArray, to_image: FloatArray) -> tuple[ImageArray, FloatArray] | None:
    """Return the gray region and its `to_gray`, or None if under 8 px of it lie in `image`.

    `to_image` is the (2, 3) affine map from plane coordinates to pixels of `image`.
    """
    (xx, xy, x), (yx, yy, y) = to_image.tolist()
    radius_x, radius_y = _REGION_RADIUS * math.hypot(xx, xy), _REGION_RADIUS * math.hypot(yx, yy)
    left, right = max(int(x - radius_x), 0), min(int(x + radius_x) + 2, image.shape[1])
    top, bottom = max(int(y - radius_y), 0), min(int(y + radius_y) + 2, image.shape[0])
    size_px = math.hypot(xy, yy)
    scale = _REDUCED_SIZE_PX / size_px if size_px > _MAX_SIZE_PX else 1.0
    width, height = round((right - left) * scale), round((bottom - top) * scale)
    if min(width, height) < 8:
        return None
    pixels = image[top:bottom, left:right]
    if scale < 1:
        pixels = resize_image(pixels, (width, height))
    scale_x, scale_y = width / (right - left), height / (bottom - top)
    to_gray = [
        [xx * scale_x, xy * scale_x, (x - left + 0.5) * scale_x - 0.5],
        [yx * scale_y, yy * scale_y, (y - top + 0.5) * scale_y - 0.5],
    ]
    return copy_as_gray(pixels), np.array(to_gray)


@kernel
def compute_grid_pixels(to_image: FloatArray) -> FloatArray:
    """Return the (cells, 2) image pixels of the depth grid, row by row."""
    pixels = np.empty((DEPTH_GRID_SIDE * DEPTH_GRID_SIDE, 2))
    cell, center = DEPTH_GRID_EXTENT / DEPTH_GRID_SIDE, (DEPTH_GRID_SIDE - 1) / 2
    for row in range(DEPTH_GRID_SIDE):
        for column in range(DEPTH_GRID_SIDE):
            x, y = (column - center) * cell, (row - center) * cell
            for axis in range(2):
                pixel = to_image[axis, 0] * x + to_image[axis, 1] * y + to_image[axis, 2]
                pixels[row * DEPTH_GRID_SIDE + column, axis] = pixel
    return pixels


@kernel
def quantize_depth(depths_m: FloatArray, slope_x: float, slope_y: float) -> tuple[ByteArray, float]:
    """Return the uint8 grid for z values at `compute_grid_pixels`, and the z in meters of 128.

    The z is NaN if too little of the center is valid. Depth is measured along the virtual camera's
    axis: `slope_x` and `slope_y` are the relative change of z per plane unit on its image plane.
    """
    cell, center = DEPTH_GRID_EXTENT / DEPTH_GRID_SIDE, (DEPTH_GRID_SIDE - 1) / 2
    rectified = np.empty((DEPTH_GRID_SIDE, DEPTH_GRID_SIDE), np.float32)
    central, central_count, valid_count = np.empty(len(depths_m), np.float32), 0, 0
    for row in range(DEPTH_GRID_SIDE):
        for column in range(DEPTH_GRID_SIDE):
            x, y = (column - center) * cell, (row - center) * cell
            z = depths_m[row * DEPTH_GRID_SIDE + column] / (1 + slope_x * x + slope_y * y)
            rectified[row, column] = z
            if x * x + y * y < _REFERENCE_RADIUS * _REFERENCE_RADIUS:
                central_count += 1
                if z > 0:
                    central[valid_count] = z
                    valid_count += 1
    grid = np.empty(rectified.shape, np.uint8)
    simd.fill(grid, 255)
    if valid_count < _MIN_VALID_FRACTION * central_count:
        return grid, np.nan
    reference_m = select_quantile(central[:valid_count], _REFERENCE_QUANTILE)
    for row in range(DEPTH_GRID_SIDE):
        for column in range(DEPTH_GRID_SIDE):
            if rectified[row, column] > 0:
                steps = (rectified[row, column] - reference_m) * (1000 / DEPTH_STEP_MM) + 128.5
                grid[row, column] = np.uint8(min(max(steps, 0.0), 254.0))
    return grid, reference_m
