"""The encoder as a PyTorch module, and its export to arrays.

`gaze_ros.vision.regression.encoder` runs the same computation with numba.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from gaze_ros.training.config import EncoderConfig, PatchConfig
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.regression.encoder import EYE_OUTPUT_COUNT, Branch, Encoder
from gaze_ros.vision.regression.features import PatchSpec
from gaze_ros.vision.regression.layers import Convolution, Dense
from gaze_ros.vision.regression.state import PUPIL, STATE_ROWS

EYE_HEAD_SIZES = (1, 1, 1, 2 * (PUPIL + 1), 2)
"""Log error, occlusion logit, openness logit, landmarks and, for training only, the eye's gaze."""
GAZE_HEAD_SIZES = (2, 2, 2)
"""Gaze angles, their log standard deviations, and head angles."""
_TYPICAL_LOG_ERROR = -2.7
"""About 4 degrees, in log radians: the offset of the log error outputs."""


class Outputs(NamedTuple):
    """The raw outputs of both heads, and the concatenated embeddings."""

    eyes: Tensor
    """(batch, 2, sum(EYE_HEAD_SIZES))"""
    gaze: Tensor
    """(batch, sum(GAZE_HEAD_SIZES))"""
    embedding: Tensor


class EncoderNetwork(nn.Module):
    """A branch that both eyes share, a face branch, and dense layers over their embeddings."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.eye_branch = _build_branch(config.eye_patch, config.eye_layers, config.eye_size)
        self.face_branch = _build_branch(config.face_patch, config.face_layers, config.face_size)
        sizes = (2 * config.eye_size + config.face_size, *config.fusion_sizes)
        self.fusion = nn.Sequential(*map(_build_dense, sizes, sizes[1:]))
        self.eye_head = nn.Linear(config.eye_size, sum(EYE_HEAD_SIZES))
        self.gaze_head = nn.Linear(sizes[-1], sum(GAZE_HEAD_SIZES))
        with torch.no_grad():
            self.eye_head.weight *= 0.1
            self.gaze_head.weight *= 0.1
            self.eye_head.bias[0] = self.gaze_head.bias[2:4] = _TYPICAL_LOG_ERROR

    def forward(self, eyes: Tensor, face: Tensor) -> Outputs:
        """Run on the (batch, 2, height, width) and (batch, 1, height, width) patches."""
        with torch.autocast("cuda", torch.bfloat16, enabled=eyes.is_cuda, cache_enabled=False):
            eye_embeddings = self.eye_branch(eyes.flatten(0, 1)[:, None]).unflatten(0, (-1, 2))
            embedding = torch.cat([eye_embeddings.flatten(1), self.face_branch(face)], dim=1)
        embedding = embedding.float()
        gaze = self.gaze_head(self.fusion(embedding))
        return Outputs(self.eye_head(eye_embeddings.float()), gaze, embedding)


def _build_branch(
    patch: PatchConfig, layers: Sequence[tuple[int, int]], size: int
) -> nn.Sequential:
    """`layers` holds each convolution's channel count and stride."""
    blocks, channels, width, height = [], 1, patch.width, patch.height
    for index, (outputs, stride) in enumerate(layers):
        # A patch has a border of one pixel, which is the first layer's padding.
        kernel_size, padding = (3, 1) if index else (stride + 2, 0)
        convolution = nn.Conv2d(channels, outputs, kernel_size, stride, padding, bias=False)
        blocks.append(nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)))
        channels, width, height = outputs, -(-width // stride), -(-height // stride)
    return nn.Sequential(*blocks, nn.Flatten(), _build_dense(channels * width * height, size))


def _build_dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU())


def export_encoder(network: EncoderNetwork, config: EncoderConfig) -> Encoder:
    """Convert `network` to plain arrays, with its batch normalization folded into the weights."""
    network = copy.deepcopy(network).cpu().eval()
    eye_weights, eye_bias = _get_arrays(network.eye_head)
    return Encoder(
        eye_branch=_export_branch(network.eye_branch, config.eye_patch),
        face_branch=_export_branch(network.face_branch, config.face_patch),
        eye_head=Dense(eye_weights[:EYE_OUTPUT_COUNT], eye_bias[:EYE_OUTPUT_COUNT]),
        fusion=tuple(Dense(*_fold_normalization(block)) for block in network.fusion),
        gaze_head=Dense(*_get_arrays(network.gaze_head)),
        landmark_weight=config.landmark_weight,
    )


def _export_branch(branch: nn.Sequential, patch: PatchConfig) -> Branch:
    *blocks, _, projection = branch
    convolutions = []
    for block in blocks:
        weights, bias = _fold_normalization(block)
        convolutions.append(
            Convolution(weights.transpose(2, 3, 1, 0).copy(), bias, block[0].stride[0])
        )
    weights, bias = _fold_normalization(projection)
    # PyTorch flattens channel by channel, and the kernels pixel by pixel.
    weights = weights.reshape(len(weights), len(convolutions[-1].bias), -1).swapaxes(1, 2)
    geometry = (patch.anchor, patch.width, patch.height, patch.pixel_size_mm, patch.offset_y_mm)
    view = PatchSpec(*geometry, np.zeros((1, 3), np.float32), np.zeros((STATE_ROWS, 2), np.float32))
    return Branch(view, tuple(convolutions), Dense(weights.reshape(len(weights), -1), bias))


def _fold_normalization(block: nn.Sequential) -> tuple[FloatArray, FloatArray]:
    fuse = fuse_conv_bn_eval if isinstance(block[0], nn.Conv2d) else fuse_linear_bn_eval
    return _get_arrays(fuse(block[0], block[1]))


def _get_arrays(layer: nn.Module) -> tuple[FloatArray, FloatArray]:
    return layer.weight.detach().numpy().copy(), layer.bias.detach().numpy().copy()
