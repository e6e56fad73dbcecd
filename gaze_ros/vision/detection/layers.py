"""The detectors' convolutional layers, as numba kernels on float32 feature maps.

A feature map is a contiguous (height + 2, width + 2, channels) array. Its border of one zero pixel
is the padding of the next layer.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gaze_ros.compiler.simd import (
    CACHE_LINE_BYTES,
    LANES,
    broadcast,
    load,
    load_scalar,
    maximum,
    store,
    store_scalar,
)
from gaze_ros.jit import jitable, kernel
from gaze_ros.type_aliases import FloatArray, ImageArray

CHANNEL_BLOCK = 16
"""A convolution's output channel count must be a multiple of this."""
_TILE_PIXELS = 6
"""With `CHANNEL_BLOCK`, fills 12 of AVX2's 16 vector registers with accumulators."""


class Filter(NamedTuple):
    """The parameters of a convolution. The output channels are a multiple of `CHANNEL_BLOCK`."""

    weights: FloatArray
    """(side, side, input channels, output channels) float32. A depthwise one has one input."""
    bias: FloatArray


class SeparableFilter(NamedTuple):
    """A 1x1 and a 3x3 depthwise convolution, with no ReLU between them."""

    pointwise: Filter
    depthwise: Filter


def create_filter(weights: FloatArray, bias: FloatArray) -> Filter:
    """Convert (outputs, inputs, side, side) `weights`, and pad the outputs with zero channels."""
    padding = (0, -len(bias) % CHANNEL_BLOCK)
    padded_weights = np.pad(weights.transpose(2, 3, 1, 0), [(0, 0), (0, 0), (0, 0), padding])
    return align_filter(Filter(padded_weights, np.pad(bias, padding)))


def align_filter(layer: Filter) -> Filter:
    """Return a float32 copy of `layer` on cache line boundaries, so that no vector spans two."""

    def align_array(array: FloatArray) -> FloatArray:
        buffer = np.empty(array.size + CACHE_LINE_BYTES, np.float32)
        start = -buffer.ctypes.data % CACHE_LINE_BYTES // buffer.itemsize
        aligned = buffer[start : start + array.size].reshape(array.shape)
        aligned[...] = array
        return aligned

    return Filter(*map(align_array, layer))


# The kernels below address arrays by flat element offsets, and check no bounds. A row function
# writes one row of `result`, without its border, from the offset `target`. numba aligns the arrays
# that they allocate.


@kernel
def create_feature_map(image: ImageArray | FloatArray, size_multiple: int) -> FloatArray:
    """Return the contiguous (H, W, channels) `image`, padded to a multiple of `size_multiple`."""
    height, width, channels = image.shape
    padded_height, padded_width = height + -height % size_multiple, width + -width % size_multiple
    features = np.zeros((padded_height + 2, padded_width + 2, channels), np.float32)
    row_size = width * channels
    for y in range(height):
        target = _get_offset(features, y + 1, 1)
        for index in range(row_size):
            store_scalar(features, target + index, load_scalar(image, y * row_size + index))
    return features


@kernel
def apply_convolution(
    features: FloatArray, layer: Filter, stride: int, rectify: bool
) -> FloatArray:
    """Return the feature map after `layer`, and a ReLU if `rectify`. A 1x1 layer is not padded."""
    side = len(layer.weights)
    margin = 1 if side == 1 else 0
    height = (features.shape[0] - 2 * margin - side) // stride + 1
    width = (features.shape[1] - 2 * margin - side) // stride + 1
    result = np.empty((height + 2, width + 2, len(layer.bias)), np.float32)
    floor = 0.0 if rectify else -np.inf
    for y in range(height):
        source = _get_offset(features, y * stride + margin, margin)
        target = _get_offset(result, y + 1, 1)
        _convolve_row(features, source, stride, layer.weights, layer.bias, result, target, floor)
    _clear_border(result)
    return result


