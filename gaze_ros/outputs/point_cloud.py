"""Conversion of a frame to a colored point cloud."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.io.sources.frame import Frame, get_depth_source
from gaze_ros.type_aliases import ByteArray, FloatArray

_MAX_POINTS = 320 * 240


def create_point_cloud(
    frame: Frame, max_points: int = _MAX_POINTS, plane_depth_m: float | None = None
) -> tuple[FloatArray, ByteArray]:
    """Return (N, 3) points in meters in the optical frame, and their (N, 3) BGR colors.

    Without depth, the points lie on a plane at `plane_depth_m`, or there are none if it is None.
    """
    height, width = frame.image.shape[:2]
    stride = math.ceil(math.sqrt(height * width / max_points))
    rows, columns = np.mgrid[:height:stride, :width:stride].reshape(2, -1)
    pixels = np.stack([columns, rows], axis=1).astype(float)
    depth_source = get_depth_source(frame)
    depths_m = (
        depth_source.sample(pixels)
        if depth_source
        else np.full(len(pixels), plane_depth_m or np.nan)
    )
    is_valid = np.isfinite(depths_m)
    points = frame.camera.unproject(pixels[is_valid]) * depths_m[is_valid, None]
    colors = frame.image[rows[is_valid], columns[is_valid]]
    return points, colors if colors.ndim == 2 else np.repeat(colors[:, None], 3, axis=1)
