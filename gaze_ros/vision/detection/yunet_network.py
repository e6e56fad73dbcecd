"""YuNet's network (Wu, Peng & Yu), run on this package's layers with the weights in its file."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaze_ros.compiler.packing import pack
from gaze_ros.errors import InputError
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.detection.layers import (
    Filter,
    SeparableFilter,
    add_upsampled,
    apply_convolution,
    apply_max_pooling,
    apply_separable_convolution,
    create_feature_map,
    create_filter,
)
from gaze_ros.vision.detection.onnx_weights import parse_convolutions

STRIDES = (8, 16, 32)
CLASS_LOGIT, BOX, OBJECT_LOGIT, EYES = 0, slice(1, 5), 5, slice(6, 10)
"""Output channels. `BOX` is a center and a log size. All are in strides, from a cell's corner."""

_STEM_SHAPE = (16, 3, 3, 3)
_BACKBONE_CHANNELS = (16, 16, 16, 32, 32, 64, 64, 64, 64, 64, 64, 64)
"""The stem's output, then that of each unit: a 1x1 and a depthwise convolution."""
_HEAD_CHANNELS = (1, 4, 1, 10)
_UNIT_CHANNELS = (
    *itertools.pairwise(_BACKBONE_CHANNELS),
    *((64, 64) for _ in STRIDES),
    *((64, count) for count in _HEAD_CHANNELS for _ in STRIDES),
)
"""The inputs and outputs of the units in the file's order: backbone, neck and heads."""
CONVOLUTION_SHAPES = [
    _STEM_SHAPE,
    *(
        shape
        for inputs, outputs in _UNIT_CHANNELS
        for shape in ((outputs, inputs, 1, 1), (outputs, 1, 3, 3))
    ),
]
_POOLED_UNITS = (0, 4)
_LEVEL_UNITS = (6, 8, 10)
"""The backbone units whose outputs have `STRIDES`."""


class _Layers(NamedTuple):
    stem: Filter
    backbone: tuple[SeparableFilter, ...]
    neck: tuple[SeparableFilter, ...]
    """Coarsest level first, as `heads`."""
    heads: tuple[SeparableFilter, ...]


class YuNetNetwork:
    """The 2023mar release of the network."""

    def __init__(self, path: Path) -> None:
        try:
            convolutions = parse_convolutions(path.read_bytes())
            shapes = [(weights.shape, bias.shape) for weights, bias in convolutions]
            if shapes != [(shape, shape[:1]) for shape in CONVOLUTION_SHAPES]:
                raise ValueError("its layers differ")
        except (OSError, ValueError) as error:
            message = f"{path} is not YuNet's network: run `gaze-ros fetch` ({error})"
            raise InputError(message) from error
        units = list(zip(convolutions[1::2], convolutions[2::2], strict=True))
        backbone_count = len(_BACKBONE_CHANNELS) - 1
        heads_start = backbone_count + len(STRIDES)
        filters = tuple(
            SeparableFilter(*(create_filter(*layer) for layer in unit))
            for unit in units[:heads_start]
        )
        # The four heads of a level become one unit of 16 channels.
        heads = tuple(
            SeparableFilter(
                *(
                    create_filter(*map(np.concatenate, zip(*layers, strict=True)))
                    for layers in zip(*units[heads_start + level :: len(STRIDES)], strict=True)
                )
            )
            for level in reversed(range(len(STRIDES)))
        )
        stem = create_filter(*convolutions[0])
        self._layers = pack(
            _Layers(stem, filters[:backbone_count], filters[backbone_count:], heads)
        )

    def compute_outputs(self, image: ImageArray) -> list[FloatArray]:
        """Return (rows, columns, 16) outputs for each of `STRIDES`, for the BGR `image`."""
        outputs = _run_layers(self._layers, np.require(image, requirements=("C", "W")))
        return [output[1:-1, 1:-1] for output in outputs]


@kernel
def _run_layers(layers: _Layers, image: ImageArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the output feature map for each of `STRIDES`."""
    features = apply_convolution(create_feature_map(image, STRIDES[-1]), layers.stem, 2, True)
    fine = middle = np.empty((0, 0, 0), np.float32)
    for index in range(len(layers.backbone)):
        pool = index == _POOLED_UNITS[0] or index == _POOLED_UNITS[1]
        features = apply_separable_convolution(features, layers.backbone[index], pool, True)
        if index == _LEVEL_UNITS[0] or index == _LEVEL_UNITS[1]:
            fine, middle = middle, features
            features = apply_max_pooling(features)

    levels = features, middle, fine
    coarse_output = middle_output = fine_output = features
    for index in range(len(levels)):
        if index:
            add_upsampled(levels[index], features)
        features = apply_separable_convolution(levels[index], layers.neck[index], False, True)
        coarse_output, middle_output = middle_output, fine_output
        fine_output = apply_separable_convolution(features, layers.heads[index], False, False)
    return fine_output, middle_output, coarse_output