@kernel
def apply_separable_convolution(
    features: FloatArray, layer: SeparableFilter, pool: bool, rectify: bool
) -> FloatArray:
    """Return the feature map after `layer`.

    `rectify` adds a ReLU, and `pool` a 2x2 max pooling, for which height and width must be even.
    """
    pointwise, depthwise = layer.pointwise, layer.depthwise
    shift = 1 if pool else 0
    height, width = (features.shape[0] - 2) >> shift, (features.shape[1] - 2) >> shift
    result = np.empty((height + 2, width + 2, len(depthwise.bias)), np.float32)
    # Rows 0 to 3 are a ring buffer of the 1x1 layer's output. Rows 4 and 5 await pooling.
    rows = np.empty((6, features.shape[1], len(depthwise.bias)), np.float32)
    _clear_border(rows)
    floor = 0.0 if rectify else -np.inf
    for y in range(1, len(features)):
        target = _get_offset(rows, y & 3, 1)
        if y < len(features) - 1:
            source = _get_offset(features, y, 1)
            _convolve_row(
                features, source, 1, pointwise.weights, pointwise.bias, rows, target, -np.inf
            )
        else:
            _clear_range(rows, target, (rows.shape[1] - 2) * rows.shape[2])
        if y < 2:
            continue
        output = rows if pool else result
        target = _get_offset(output, 4 + (y & 1) if pool else y - 1, 1)
        _convolve_depthwise_row(rows, y, depthwise.weights, depthwise.bias, output, target, floor)
        if pool and y & 1:
            _pool_row(rows, _get_offset(rows, 4, 1), result, _get_offset(result, y >> 1, 1))
    _clear_border(result)
    return result


@kernel
def apply_max_pooling(features: FloatArray) -> FloatArray:
    """Return the feature map of the maxima of 2x2 blocks."""
    height, width = (features.shape[0] - 2) >> 1, (features.shape[1] - 2) >> 1
    result = np.empty((height + 2, width + 2, features.shape[2]), np.float32)
    for y in range(1, height + 1):
        _pool_row(features, _get_offset(features, 2 * y - 1, 1), result, _get_offset(result, y, 1))
    _clear_border(result)
    return result


@kernel
def add_upsampled(features: FloatArray, coarser: FloatArray) -> None:
    """Add each pixel of the feature map `coarser` to a 2x2 block of `features`, in place."""
    for y in range(1, len(features) - 1):
        for x in range(1, features.shape[1] - 1):
            target = _get_offset(features, y, x)
            source = _get_offset(coarser, (y + 1) >> 1, (x + 1) >> 1)
            for channel in range(0, features.shape[2], CHANNEL_BLOCK):
                value = load(features, target + channel, CHANNEL_BLOCK)
                value += load(coarser, source + channel, CHANNEL_BLOCK)
                store(features, target + channel, value)


@jitable
def _get_offset(features: FloatArray, y: int, x: int) -> int:
    return int((y * features.shape[1] + x) * features.shape[2])


@jitable
def _clear_range(features: FloatArray, start: int, count: int) -> None:
    for offset in range(start, start + count, CHANNEL_BLOCK):
        store(features, offset, broadcast(np.float32(0), CHANNEL_BLOCK))


@jitable
def _clear_border(features: FloatArray) -> None:
    height, width, channels = features.shape
    row_size = width * channels
    for y in range(height):
        is_edge = y == 0 or y == height - 1
        _clear_range(features, y * row_size, row_size if is_edge else channels)
        _clear_range(features, (y + 1) * row_size - channels, channels)


