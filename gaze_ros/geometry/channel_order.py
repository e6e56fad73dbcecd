"""Access to a BGR or gray image, which may be the view `rgb[..., ::-1]`.

OpenCV would make a slow, full copy of such a view at every call.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import cv2

from gaze_ros.type_aliases import ImageArray


def _has_reversed_channels(image: ImageArray) -> bool:
    return image.ndim == 3 and image.strides[2] < 0


def make_contiguous(image: ImageArray) -> ImageArray:
    """Return `image` with a positive channel stride, copying only if necessary."""
    return (
        cv2.cvtColor(image[..., ::-1], cv2.COLOR_RGB2BGR)
        if _has_reversed_channels(image)
        else image
    )


def resample_image(image: ImageArray, resample: Callable[[ImageArray], ImageArray]) -> ImageArray:
    """Return `resample(image)`, contiguous. `resample` must be independent of channel order."""
    if _has_reversed_channels(image):
        return make_contiguous(resample(image[..., ::-1])[..., ::-1])
    return resample(image)


def resize_image(
    image: ImageArray, size: Sequence[int], interpolation: int = cv2.INTER_LINEAR
) -> ImageArray:
    """Return `image` resized to `size` (width, height) with an OpenCV `interpolation` flag."""
    return resample_image(
        image, lambda pixels: cv2.resize(pixels, size, interpolation=interpolation)
    )


def copy_as_gray(image: ImageArray) -> ImageArray:
    """Return an (H, W) gray copy of `image`."""
    if _has_reversed_channels(image):
        return cv2.cvtColor(image[..., ::-1], cv2.COLOR_RGB2GRAY)
    return image.copy() if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def copy_as_bgr(image: ImageArray) -> ImageArray:
    """Return an (H, W, 3) BGR copy of `image`."""
    if image.ndim == 2:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return make_contiguous(image) if _has_reversed_channels(image) else image.copy()
