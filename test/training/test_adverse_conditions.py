"""Makeup, motion blur and image borders."""

import numpy as np
import pytest

from gaze_ros.training.augmentation.adverse_conditions import (
    apply_motion_blur,
    cut_at_border,
    sample_makeup,
)

SHAPE = (104, 168)


def create_eyelids(aperture_mm):
    angles = np.arange(8) * np.pi / 4
    left = np.column_stack([52 - 14 * np.cos(angles), 44 - aperture_mm / 2 * np.sin(angles)])
    return np.array([left, left * (-1, 1) + (167, 0)])


@pytest.mark.parametrize(("angle_deg", "expected_shape"), [(0, (1, 9)), (90, (9, 1))])
def test_motion_blur_spreads_point_along_line(angle_deg, expected_shape):
    image = np.zeros((21, 21), np.uint8)
    image[10, 10] = 252
    blurred = apply_motion_blur(image, 9, np.radians(angle_deg))
    assert tuple(np.ptp(blurred.nonzero(), axis=1) + 1) == expected_shape
    assert blurred.sum() == 252


def test_lashes_hang_below_closed_eye_and_leave_open_eye_clear():
    closed, opened = (
        np.mean(
            [sample_makeup(SHAPE, eyelids, np.random.default_rng(seed)) for seed in range(8)], 0
        )
        for eyelids in (create_eyelids(0), create_eyelids(11))
    )
    assert closed[45:47, 48:56].mean() < 0.8
    assert opened[43:47, 48:56].min() > 0.99


def test_border_labels_match_the_replicated_pixels():
    image = np.random.default_rng(0).integers(256, size=SHAPE, dtype=np.uint8)
    eyelids = np.rint(create_eyelids(10)).astype(int)
    x, y = np.moveaxis(eyelids, 2, 0)
    fractions = []
    for seed in range(200):
        result, outside = cut_at_border(image, eyelids, 1.0, np.random.default_rng(seed))
        assert outside == pytest.approx((result[y, x] != image[y, x]).mean(axis=1), abs=0.13)
        fractions.append(outside.max())
    assert 3 < np.count_nonzero(fractions) < 30
