"""The detectors' layers, against NumPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from gaze_ros.compiler.packing import pack
from gaze_ros.vision.detection.layers import (
    SeparableFilter,
    add_upsampled,
    apply_convolution,
    apply_max_pooling,
    apply_separable_convolution,
    create_feature_map,
    create_filter,
)

SIZES = st.tuples(st.integers(1, 15), st.integers(1, 15))


def sample_arrays(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def add_border(image):
    return np.pad(image, ((1, 1), (1, 1), (0, 0)))


def pool_blocks(image):
    return sliding_window_view(image, (2, 2), (0, 1))[::2, ::2].max(axis=(3, 4))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    SIZES,
    st.sampled_from([(1, 1), (3, 1), (3, 2), (4, 2), (6, 4)]),
    st.integers(1, 33),
    st.booleans(),
)
def test_convolution_matches_numpy(size, shape, channel_count, rectify):
    side, stride = shape
    image, weights, bias = sample_arrays(
        (*np.multiply(size, stride), channel_count), (32, channel_count, side, side), 32
    )
    windows = sliding_window_view(add_border(image) if side > 1 else image, (side, side), (0, 1))
    expected = np.einsum("yxcij,ocij->yxo", windows[::stride, ::stride], weights) + bias
    result = apply_convolution(
        create_feature_map(image, 1), pack(create_filter(weights, bias)), stride, rectify
    )
    expected = np.maximum(expected, 0) if rectify else expected
    np.testing.assert_allclose(result, add_border(expected), atol=1e-3)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(SIZES, st.sampled_from([16, 48]), st.booleans(), st.booleans())
def test_separable_convolution_matches_numpy(size, count, pool, rectify):
    image, *parameters = sample_arrays(
        (*np.multiply(size, 1 + pool), 5), (count, 5, 1, 1), count, (count, 1, 3, 3), count
    )
    mixed = image @ parameters[0][:, :, 0, 0].T + parameters[1]
    windows = sliding_window_view(add_border(mixed), (3, 3), (0, 1))
    expected = np.einsum("yxcij,cij->yxc", windows, parameters[2][:, 0]) + parameters[3]
    expected = np.maximum(expected, 0) if rectify else expected
    layer = pack(SeparableFilter(create_filter(*parameters[:2]), create_filter(*parameters[2:])))
    result = apply_separable_convolution(create_feature_map(image, 1), layer, pool, rectify)
    np.testing.assert_allclose(
        result, add_border(pool_blocks(expected) if pool else expected), atol=1e-3
    )


def test_max_pooling_matches_numpy():
    (image,) = sample_arrays((6, 10, 32))
    assert np.array_equal(apply_max_pooling(add_border(image)), add_border(pool_blocks(image)))


def test_upsampled_sum_matches_numpy():
    image, coarser = sample_arrays((6, 10, 32), (3, 5, 32))
    features = add_border(image)
    add_upsampled(features, add_border(coarser))
    assert np.array_equal(features, add_border(image + coarser.repeat(2, 0).repeat(2, 1)))


def test_feature_map_is_padded_to_the_size_multiple():
    features = create_feature_map(np.full((5, 8, 1), 7, np.float32), 8)
    assert features.shape == (10, 10, 1) and features.sum() == features[1:6, 1:9].sum() == 7 * 40
