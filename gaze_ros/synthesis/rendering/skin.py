"""Shading of the skin, scalp, shirt and eyelids."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from gaze_ros.geometry.rotations import normalize_vectors
from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.synthesis.raster import compute_vertex_normals, render_skin
from gaze_ros.synthesis.rendering.lighting import (
    GAMMA,
    Lighting,
    compute_ambient_exposure,
    compute_light_visibility,
    shade_vertices,
)
from gaze_ros.synthesis.rendering.posed_mesh import PosedMesh, compute_ramp
from gaze_ros.type_aliases import FloatArray


class SkinShader:
    """A shader with precomputed per-vertex masks and ambient occlusion for one head model."""

    def __init__(self, head: HeadModel) -> None:
        self._head = head
        x, y, z = head.neutral.T
        margin = head.neutral[np.concatenate(head.upper_lids)]
        lid_distance = cKDTree(margin).query(head.neutral)[0]
        blink_displacement = (head.expressions["eyeBlink_R"] + head.expressions["eyeBlink_L"])[:, 1]
        self._lid_fold_mask = compute_ramp(blink_displacement, 0.3, 2.5) * compute_ramp(
            lid_distance, 1.2, 3.0
        )
        self._eyeliner_mask = compute_ramp(lid_distance, 1.9, 0.7)
        scalp = compute_ramp(z - 0.9 * y - 0.15 * np.abs(x), 72, 84) * compute_ramp(y, 75, 60)
        ears = compute_ramp(np.abs(x), 74, 78) * compute_ramp(y, -25, -15)
        self._scalp: FloatArray = scalp - scalp * ears
        self._shirt = compute_ramp(y + 0.35 * z, 178, 182)
        self._exposure = compute_ambient_exposure(head)
        for eye in (0, 1):
            aperture_vertices = np.unique(head.triangles[head.eye_aperture == eye])
            rim = cKDTree(head.neutral[head.lower_lids[eye]]).query(head.neutral)[0] < 2.5
            self._exposure[rim] = self._exposure[aperture_vertices] = self._exposure[
                head.lower_lids[eye]
            ].max()
            self._lid_fold_mask[aperture_vertices] = self._eyeliner_mask[aperture_vertices] = 0

    def shade(self, mesh: PosedMesh, lighting: Lighting) -> tuple[FloatArray, FloatArray]:
        """Return the per-vertex diffuse (gamma-encoded) and specular intensity of `mesh`."""
        triangles = self._head.triangles
        normals = compute_vertex_normals(mesh.shape, triangles)
        light_directions = lighting.directions @ mesh.pose.rotation
        halfway = normalize_vectors(
            light_directions + normalize_vectors(mesh.pose.to_head(np.zeros(3)))
        )
        visibility = compute_light_visibility(
            mesh.shape, normals, triangles, light_directions[0], lighting.penumbra_mm
        )
        ambient = np.float32(lighting.ambient) * (1 - np.float32(0.25) * normals[:, 1])
        diffuse, specular = shade_vertices(
            normals, light_directions, lighting.strengths, halfway, visibility, ambient
        )
        occlusion = lighting.occlusion + (0.0 if mesh.person.skin.is_photograph else 0.7)
        diffuse *= self._exposure ** np.float32(occlusion)
        return diffuse ** np.float32(GAMMA), specular * np.float32(lighting.specular_strength)

    def render(
        self,
        image: FloatArray,
        mesh: PosedMesh,
        diffuse: FloatArray,
        specular: FloatArray,
        channels: FloatArray,
    ) -> None:
        """Draw `mesh` into the (channels, H, W) `image`, with the intensities from `shade`."""
        person = mesh.person
        lid_midpoints = self._head.lid_points[:, 2]
        # A photograph of an open eye lacks the skin that a lowered eyelid exposes.
        lid_displacement = float(
            (mesh.shape[lid_midpoints, 1] - person.shape[lid_midpoints, 1]).mean()
        )
        layers = (
            (
                self._lid_fold_mask
                * max(min(lid_displacement / 4.5, 0.85), person.crease_attenuation),
                person.skin_color * person.lid_brightness,
            ),
            (
                self._eyeliner_mask * max(person.eyeliner_opacity, min(lid_displacement / 5, 0.6)),
                np.full(3, 0.06),
            ),
            (self._scalp, person.hair_color),
            (self._shirt, person.shirt_color),
        )
        attributes = np.empty((len(diffuse), 4), np.float32)
        attributes[:, :2] = person.skin.pixels
        for plane, channel in zip(image, channels, strict=True):
            gain = np.full_like(diffuse, 1 / 255)
            offset = np.zeros_like(diffuse)
            for alpha, color in layers:
                gain -= alpha * gain
                offset += alpha * (np.float32(channel @ color) - offset)
            attributes[:, 2] = gain * diffuse
            attributes[:, 3] = offset * diffuse + specular
            texture = person.skin.mix_channels(channel)
            render_skin(
                plane,
                mesh.triangle_indices,
                mesh.weights,
                self._head.triangles,
                attributes,
                texture,
            )
