"""Data normalization: an upright gray crop from a virtual camera that points at the eyes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import LANES
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.channel_order import copy_as_gray, resample_image
from gaze_ros.geometry.distortion import pixel_to_ray, point_to_pixel
from gaze_ros.geometry.interpolation import downsample, warp_perspective
from gaze_ros.geometry.rotations import compute_axes
from gaze_ros.geometry.vectors import add_scaled, dot, normalize, rotate_vector, set_columns
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.regression.state import EYE_DISTANCE_MM, get_row, set_row

CROP_SHAPE = (80, 144)
CROP_CENTER = (71.5, 33.5)
"""The midpoint of the eyes in the crop. An average face has one pixel per millimeter."""

_MAX_X = CROP_SHAPE[1] - 1
_MAX_Y = CROP_SHAPE[0] - 1
_DIAGONAL = math.hypot(_MAX_X, _MAX_Y)
_MAX_UNFILTERED_SCALE = 1.5


class Crop(NamedTuple):
    """A normalized face image and its virtual camera."""

    pixels: ImageArray
    rotation: FloatArray
    """(3, 3) rotation from the virtual camera's frame to the optical frame."""
    focal_length: float
    """In crop pixels, which also equals the distance of an average face in millimeters."""
    to_image: FloatArray
    """The homography from the crop's pixels to the image's."""
    source_scale: float
    """Image pixels per crop pixel."""
    foreshortening: float
    """Of the initial eye positions: see `normalize_face`."""

    @property
    def eyes(self) -> FloatArray:
        """(2, 2) initial eye positions in crop pixels."""
        half_eye_distance, (x, y) = EYE_DISTANCE_MM * self.foreshortening / 2, CROP_CENTER
        return np.array([[x - half_eye_distance, y], [x + half_eye_distance, y]])

    def map_to_image(self, points: FloatArray) -> FloatArray:
        """Convert (N, 2) `points` from crop pixels to image pixels."""
        return apply_homography(self.to_image, points)


def normalize_face(
    image: ImageArray,
    camera: Camera,
    eyes: FloatArray | Sequence[Sequence[float]],
    foreshortening: float = 1.0,
) -> Crop:
    """Return the normalized crop of the face at `eyes` in `image`.

    `eyes` is (2, 2) pixels: the left, then the right eye, as they appear when the face is upright.
    `foreshortening` is the ratio of the projected eye distance to the frontal one.
    """
    (left_x, left_y), (right_x, right_y) = eyes
    rotation, to_image = np.empty((3, 3)), np.empty((3, 3))
    focal_length, source_scale, downscale_factor, left, top, right, bottom = _locate_crop(
        camera.intrinsics, complex(left_x, left_y), complex(right_x, right_y),
        float(foreshortening), image.shape[1], image.shape[0], rotation, to_image,
    )  # fmt: skip
    pixels = np.empty(CROP_SHAPE, np.uint8)
    # Rows that are not in the cache are copied twice as fast as OpenCV converts them.
    region = copy_as_gray(resample_image(image[top:bottom, left:right], np.ndarray.copy))
    _warp_to_crop(region, left, top, downscale_factor, to_image, pixels)
    return Crop(pixels, rotation, focal_length, to_image, source_scale, foreshortening)


@kernel
def _locate_crop(
    intrinsics: FloatArray,
    left_eye: complex,
    right_eye: complex,
    foreshortening: float,
    width: int,
    height: int,
    rotation: FloatArray,
    to_image: FloatArray,
) -> tuple[float, float, int, int, int, int, int]:
    """Fill `rotation` and `to_image`, for an image of `width` by `height` pixels.

    Returns the focal length, the source scale, a power-of-two downscale factor, and the left, top,
    right and bottom of the image region that the crop reads.
    """
    left_ray = normalize(pixel_to_ray(intrinsics, left_eye.real, left_eye.imag))
    right_ray = normalize(pixel_to_ray(intrinsics, right_eye.real, right_eye.imag))
    optical_axis = add_scaled(right_ray, left_ray, 1.0)
    eye_axis = add_scaled(right_ray, left_ray, -1.0)
    x_axis, y_axis, z_axis = compute_axes(optical_axis, eye_axis)
    set_columns(rotation, x_axis, y_axis, z_axis)
    eye_distance = 2 * math.sqrt(dot(eye_axis, eye_axis) / dot(optical_axis, optical_axis))
    focal_length = EYE_DISTANCE_MM * foreshortening / eye_distance

    corners = np.empty((4, 2))
    for i in range(4):
        x = (i & 1) * _MAX_X - CROP_CENTER[0]
        y = (i >> 1) * _MAX_Y - CROP_CENTER[1]
        ray = rotate_vector(rotation, (x, y, focal_length))
        corners[i, 0], corners[i, 1] = point_to_pixel(intrinsics, ray)
    _fit_homography(corners, to_image)

    source_scale = abs(get_row(corners, 3) - get_row(corners, 0)) / _DIAGONAL
    factor = 1
    while source_scale > factor * _MAX_UNFILTERED_SCALE and 4 * factor <= min(width, height):
        factor *= 2
    min_x, min_y, max_x, max_y = compute_bounds(corners)
    left, right = _compute_source_range(min_x, max_x, width, factor)
    top, bottom = _compute_source_range(min_y, max_y, height, factor)
    return focal_length, source_scale, factor, left, top, right, bottom


