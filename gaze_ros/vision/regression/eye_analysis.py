"""The step between the cascade and voting: eye quality, openness, and the encoder's features."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gaze_ros.compiler.packing import pack
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import ByteArray, FloatArray, ImageArray
from gaze_ros.vision.regression.cascade import OCCLUSION, Stage, compute_eye_quality
from gaze_ros.vision.regression.encoder import (
    LANDMARK_COUNT,
    OPENNESS,
    Encoder,
    Encoding,
    QuantizedEncoder,
    encode_face,
    quantize_encoder,
)
from gaze_ros.vision.regression.features import quantize_to_byte
from gaze_ros.vision.regression.state import (
    EYE_ROWS,
    HEAD,
    PUPIL,
    compute_eye_center,
    compute_face_frame,
    get_row,
    set_row,
)
from gaze_ros.vision.regression.visibility import compute_openness, correct_openness
from gaze_ros.vision.regression.voting import get_cascade_gaze

SUMMARY_FEATURE_COUNT = 14
LANDMARK_FEATURE_COUNT = 4
"""The encoder features before and after its channels: see `_extract_encoder_features`."""
_STEPS_PER_ACTIVATION = 32
_MAX_PATCH_OFFSET_MM = 3.0
"""Where the encoder finds the eyes farther from the cascade's, it runs again at its own."""
_NO_FEATURES = np.zeros(0, np.uint8)


class EyeAnalyzer(NamedTuple):
    """At least one of the two is set. If both are, the stage rates the eyes."""

    quality_stage: Stage | None
    encoder: QuantizedEncoder | None


class EyeAnalysis(NamedTuple):
    """The result of `analyze_eyes`. Per-eye values have the image-left eye first."""

    quality: FloatArray
    """(hypotheses or 1, 2, columns) float32: each eye's `LOG_ERROR` and `OCCLUSION`."""
    openness: FloatArray
    """(2,) from 0 (closed) to 1."""
    state: FloatArray
    """The median state, after the encoder's correction of the eyelids and pupils."""
    encoder_gaze: complex = 0j
    encoder_features: ByteArray = _NO_FEATURES
    embedding: FloatArray | None = None
    """`Encoding.embedding`, or None without an encoder."""


def create_eye_analyzer(quality_stage: Stage | None, encoder: Encoder | None) -> EyeAnalyzer:
    """Return a model's `quality_stage` and `encoder` in the form that the kernels run."""
    return pack(EyeAnalyzer(quality_stage, quantize_encoder(encoder) if encoder else None))


def count_encoder_features(encoder: Encoder | None) -> int:
    """Return the length of `EyeAnalysis.encoder_features` for `encoder`."""
    if not encoder:
        return 0
    return SUMMARY_FEATURE_COUNT + len(encoder.fusion[-1].bias) + LANDMARK_FEATURE_COUNT


def analyze_eyes(
    analyzer: EyeAnalyzer, crop: ImageArray, states: FloatArray, median_state: FloatArray
) -> EyeAnalysis:
    """Run `analyzer` on the gray `crop`.

    The quality stage runs at each of the (hypotheses, STATE_ROWS, 2) `states`. The encoder runs at
    their `median_state`, and also on the mirror image if there are several hypotheses.
    """
    if not analyzer.encoder:
        assert analyzer.quality_stage
        quality = compute_eye_quality(analyzer.quality_stage, crop, states)
        return EyeAnalysis(quality, compute_openness(median_state), median_state)
    analysis = EyeAnalysis(*_run_encoder(analyzer.encoder, crop, median_state, len(states) > 1))
    if analyzer.quality_stage:
        return analysis._replace(quality=compute_eye_quality(analyzer.quality_stage, crop, states))
    return analysis


