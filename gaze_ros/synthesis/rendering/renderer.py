"""Rendering of one person for a pose, lighting and camera."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.rotations import angles_to_direction, angles_to_rotation, normalize_vectors
from gaze_ros.synthesis.people.eyes import KAPPA_DEG, PUPIL_ROTATION_RADIUS_MM
from gaze_ros.synthesis.people.head_model import NOSE_TIP, SELLION, HeadModel
from gaze_ros.synthesis.people.person import Person
from gaze_ros.synthesis.people.pose import (
    Pose,
    compute_eye_angles,
    compute_eye_gazes,
    compute_posed_shape,
)
from gaze_ros.synthesis.raster import rasterize
from gaze_ros.synthesis.rendering.eye_region import create_lash_strands, render_eyes
from gaze_ros.synthesis.rendering.glasses import render_glasses
from gaze_ros.synthesis.rendering.lighting import Lighting
from gaze_ros.synthesis.rendering.posed_mesh import (
    PosedMesh,
    project_to_screen,
    render_strand_bundles,
)
from gaze_ros.synthesis.rendering.skin import SkinShader
from gaze_ros.type_aliases import FloatArray

GRAY = np.array([[0.114, 0.587, 0.299]], np.float32)
COLOR = np.eye(3, dtype=np.float32)
"""Rows of BGR weights, one for each channel to render."""


@dataclass(frozen=True)
class GroundTruth:
    """The labels of a rendered face: landmarks in pixels, and gaze vectors in the camera frame."""

    eyelids: FloatArray
    pupils: FloatArray
    sellion: FloatArray
    nose_tip: FloatArray
    eye_gazes: FloatArray
    gaze: FloatArray

    def transform(self, scale: float, offset: FloatArray) -> GroundTruth:
        """Return the labels for an image scaled by `scale`, then translated by `offset` pixels."""
        pixels = (self.eyelids, self.pupils, self.sellion, self.nose_tip)
        eyelids, pupils, sellion, nose_tip = (points * scale + offset for points in pixels)
        return GroundTruth(eyelids, pupils, sellion, nose_tip, self.eye_gazes, self.gaze)


class Renderer:
    """A software renderer for people with the topology of one head model."""

    def __init__(self, head: HeadModel) -> None:
        self._head = head
        self._skin = SkinShader(head)

    def render_depth(
        self, person: Person, pose: Pose, camera: Camera, shape: tuple[int, ...]
    ) -> FloatArray:
        """Return depth of `shape` in millimeters, inf for background, ignoring the expression."""
        return rasterize(
            project_to_screen(person.shape, pose, camera), self._head.triangles, *shape
        )[0]

    def render(
        self,
        image: FloatArray,
        person: Person,
        pose: Pose,
        lighting: Lighting,
        camera: Camera,
        channels: FloatArray,
        rng: np.random.Generator,
    ) -> GroundTruth:
        """Draw `person` over the (channels, H, W) float32 `image`, and return the labels.

        Pixel values are from 0 to 1. `channels` is `GRAY` or `COLOR`.
        """
        shape = compute_posed_shape(self._head, person, pose)
        buffers = rasterize(
            project_to_screen(shape, pose, camera), self._head.triangles, *image.shape[1:]
        )
        mesh = PosedMesh(self._head, person, pose, camera, shape, *buffers)
        diffuse, specular = self._skin.shade(mesh, lighting)
        self._skin.render(image, mesh, diffuse, specular, channels)
        eye_gazes = compute_eye_gazes(person, pose)
        eye_angles = compute_eye_angles(person, pose)
        eye_axes = [
            angles_to_rotation(yaw + outward * KAPPA_DEG, pitch)
            for outward, (yaw, pitch) in zip((-1, 1), eye_angles, strict=True)
        ]
        shape[-2:, :2] += person.eyes.translation_mm * [
            angles_to_direction(*angles)[:2] for angles in eye_angles
        ]
        render_eyes(image, mesh, eye_axes, lighting, diffuse, channels, rng)
        brightness = float(diffuse[self._head.landmarks[17:31]].mean())
        render_strand_bundles(image, mesh, create_lash_strands(mesh), channels * brightness)

        pupil_distance = PUPIL_ROTATION_RADIUS_MM * person.eyes.size
        pupils = shape[-2:] - pupil_distance * np.array([axes[:, 2] for axes in eye_axes])
        eye_landmarks = mesh.project(
            np.concatenate([shape[self._head.lid_points], pupils[:, None]], axis=1)
        )
        if person.glasses:
            render_glasses(
                image,
                mesh,
                eye_landmarks,
                lighting.directions[0] @ pose.rotation,
                channels * brightness,
                rng,
            )
        if person.fringe:
            render_strand_bundles(image, mesh, [person.fringe], channels * brightness)
        sellion, nose_tip = mesh.project(shape[self._head.landmarks[[SELLION, NOSE_TIP]]])[:, :2]
        eye_gazes = eye_gazes @ pose.rotation.T
        return GroundTruth(
            eye_landmarks[:, :8, :2],
            eye_landmarks[:, 8, :2],
            sellion,
            nose_tip,
            eye_gazes,
            normalize_vectors(eye_gazes.sum(0)),
        )