@kernel
def _fit_homography(corners: FloatArray, to_image: FloatArray) -> None:
    """Fill `to_image` so that it maps the crop's corners, row by row, to the (4, 2) `corners`."""
    origin, right, below = get_row(corners, 0), get_row(corners, 1), get_row(corners, 2)
    opposite = get_row(corners, 3)
    first, second = right - opposite, below - opposite
    skew = origin - right - below + opposite
    determinant = (first.conjugate() * second).imag
    weight_x = (skew.conjugate() * second).imag / determinant
    weight_y = (first.conjugate() * skew).imag / determinant
    step_x, step_y = right * (1 + weight_x) - origin, below * (1 + weight_y) - origin
    set_columns(
        to_image,
        (step_x.real / _MAX_X, step_x.imag / _MAX_X, weight_x / _MAX_X),
        (step_y.real / _MAX_Y, step_y.imag / _MAX_Y, weight_y / _MAX_Y),
        (origin.real, origin.imag, 1.0),
    )


@kernel
def _compute_source_range(
    minimum: float, maximum: float, image_size: int, factor: int
) -> tuple[int, int]:
    """Return a range whose length is a multiple of `factor`, and at least twice it."""
    # The order of the arguments replaces NaN by the image's edge.
    start = int(min(np.float64(image_size - 2 * factor), max(0.0, minimum - factor)))
    end = int(
        max(np.float64(start + 2 * factor), min(np.float64(image_size), maximum + 3 * factor))
    )
    return start, end - ((end - start) & (factor - 1))


@kernel
def _warp_to_crop(
    region: ImageArray, left: int, top: int, factor: int, to_image: FloatArray, pixels: ImageArray
) -> None:
    """Fill `pixels` from the gray `region` at (`left`, `top`), after downscaling it by `factor`."""
    to_region = np.empty((3, 3))
    for column in range(3):
        weight = to_region[2, column] = to_image[2, column]
        to_region[0, column] = (to_image[0, column] + (0.5 - left) * weight) / factor - 0.5 * weight
        to_region[1, column] = (to_image[1, column] + (0.5 - top) * weight) / factor - 0.5 * weight
    while factor > 1:
        region = downsample(region)
        factor >>= 1
    values = np.empty(pixels.shape, np.float32)
    warp_perspective(region, to_region, values)
    for i in range(0, pixels.size, LANES):
        simd.store(pixels, i, simd.convert(simd.load(values, i, LANES) + 0.5, np.uint8))


@kernel
def compute_bounds(points: FloatArray) -> tuple[float, float, float, float]:
    """Return the minimum x and y, then the maximum x and y, of (N, 2) `points`."""
    min_x = min_y = np.inf
    max_x = max_y = -np.inf
    for i in range(len(points)):
        point = get_row(points, i)
        min_x, max_x = min(min_x, point.real), max(max_x, point.real)
        min_y, max_y = min(min_y, point.imag), max(max_y, point.imag)
    return min_x, min_y, max_x, max_y


@kernel
def transform_point(matrix: FloatArray, point: complex) -> complex:
    """Return the x + iy `point` transformed by the (3, 3) homography `matrix`."""
    x, y, weight = rotate_vector(matrix, (point.real, point.imag, 1.0))
    return complex(x / weight, y / weight)


@kernel
def apply_homography(matrix: FloatArray, points: FloatArray) -> FloatArray:
    """Return (N, 2) `points` transformed by the (3, 3) homography `matrix`."""
    transformed = np.empty((len(points), 2))
    for i in range(len(points)):
        point = complex(np.float64(points[i, 0]), np.float64(points[i, 1]))
        set_row(transformed, i, transform_point(matrix, point))
    return transformed
