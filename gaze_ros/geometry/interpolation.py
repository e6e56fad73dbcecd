"""Bilinear image interpolation."""

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import LANES, SimdVector
from gaze_ros.geometry.vectors import to_vector
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray, ImageArray

_BLOCK_SIZE = 256
_BYTE_LANES = 16
_BYTE_PAIR_LANES = 2 * _BYTE_LANES


@kernel
def sample_bilinear(image: ImageArray | FloatArray, x: float, y: float) -> np.float32:
    """Return the value of (H, W) `image` at (`x`, `y`), replicating the border."""
    alpha_x = min(max(np.float32(0), np.float32(x)), np.float32(image.shape[1] - 1.001))
    alpha_y = min(max(np.float32(0), np.float32(y)), np.float32(image.shape[0] - 1.001))
    left = np.uint32(alpha_x)
    top = np.uint32(alpha_y)
    next_pixel = np.uint32(1)
    alpha_x -= np.float32(left)
    alpha_y -= np.float32(top)
    upper = np.float32(image[top, left])
    lower = np.float32(image[top + next_pixel, left])
    upper += alpha_x * (np.float32(image[top, left + next_pixel]) - upper)
    lower += alpha_x * (np.float32(image[top + next_pixel, left + next_pixel]) - lower)
    return upper + alpha_y * (lower - upper)


@kernel
def sample_bilinear_lanes(image: FloatArray, x: SimdVector, y: SimdVector) -> SimdVector:
    """As `sample_bilinear`, for a contiguous float32 `image` and float32 vectors `x` and `y`."""
    offsets, alpha_x, alpha_y = _split_coordinates(image.shape, x, y)
    return _blend_neighbors(
        simd.gather(image, 0, offsets, np.float32),
        simd.gather(image, 1, offsets, np.float32),
        simd.gather(image, image.shape[1], offsets, np.float32),
        simd.gather(image, image.shape[1] + 1, offsets, np.float32),
        alpha_x,
        alpha_y,
    )


@kernel
def warp_perspective(image: ImageArray, to_image: FloatArray, output: FloatArray) -> None:
    """Fill float32 `output` from gray `image` by bilinear interpolation. Both are contiguous.

    `to_image` is the (3, 3) homography from `output` pixels to `image` pixels. Each block of pixels
    takes three loops, because one would be limited by the latency of its dependency chain.
    """
    width, stride = output.shape[1], image.shape[1]
    xx, xy, x0 = to_vector(to_image[0])
    yx, yy, y0 = to_vector(to_image[1])
    wx, wy, w0 = to_vector(to_image[2])
    offsets = np.empty(_BLOCK_SIZE, np.int32)
    alphas = np.empty(2 * _BLOCK_SIZE, np.float32)
    pairs = np.empty(2 * _BLOCK_SIZE, np.uint16)
    indices = simd.convert(simd.get_lane_indices(), np.float32)
    for start in range(0, output.size, _BLOCK_SIZE):
        count = min(_BLOCK_SIZE, output.size - start)
        for i in range(0, count, LANES):
            rows = simd.convert(simd.convert((indices + 0.5) * (1 / width), np.int32), np.float32)
            columns = indices - rows * width
            indices += LANES
            scale = 1 / (columns * wx + (rows * wy + w0))
            x = (columns * xx + (rows * xy + x0)) * scale
            y = (columns * yx + (rows * yy + y0)) * scale
            corners, alpha_x, alpha_y = _split_coordinates(image.shape, x, y)
            simd.store(offsets, i, corners)
            simd.store(alphas, i, alpha_x)
            simd.store(alphas, _BLOCK_SIZE + i, alpha_y)
        for i in range(0, count, LANES):
            # One little-endian uint16 holds a pixel and its right neighbor.
            corners = simd.load(offsets, i, LANES)
            simd.store(pairs, i, simd.gather(image, 0, corners, np.uint16))
            simd.store(pairs, _BLOCK_SIZE + i, simd.gather(image, stride, corners, np.uint16))
        for i in range(0, count, LANES):
            upper = simd.convert(simd.load(pairs, i, LANES), np.int32)
            lower = simd.convert(simd.load(pairs, _BLOCK_SIZE + i, LANES), np.int32)
            values = _blend_neighbors(
                simd.convert(upper & 255, np.float32),
                simd.convert(upper >> 8, np.float32),
                simd.convert(lower & 255, np.float32),
                simd.convert(lower >> 8, np.float32),
                simd.load(alphas, i, LANES),
                simd.load(alphas, _BLOCK_SIZE + i, LANES),
            )
            simd.store_clipped(output, start + i, values)


@kernel
def downsample(image: ImageArray) -> ImageArray:
    """Return the contiguous gray `image` at half resolution, by averaging 2x2 blocks."""
    height, width = image.shape[0] >> 1, image.shape[1] >> 1
    result = np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(0, width, _BYTE_LANES):
            start = 2 * (y * image.shape[1] + x)
            upper = simd.convert(simd.load_clipped(image, start, _BYTE_PAIR_LANES), np.uint16)
            lower = simd.load_clipped(image, start + image.shape[1], _BYTE_PAIR_LANES)
            sums = simd.add_pairs(upper + simd.convert(lower, np.uint16))
            # The next row overwrites the lanes that are past the end of this one.
            simd.store_clipped(result, y * width + x, simd.convert((sums + 2) >> 2, np.uint8))
    return result


@kernel
def _split_coordinates(
    shape: tuple[int, ...], x: SimdVector, y: SimdVector
) -> tuple[SimdVector, SimdVector, SimdVector]:
    """Return the flat index of each point's upper left neighbor, and its offsets from that."""
    x = simd.minimum(simd.maximum(x, 0), shape[1] - 1.001)
    y = simd.minimum(simd.maximum(y, 0), shape[0] - 1.001)
    left, top = simd.convert(x, np.int32), simd.convert(y, np.int32)
    return (
        top * shape[1] + left,
        x - simd.convert(left, np.float32),
        y - simd.convert(top, np.float32),
    )


@kernel
def _blend_neighbors(
    upper_left: SimdVector,
    upper_right: SimdVector,
    lower_left: SimdVector,
    lower_right: SimdVector,
    alpha_x: SimdVector,
    alpha_y: SimdVector,
) -> SimdVector:
    upper = upper_left + alpha_x * (upper_right - upper_left)
    lower = lower_left + alpha_x * (lower_right - lower_left)
    return upper + alpha_y * (lower - upper)
