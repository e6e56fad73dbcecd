"""RVL, the run-length and variable-length depth code of Wilson (2017)."""

from __future__ import annotations

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import ByteArray, DepthArray, IntArray

_MAX_VARINT_BITS = 33


def decode_rvl(data: ByteArray, height: int, width: int) -> DepthArray:
    """Return the (`height`, `width`) uint16 image that `data` encodes."""
    words = np.frombuffer(data[: len(data) // 4 * 4].tobytes(), "<u4")
    pixels = np.zeros(height * width, np.uint16)
    if not _decode_runs(words, pixels):
        raise InputError(f"the RVL data does not decode to {width}x{height} pixels")
    return pixels.reshape(height, width)


@kernel
def _read_varint(words: IntArray, nibble_index: int) -> tuple[int, int]:
    """Return a value (-1 if malformed) and the next index. A nibble is a flag and 3 bits."""
    value = 0
    for shift in range(0, _MAX_VARINT_BITS, 3):
        if nibble_index >> 3 >= len(words):
            break
        nibble = int(np.int64(words[nibble_index >> 3])) >> (28 - 4 * (nibble_index & 7))
        nibble_index += 1
        value |= (nibble & 7) << shift
        if not nibble & 8:
            return value, nibble_index
    return -1, nibble_index


@kernel
def _decode_runs(words: IntArray, pixels: IntArray) -> bool:
    """Fill the zeroed `pixels` with zero runs and zigzag deltas; return False if malformed."""
    nibble_index = 0
    pixel_index = 0
    value = 0
    while pixel_index < len(pixels):
        zero_count, nibble_index = _read_varint(words, nibble_index)
        nonzero_count, nibble_index = _read_varint(words, nibble_index)
        if (
            zero_count < 0
            or nonzero_count < 0
            or pixel_index + zero_count + nonzero_count > len(pixels)
        ):
            return False
        pixel_index += zero_count
        for _ in range(nonzero_count):
            zigzag, nibble_index = _read_varint(words, nibble_index)
            if zigzag < 0:
                return False
            value = (value + ((zigzag >> 1) ^ -(zigzag & 1))) & 0xFFFF
            pixels[pixel_index] = value
            pixel_index += 1
    return True
