"""Gaze targets: shapes with a pose in a TF frame."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from gaze_ros.type_aliases import FloatArray

SHAPES = ("sphere", "box", "screen", "mesh")
ROBOT = "robot"
NOTHING = ""
PERSON_PREFIX = "person_"
ROBOT_RADIUS = 0.05
MAX_TARGETS = 1000


@dataclass(frozen=True, eq=False)
class Target:
    """A sphere, box, screen or mesh that can be looked at."""

    shape: str
    size: tuple[float, float, float]
    """Meters along the local x, y and z. A screen has no thickness; it faces z, and y is down."""
    pose: FloatArray = field(default_factory=lambda: np.eye(4))
    """(4, 4) transform from the local frame, whose origin is the center, to `frame`."""
    frame: str = ""
    """Empty for the camera's optical frame."""
    pixels: tuple[int, int] | None = None
    """A screen's width and height."""
    triangles: FloatArray | None = None
    """A mesh's (N, 3, 3) vertices, in the local frame."""

    @classmethod
    def create_sphere(
        cls, center: FloatArray | tuple[float, ...], radius: float, frame: str = ""
    ) -> Target:
        """Return a sphere of `radius` meters at `center` in `frame`."""
        pose = np.eye(4)
        pose[:3, 3] = center
        return cls("sphere", (2 * radius,) * 3, pose, frame)

    def compute_pixel(self, x: float, y: float) -> tuple[float, float] | None:
        """Return a screen's pixel at local (`x`, `y`) meters; x points to the viewer's left."""
        if self.pixels is None:
            return None
        column, row = (
            min(max(fraction * pixel_count - 0.5, 0.0), pixel_count - 1.0)
            for fraction, pixel_count in zip(
                (0.5 - x / self.size[0], 0.5 + y / self.size[1]), self.pixels
            )
        )
        return column, row
