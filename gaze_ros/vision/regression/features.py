"""Feature extraction from a crop, shared by training and inference.

A patch's features are bytes, in this order: a zero, so that a split can threshold a single feature;
the state; shape-indexed pixels, at fixed offsets from the state's points; and histograms of
oriented gradients.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.compiler.simd import LANES, SimdVector
from gaze_ros.geometry.histograms import CELL_SIZE, ORIENTATION_BINS, extract_gradient_histograms
from gaze_ros.geometry.interpolation import downsample, sample_bilinear_lanes, warp_perspective
from gaze_ros.geometry.vectors import stack_columns
from gaze_ros.jit import jitable, kernel
from gaze_ros.type_aliases import ByteArray, FloatArray, ImageArray
from gaze_ros.vision.regression.state import (
    PUPILS,
    STATE_ROWS,
    compute_eye_center,
    compute_face_frame,
    transform_to_patch,
)

STATE_FEATURES_START = 1
PIXEL_FEATURES_START = 1 + 2 * STATE_ROWS
FROM_PATCH_CENTER = -1
"""The state row of a sample point that is relative to the patch center."""

STATE_STEPS_PER_MM = 4.0
ANCHORS = ANCHOR_BOTH_EYES, ANCHOR_EYE, ANCHOR_PUPIL = range(3)


class PatchSpec(NamedTuple):
    """A patch that is aligned to the current state."""

    anchor: int
    """One of `ANCHORS`. A single-eye patch is on the left eye, and mirrored for the right."""
    width: int
    height: int
    pixel_size_mm: float
    """The side of one patch pixel."""
    offset_y_mm: float
    """The downward offset from the anchor to the patch center."""
    sample_points: FloatArray
    """(N, 3) float32: a state row, and the x and y offset from it in millimeters."""
    mean_state: FloatArray
    """(STATE_ROWS, 2) reference that is subtracted from the state features."""


@jitable
def count_features(spec: PatchSpec) -> int:
    """Return the length of the feature vector of `spec`."""
    cells = (spec.width // CELL_SIZE) * (spec.height // CELL_SIZE)
    return PIXEL_FEATURES_START + len(spec.sample_points) + cells * ORIENTATION_BINS


@jitable
def count_patches(spec: PatchSpec) -> int:
    """Return the number of patches of `spec` on one face: 1 or 2."""
    return 1 if spec.anchor == ANCHOR_BOTH_EYES else 2


@kernel
def compute_patch_frame(anchor: int, state: FloatArray, mirrored: bool) -> tuple[complex, complex]:
    """Return the origin and the 1 mm x axis of the patch at `anchor`, in crop pixels."""
    origin, axis = compute_face_frame(state)
    if anchor == ANCHOR_EYE:
        origin = compute_eye_center(state, int(mirrored))
    elif anchor == ANCHOR_PUPIL:
        pupil = PUPILS[int(mirrored)]
        origin = complex(state[pupil, 0], state[pupil, 1])
    return origin, axis


@kernel
def extract_features(
    spec: PatchSpec, crop: ImageArray, state: FloatArray, mirrored: bool, features: ByteArray
) -> None:
    """Fill `features` for the patch `spec` of `crop`, aligned to `state`."""
    origin, axis = compute_patch_frame(spec.anchor, state, mirrored)
    local_state = transform_to_patch(state, origin, axis, mirrored)
    patch = extract_patch(spec, crop, origin, axis, mirrored)
    histograms_start = PIXEL_FEATURES_START + len(spec.sample_points)
    extract_state_features(local_state, spec.mean_state, features)
    extract_pixel_features(
        spec, patch, local_state, 0.0, 0.0, features[PIXEL_FEATURES_START:histograms_start]
    )
    extract_gradient_histograms(patch, features[histograms_start:])


@kernel
def quantize_to_byte(value: float | np.floating[Any]) -> np.uint8:
    """Return `value + 128`, rounded and clipped to uint8."""
    return np.uint8(min(max(np.float32(value) + np.float32(128.5), np.float32(0)), np.float32(255)))


@kernel
def quantize_to_bytes(values: SimdVector) -> SimdVector:
    """As `quantize_to_byte`, for a float32 vector."""
    return simd.convert(simd.minimum(simd.maximum(values + 128.5, 0), 255), np.uint8)


@kernel
def extract_state_features(
    local_state: FloatArray, mean_state: FloatArray, features: ByteArray
) -> None:
    """Fill the start of `features` with a zero and `local_state - mean_state`."""
    features[0] = 0
    for start in range(0, 2 * STATE_ROWS, LANES):
        i = min(start, 2 * STATE_ROWS - LANES)
        offsets = simd.load(local_state, i, LANES) - simd.load(mean_state, i, LANES)
        simd.store(
            features, STATE_FEATURES_START + i, quantize_to_bytes(offsets * STATE_STEPS_PER_MM)
        )


@kernel
def extract_patch(
    spec: PatchSpec, crop: ImageArray, origin: complex, axis: complex, mirrored: bool
) -> FloatArray:
    """Return the float32 patch with a one-pixel border, at zero mean and unit variance."""
    center = origin + 1j * axis * spec.offset_y_mm
    step_y = 1j * axis * spec.pixel_size_mm
    if spec.pixel_size_mm > 1.4:
        crop = downsample(crop)
        center = (center - (0.5 + 0.5j)) * 0.5
        step_y = step_y * 0.5
    step_x = step_y * (1j if mirrored else -1j)
    patch = np.empty((spec.height + 2, spec.width + 2), np.float32)
    corner = center - 0.5 * (step_x * (spec.width + 1) + step_y * (spec.height + 1))
    to_crop = stack_columns(
        (step_x.real, step_x.imag, 0.0),
        (step_y.real, step_y.imag, 0.0),
        (corner.real, corner.imag, 1.0),
    )
    warp_perspective(crop, to_crop, patch)
    standardize_patch(patch)
    return patch


@kernel
def standardize_patch(patch: FloatArray) -> None:
    """Shift and scale the contiguous float32 `patch` in place, to zero mean and unit variance."""
    totals = squares = simd.broadcast(np.float32(0), LANES)
    for start in range(0, patch.size, LANES):
        values = simd.load_clipped(patch, start, LANES)
        totals += values
        squares += values * values
    mean = simd.sum_lanes(totals) / patch.size
    gain = 1 / (math.sqrt(max(simd.sum_lanes(squares) / patch.size - mean * mean, 0.0)) + 1)
    for start in range(0, patch.size, LANES):
        simd.store_clipped(patch, start, (simd.load_clipped(patch, start, LANES) - mean) * gain)


@kernel
def extract_pixel_features(
    spec: PatchSpec,
    patch: FloatArray,
    local_state: FloatArray,
    shift_x: float,
    shift_y: float,
    features: ByteArray,
) -> None:
    """Fill `features` from `patch` at the sample points, offset by (`shift_x`, `shift_y`) mm."""
    pixels_per_mm = 1 / spec.pixel_size_mm
    sample_points, offset_y_mm = spec.sample_points, spec.offset_y_mm
    center_x = (spec.width + 1) / 2 + shift_x * pixels_per_mm
    center_y = (spec.height + 1) / 2 + shift_y * pixels_per_mm
    features = features[: len(sample_points)]
    for start in range(0, len(sample_points), LANES):
        points = 3 * simd.minimum(simd.get_lane_indices() + start, len(sample_points) - 1)
        anchors = simd.convert(simd.gather(sample_points, 0, points, np.float32), np.int32)
        is_anchored, rows = anchors > FROM_PATCH_CENTER, 2 * simd.maximum(anchors, 0)
        anchor_x = simd.gather(local_state, 0, rows, np.float32)
        anchor_y = simd.gather(local_state, 1, rows, np.float32) - offset_y_mm
        x = simd.gather(sample_points, 1, points, np.float32)
        y = simd.gather(sample_points, 2, points, np.float32)
        x = (x + simd.select(is_anchored, anchor_x, 0)) * pixels_per_mm + center_x
        y = (y + simd.select(is_anchored, anchor_y, 0)) * pixels_per_mm + center_y
        values = sample_bilinear_lanes(patch, x, y)
        simd.store_clipped(features, start, quantize_to_bytes(36 * values))
