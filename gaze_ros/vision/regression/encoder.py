"""The encoder: a small convolutional network over the eye and face patches that the cascade aligns.

It gives the voting forest a second gaze estimate and learned channels, corrects the eye landmarks,
and rates each eye.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gaze_ros.compiler import simd
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray, ImageArray, IntArray
from gaze_ros.vision.regression.cascade import LOG_ERROR, OCCLUSION
from gaze_ros.vision.regression.features import PatchSpec, compute_patch_frame, extract_patch
from gaze_ros.vision.regression.layers import (
    ACTIVATION_STEPS,
    OUTPUT_STEPS,
    Convolution,
    Dense,
    Network,
    NetworkBuilder,
    run_network,
)
from gaze_ros.vision.regression.state import (
    EYE_ROWS,
    PUPIL,
    STATE_ROWS,
    compute_face_frame,
    get_row,
    set_row,
)

OPENNESS = 2
"""The column after `LOG_ERROR` and `OCCLUSION`: 0 for a closed eye, 1 for an open one."""
QUALITY_COLUMN_COUNT = 3
LANDMARK_COUNT = PUPIL + 1
LANDMARK_UNIT_MM = 10.0
EYE_OUTPUT_COUNT = QUALITY_COLUMN_COUNT + 2 * LANDMARK_COUNT
GAZE_OUTPUT_COUNT = 6
_LOG_ERROR_OFFSET = 3.5
"""From log radians to the range of the eye quality stage, which predicts log millimeters."""


class Branch(NamedTuple):
    """Maps one patch to an embedding."""

    patch: PatchSpec
    convolutions: tuple[Convolution, ...]
    projection: Dense


class Encoder(NamedTuple):
    """The weights of the network, with batch normalization folded in."""

    eye_branch: Branch
    """Shared by both eyes: the right eye's patch is mirrored."""
    face_branch: Branch
    eye_head: Dense
    """From an eye's embedding to its log error, occlusion logit, openness logit and landmarks."""
    fusion: tuple[Dense, ...]
    """From the concatenated embeddings to the channels."""
    gaze_head: Dense
    """From the channels to pairs of gaze angles, their log deviations, and head angles."""
    landmark_weight: float
    """From 0 to 1: the weight of the encoder's eyelids and pupils against the cascade's."""


class QuantizedEncoder(NamedTuple):
    """An `Encoder` in the form that the kernels run."""

    network: Network
    eye_patch: PatchSpec
    face_patch: PatchSpec
    input_starts: IntArray
    """The buffer indices of the two eye patches and the face patch."""
    output_indices: IntArray
    """Those of the gaze head, the two eye heads, the channels and the embedding."""
    channel_count: int
    landmark_weight: float


class Encoding(NamedTuple):
    """The outputs for one face. Directions are x + iy of a unit vector in the crop's frame."""

    gaze: complex
    head: complex
    log_deviation: complex
    """Log of the expected absolute gaze error in radians, along and across the eye axis."""
    eye_quality: FloatArray
    """(1, 2, QUALITY_COLUMN_COUNT) float32, the image-left eye first."""
    state: FloatArray
    """The input state with the encoder's eyelid and pupil rows."""
    channels: FloatArray
    """(channels,) float32 activations of the last fusion layer."""
    embedding: FloatArray
    """(features,) float32: the left eye's, the right eye's and the face's embeddings."""


def quantize_encoder(encoder: Encoder) -> QuantizedEncoder:
    """Quantize `encoder` and flatten its layers into one network."""
    builder = NetworkBuilder()
    eye_inputs, eyes = _add_convolutions(builder, encoder.eye_branch, 2)
    face_inputs, face = _add_convolutions(builder, encoder.face_branch, 1)
    eyes = builder.add_dense(encoder.eye_branch.projection, eyes, True)
    face = builder.add_dense(encoder.face_branch.projection, face, True)
    channels = embedding = np.concatenate([eyes, face], axis=None)[None]
    for layer in encoder.fusion:
        channels = builder.add_dense(layer, channels, True)
    gaze_outputs = builder.add_dense(encoder.gaze_head, channels, False)
    eye_outputs = builder.add_dense(encoder.eye_head, eyes, False)
    return QuantizedEncoder(
        builder.build(),
        encoder.eye_branch.patch,
        encoder.face_branch.patch,
        np.array([eye_inputs[0].min(), eye_inputs[1].min(), face_inputs.min()]),
        np.concatenate([gaze_outputs, eye_outputs, channels, embedding], axis=None),
        channels.size,
        encoder.landmark_weight,
    )


