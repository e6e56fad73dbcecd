"""Decoding of planar YUV Image messages, such as NV12: a luma plane, then chroma planes."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.io.messages.serialization import Message
from gaze_ros.type_aliases import ImageArray
from gaze_ros.vision.config import validate_image_size


class _PlanarLayout(NamedTuple):
    bytes_per_pixel: float
    chroma_row_ratio: float
    """The length of a chroma row, relative to a luma row."""
    conversion: int | None
    """OpenCV's conversion code. It has none for 4:4:4."""


PLANAR_ENCODINGS = {
    "nv12": _PlanarLayout(1.5, 1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": _PlanarLayout(1.5, 1, cv2.COLOR_YUV2BGR_NV21),
    "nv24": _PlanarLayout(3, 2, None),
    "i420": _PlanarLayout(1.5, 0.5, cv2.COLOR_YUV2BGR_I420),
    "yuv420": _PlanarLayout(1.5, 0.5, cv2.COLOR_YUV2BGR_I420),
    "yv12": _PlanarLayout(1.5, 0.5, cv2.COLOR_YUV2BGR_YV12),
}

# ITU-R BT.601 with limited range, which OpenCV uses for the subsampled formats.
_YUV_TO_BGR = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_YUV_TO_BGR_AFFINE = np.column_stack([_YUV_TO_BGR, -_YUV_TO_BGR @ (16, 128, 128)])


def decode_planar_yuv(message: Message) -> ImageArray:
    """Return (H, W, 3) BGR uint8 for an Image whose encoding is in `PLANAR_ENCODINGS`."""
    layout = PLANAR_ENCODINGS[message.encoding.lower()]
    width = message.width
    validate_image_size(width, message.height)
    height, stride = _find_luma_shape(message, layout)
    if layout.conversion is not None and (width % 2 or height % 2 or stride % 2):
        raise InputError(
            f"the image has {width}x{height} pixels and a row stride of {stride}, but "
            f"{message.encoding} needs even values"
        )
    luma = message.data[: height * stride].reshape(height, stride)[:, :width]
    chroma = message.data[height * stride :].reshape(-1, int(stride * layout.chroma_row_ratio))
    chroma = chroma[:, : int(width * layout.chroma_row_ratio)]
    if layout.conversion is None:
        pixels = np.dstack([luma, chroma.reshape(height, width, 2)])
        return cv2.transform(pixels, _YUV_TO_BGR_AFFINE)
    return cv2.cvtColor(np.vstack([luma, chroma.reshape(-1, width)]), layout.conversion)


def _find_luma_shape(message: Message, layout: _PlanarLayout) -> tuple[int, int]:
    """Return the luma plane's row count and row stride in bytes.

    Publishers disagree on whether `step` and `height` include the chroma planes, so the layout
    that matches the data length is selected.
    """
    padded_stride = max(message.step, message.width)
    candidates = (
        (message.height, message.width),
        (message.height, padded_stride),
        (int(message.height / layout.bytes_per_pixel), padded_stride),
    )
    for height, stride in candidates:
        if height and height * stride * layout.bytes_per_pixel == len(message.data):
            return height, stride
    raise InputError(
        f"the data's {len(message.data)} bytes and step of {message.step} do not make "
        f"{message.width}x{message.height} pixels of {message.encoding}"
    )
