"""Decompression with a limit on the output size."""

from __future__ import annotations

import bz2
import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import lz4.frame

from gaze_ros.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["ZSTD_MAGIC", "create_decompressor", "decompress_frame", "zstd"]

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
    # Adding 32 to wbits accepts both the zlib and the gzip header.
    "zlib": partial(zlib.decompressobj, zlib.MAX_WBITS + 32),
}


def create_decompressor(codec: str) -> Any:
    """Return an incremental decompressor for `codec`: zstd, lz4, bz2 or zlib."""
    return _DECOMPRESSORS[codec]()


def decompress_frame(data: bytes, max_bytes: int) -> bytes:
    """Decompress one complete zstd, gzip or zlib frame of at most `max_bytes` bytes."""
    codec = "zstd" if data.startswith(ZSTD_MAGIC) else "zlib"
    decompressor = create_decompressor(codec)
    try:
        output = decompressor.decompress(data, max_bytes + 1)
    except (zstd.ZstdError, zlib.error) as error:
        raise InputError(f"the {codec} data is corrupt: {error}") from error
    if len(output) > max_bytes:
        raise InputError(f"the {codec} data expands to more than {max_bytes} bytes")
    if not decompressor.eof:
        raise InputError(f"the {codec} data is truncated")
    return output
