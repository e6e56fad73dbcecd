"""Convolutional and dense layers, quantized to int16 and flattened into one table-driven network.

Activations share one buffer. Each layer multiplies rows that it gathers from the buffer by its
weights, so one kernel runs every architecture.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import SimdVector
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray, IntArray

CHANNEL_BLOCK = 16
"""A convolution's output channel count must be a multiple of this."""
ACTIVATION_STEPS = 256
OUTPUT_STEPS = 1024
"""Integer steps per unit: of inputs and rectified activations, and of linear outputs."""

_MAX_ACTIVATION = 2**14 - 1
_MAX_WEIGHT_SUM = 2**17 - 2**13
"""With `_MAX_ACTIVATION`, keeps every sum within int32. The margin is for rounding."""
_BLOCK_PAIRS = 2 * CHANNEL_BLOCK
_WIDE_TILE, _NARROW_TILE = 6, 2
"""Pixels per tile. With `CHANNEL_BLOCK`, six fill 12 of AVX2's 16 registers with accumulators."""


class Convolution(NamedTuple):
    """A convolutional layer."""

    weights: FloatArray
    """(kernel height, kernel width, input channels, output channels) float32."""
    bias: FloatArray
    stride: int


class Dense(NamedTuple):
    """A fully connected layer."""

    weights: FloatArray
    """(outputs, inputs) float32."""
    bias: FloatArray


class Network(NamedTuple):
    """The result of `NetworkBuilder.build`."""

    steps: IntArray
    """(steps, 8) int64, one step per block of output channels: the start and end in `offsets`, the
    tile size, the start in `weights`, the row count, length and stride, and the first channel."""
    offsets: IntArray
    """(pixels, 2) int32 buffer indices of each output pixel's first input and first output."""
    weights: IntArray
    """int16, per step as (tap pairs, CHANNEL_BLOCK, 2)."""
    affine: FloatArray
    """(steps, 3, CHANNEL_BLOCK) float32 scale, bias and lower limit of the outputs."""
    buffer_size: int


