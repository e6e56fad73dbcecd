"""PNG depth that is decoded on demand, down to the lowest row that is sampled."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.geometry.depth import DepthSource, RegisteredDepth
from gaze_ros.io.codecs.image_decoding import (
    apply_depth_unit,
    dequantize_depth,
    get_compressed_depth_payload,
)
from gaze_ros.io.codecs.png_rows import PngRowReader, is_gray_16_png
from gaze_ros.io.messages.serialization import Message
from gaze_ros.type_aliases import DepthArray, FloatArray

_READ_AHEAD_ROW_COUNT = 16
"""Nearby samples then need no second read."""


def is_deferrable(message: Message) -> bool:
    """Return whether the image `message` is compressedDepth that `DeferredImage` can decode."""
    return "compressedDepth" in getattr(message, "format", "") and is_gray_16_png(
        get_compressed_depth_payload(message)
    )


class DeferredImage:
    """The depth of a `message` that satisfies `is_deferrable`.

    Args:
        message: A CompressedImage. A truncated or altered one raises `InputError` here.
        depth_unit: As for `apply_depth_unit`.
        on_error: Receives the error if the CRCs are right but the rows cannot be decoded.

    Attributes:
        pixels: (H, W) as from `apply_depth_unit`; 0, which is invalid, until a row is decoded.
    """

    def __init__(
        self, message: Message, depth_unit: float, on_error: Callable[[InputError], None]
    ) -> None:
        self._message = message
        self._depth_unit = depth_unit
        self._on_error = on_error
        self._reader = PngRowReader(get_compressed_depth_payload(message))
        self._decoded_row_count = 0
        dtype = self._convert_rows(np.empty((0, 0), np.uint16)).dtype
        self.pixels = np.zeros(self._reader.shape, dtype)

    def decode_rows(self, row_count: float) -> None:
        """Ensure that the first `row_count` rows of `pixels` are decoded; infinity means all."""
        start = self._decoded_row_count
        if start >= min(row_count, len(self.pixels)):
            return
        end = int(min(row_count + _READ_AHEAD_ROW_COUNT, len(self.pixels)))
        try:
            self.pixels[start:end] = self._convert_rows(self._reader.read_rows(end - start))
        except InputError as error:
            end = len(self.pixels)
            self._on_error(error)
        self._decoded_row_count = end

    def create_source(
        self, aligned: DepthArray | DepthSource, color_shape: tuple[int, ...]
    ) -> DepthSource:
        """Wrap `aligned`, which is `pixels` or a source that reads it, to decode when sampled."""
        if not isinstance(aligned, np.ndarray):
            return _DeferredSource(aligned, self, None)
        row_scale = len(self.pixels) / color_shape[0]
        return _DeferredSource(RegisteredDepth(aligned, color_shape), self, row_scale)

    def _convert_rows(self, rows: DepthArray) -> DepthArray:
        return apply_depth_unit(dequantize_depth(rows, self._message), self._depth_unit)


class _DeferredSource:
    """`row_scale` is depth rows per color row, or None if any row may be read."""

    def __init__(self, source: DepthSource, image: DeferredImage, row_scale: float | None) -> None:
        self._source = source
        self._image = image
        self._row_scale = row_scale

    def sample(self, pixels: FloatArray) -> FloatArray:
        if self._row_scale is None:
            self._image.decode_rows(np.inf)
        else:
            max_y = float(np.fmax.reduce(pixels[:, 1], initial=0.0))
            self._image.decode_rows((max_y + 1) * self._row_scale + 1)
        return self._source.sample(pixels)

    def rescale(self, scale: float) -> DepthSource:
        return _DeferredSource(self._source.rescale(scale), self._image, self._row_scale)
