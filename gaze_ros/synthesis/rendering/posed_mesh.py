"""A posed and rasterized person: the input of every shading pass."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.synthesis.people.person import Person
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.people.strands import Strands
from gaze_ros.synthesis.raster import project, render_strands
from gaze_ros.type_aliases import FloatArray, IntArray


@dataclass(frozen=True)
class PosedMesh:
    """The geometry and raster buffers common to all channels of an image."""

    head: HeadModel
    person: Person
    pose: Pose
    camera: Camera
    shape: FloatArray
    depth: FloatArray
    triangle_indices: IntArray
    weights: FloatArray

    def project(self, points: FloatArray) -> FloatArray:
        """Return the screen coordinates of head-frame `points`, as `project_to_screen` does."""
        return project_to_screen(points, self.pose, self.camera)


def project_to_screen(points: FloatArray, pose: Pose, camera: Camera) -> FloatArray:
    """Project (..., 3) head-frame `points` to x, y in pixels and z in millimeters."""
    intrinsics = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    screen = project(points.reshape(-1, 3), intrinsics @ pose.rotation, intrinsics @ pose.position)
    return screen.reshape(points.shape)


def compute_ramp(values: FloatArray, zero_at: float, one_at: float) -> FloatArray:
    """Map `values` linearly from [`zero_at`, `one_at`] to [0, 1], with clamping."""
    return np.clip((values - zero_at) / (one_at - zero_at), 0, 1).astype(np.float32)


def render_strand_bundles(
    image: FloatArray, mesh: PosedMesh, bundles: list[Strands], channels: FloatArray
) -> None:
    """Draw `bundles` into each plane of `image`, with the (channels, 3) BGR weights `channels`."""
    pixels_per_mm = mesh.camera.fx / mesh.pose.position[2]
    for strands in bundles:
        screen = mesh.project(strands.points)
        radius = strands.radius * pixels_per_mm
        for plane, value in zip(image, channels @ strands.color, strict=True):
            render_strands(plane, mesh.depth, screen, radius, value, strands.opacity)
