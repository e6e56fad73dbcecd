"""The encoder's layers, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from gaze_ros.compiler.packing import pack
from gaze_ros.vision.regression.layers import (
    ACTIVATION_STEPS,
    CHANNEL_BLOCK,
    OUTPUT_STEPS,
    Convolution,
    Dense,
    NetworkBuilder,
    run_network,
)


def run_layers(builder, input_tensor, values, output_tensor):
    network = builder.build()
    buffer = np.zeros(network.buffer_size, np.int16)
    buffer[input_tensor] = np.rint(values * ACTIVATION_STEPS)
    run_network(pack(network), buffer)
    return buffer[output_tensor]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.tuples(st.integers(1, 4), st.integers(1, 4)),
    st.tuples(st.integers(0, 9), st.integers(0, 9)),
    st.integers(1, 17),
    st.integers(1, 3),
    st.integers(1, 3),
)
def test_convolution_matches_numpy(kernel_shape, margin, channel_count, block_count, stride):
    rng = np.random.default_rng(0)
    image = rng.standard_normal((*np.add(kernel_shape, margin), channel_count), np.float32)
    output_count = block_count * CHANNEL_BLOCK
    weights = rng.standard_normal((*kernel_shape, channel_count, output_count), np.float32) / 2
    bias = rng.standard_normal(output_count, np.float32)
    windows = sliding_window_view(image, kernel_shape, (0, 1))[::stride, ::stride]
    expected = np.maximum(np.einsum("yxcij,ijco->yxo", windows, weights) + bias, 0)
    builder = NetworkBuilder()
    inputs = builder.allocate(2, *image.shape)
    outputs = builder.add_convolution(Convolution(weights, bias, stride), inputs, padding=1)
    result = run_layers(builder, inputs, np.array([-image, image]), outputs)[1] / ACTIVATION_STEPS
    np.testing.assert_allclose(result, np.pad(expected, ((1, 1), (1, 1), (0, 0))), atol=0.1)


@pytest.mark.parametrize(("rectify", "expected"), [(False, [5.5, -2]), (True, [5.5, 0])])
def test_dense_layer_is_affine_with_optional_relu(rectify, expected):
    layer = Dense(np.array([[1, 2], [-3, 0]], "f4"), np.array([0.5, 1], "f4"))
    builder = NetworkBuilder()
    inputs = builder.allocate(1, 3)[:, ::2]
    result = run_layers(
        builder, inputs, np.array([1, 2]), builder.add_dense(layer, inputs, rectify)
    )
    steps = ACTIVATION_STEPS if rectify else OUTPUT_STEPS
    assert result[0] / steps == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("sign", [1, -1])
def test_largest_sums_saturate_without_overflow(sign):
    layer = Dense(np.full((1, 4000), sign, "f4"), np.zeros(1, "f4"))
    builder = NetworkBuilder()
    inputs = builder.allocate(1, 4000)
    result = run_layers(builder, inputs, np.array(63.99), builder.add_dense(layer, inputs, False))
    assert result.item() / OUTPUT_STEPS == pytest.approx(16 * sign, abs=0.01)
