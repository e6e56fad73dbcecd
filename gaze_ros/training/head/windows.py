"""Training windows on augmented examples, and the outputs that each should give."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gaze_ros.training.head.augmentation import Example
from gaze_ros.type_aliases import (
    BoolArray,
    ByteArray,
    ComplexArray,
    FloatArray,
)
from gaze_ros.vision.head.features import (
    DEPTH_FEATURE_COUNT,
    WindowSpec,
    count_gray_features,
    extract_features,
)
from gaze_ros.vision.head.refinement import HEAD_LOGIT, MIRROR_SIGNS

_FACE_YAW_LIMITS_DEG = (115.0, 140.0)
"""The face logit's target falls from 1 to 0 over this range."""
_ALIGNED_ERROR, _MISSED_ERROR = 0.2, 0.38
"""In head sizes. Between the two, a window is neither a positive nor a negative."""


def stack_face_axes(examples: Sequence[Example]) -> FloatArray:
    """Return (N, 3, 3) face axes, NaN for negatives."""
    missing = np.full((3, 3), np.nan)
    return np.array([missing if item.face_axes is None else item.face_axes for item in examples])


def sample_initial_windows(face_axes: FloatArray, rng: np.random.Generator) -> ComplexArray:
    """Return (N, 2) complex centers and axes, as a detector or the previous frame gives them."""
    count = len(face_axes)
    scales = rng.choice([0.35, 1.0], count, p=[0.35, 0.65])
    windows = sample_near_windows(face_axes, np.outer((0.17, 0.19, 0.3), scales), rng)
    is_level = rng.random(count) < 0.4
    level_axes = np.abs(windows[:, 1]) * np.exp(1j * rng.normal(0, 0.15, count))
    windows[is_level, 1] = level_axes[is_level]
    return windows


def sample_near_windows(
    face_axes: FloatArray, deviations: FloatArray, rng: np.random.Generator
) -> ComplexArray:
    """Return (N, 2) windows about the true ones, with `deviations` of offset, log size and roll."""
    x, y, log_scale, roll = np.clip(rng.standard_normal((4, len(face_axes))), -2.3, 2.3)
    true_roll = np.nan_to_num(np.arctan2(face_axes[:, 0, 2], -face_axes[:, 1, 2]))
    axes = np.exp(deviations[1] * log_scale + 1j * (true_roll + deviations[2] * roll))
    return np.column_stack([deviations[0] * (x + 1j * y), axes])


def compute_targets(face_axes: FloatArray, windows: ComplexArray) -> FloatArray:
    """Return (N, outputs) float32 for unmirrored `windows`, NaN where an output has no target."""
    centers, axes = windows.T
    offsets, log_scales = -centers / axes, -np.log(np.abs(axes))
    columns = [offsets.real, offsets.imag, log_scales]
    for vectors in (face_axes[:, :, 0], face_axes[:, :, 2]):
        in_plane = (vectors[:, 0] + 1j * vectors[:, 1]) * np.abs(axes) / axes
        columns += [in_plane.real, in_plane.imag, vectors[:, 2]]
    errors = np.hypot(np.abs(centers), 0.8 * log_scales)
    is_negative = np.isnan(face_axes[:, 0, 0])
    is_head = np.where(is_negative | (errors > _MISSED_ERROR), 0, np.nan)
    is_head[~is_negative & (errors < _ALIGNED_ERROR)] = 1
    yaw_deg = np.degrees(np.arccos(np.clip(np.nan_to_num(-face_axes[:, 2, 0]), -1, 1)))
    targets = np.column_stack(
        [*columns, is_head, is_head * np.interp(yaw_deg, _FACE_YAW_LIMITS_DEG, (1, 0))]
    )
    targets[is_negative | (errors > 0.75), :HEAD_LOGIT] = np.nan
    return targets.astype(np.float32)


def extract_rows(
    spec: WindowSpec, examples: Sequence[Example], windows: ComplexArray, is_mirrored: BoolArray
) -> tuple[ByteArray, FloatArray]:
    """Return the features and targets of one window per example."""
    features = np.empty((len(examples), count_gray_features(spec) + DEPTH_FEATURE_COUNT), np.uint8)
    for example, (center, axis), mirrored, row in zip(
        examples, windows.tolist(), is_mirrored.tolist(), features, strict=True
    ):
        extract_features(spec, example.region, center, axis, mirrored, row)
    targets = compute_targets(stack_face_axes(examples), windows)
    targets[is_mirrored] *= MIRROR_SIGNS
    return features, targets
