"""The camera model: intrinsics, distortion and projection."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.type_aliases import FloatArray

_KINECT_FOCAL_PER_WIDTH = 525.0 / 640.0
_MAX_COEFFICIENT_COUNT = {False: 8, True: 4}


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with pixel centers at integer coordinates."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """OpenCV's k1, k2, p1, p2, k3, k4, k5, k6, or the first few; k1 to k4 for a fisheye."""
    fisheye: bool = False
    """The equidistant lens model."""

    def __post_init__(self) -> None:
        for name in ("fx", "fy", "cx", "cy"):
            value = getattr(self, name)
            if not math.isfinite(value):
                raise InputError(f"the camera's {name} is {value}; it must be finite")
            if name in ("fx", "fy") and value <= 0:
                raise InputError(f"the camera's {name} is {value}; it must be above 0 pixels")
        coefficients = [float(value) for value in self.distortion]
        while coefficients and coefficients[-1] == 0:
            coefficients.pop()
        max_count = _MAX_COEFFICIENT_COUNT[self.fisheye]
        if len(coefficients) > max_count or not all(map(math.isfinite, coefficients)):
            raise InputError(
                f"the camera's distortion is {coefficients}; "
                f"it must be up to {max_count} finite numbers"
            )
        object.__setattr__(self, "distortion", tuple(coefficients))

    @classmethod
    def guess(cls, width: int, height: int) -> Camera:
        """Return a centered camera with a Kinect's field of view along the longer side."""
        focal_length = _KINECT_FOCAL_PER_WIDTH * max(width, height)
        return cls(focal_length, focal_length, (width - 1) / 2, (height - 1) / 2)

    @property
    def is_pinhole(self) -> bool:
        """Whether the camera has no distortion."""
        return not (self.distortion or self.fisheye)

    @cached_property
    def intrinsics(self) -> FloatArray:
        """(13,) fx, fy, cx, cy, fisheye and 8 distortion coefficients, for the kernels."""
        intrinsics = np.zeros(13)
        intrinsics[:5] = self.fx, self.fy, self.cx, self.cy, self.fisheye
        intrinsics[5 : 5 + len(self.distortion)] = self.distortion
        return intrinsics

    def resize(self, scale_x: float, scale_y: float) -> Camera:
        """Return the camera of the image resized by `scale_x` and `scale_y`."""
        return replace(
            self,
            fx=self.fx * scale_x,
            fy=self.fy * scale_y,
            cx=(self.cx + 0.5) * scale_x - 0.5,
            cy=(self.cy + 0.5) * scale_y - 0.5,
        )

    def unproject(self, pixels: FloatArray) -> FloatArray:
        """Convert (N, 2) `pixels` to (N, 3) points at z = 1 in the optical frame."""
        if not self.is_pinhole:
            from gaze_ros.geometry.distortion import pixels_to_rays

            return pixels_to_rays(self.intrinsics, np.array(pixels, np.float64, order="C"))
        rays = np.ones((len(pixels), 3))
        rays[:, :2] = (pixels - self.intrinsics[2:4]) / self.intrinsics[:2]
        return rays

    def project(self, points: FloatArray) -> FloatArray:
        """Convert (N, 3) `points` in the optical frame to (N, 2) pixels."""
        if not self.is_pinhole:
            from gaze_ros.geometry.distortion import points_to_pixels

            return points_to_pixels(self.intrinsics, np.array(points, np.float64, order="C"))
        return points[:, :2] / points[:, 2:] * self.intrinsics[:2] + self.intrinsics[2:4]
