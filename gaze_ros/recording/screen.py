"""The geometry of a screen in the optical frame of the camera mounted on it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gaze_ros.aspect_ratio import has_same_aspect_ratio
from gaze_ros.errors import InputError, validate_range
from gaze_ros.type_aliases import FloatArray

_FIELD_RANGES = {
    "width": (50, 20_000),
    "height": (50, 20_000),
    "camera_right": (-20_000, 20_000),
    "camera_above": (-20_000, 20_000),
    "camera_ahead": (-20_000, 20_000),
    "camera_tilt": (-80, 80),
}
_ASPECT_RATIO_TOLERANCE = 0.06


@dataclass(frozen=True)
class Screen:
    """A screen's size and its camera's offset, in millimeters from the viewer's perspective.

    Apart from `camera_tilt`, the optical axis is parallel to the screen's normal.
    """

    width: float
    height: float
    camera_right: float
    """Offsets of the optical center are relative to the midpoint of the screen's top edge."""
    camera_above: float
    camera_ahead: float
    """Positive toward the viewer."""
    camera_tilt: float = 0.0
    """Degrees, positive downward."""

    def __post_init__(self) -> None:
        for name, limits in _FIELD_RANGES.items():
            unit = "degrees" if name == "camera_tilt" else "mm"
            validate_range(f"the screen's {name}", getattr(self, name), *limits, unit)

    def compute_point(self, x_fraction: float, y_fraction: float) -> FloatArray:
        """Return the (3,) point in meters in the optical frame, for a position from 0 to 1.

        The camera faces the viewer, so optical x decreases as `x_fraction` increases.
        """
        x = self.camera_right - (x_fraction - 0.5) * self.width
        y = self.camera_above + y_fraction * self.height
        z = -self.camera_ahead
        tilt_rad = math.radians(self.camera_tilt)
        sine = math.sin(tilt_rad)
        cosine = math.cos(tilt_rad)
        return np.array([x, y * cosine - z * sine, y * sine + z * cosine]) / 1000

    def validate_window_size(self, width: int, height: int) -> None:
        """Raise if the aspect ratio of `width` by `height` pixels is not the screen's."""
        size_mm = (self.width, self.height)
        if not has_same_aspect_ratio((width, height), size_mm, _ASPECT_RATIO_TOLERANCE):
            raise InputError(
                f"the screen size is {self.width:g} by {self.height:g} mm, but the window "
                f"has a different aspect ratio, {width} by {height} pixels; measure the display "
                "area without the bezel"
            )
