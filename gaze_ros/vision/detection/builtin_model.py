"""The built-in detector's network: its input, its outputs and its file.

The network is fully convolutional, and finds heads within about an octave of sizes.
"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gaze_ros.paths import PACKAGE_DIRECTORY
from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.detection.layers import CHANNEL_BLOCK, Filter
from gaze_ros.vision.regression.model_file import create_file_format, read_component
from gaze_ros.vision.regression.model_validation import validate_array

SHIPPED_DETECTOR_MODEL = PACKAGE_DIRECTORY / "models" / "detector.npz"

LAYER_SHAPES = ((6, 4), (4, 2), (3, 1), (3, 1), (3, 1), (1, 1), (1, 1))
"""Each layer's kernel side and stride. All but the 1x1 layers pad by one pixel."""
CELL_SIZE_PX = 8
"""The product of the strides."""
HEAD_SIZE_RANGE_PX = (19.0, 46.0)
REFERENCE_SIZE_PX = 30.0
"""The unit of the outputs' lengths."""
LOGIT, LOG_SIZE, POINTS = 0, 1, slice(2, 8)
"""Output channels. `POINTS` is x and y of the head's center and eyes, from the cell's center."""
OUTPUT_COUNT = 8

_CONTRAST_WINDOW = (17, 17)
_CONTRAST_FLOOR = 3.0
"""In gray levels. It limits the amplification of noise."""


class DetectorModel(NamedTuple):
    """The layers of `LAYER_SHAPES`. Each but the last ends in a ReLU."""

    layers: tuple[Filter, ...]


def normalize_contrast(gray: ImageArray) -> FloatArray:
    """Return the network's (H, W) float32 input: `gray` less its local mean, over its contrast."""
    mean = cv2.blur(gray, _CONTRAST_WINDOW)
    contrast = cv2.blur(cv2.absdiff(gray, mean), _CONTRAST_WINDOW)
    difference = cv2.subtract(gray, mean, dtype=cv2.CV_32F)
    difference /= np.add(contrast, _CONTRAST_FLOOR, dtype=np.float32)
    return np.asarray(difference)


DETECTOR_FORMAT = create_file_format(
    "detector",
    version=1,
    stored_keys={DetectorModel: ("layers",), Filter: ("weights", "bias")},
)


@functools.cache
def load_shipped_detector_model() -> DetectorModel:
    """Return the validated model in the package."""
    return load_detector_model(SHIPPED_DETECTOR_MODEL)


def load_detector_model(path: Path) -> DetectorModel:
    """Load and validate the detector model at `path`. Raises `InputError`."""
    return read_component(DetectorModel, path, DETECTOR_FORMAT, _validate_model)


def _validate_model(model: DetectorModel) -> None:
    """The kernels do no bounds checking, so every shape is checked here."""
    if len(model.layers) != len(LAYER_SHAPES):
        raise ValueError(f"it has {len(model.layers)} layers; expected {len(LAYER_SHAPES)}")
    channel_count = 1
    for index, (layer, (side, _)) in enumerate(zip(model.layers, LAYER_SHAPES, strict=True)):
        key = f"layers/{index}"
        validate_array(f"{key}/weights", layer.weights, np.float32, side, side, channel_count, None)
        channel_count = layer.weights.shape[3]
        validate_array(f"{key}/bias", layer.bias, np.float32, channel_count)
        if channel_count % CHANNEL_BLOCK:
            raise ValueError(
                f"{key} has {channel_count} channels; expected a multiple of {CHANNEL_BLOCK}"
            )