@jitable
def _convolve_row(
    features: FloatArray,
    source: int,
    stride: int,
    weights: FloatArray,
    bias: FloatArray,
    result: FloatArray,
    target: int,
    floor: float,
) -> None:
    """`source` is the offset of the first pixel's window."""
    side, _, source_channels, channels = weights.shape
    last_x = result.shape[1] - 3
    step = stride * source_channels
    for x0 in range(0, last_x + 1, _TILE_PIXELS):
        # The last tile repeats the last pixel.
        x1, x2, x3 = min(x0 + 1, last_x), min(x0 + 2, last_x), min(x0 + 3, last_x)
        x4, x5 = min(x0 + 4, last_x), min(x0 + 5, last_x)
        for channel in range(0, channels, CHANNEL_BLOCK):
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = load(bias, channel, CHANNEL_BLOCK)
            weight_offset = channel
            for row in range(side):
                start = source + row * features.shape[1] * source_channels
                for tap in range(start, start + side * source_channels):
                    weight = load(weights, weight_offset, CHANNEL_BLOCK)
                    weight_offset += channels
                    sum0 += weight * load_scalar(features, tap + x0 * step)
                    sum1 += weight * load_scalar(features, tap + x1 * step)
                    sum2 += weight * load_scalar(features, tap + x2 * step)
                    sum3 += weight * load_scalar(features, tap + x3 * step)
                    sum4 += weight * load_scalar(features, tap + x4 * step)
                    sum5 += weight * load_scalar(features, tap + x5 * step)
            store(result, target + channel + x0 * channels, maximum(sum0, floor))
            store(result, target + channel + x1 * channels, maximum(sum1, floor))
            store(result, target + channel + x2 * channels, maximum(sum2, floor))
            store(result, target + channel + x3 * channels, maximum(sum3, floor))
            store(result, target + channel + x4 * channels, maximum(sum4, floor))
            store(result, target + channel + x5 * channels, maximum(sum5, floor))


@jitable
def _convolve_depthwise_row(
    rows: FloatArray,
    y: int,
    weights: FloatArray,
    bias: FloatArray,
    result: FloatArray,
    target: int,
    floor: float,
) -> None:
    """Convolve the ring buffer's rows `y` - 2 to `y`. Each column is loaded once, for 3 outputs."""
    _, width, channels = rows.shape
    row_size = width * channels
    top, middle, bottom = ((y - 2) & 3) * row_size, ((y - 1) & 3) * row_size, (y & 3) * row_size
    for channel in range(0, channels, LANES):
        weight0 = load(weights, channel, LANES)
        weight1 = load(weights, channel + channels, LANES)
        weight2 = load(weights, channel + 2 * channels, LANES)
        weight3 = load(weights, channel + 3 * channels, LANES)
        weight4 = load(weights, channel + 4 * channels, LANES)
        weight5 = load(weights, channel + 5 * channels, LANES)
        weight6 = load(weights, channel + 6 * channels, LANES)
        weight7 = load(weights, channel + 7 * channels, LANES)
        weight8 = load(weights, channel + 8 * channels, LANES)
        initial = one_column = two_columns = load(bias, channel, LANES)
        for x in range(1, width):
            offset = channel + x * channels
            upper = load(rows, top + offset, LANES)
            center = load(rows, middle + offset, LANES)
            lower = load(rows, bottom + offset, LANES)
            total = two_columns + weight2 * upper + weight5 * center + weight8 * lower
            two_columns = one_column + weight1 * upper + weight4 * center + weight7 * lower
            one_column = initial + weight0 * upper + weight3 * center + weight6 * lower
            # The store for x = 1 goes to the left border, which is cleared afterwards.
            store(result, target + offset - 2 * channels, maximum(total, floor))


@jitable
def _pool_row(features: FloatArray, source: int, result: FloatArray, target: int) -> None:
    _, width, channels = result.shape
    row_size = features.shape[1] * channels
    for x in range(width - 2):
        for channel in range(0, channels, CHANNEL_BLOCK):
            upper = source + 2 * x * channels + channel
            lower = upper + row_size
            value = maximum(
                load(features, upper, CHANNEL_BLOCK), load(features, lower, CHANNEL_BLOCK)
            )
            value = maximum(value, load(features, upper + channels, CHANNEL_BLOCK))
            value = maximum(value, load(features, lower + channels, CHANNEL_BLOCK))
            store(result, target + x * channels + channel, value)
