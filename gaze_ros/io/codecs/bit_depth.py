"""Scaling 16-bit images to 8 bits when the count of significant bits is not declared."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from gaze_ros.type_aliases import ImageArray

_BIT_DEPTHS = (8, 10, 12, 14, 16)
_SAMPLE_ROW_COUNT = 60
_OUTLIER_FRACTION = 0.002
"""The fraction of the highest samples that is ignored: defective pixels, embedded metadata."""
_DECREASE_FRAME_COUNT = 90


class BitDepthScaler:
    """Converts the uint16 images of one stream to uint8, with a gain that is stable over time.

    Sensors put 10, 12 or 14 bits in the low bits of a 16-bit sample. The estimated bit depth
    increases immediately, and decreases only after 90 consecutive images that fit a lower one. Thus
    a dark image does not change the gain, and a corrupt image does not change it permanently.
    """

    def __init__(self) -> None:
        self._bit_depth = _BIT_DEPTHS[0]
        self._lower_bit_depths: list[int] = []

    def convert_to_uint8(self, image: NDArray[np.uint16]) -> ImageArray:
        """Scale the next (H, W) or (H, W, 3) uint16 `image` of the stream to 0..255."""
        bit_depth = _estimate_bit_depth(image)
        if bit_depth >= self._bit_depth:
            self._bit_depth = bit_depth
            self._lower_bit_depths.clear()
        else:
            self._lower_bit_depths.append(bit_depth)
            if len(self._lower_bit_depths) == _DECREASE_FRAME_COUNT:
                self._bit_depth = max(self._lower_bit_depths)
                self._lower_bit_depths.clear()
        return cv2.convertScaleAbs(image, alpha=255 / (2**self._bit_depth - 1))


def _estimate_bit_depth(image: NDArray[np.uint16]) -> int:
    stride = max(min(image.shape[:2]) // _SAMPLE_ROW_COUNT, 1)
    samples = image[stride // 2 :: stride, stride // 2 :: stride].ravel()
    index = samples.size - 1 - int(samples.size * _OUTLIER_FRACTION)
    peak = int(np.partition(samples, index)[index])
    return next(bit_depth for bit_depth in _BIT_DEPTHS if peak < 2**bit_depth)
