"""Depth from a second viewpoint, registered to the color image only at queried pixels."""

from __future__ import annotations

import copy
import math

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import view_as_read_only
from gaze_ros.geometry.distortion import ray_to_pixel
from gaze_ros.geometry.vectors import rotate_vector, to_vector
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import DepthArray, FloatArray

_MIN_DEPTH_M = 0.15
_MAX_DEPTH_M = 10.0
_STEP_SIZE_PX = 2.0
_MAX_STEP_COUNT = 400
_RELATIVE_DEPTH_TOLERANCE = 0.015


class UnregisteredDepth:
    """A uint16 (mm) or float32 (m) image from `depth_camera`, sampled at color pixels.

    `color_to_depth` is the 4x4 transform of points from the color frame to the depth frame.
    """

    def __init__(
        self,
        image: DepthArray,
        depth_camera: Camera,
        color_camera: Camera,
        color_to_depth: FloatArray,
    ) -> None:
        self._image = view_as_read_only(image)
        self._meters_per_unit = 0.001 if image.dtype == np.uint16 else 1.0
        self._intrinsics = depth_camera.intrinsics
        self._color_camera = color_camera
        self._rotation = np.array(color_to_depth[:3, :3], np.float64, order="C")
        self._translation = np.array(color_to_depth[:3, 3], np.float64)

    def sample(self, pixels: FloatArray) -> FloatArray:
        """See `DepthSource.sample`."""
        return _intersect_rays(
            self._image,
            self._meters_per_unit,
            self._intrinsics,
            self._color_camera.unproject(pixels),
            self._rotation,
            self._translation,
        )

    def rescale(self, scale: float) -> UnregisteredDepth:
        """See `DepthSource.rescale`."""
        rescaled = copy.copy(self)
        rescaled._meters_per_unit *= scale
        return rescaled


def warm_up() -> None:
    """Compile or load the distortion and registration kernels."""
    camera = Camera(1.0, 1.0, 0.0, 0.0, (0.1,))
    pixels = camera.project(np.ones((1, 3)))
    for dtype in (np.uint16, np.float32):
        UnregisteredDepth(np.zeros((2, 2), dtype), camera, camera, np.eye(4)).sample(pixels)


@kernel
def _sample_surface_depth(
    image: DepthArray,
    meters_per_unit: float,
    intrinsics: FloatArray,
    ray: tuple[float, ...],
    ray_origin: FloatArray,
    z: float,
) -> float:
    """Return the depth measured toward the point of `ray` at `z`, as a z along `ray`."""
    depth_frame_z = ray[2] * z + ray_origin[2]
    u, v = ray_to_pixel(
        intrinsics,
        (ray[0] * z + ray_origin[0]) / depth_frame_z,
        (ray[1] * z + ray_origin[1]) / depth_frame_z,
    )
    if not (
        depth_frame_z > 0 and -0.5 <= u < image.shape[1] - 0.5 and -0.5 <= v < image.shape[0] - 0.5
    ):
        return math.nan
    measured_m = image[int(v + 0.5), int(u + 0.5)] * meters_per_unit
    return (measured_m - ray_origin[2]) / ray[2] if 0 < measured_m < math.inf else math.nan


@kernel
def _intersect_rays(
    image: DepthArray,
    meters_per_unit: float,
    intrinsics: FloatArray,
    rays: FloatArray,
    rotation: FloatArray,
    ray_origin: FloatArray,
) -> FloatArray:
    """March along each color ray until it lies on a measured surface; return (N,) z.

    (3, 3) `rotation` converts (N, 3) `rays` to the depth frame, in which `ray_origin` is given.
    Equal steps in 1/z are equal steps along the epipolar line. A ray that only passes behind a
    nearer object has no intersection there, so points occluded in the depth image are NaN.
    """
    inverse_depth_range = 1 / _MIN_DEPTH_M - 1 / _MAX_DEPTH_M
    baseline = math.sqrt(ray_origin[0] ** 2 + ray_origin[1] ** 2 + ray_origin[2] ** 2)
    step_count = (
        int(min(baseline * intrinsics[0] * inverse_depth_range / _STEP_SIZE_PX, _MAX_STEP_COUNT))
        + 1
    )
    depth_m = np.empty(len(rays), np.float32)
    for i in range(len(rays)):
        depth_m[i] = math.nan
        ray = rotate_vector(rotation, to_vector(rays[i]))
        for step in range(step_count + 1):
            z = 1 / (1 / _MIN_DEPTH_M - inverse_depth_range * step / step_count)
            surface_z = _sample_surface_depth(
                image, meters_per_unit, intrinsics, ray, ray_origin, z
            )
            if (
                not (1 / _MIN_DEPTH_M - inverse_depth_range * (step + 1) / step_count) * surface_z
                <= 1
            ):
                continue
            surface_z = _sample_surface_depth(
                image, meters_per_unit, intrinsics, ray, ray_origin, surface_z
            )
            refined_z = _sample_surface_depth(
                image, meters_per_unit, intrinsics, ray, ray_origin, surface_z
            )
            if abs(refined_z - surface_z) < _RELATIVE_DEPTH_TOLERANCE * surface_z:
                depth_m[i] = refined_z
                break
    return depth_m
