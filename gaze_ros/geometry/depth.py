"""Sparse depth sampling: meters at a few hundred color pixels."""

from __future__ import annotations

import copy
from typing import Protocol

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import DepthArray, FloatArray

_STEPS_PER_METER = 10_000


class DepthSource(Protocol):
    """A depth image that is addressed in color image coordinates."""

    def sample(self, pixels: FloatArray) -> FloatArray:
        """Return (N,) z in meters in the color frame at (N, 2) `pixels`; NaN where invalid."""

    def rescale(self, scale: float) -> DepthSource:
        """Return this source with every raw depth value multiplied by `scale`."""


class RegisteredDepth:
    """A uint16 (mm) or float32 (m) image with the color image's field of view, at any size."""

    def __init__(self, image: DepthArray, color_shape: tuple[int, ...]) -> None:
        self._image = view_as_read_only(image)
        self._scale = (image.shape[1] / color_shape[1], image.shape[0] / color_shape[0])
        self._steps_per_unit = _STEPS_PER_METER / (1000 if image.dtype == np.uint16 else 1)

    def sample(self, pixels: FloatArray) -> FloatArray:
        """See `DepthSource.sample`."""
        pixels = np.ascontiguousarray(pixels, float)
        return _sample_nearest(self._image, pixels, *self._scale, self._steps_per_unit)

    def rescale(self, scale: float) -> RegisteredDepth:
        """See `DepthSource.rescale`."""
        rescaled = copy.copy(self)
        rescaled._steps_per_unit *= scale
        return rescaled


def view_as_read_only(image: DepthArray) -> DepthArray:
    """Return `image` as contiguous, read-only uint16 or float32: two types for numba to compile.

    The result is a view if `image` has such a dtype and is contiguous.
    """
    view = np.ascontiguousarray(image, np.uint16 if image.dtype == np.uint16 else np.float32).view()
    view.setflags(write=False)
    return view


@kernel
def _sample_nearest(
    image: DepthArray, pixels: FloatArray, scale_x: float, scale_y: float, steps_per_unit: float
) -> FloatArray:
    depth_m = np.empty(len(pixels), np.float32)
    height, width = image.shape
    for i in range(len(pixels)):
        x = (simd.load_scalar(pixels, 2 * i) + 0.5) * scale_x
        y = (simd.load_scalar(pixels, 2 * i + 1) + 0.5) * scale_y
        is_inside = 0 <= x < width and 0 <= y < height
        raw_value = np.float32(simd.load_scalar(image, int(y) * width + int(x) if is_inside else 0))
        # Integer steps give identical results for the same depth in meters and in millimeters.
        steps = np.float64(np.rint(raw_value * np.float32(steps_per_unit)))
        is_valid = is_inside and 0 < steps < np.inf
        simd.store_scalar(depth_m, i, steps / _STEPS_PER_METER if is_valid else np.nan)
    return depth_m
