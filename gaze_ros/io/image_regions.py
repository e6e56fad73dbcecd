"""Polygons in the image, and their conversion to 3D gaze targets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from gaze_ros.attention.targets import Target
from gaze_ros.errors import InputError
from gaze_ros.geometry.camera import Camera
from gaze_ros.io.files.yaml_mapping import YamlMapping
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.config import MAX_IMAGE_SIDE

_MAX_VERTEX_COUNT = 64
_MIN_AREA_PX2 = 4
_KNOWN_DEPTH_FACTORS = (0.9, 1.1)
"""The depth range of a polygon with a `distance`, as multiples of it."""
_UNKNOWN_DEPTH_FACTORS = (0.4, 2.0)
"""The depth range of any other polygon, as multiples of the people's depth.

All pixel rays meet at the camera, so a range from 0 would intercept every look at the camera.
"""


@dataclass(frozen=True, eq=False)
class ImageRegion:
    """A polygon with (N, 2) `vertices` in pixels, at `distance` meters along z if that is known."""

    vertices: FloatArray
    distance: float | None = None

    def contains_pixel(self, x: float, y: float) -> bool:
        """Return whether pixel (`x`, `y`) is inside the polygon or on its boundary."""
        contour = self.vertices.astype(np.float32)
        return cv2.pointPolygonTest(contour, (float(x), float(y)), False) >= 0

    def validate_overlap(self, image_shape: tuple[int, ...]) -> None:
        """Raise `InputError` if the bounding box is outside an image of (H, W) `image_shape`."""
        height, width = image_shape[:2]
        is_past_end = (self.vertices.min(axis=0) >= (width, height)).any()
        if is_past_end or (self.vertices.max(axis=0) <= 0).any():
            raise InputError(f"region is outside the image, which is {width}x{height} pixels")

    def create_target(self, camera: Camera, people_depth_m: float) -> Target:
        """Return the frustum of `camera` through the polygon, as a mesh in the optical frame.

        `people_depth_m` sets the frustum's depth range unless `distance` is known.
        """
        factors = _KNOWN_DEPTH_FACTORS if self.distance else _UNKNOWN_DEPTH_FACTORS
        near_m, far_m = (factor * (self.distance or people_depth_m) for factor in factors)
        rays = camera.unproject(self.vertices)
        next_rays = np.roll(rays, -1, axis=0)
        walls = np.stack([near_m * rays, near_m * next_rays, far_m * next_rays, far_m * rays], 1)
        cap = np.array(list(_split_into_trapezoids(rays, next_rays)))
        quads = np.concatenate([walls, near_m * cap, far_m * cap])
        triangles = np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
        return create_mesh_target(triangles, np.eye(4))


def create_mesh_target(triangles: FloatArray, pose: FloatArray, frame_id: str = "") -> Target:
    """Return the mesh of (N, 3, 3) `triangles` at the (4, 4) `pose`, centered on its bounds."""
    min_corner = triangles.min(axis=(0, 1))
    max_corner = triangles.max(axis=(0, 1))
    center = (min_corner + max_corner) / 2
    centered_pose = pose.copy()
    centered_pose[:3, 3] += pose[:3, :3] @ center
    size_m = tuple(max_corner - min_corner)
    return Target("mesh", size_m, centered_pose, frame_id, triangles=triangles - center)


def _split_into_trapezoids(starts: FloatArray, ends: FloatArray) -> Iterator[list[FloatArray]]:
    """Yield quads that cover the possibly concave polygon with (N, 3) edges `starts` to `ends`."""
    for top, bottom in pairwise(np.unique(starts[:, 1])):
        center_y = (top + bottom) / 2
        is_crossing = (starts[:, 1] < center_y) != (ends[:, 1] < center_y)
        origins = starts[is_crossing]
        slopes = ends[is_crossing] - origins
        slopes /= slopes[:, 1:2]
        upper, lower = (origins + slopes * (y - origins[:, 1:2]) for y in (top, bottom))
        for left, right in np.argsort(upper[:, 0] + lower[:, 0]).reshape(-1, 2):
            yield [upper[left], upper[right], lower[right], lower[left]]


def parse_region(fields: YamlMapping, distance_m: float | None = None) -> ImageRegion:
    """Parse the field `region`: a polygon's vertices, or two opposite corners of a rectangle."""
    value = fields.get_required("region")
    is_nested = isinstance(value, list) and all(isinstance(item, list) for item in value)
    if not (is_nested and 2 <= len(value) <= _MAX_VERTEX_COUNT):
        raise InputError(
            "region must be two opposite corners, such as [[0, 0], [320, 480]], or 3 to "
            f"{_MAX_VERTEX_COUNT} [x, y] vertices, in pixels"
        )
    vertices = fields.get_array(
        "region", (len(value), 2), -MAX_IMAGE_SIDE, MAX_IMAGE_SIDE, "x and y in pixels"
    )
    if len(vertices) == 2:
        (left, top), (right, bottom) = vertices
        vertices = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    if (area := cv2.contourArea(vertices.astype(np.float32))) < _MIN_AREA_PX2:
        raise InputError(
            f"region has an area of {area:.2g} square pixels; specify pixels, not fractions of "
            "the image, and list the vertices in order around the polygon"
        )
    return ImageRegion(vertices, distance_m)