class NetworkBuilder:
    """Appends layers. A tensor is an array of buffer indices, with a leading batch axis."""

    def __init__(self) -> None:
        self._buffer_size = 0
        self._steps: list[tuple[int, ...]] = []
        self._offsets: list[IntArray] = []
        self._weights: list[IntArray] = []
        self._affine: list[FloatArray] = []

    def allocate(self, *shape: int) -> IntArray:
        """Return a new contiguous tensor of `shape`, which is zero until it is written."""
        tensor = self._buffer_size + np.arange(np.prod(shape)).reshape(shape)
        # A layer may read one index past its input, with a weight of zero.
        self._buffer_size += (tensor.size // CHANNEL_BLOCK + 1) * CHANNEL_BLOCK
        return tensor

    def add_convolution(self, layer: Convolution, images: IntArray, padding: int) -> IntArray:
        """Convolve contiguous (batch, height, width, channels) `images`, then apply a ReLU.

        The result has a border of `padding` zero pixels, which is the next layer's padding.
        """
        row_count, column_count, _, channel_count = layer.weights.shape
        _, height, width, _ = images.shape
        corners = images[
            :, : height - row_count + 1 : layer.stride, : width - column_count + 1 : layer.stride, 0
        ]
        count, height, width = corners.shape
        result = self.allocate(count, height + 2 * padding, width + 2 * padding, channel_count)
        outputs = result[:, padding : padding + height, padding : padding + width, 0]
        weights = layer.weights.reshape(row_count, -1, channel_count)
        self._add_layer(weights, layer.bias, corners, images[0, 0].size, outputs, True)
        return result

    def add_dense(self, layer: Dense, inputs: IntArray, rectify: bool) -> IntArray:
        """Apply `layer` to (batch, N) `inputs`, whose rows have the same ascending spacing.

        The result is in `ACTIVATION_STEPS` if `rectify` applies a ReLU, and else in `OUTPUT_STEPS`.
        """
        output_count = len(layer.bias)
        result = self.allocate(len(inputs), output_count + -output_count % CHANNEL_BLOCK)
        taps = inputs[0] - inputs[0, 0]
        weights = np.zeros((1, taps[-1] + 1, result.shape[1]), np.float32)
        weights[0, taps, :output_count] = layer.weights.T
        bias = np.pad(layer.bias, (0, result.shape[1] - output_count))
        self._add_layer(weights, bias, inputs[:, 0], 0, result[:, 0], rectify)
        return result[:, :output_count]

    def build(self) -> Network:
        """Return the network of all layers so far."""
        return Network(
            np.array(self._steps, np.int64),
            np.concatenate(self._offsets).astype(np.int32, order="C"),
            np.concatenate(self._weights),
            np.array(self._affine, np.float32),
            self._buffer_size,
        )

    def _add_layer(
        self,
        weights: FloatArray,
        bias: FloatArray,
        inputs: IntArray,
        row_stride: int,
        outputs: IntArray,
        rectify: bool,
    ) -> None:
        """`weights` is (rows, taps, channels); `inputs` and `outputs` hold one index per pixel."""
        weights = np.pad(weights.astype(float), ((0, 0), (0, weights.shape[1] % 2), (0, 0)))
        magnitudes = np.abs(weights)
        weight_step = 1e-20 + np.maximum(
            magnitudes.sum(axis=(0, 1)) / _MAX_WEIGHT_SUM, magnitudes.max(axis=(0, 1)) / (2**15 - 1)
        )
        quantized = np.rint(weights / weight_step).astype(np.int16)
        output_steps = ACTIVATION_STEPS if rectify else OUTPUT_STEPS
        lower_limit = np.full(len(bias), 0 if rectify else -_MAX_ACTIVATION)
        scale = weight_step * output_steps / ACTIVATION_STEPS
        affine = np.array([scale, bias * output_steps + 0.5 * rectify, lower_limit])

        tile_size = _WIDE_TILE if inputs.size > _NARROW_TILE else _NARROW_TILE
        offsets = np.column_stack([inputs.ravel(), outputs.ravel()])
        start = sum(map(len, self._offsets))
        self._offsets.append(np.pad(offsets, ((0, -len(offsets) % tile_size), (0, 0)), "edge"))
        end = start + len(self._offsets[-1])
        row_count, tap_count, channel_count = weights.shape
        for channel in range(0, channel_count, CHANNEL_BLOCK):
            weights_start = sum(map(len, self._weights))
            self._steps.append(
                (start, end, tile_size, weights_start, row_count, tap_count, row_stride, channel)
            )
            block = quantized[..., channel : channel + CHANNEL_BLOCK].reshape(-1, 2, CHANNEL_BLOCK)
            self._weights.append(block.swapaxes(1, 2).ravel())
            self._affine.append(affine[:, channel : channel + CHANNEL_BLOCK])


@kernel
def run_network(network: Network, buffer: IntArray) -> None:
    """Run all layers on the int16 `buffer`, which is zero except for the network's inputs."""
    steps, offsets, weights = network.steps, network.offsets, network.weights
    for step in range(len(steps)):
        start, end, tile_size, weights_start, row_count, tap_count, row_stride = steps[step, :7]
        for pixel in range(start, end, tile_size):
            # Sums in separate variables stay in registers.
            a = b = c = d = e = f = simd.broadcast(np.int32(0), CHANNEL_BLOCK)
            position = weights_start
            for row in range(row_count):
                first, last = row * row_stride, row * row_stride + tap_count
                if tile_size == _NARROW_TILE:
                    for tap in range(first, last, 2):
                        simd.prefetch(weights, position + 32 * _BLOCK_PAIRS)
                        block = simd.load(weights, position, _BLOCK_PAIRS)
                        a += _multiply_pair(buffer, offsets, pixel, tap, block)
                        b += _multiply_pair(buffer, offsets, pixel + 1, tap, block)
                        position += _BLOCK_PAIRS
                    continue
                for tap in range(first, last, 2):
                    block = simd.load(weights, position, _BLOCK_PAIRS)
                    a += _multiply_pair(buffer, offsets, pixel, tap, block)
                    b += _multiply_pair(buffer, offsets, pixel + 1, tap, block)
                    c += _multiply_pair(buffer, offsets, pixel + 2, tap, block)
                    d += _multiply_pair(buffer, offsets, pixel + 3, tap, block)
                    e += _multiply_pair(buffer, offsets, pixel + 4, tap, block)
                    f += _multiply_pair(buffer, offsets, pixel + 5, tap, block)
                    position += _BLOCK_PAIRS
            _store_outputs(network, step, pixel, a, buffer)
            _store_outputs(network, step, pixel + 1, b, buffer)
            if tile_size == _WIDE_TILE:
                _store_outputs(network, step, pixel + 2, c, buffer)
                _store_outputs(network, step, pixel + 3, d, buffer)
                _store_outputs(network, step, pixel + 4, e, buffer)
                _store_outputs(network, step, pixel + 5, f, buffer)


@kernel
def _multiply_pair(
    buffer: IntArray, offsets: IntArray, pixel: int, tap: int, weights: SimdVector
) -> SimdVector:
    """Return the products of two taps of `pixel`, summed. LLVM makes this one multiply-add."""
    inputs = simd.broadcast_pair(buffer, simd.load_scalar(offsets, 2 * pixel) + tap, _BLOCK_PAIRS)
    return simd.add_pairs(simd.convert(inputs, np.int32) * simd.convert(weights, np.int32))


@kernel
def _store_outputs(
    network: Network, step: int, pixel: int, sums: SimdVector, buffer: IntArray
) -> None:
    start = 3 * CHANNEL_BLOCK * step
    values = simd.convert(sums, np.float32) * simd.load(network.affine, start, CHANNEL_BLOCK)
    values += simd.load(network.affine, start + CHANNEL_BLOCK, CHANNEL_BLOCK)
    values = simd.maximum(values, simd.load(network.affine, start + _BLOCK_PAIRS, CHANNEL_BLOCK))
    index = simd.load_scalar(network.offsets, 2 * pixel + 1)
    index += simd.load_scalar(network.steps, 8 * step + 7)
    simd.store(buffer, index, simd.convert(simd.minimum(values, _MAX_ACTIVATION), np.int16))
