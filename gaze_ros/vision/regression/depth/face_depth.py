"""The depth of one face: its unit inferred, its position aligned, and its shape validated."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from gaze_ros.geometry.depth import DepthSource
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.regression.depth.depth_grid import (
    CENTER_CELLS,
    FaceDepthGrid,
    quantize_depth_grid,
    sample_depth_grid,
)
from gaze_ros.vision.regression.depth.face_template import (
    load_mean_face,
    match_mean_face,
)
from gaze_ros.vision.regression.normalization import Crop
from gaze_ros.vision.rejections import Rejection

_MIN_FACE_SIZE = 0.65
_MAX_FACE_SIZE = 1.4
"""Relative to an average adult's face: from a toddler's to beyond the largest."""
_MIN_CONVEXITY_MM = 5.0
_MIN_RESCALED_CONVEXITY_MM = 12.0
"""About half of the mean face's. A wrong unit scales the convexity too; a wrong offset does not."""
_MAX_INVALID_FRACTION = 0.6
_MAX_ALIGNMENT_STEPS = 3
_ALIGNMENT_TOLERANCE_MM = 4.0
_DEPTH_SCALES = (1.0, 10.0, 0.25, 0.2, 0.1, 0.01, 0.001)
"""True depth over decoded depth, for the units in use: the documented ones; integer steps of
1 cm, 0.25 mm, 0.2 mm and 0.1 mm; floating-point centimeters and millimeters."""

_get_mean_face = functools.cache(load_mean_face)


class FaceDepth(NamedTuple):
    """Either `depth_grid` or `rejection` is set, unless there is no depth image."""

    depth_grid: FaceDepthGrid | None = None
    rejection: Rejection | None = None
    scale: float = 1.0
    """The factor by which the depth source was multiplied."""


def fit_face_depth(
    depth: DepthSource, scale: float, crop: Crop, state: FloatArray, expected_mm: float
) -> FaceDepth:
    """Return the depth of the face whose landmarks in `crop` are `state`, or why there is none.

    `scale` multiplies `depth`. It is replaced if it gives the face a size that no person has,
    and another depth unit gives it a human size and shape. `expected_mm` is the sellion's depth
    for a face of average size.
    """
    source = depth if scale == 1 else depth.rescale(scale)
    depth_mm = sample_depth_grid(source, crop, state)
    unaligned = quantize_depth_grid(depth_mm, state)
    if unaligned is None and np.isnan(depth_mm[CENTER_CELLS]).mean() > _MAX_INVALID_FRACTION:
        return FaceDepth(rejection=Rejection.DEPTH_MISSING)

    size = (
        unaligned.sellion_depth_mm if unaligned else float(np.nanmedian(depth_mm[CENTER_CELLS]))
    ) / expected_mm
    min_convexity_mm = _MIN_CONVEXITY_MM
    rejection = Rejection.DEPTH_SHAPE
    if not _is_human_size(size):
        min_convexity_mm = _MIN_RESCALED_CONVEXITY_MM
        rejection = Rejection.DEPTH_SIZE
        best_scale = min(
            _DEPTH_SCALES, key=lambda candidate: abs(math.log(size * candidate / scale))
        )
        if _is_human_size(size := size * best_scale / scale):
            scale = best_scale
            source = depth.rescale(best_scale)
            depth_mm = sample_depth_grid(source, crop, state)
            unaligned = quantize_depth_grid(depth_mm, state)

    if _is_human_size(size):
        offset = _find_offset(source, depth_mm, crop, state, expected_mm)
        depth_grid = unaligned if offset == 0 else None
        if offset:
            depth_grid = quantize_depth_grid(sample_depth_grid(source, crop, state, offset), state)
        if depth_grid and not depth_grid.convexity_mm < min_convexity_mm:
            return FaceDepth(depth_grid, scale=scale)
    is_planar = unaligned and abs(unaligned.convexity_mm) < _MIN_CONVEXITY_MM
    return FaceDepth(rejection=Rejection.PLANAR if is_planar else rejection)


def _is_human_size(size: float) -> bool:
    return _MIN_FACE_SIZE < size < _MAX_FACE_SIZE


def _find_offset(
    depth: DepthSource, depth_mm: FloatArray, crop: Crop, state: FloatArray, distance_mm: float
) -> complex | None:
    """Return the face's offset in `depth` in mm, or None if the matching does not converge."""
    offset = 0j
    for _ in range(_MAX_ALIGNMENT_STEPS):
        step = match_mean_face(_get_mean_face(), state, distance_mm, depth_mm)
        offset += step
        if abs(step) < _ALIGNMENT_TOLERANCE_MM:
            return offset
        depth_mm = sample_depth_grid(depth, crop, state, offset)
    return None