def _add_convolutions(
    builder: NetworkBuilder, branch: Branch, count: int
) -> tuple[IntArray, IntArray]:
    """Return the input tensor for `count` patches, and the flat output of the last convolution."""
    tensor = inputs = builder.allocate(count, branch.patch.height + 2, branch.patch.width + 2, 1)
    for index, layer in enumerate(branch.convolutions, 1):
        tensor = builder.add_convolution(layer, tensor, int(index < len(branch.convolutions)))
    return inputs, tensor.reshape(count, -1)


@kernel
def encode_face(
    encoder: QuantizedEncoder, crop: ImageArray, state: FloatArray, mirrored: bool
) -> Encoding:
    """Run `encoder` on the uint8 `crop`, at the landmarks of the (STATE_ROWS, 2) `state`.

    If `mirrored`, the network sees the mirror image, and its outputs are mirrored back, except for
    the channels and the embedding.
    """
    buffer = np.zeros(encoder.network.buffer_size, np.int16)
    for index in range(3):
        spec = encoder.eye_patch if index < 2 else encoder.face_patch
        is_flipped, start = mirrored != (index == 1), encoder.input_starts[index]
        origin, axis = compute_patch_frame(spec.anchor, state, is_flipped)
        patch = extract_patch(spec, crop, origin, axis, is_flipped)
        for i in range(patch.size):
            value = np.int32(simd.load_scalar(patch, i) * np.float32(ACTIVATION_STEPS))
            simd.store_scalar(buffer, start + i, value)
    run_network(encoder.network, buffer)

    channels_start = GAZE_OUTPUT_COUNT + 2 * EYE_OUTPUT_COUNT
    outputs = np.empty(len(encoder.output_indices), np.float32)
    for i in range(len(outputs)):
        steps = OUTPUT_STEPS if i < channels_start else ACTIVATION_STEPS
        outputs[i] = buffer[encoder.output_indices[i]] / steps

    eye_quality = np.empty((1, 2, QUALITY_COLUMN_COUNT), np.float32)
    new_state = np.empty((STATE_ROWS, 2), np.float32)
    for row in range(STATE_ROWS):
        set_row(new_state, row, get_row(state, row))
    for eye in range(2):
        values = outputs[GAZE_OUTPUT_COUNT + (eye ^ mirrored) * EYE_OUTPUT_COUNT :]
        eye_quality[0, eye, LOG_ERROR] = values[LOG_ERROR] + _LOG_ERROR_OFFSET
        for column in (OCCLUSION, OPENNESS):
            eye_quality[0, eye, column] = 1 / (1 + math.exp(-values[column]))
        origin, axis = compute_patch_frame(encoder.eye_patch.anchor, state, eye == 1)
        for row in range(LANDMARK_COUNT):
            x = values[QUALITY_COLUMN_COUNT + 2 * row]
            y = values[QUALITY_COLUMN_COUNT + 2 * row + 1]
            point = origin + axis * LANDMARK_UNIT_MM * complex(-x if eye else x, y)
            set_row(new_state, eye * EYE_ROWS + row, point)

    axis = compute_face_frame(state)[1]
    channels_end = channels_start + encoder.channel_count
    return Encoding(
        _to_direction(complex(outputs[0], outputs[1]), axis, mirrored),
        _to_direction(complex(outputs[4], outputs[5]), axis, mirrored),
        complex(outputs[2], outputs[3]),
        eye_quality,
        new_state,
        outputs[channels_start:channels_end],
        outputs[channels_end:],
    )


@kernel
def _to_direction(angles: complex, axis: complex, mirrored: bool) -> complex:
    """Convert a rotation from the z axis, in radians in the patch frame, to a direction."""
    angle = abs(angles) + 1e-9
    direction = angles * (math.sin(min(angle, math.pi / 2)) / (angle * abs(axis)))
    return (-direction.conjugate() if mirrored else direction) * axis
