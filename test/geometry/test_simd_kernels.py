"""The vectorized image and order statistics kernels, against NumPy and OpenCV."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros.geometry.histograms import extract_gradient_histograms
from gaze_ros.geometry.interpolation import downsample, warp_perspective
from gaze_ros.geometry.quantiles import compute_median
from gaze_ros.vision.config import MAX_IMAGE_SIDE

seeds = st.integers(0, 2**31)


@given(st.lists(st.integers(-5, 5) | st.none(), max_size=30))
def test_median_ignores_nan(items):
    values = np.array(items, np.float32)
    expected = np.nanmedian(values) if np.isfinite(values).any() else np.nan
    assert compute_median(values) == pytest.approx(expected, nan_ok=True)


@given(seeds, st.integers(2, 9), st.integers(2, 70))
def test_downsampling_matches_opencv(seed, height, width):
    image = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    even_image = image[: height // 2 * 2, : width // 2 * 2]
    expected = cv2.resize(even_image, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    assert downsample(image).tolist() == expected.tolist()


@given(
    st.sampled_from([(2, 2), (3, 5), (2, MAX_IMAGE_SIDE)]),
    st.lists(st.floats() | st.floats(-9, 9), min_size=9, max_size=9),
)
def test_warp_reads_only_the_image_for_any_homography(shape, entries):
    padded = np.full((shape[0] + 2, shape[1]), 255, np.uint8)
    padded[1:-1] = 7
    output = np.empty((3, 5), np.float32)
    warp_perspective(padded[1:-1], np.reshape(entries, (3, 3)), output)
    assert (output == 7).all()


def compute_expected_histograms(patch):
    x, y = patch[1:-1, 2:] - patch[1:-1, :-2], patch[2:, 1:-1] - patch[:-2, 1:-1]
    angles = (np.arctan2(y, x) - np.arange(8)[:, None, None] * np.pi / 4 + np.pi) % (2 * np.pi)
    magnitudes = 2**0.5 * np.hypot(x, y) * np.sin(np.pi / 4 - np.abs(angles - np.pi).clip(0, 1))
    row_weights, column_weights = (
        (1 - np.abs(np.arange(side) - np.arange(1.5, side, 4)[:, None]) / 4).clip(0)
        for side in x.shape
    )
    cells = np.einsum("ry,oyx,cx->roc", row_weights, magnitudes.clip(0), column_weights)
    energy = cv2.boxFilter(cells.sum(axis=1), -1, (3, 3), None, (1, 1), False, cv2.BORDER_CONSTANT)
    return (600 * np.sqrt(cells / (energy[:, None] + 40))).clip(0, 255)


@given(seeds, st.integers(2, 4), st.integers(2, 10))
def test_histograms_match_their_definition(seed, row_count, column_count):
    shape = (4 * row_count + 2, 4 * column_count + 2)
    patch = np.random.default_rng(seed).standard_normal(shape, np.float32)
    features = np.empty((row_count, 8, column_count), np.uint8)
    extract_gradient_histograms(patch, features.reshape(-1))
    assert np.abs(features + 0.5 - compute_expected_histograms(patch)).max() < 0.6
