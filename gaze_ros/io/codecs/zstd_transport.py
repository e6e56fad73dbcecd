"""The messages of image_transport's `zstd` plugin.

The data is a header, the encoding's name, and the compressed bytes of the Image. Despite the
plugin's name, those are gzip in Jazzy and Kilted; later versions use Zstandard.
"""

from __future__ import annotations

import struct

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.io.files.decompression import decompress_frame
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.constants import IMAGE
from gaze_ros.io.messages.serialization import Message
from gaze_ros.vision.config import validate_image_size

_HEADER = struct.Struct("<IIBII")
"""height, width, is_bigendian, step, and the length of the encoding's name."""
_MAX_PIXEL_BYTES = 8
_MAX_ROW_PADDING_BYTES = 4096


def is_zstd_message(message: Message) -> bool:
    """Return whether an Image or CompressedImage `message` comes from the `zstd` plugin."""
    return getattr(message, "format", "") == "zstd"


def read_zstd_encoding(message: Message) -> str:
    """Return the image's encoding without decompressing it; empty if the header is truncated."""
    if len(message.data) < _HEADER.size:
        return ""
    encoding_length = _HEADER.unpack_from(message.data)[-1]
    return bytes(message.data[_HEADER.size : _HEADER.size + encoding_length]).decode(
        errors="replace"
    )


def decompress_zstd_message(message: Message) -> Message:
    """Return the sensor_msgs/Image that the CompressedImage `message` was made from."""
    if len(message.data) < _HEADER.size:
        raise InputError(f"the zstd header is truncated: data has {len(message.data)} bytes")
    height, width, is_bigendian, step, encoding_length = _HEADER.unpack_from(message.data)
    validate_image_size(width, height)
    max_bytes = height * (width * _MAX_PIXEL_BYTES + _MAX_ROW_PADDING_BYTES)
    payload = bytes(message.data[_HEADER.size + encoding_length :])
    data = np.frombuffer(decompress_frame(payload, max_bytes), np.uint8)
    encoding = read_zstd_encoding(message)
    return serialization.create_message(
        IMAGE, message.header, height, width, encoding, is_bigendian, step, data
    )