@kernel
def _run_encoder(
    encoder: QuantizedEncoder, crop: ImageArray, state: FloatArray, averages_mirror: bool
) -> tuple[FloatArray, FloatArray, FloatArray, complex, ByteArray, FloatArray]:
    """Return the fields of `EyeAnalysis`."""
    patch_state, weight = state, encoder.landmark_weight
    encoding = encode_face(encoder, crop, state, False)
    if weight > 0 and _compute_eye_offset(encoding.state, state) > _MAX_PATCH_OFFSET_MM:
        patch_state, weight = encoding.state, 1.0
        encoding = encode_face(encoder, crop, patch_state, False)
    features = _extract_encoder_features(encoding, state)
    gaze, corrected_state = encoding.gaze, encoding.state
    if averages_mirror:
        mirrored = encode_face(encoder, crop, patch_state, True)
        gaze = (gaze + mirrored.gaze) * 0.5
        _blend_landmarks(corrected_state, mirrored.state, 0.5)
    _blend_landmarks(corrected_state, state, 1 - weight)
    openness = compute_openness(corrected_state)
    for eye in range(2 if weight > 0 else 0):
        openness[eye] = correct_openness(openness[eye], encoding.eye_quality[0, eye, OPENNESS])
    return encoding.eye_quality, openness, corrected_state, gaze, features, encoding.embedding


@kernel
def _compute_eye_offset(first: FloatArray, second: FloatArray) -> float:
    """Return the mean distance in millimeters between the eye centers of two states."""
    total = 0.0
    for eye in range(2):
        total += abs(compute_eye_center(first, eye) - compute_eye_center(second, eye))
    return total / (2 * abs(compute_face_frame(second)[1]))


@kernel
def _blend_landmarks(state: FloatArray, other: FloatArray, weight: float) -> None:
    """Move the eyelid and pupil rows of `state` toward those of `other` by `weight`, in place."""
    for eye in range(2):
        for row in range(eye * EYE_ROWS, eye * EYE_ROWS + LANDMARK_COUNT):
            point = get_row(state, row)
            set_row(state, row, point + (get_row(other, row) - point) * weight)


@kernel
def _extract_encoder_features(encoding: Encoding, state: FloatArray) -> ByteArray:
    """Return the encoder's outputs, their differences from `state`, and its channels, as bytes."""
    axis = compute_face_frame(state)[1]
    to_upright = axis.conjugate() * (1 / abs(axis))
    gaze = 120 * encoding.gaze * to_upright
    gaze_difference = 300 * (encoding.gaze - get_cascade_gaze(state)) * to_upright
    head_difference = 300 * (encoding.head - get_row(state, HEAD)) * to_upright
    deviation = 60 * (encoding.log_deviation + complex(2.7, 2.7))
    left, right = encoding.eye_quality[0, 0], encoding.eye_quality[0, 1]
    left_pupil = abs(get_row(encoding.state, PUPIL) - get_row(state, PUPIL))
    right_pupil = abs(get_row(encoding.state, EYE_ROWS + PUPIL) - get_row(state, EYE_ROWS + PUPIL))
    values = (
        gaze.real, gaze.imag, abs(gaze),
        gaze_difference.real, gaze_difference.imag, abs(gaze_difference),
        head_difference.real, head_difference.imag,
        deviation.real, deviation.imag, (deviation.real + deviation.imag) / 2,
        120.0 * max(left[OPENNESS], right[OPENNESS]),
        120.0 * min(left[OCCLUSION], right[OCCLUSION]),
        120.0 * max(left[OCCLUSION], right[OCCLUSION]),
        25 * min(left_pupil, right_pupil) - 128,
        25 * max(left_pupil, right_pupil) - 128,
        25 * _compute_eye_offset(encoding.state, state) - 128,
        300 * abs(encoding.head - get_row(state, HEAD)) - 128,
    )  # fmt: skip
    channel_count = len(encoding.channels)
    features = np.empty(len(values) + channel_count, np.uint8)
    for i in range(len(values)):
        index = i if i < SUMMARY_FEATURE_COUNT else i + channel_count
        features[index] = quantize_to_byte(values[i])
    for i in range(channel_count):
        value = _STEPS_PER_ACTIVATION * np.float64(encoding.channels[i]) - 128
        features[SUMMARY_FEATURE_COUNT + i] = quantize_to_byte(value)
    return features
