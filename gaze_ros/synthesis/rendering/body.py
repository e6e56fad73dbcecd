"""Render a person's hair, beard, face mask and torso around the rendered head."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.rotations import angles_to_rotation, direction_to_angles
from gaze_ros.synthesis.people.body import (
    Body,
    ColoredMesh,
    bend_neck,
    compute_torso_weights,
    merge_meshes,
)
from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.synthesis.people.person import Person
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.raster import compute_vertex_normals, rasterize, render_skin
from gaze_ros.synthesis.rendering.lighting import GAMMA, Lighting
from gaze_ros.synthesis.rendering.posed_mesh import project_to_screen
from gaze_ros.type_aliases import (
    FloatArray,
    IntArray,
)

_MAX_NECK_YAW_DEG = 30.0
_MIN_VERTEX_DEPTH_MM = 20.0
NO_TEXTURE = np.zeros((2, 2), np.uint8)


def attach_body(
    head: HeadModel, person: Person, pose: Pose, body: Body
) -> tuple[Person, ColoredMesh]:
    """Return `person` with a bent neck, and `body` as one head-frame mesh.

    The torso stays upright and follows most of the yaw of `pose`.
    """
    yaw_deg = float(direction_to_angles(-pose.rotation[:, 2])[0])
    torso_yaw_deg = yaw_deg - _MAX_NECK_YAW_DEG * np.sin(np.radians(yaw_deg))
    torso_rotation = pose.rotation.T @ angles_to_rotation(torso_yaw_deg, 0)
    shape = bend_neck(person.shape, compute_torso_weights(head.neutral), torso_rotation)
    vertices = bend_neck(body.torso.vertices, np.ones(1, np.float32), torso_rotation)
    torso = replace(body.torso, vertices=vertices)
    return replace(person, shape=shape), merge_meshes([body.head_parts, torso])


def rasterize_body(
    mesh: ColoredMesh, pose: Pose, camera: Camera, shape: tuple[int, ...]
) -> tuple[FloatArray, IntArray, FloatArray]:
    """Return the depth (mm, inf for none), triangle index and barycentric weight buffers."""
    screen = project_to_screen(mesh.vertices, pose, camera)
    # Collapsing the vertices behind the near plane keeps their projection bounded.
    screen[screen[:, 2] < _MIN_VERTEX_DEPTH_MM] = (shape[1] / 2, 4 * shape[0], _MIN_VERTEX_DEPTH_MM)
    return rasterize(screen, mesh.triangles, *shape)


def compute_shading(
    normals: FloatArray, light: Lighting, key_visibility: FloatArray | float = 1.0
) -> FloatArray:
    """Return display-value gains for (N, 3) camera-frame `normals`.

    `key_visibility` is the fraction of the first light that reaches each vertex.
    """
    diffuse = np.maximum(light.directions.astype(np.float32) @ normals.T + 0.15, 0)
    diffuse[0] *= key_visibility
    ambient = light.ambient * (1 - 0.25 * normals[:, 1])
    return ((light.strengths / 1.15).astype(np.float32) @ diffuse + ambient) ** GAMMA


def render_body(
    image: FloatArray,
    head_depth: FloatArray,
    mesh: ColoredMesh,
    pose: Pose,
    light: Lighting,
    camera: Camera,
    channels: FloatArray,
) -> None:
    """Draw `mesh` over the (channels, height, width) `image` where it is nearer than the head.

    `head_depth` is (height, width) millimeters.
    """
    depth, triangle_indices, weights = rasterize_body(mesh, pose, camera, head_depth.shape)
    triangle_indices[depth >= head_depth] = -1
    normals = compute_vertex_normals(mesh.vertices, mesh.triangles) @ pose.rotation.T
    shading = compute_shading(normals, light)
    attributes = np.zeros((len(shading), 4), np.float32)
    for plane, channel in zip(image, channels, strict=True):
        attributes[:, 3] = shading * (mesh.colors @ channel)
        render_skin(plane, triangle_indices, weights, mesh.triangles, attributes, NO_TEXTURE)
