"""The inputs of a face fit: an RGB-D image and approximate eye positions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import DepthSource
from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.rejections import Rejection

_MIN_EYE_DISTANCE_PX = 4.0
_MAX_CROP_DISPLACEMENT = 0.16
_MAX_DUPLICATE_DISTANCE = 0.7
"""Both are fractions of the eye distance."""


@dataclass(slots=True)
class RgbdImage:
    """A color image with its camera and optional depth."""

    image: ImageArray
    depth: DepthSource | None
    camera: Camera
    depth_scale: float = 1.0
    """The factor that corrected the depth unit in earlier frames."""
    rejections: set[Rejection] = field(default_factory=set)
    """Accumulates the reasons for which detections in this image were rejected."""


class EyePair:
    """(2, 2) eye positions in image pixels and their foreshortening: see `normalize_face`."""

    __slots__ = ("_eye_axis", "center", "foreshortening", "points", "size")

    def __init__(
        self, eyes: FloatArray | Sequence[Sequence[float]], foreshortening: float = 1.0
    ) -> None:
        self.points = eyes.tolist() if isinstance(eyes, np.ndarray) else eyes
        """`eyes` as Python numbers."""
        self.foreshortening = foreshortening
        (left_x, left_y), (right_x, right_y) = self.points
        self.center = complex(left_x + right_x, left_y + right_y) / 2
        self._eye_axis = complex(right_x - left_x, right_y - left_y)
        self.size = abs(self._eye_axis) / foreshortening
        """The eye distance in pixels, corrected for foreshortening."""

    @property
    def eyes(self) -> FloatArray:
        """The (2, 2) positions."""
        return np.array(self.points)

    def translate(self, shift: complex) -> EyePair:
        """Return this pair moved by x + iy pixels."""
        (left_x, left_y), (right_x, right_y) = self.points
        x, y = shift.real, shift.imag
        return EyePair(((left_x + x, left_y + y), (right_x + x, right_y + y)), self.foreshortening)

    def is_near(self, other: EyePair, tolerance: float = _MAX_CROP_DISPLACEMENT) -> bool:
        """Return whether the eyes lie within `tolerance` eye distances of those of `other`.

        By default, that is whether a crop normalized for `other` is also usable for this pair.
        """
        displacement = abs(self.center - other.center) + abs(self._eye_axis - other._eye_axis) / 2
        return displacement < tolerance * other.size

    def overlaps_any(self, others: Iterable[EyePair]) -> bool:
        """Return whether any of `others` belongs to the same face."""
        return any(
            abs(self.center - other.center) < _MAX_DUPLICATE_DISTANCE * max(self.size, other.size)
            for other in others
        )

    def is_valid_in(self, rgbd_image: RgbdImage) -> bool:
        """Return whether the pair is inside `rgbd_image` and has a usable size."""
        height, width = rgbd_image.image.shape[:2]
        is_inside = 0 <= self.center.real < width and 0 <= self.center.imag < height
        max_size = min(2 * max(width, height), rgbd_image.camera.fx)
        return (
            is_inside and min(width, height) > 1 and _MIN_EYE_DISTANCE_PX <= self.size <= max_size
        )
