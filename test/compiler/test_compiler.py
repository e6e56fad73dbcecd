"""Packed models and SIMD vectors, against NumPy."""

import copy
import gc
import pickle
from typing import NamedTuple

import numpy as np
import pytest

from gaze_ros.compiler import simd
from gaze_ros.compiler.packing import pack
from gaze_ros.compiler.simd import LANES
from gaze_ros.jit import jitable, kernel


class Layer(NamedTuple):
    weights: np.ndarray
    gain: float


class Network(NamedTuple):
    offset: int
    unused: None
    first: Layer
    layers: tuple


@jitable
def evaluate_layer(layer):
    return layer.gain * layer.weights[-1, 1]


@kernel
def evaluate_network(network):
    total = network.offset + evaluate_layer(network.first)
    for layer in network.layers:
        total += evaluate_layer(layer)
    return total


def create_network(layer_count):
    weights = np.arange(6, dtype=np.int16).reshape(2, 3)
    layers = tuple(Layer(weights.T * (index + 1), 0.5) for index in range(layer_count))
    return Network(-7, None, Layer(weights, 2.0), layers)


def test_packed_model_owns_its_arrays_and_compiles_once_for_any_layer_count():
    for layer_count, expected in ((1, 3.5), (3, 16.0)):
        packed = pack(create_network(layer_count))
        gc.collect()
        assert evaluate_network(packed) == evaluate_network.py_func(packed) == expected
        assert pack(packed) is packed and packed.unused is None
    assert len(evaluate_network.signatures) == 1


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copy_of_packed_model_reads_its_own_arrays(clone):
    network = create_network(1)
    packed_copy = clone(pack(network))
    network.first.weights[:] = 0
    assert evaluate_network(packed_copy) == 3.5


@kernel
def copy_clipped(source, destination):
    vector = simd.load_clipped(source, 2, LANES)
    simd.store_clipped(destination, 1, vector + 1)
    return simd.sum_lanes(vector)


@pytest.mark.parametrize("size", [2, 3, 8, 9, 10, 11])
def test_clipped_access_stays_within_the_arrays(size):
    source, destination = np.arange(16, dtype=np.int32), np.full(16, -1, np.int32)
    total = copy_clipped(source[:size], destination[:size])
    loaded = np.r_[source[2:size], np.zeros(8)][:8]
    expected = np.full(16, -1)
    expected[1 : min(size, 9)] = loaded[: size - 1] + 1
    assert total == loaded.sum() and destination.tolist() == expected.tolist()


@kernel
def apply_operators(values, pixels, results):
    vector = simd.load(values, 0, LANES)
    pairs = simd.gather(pixels, 1, simd.get_lane_indices() * 2, np.uint16)
    sums = simd.add_pairs(simd.convert(simd.load(pixels, 0, 16), np.int32))
    simd.store(results, 0, simd.minimum(simd.maximum(vector, 0), 3))
    simd.store(results, 8, simd.select(vector == vector, 1 - vector / 2, 9))
    simd.store(results, 16, simd.convert(pairs >> 8, np.float32))
    simd.store(results, 24, simd.sqrt(simd.convert(sums, np.float32)))


def test_operators_match_numpy():
    values = np.array([-2, -0.5, 0, 1, np.nan, 2.5, 4, 100], np.float32)
    pixels, results = np.arange(230, 247, dtype=np.uint8), np.zeros((4, 8), np.float32)
    apply_operators(values, pixels, results)
    expected = [
        np.nan_to_num(values).clip(0, 3),
        np.nan_to_num(1 - values / 2, nan=9),
        pixels[2::2],
        np.sqrt(pixels[:16].reshape(8, 2).sum(axis=1)),
    ]
    np.testing.assert_allclose(results, expected, rtol=1e-6)
