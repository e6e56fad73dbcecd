"""Incremental decoding of a 16-bit gray PNG, which OpenCV and Pillow can only decode whole."""

from __future__ import annotations

import struct
import zlib

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.jit import kernel
from gaze_ros.type_aliases import ByteArray, DepthArray
from gaze_ros.vision.config import validate_image_size

_PREFIX = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_HEADER = struct.Struct(">II5s")
_GRAY_16_FORMAT = b"\x10\0\0\0\0"
"""Bit depth 16, color type gray, and compression, filter and interlace methods 0."""
_SIGNATURE_SIZE = 8
_CHUNK_HEADER = struct.Struct(">I4s")
_CRC_SIZE = 4
_ZLIB_HEADER_SIZE = 2
_FILTER_NONE, _FILTER_SUB, _FILTER_UP, _FILTER_AVERAGE, _FILTER_PAETH = range(5)
_CORRUPT_MESSAGE = "the image data is corrupt or truncated"


def is_gray_16_png(data: ByteArray) -> bool:
    """Return whether `data` starts like a non-interlaced PNG of 16-bit gray pixels."""
    header = data[: len(_PREFIX) + _HEADER.size].tobytes()
    return (
        len(header) == len(_PREFIX) + _HEADER.size
        and header.startswith(_PREFIX)
        and header.endswith(_GRAY_16_FORMAT)
    )


class PngRowReader:
    """Reads the rows of `data`, which satisfies `is_gray_16_png`, from top to bottom.

    The constructor verifies the CRC of every chunk, so it raises `InputError` for a truncated or
    altered file before any row is decoded.
    """

    def __init__(self, data: ByteArray) -> None:
        width, height, _ = _HEADER.unpack_from(data, len(_PREFIX))
        validate_image_size(width, height)
        self.shape = (height, width)
        # The CRCs make zlib's slower Adler-32 redundant, so inflate the raw DEFLATE stream.
        self._compressed = _join_data_chunks(data.data)[_ZLIB_HEADER_SIZE:]
        self._inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        self._previous_row = np.zeros(2 * width, np.uint8)

    def read_rows(self, row_count: int) -> DepthArray:
        """Return the next `row_count` > 0 rows as (row_count, W) uint16, or raise `InputError`."""
        byte_count = row_count * (1 + len(self._previous_row))
        try:
            scanlines = self._inflater.decompress(self._compressed, byte_count)
        except zlib.error as error:
            raise InputError(_CORRUPT_MESSAGE) from error
        self._compressed = self._inflater.unconsumed_tail
        rows = np.empty((row_count, self.shape[1]), np.uint16)
        if len(scanlines) < byte_count or not _unfilter_rows(
            np.frombuffer(scanlines, np.uint8).reshape(row_count, -1), self._previous_row, rows
        ):
            raise InputError(_CORRUPT_MESSAGE)
        return rows


def warm_up() -> None:
    """Compile or load the kernel."""
    scanlines = np.frombuffer(bytes(3), np.uint8).reshape(1, 3)
    _unfilter_rows(scanlines, np.zeros(2, np.uint8), np.empty((1, 1), np.uint16))


def _join_data_chunks(data: memoryview) -> bytes:
    """Return the concatenated IDAT chunks; raise `InputError` on a wrong CRC or without IEND."""
    payloads: list[memoryview] = []
    offset = _SIGNATURE_SIZE
    while offset + _CHUNK_HEADER.size <= len(data):
        length, chunk_type = _CHUNK_HEADER.unpack_from(data, offset)
        start = offset + _CHUNK_HEADER.size
        payload = data[start : start + length]
        offset = start + length + _CRC_SIZE
        crc = zlib.crc32(payload, zlib.crc32(chunk_type))
        if data[start + length : offset] != crc.to_bytes(_CRC_SIZE, "big"):
            break
        if chunk_type == b"IEND":
            return b"".join(payloads)
        if chunk_type == b"IDAT":
            payloads.append(payload)
    raise InputError(_CORRUPT_MESSAGE)


@kernel
def _predict_paeth(left: int, up: int, up_left: int) -> int:
    left_distance = abs(up - up_left)
    up_distance = abs(left - up_left)
    up_left_distance = abs(left + up - 2 * up_left)
    fallback = up if up_distance <= up_left_distance else up_left
    return left if left_distance <= min(up_distance, up_left_distance) else fallback


@kernel
def _unfilter_rows(scanlines: ByteArray, row: ByteArray, pixels: DepthArray) -> bool:
    """Decode (N, 1 + 2 W) `scanlines` into (N, W) `pixels`; return False for an unknown filter.

    `row` has the 2 W bytes of the preceding row, and is updated to the last one.
    """
    for y in range(len(scanlines)):
        filter_type = scanlines[y, 0]
        deltas = scanlines[y, 1:]
        if filter_type > _FILTER_PAETH:
            return False
        if filter_type == _FILTER_UP:
            for i in range(len(row)):
                row[i] += deltas[i]
        else:
            # The high and the low bytes are independent dependency chains.
            high = low = up_left_high = up_left_low = 0
            for x in range(pixels.shape[1]):
                up_high = int(np.int64(row[2 * x]))
                up_low = int(np.int64(row[2 * x + 1]))
                if filter_type == _FILTER_NONE:
                    high = low = 0
                elif filter_type == _FILTER_AVERAGE:
                    high = (high + up_high) >> 1
                    low = (low + up_low) >> 1
                elif filter_type == _FILTER_PAETH:
                    high = _predict_paeth(high, up_high, up_left_high)
                    low = _predict_paeth(low, up_low, up_left_low)
                high = (high + int(np.int64(deltas[2 * x]))) & 0xFF
                low = (low + int(np.int64(deltas[2 * x + 1]))) & 0xFF
                row[2 * x] = high
                row[2 * x + 1] = low
                up_left_high = up_high
                up_left_low = up_low
        for x in range(pixels.shape[1]):
            pixels[y, x] = row[2 * x] * 256 + row[2 * x + 1]
    return True
