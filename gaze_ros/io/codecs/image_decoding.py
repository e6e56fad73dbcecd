"""Decoding of Image and CompressedImage messages, from rclpy or rosbags, to arrays."""

from __future__ import annotations

import re
import struct
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from gaze_ros.errors import InputError
from gaze_ros.io.codecs.bit_depth import BitDepthScaler
from gaze_ros.io.codecs.planar_yuv import PLANAR_ENCODINGS, decode_planar_yuv
from gaze_ros.io.codecs.zstd_transport import (
    decompress_zstd_message,
    is_zstd_message,
    read_zstd_encoding,
)
from gaze_ros.io.files.images import decode_image
from gaze_ros.io.messages.constants import COMPRESSED_DEPTH_HEADER
from gaze_ros.io.messages.serialization import Message
from gaze_ros.type_aliases import ByteArray, DepthArray, ImageArray
from gaze_ros.vision.config import validate_image_size

# ROS names a Bayer pattern by its first two rows, and OpenCV by the second row's second pixel.
_BAYER_CONVERSIONS = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
_CHANNEL_LAYOUTS = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    **{name: (1, code) for name, code in _BAYER_CONVERSIONS.items()},
}
# Per encoding: the sample dtype, the channel count, and OpenCV's conversion to BGR, if any.
COLOR_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    **{
        f"{family}{bits}": (f"u{bits // 8}", *layout)
        for family, layout in _CHANNEL_LAYOUTS.items()
        for bits in (8, 16)
    },
    # Generic types have OpenCV's channel order. 16UC1 is absent because it denotes depth.
    "8UC1": ("u1", 1, None),
    "8UC3": ("u1", 3, None),
    "8UC4": ("u1", 4, cv2.COLOR_BGRA2BGR),
    "16UC3": ("u2", 3, None),
    "16UC4": ("u2", 4, cv2.COLOR_BGRA2BGR),
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv", "yuy2"), ("u1", 2, cv2.COLOR_YUV2BGR_YUY2)),
    "yvyu": ("u1", 2, cv2.COLOR_YUV2BGR_YVYU),
}
_COLOR_ENCODING_BY_LOWERCASE = {encoding.lower(): encoding for encoding in COLOR_ENCODINGS}
DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}

_RVL_SIZE_HEADER = struct.Struct("<II")


def get_encoding(message: Message) -> str:
    """Return the encoding that the image in `message` had before compression."""
    if is_zstd_message(message):
        return read_zstd_encoding(message)
    if hasattr(message, "format"):
        return message.format.partition(";")[0].strip()
    return message.encoding


def decode_color(message: Message, scaler: BitDepthScaler | None = None) -> ImageArray:
    """Return the image in `message` as (H, W, 3) BGR or (H, W) gray uint8.

    The result may be a read-only view of `message.data`, with a negative channel stride.
    `scaler` converts 16-bit images. Pass the same one for every message of a stream; without
    it, the bit depth is estimated from this image alone.
    """
    if is_zstd_message(message):
        message = decompress_zstd_message(message)
    if hasattr(message, "format"):
        pixels, encoding = _decompress_color(message)
    elif encoding := _COLOR_ENCODING_BY_LOWERCASE.get(message.encoding.lower(), ""):
        pixels = _view_raw_pixels(message, *COLOR_ENCODINGS[encoding][:2])
    elif message.encoding.lower() in PLANAR_ENCODINGS:
        return decode_planar_yuv(message)
    else:
        raise InputError(
            f"the encoding {message.encoding[:40]!r} is not a known color format; use rgb8, bgr8, "
            "rgba8, bgra8, mono8, mono16, bayer_*, yuv422, nv12 or nv21"
        )
    _, channel_count, conversion = COLOR_ENCODINGS[encoding]
    if channel_count == 2 and pixels.shape[1] % 2:
        raise InputError(
            f"the image width is {pixels.shape[1]}, but {encoding} needs an even width"
        )
    if encoding == "rgb8":
        return pixels[..., ::-1]
    if conversion is not None:
        pixels = cv2.cvtColor(pixels, conversion)
    if pixels.dtype == np.uint16:
        pixels = (scaler or BitDepthScaler()).convert_to_uint8(cast("NDArray[np.uint16]", pixels))
    return pixels


def decode_depth(message: Message) -> DepthArray:
    """Return (H, W) uint16 millimeters or float32 meters, possibly as a read-only view."""
    if is_zstd_message(message):
        message = decompress_zstd_message(message)
    if hasattr(message, "format"):
        if "compressedDepth" in message.format:
            return _decompress_depth(message)
        return validate_depth(decode_image(message.data))
    if message.encoding not in DEPTH_ENCODINGS:
        raise InputError(
            f"the encoding {message.encoding[:40]!r} is not a known depth format; use 16UC1 or "
            "mono16 (mm), or 32FC1 (m)"
        )
    return _view_raw_pixels(message, DEPTH_ENCODINGS[message.encoding], 1)


def validate_depth(image: DepthArray) -> DepthArray:
    """Return `image` if it is (H, W) uint16 or float32; raise `InputError` otherwise."""
    if image.ndim != 2 or image.dtype not in (np.uint16, np.float32):
        raise InputError(
            "it does not hold depth, which is one channel of uint16 (mm) or float32 (m); "
            "compress depth as compressedDepth, never as JPEG"
        )
    return image


def _view_raw_pixels(message: Message, sample_type: str, channel_count: int) -> ImageArray:
    """Return the pixels of the Image `message`, contiguous and in native byte order."""
    height = message.height
    width = message.width
    validate_image_size(width, height)
    dtype = np.dtype((">" if message.is_bigendian else "<") + sample_type)
    row_bytes = width * channel_count * dtype.itemsize
    step = message.step or row_bytes
    min_bytes = step * (height - 1) + row_bytes
    if step < row_bytes or not min_bytes <= len(message.data) <= step * height:
        raise InputError(
            f"the data's {len(message.data)} bytes and step of {message.step} do not make "
            f"{width}x{height} pixels of {message.encoding}"
        )
    strides = (step, channel_count * dtype.itemsize, dtype.itemsize)
    pixels: ImageArray = np.ndarray(
        (height, width, channel_count), dtype, message.data, strides=strides
    )
    return np.require(pixels if channel_count > 1 else pixels[..., 0], sample_type, ["C", "A"])


def _decompress_color(message: Message) -> tuple[ImageArray, str]:
    """Return the pixels of the CompressedImage `message`, and their encoding.

    `message.format` is "ORIGINAL; CODEC compressed [STORED]", or free text for BGR or gray.
    """
    if "compressedDepth" in message.format:
        raise InputError("the format is compressedDepth; expected a color image")
    pixels = decode_image(message.data)
    layout = (pixels.dtype.str[1:], 1 if pixels.ndim == 2 else pixels.shape[2])
    match = re.search(r";.*compressed *(\w*)", message.format)
    declared_encoding = (match[1] or get_encoding(message)) if match else ""
    for encoding in (declared_encoding, "mono8", "bgr8", "bgra8", "mono16", "bgr16", "bgra16"):
        if COLOR_ENCODINGS.get(encoding, ())[:2] == layout:
            return pixels, encoding
    raise InputError(f"{layout[1]} channels of {pixels.dtype} are not a supported color format")


def _decompress_depth(message: Message) -> DepthArray:
    payload = get_compressed_depth_payload(message)
    if message.format.rstrip().endswith("rvl"):
        from gaze_ros.io.codecs.rvl import decode_rvl

        width, height = _RVL_SIZE_HEADER.unpack_from(payload)
        validate_image_size(width, height)
        values = decode_rvl(payload[_RVL_SIZE_HEADER.size :], height, width)
    else:
        values = validate_depth(decode_image(payload))
    return dequantize_depth(values, message)


def get_compressed_depth_payload(message: Message) -> ByteArray:
    """Return the PNG or RVL data of the compressedDepth `message`, or raise `InputError`."""
    header_size = COMPRESSED_DEPTH_HEADER.size
    if len(message.data) <= header_size + _RVL_SIZE_HEADER.size:
        raise InputError(f"compressedDepth is truncated: data has {len(message.data)} bytes")
    return message.data[header_size:]


def dequantize_depth(values: DepthArray, message: Message) -> DepthArray:
    """Convert decoded `values` of the compressedDepth `message` to its original encoding."""
    if get_encoding(message) != "32FC1":
        return values
    # 32FC1 is stored as quantized inverse depth, where 0 is invalid.
    _, scale, offset = COMPRESSED_DEPTH_HEADER.unpack_from(message.data)
    with np.errstate(all="ignore"):
        depth_m = np.float32(scale) / (values.astype(np.float32) - np.float32(offset))
    depth_m[values == 0] = np.nan
    return depth_m


def apply_depth_unit(depth: DepthArray, depth_unit: float) -> DepthArray:
    """Return (H, W) `depth` as float32 meters, given `depth_unit` in meters per raw unit.

    If `depth_unit` is 0, return `depth` itself: uint16 is millimeters, and float32 is meters.
    """
    return np.multiply(depth, depth_unit, dtype=np.float32) if depth_unit else depth
