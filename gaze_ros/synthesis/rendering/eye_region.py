"""Rendering of the eye apertures, and eyelash geometry."""

from __future__ import annotations

import numpy as np

from gaze_ros.synthesis.people.strands import Strands
from gaze_ros.synthesis.rendering.eyeball import EyeAppearance, trace_eyeball
from gaze_ros.synthesis.rendering.lighting import Lighting
from gaze_ros.synthesis.rendering.posed_mesh import PosedMesh, compute_ramp
from gaze_ros.type_aliases import FloatArray


def render_eyes(
    image: FloatArray,
    mesh: PosedMesh,
    eye_axes: list[FloatArray],
    lighting: Lighting,
    diffuse: FloatArray,
    channels: FloatArray,
    rng: np.random.Generator,
) -> None:
    """Draw both eyeballs into the (channels, H, W) `image`.

    `eye_axes` holds each eye's (3, 3) rotation in the head frame, `diffuse` the per-vertex
    irradiance, and `channels` the (channels, 3) BGR weights.
    """
    head = mesh.head
    eyes = mesh.person.eyes
    appearance = EyeAppearance(
        iris_radius=eyes.iris_radius / eyes.size,
        pupil_radius=rng.uniform(1.1, 3.2),
        limb_darkening=rng.uniform(0.1, 0.65),
        glint_size=float(np.exp(rng.uniform(np.log(0.004), np.log(0.05)))),
        glint_strength=rng.random() ** 1.5,
    )
    shadow = rng.uniform(0.2, 0.7)
    shadow_width = rng.uniform(0.8, 2.8)
    caruncle = rng.uniform(3.0, 4.8)
    waterline = rng.uniform(0.2, 1.0)
    # The eyelids and nose shadow the side of the eyeball opposite the key light.
    light_x = (lighting.directions[0] @ mesh.pose.rotation)[0]
    irradiance_gradient = light_x * rng.uniform(0, 0.035) + rng.normal(0, 0.006)
    aperture_pixels = np.flatnonzero(mesh.triangle_indices >= np.argmax(head.eye_aperture >= 0))
    for eye, axes in enumerate(eye_axes):
        pixels = aperture_pixels[
            head.eye_aperture[mesh.triangle_indices.flat[aperture_pixels]] == eye
        ]
        corners = head.triangles[mesh.triangle_indices.flat[pixels]]
        weights = mesh.weights.reshape(-1, 2)[pixels]
        weights = np.column_stack([1 - weights.sum(axis=1), weights])
        points = np.einsum("nc,nck->nk", weights, mesh.shape[corners])
        irradiance = (weights * diffuse[corners]).sum(axis=1)
        upper, lower = (
            mesh.shape[lid[eye]][:: 1 - 2 * eye] for lid in (head.upper_lids, head.lower_lids)
        )
        upper_lid_distance = np.maximum(points[:, 1] - np.interp(points[:, 0], *upper.T[:2]), 0)
        lower_lid_distance = np.maximum(np.interp(points[:, 0], *lower.T[:2]) - points[:, 1], 0)
        irradiance *= 1 - shadow * np.exp(-upper_lid_distance / shadow_width)
        irradiance *= np.exp(
            irradiance_gradient * np.clip(points[:, 0] - mesh.shape[eye - 2, 0], -10, 10)
        )
        inner_corner_distance = np.abs(points[:, 0] - mesh.shape[head.upper_lids[eye][-1], 0])
        eyeball_alpha = compute_ramp(inner_corner_distance, caruncle - 1.5, caruncle + 1.0)
        eyeball_alpha *= compute_ramp(lower_lid_distance, -0.2, waterline) * compute_ramp(
            upper_lid_distance, -0.2, 0.4
        )

        center = mesh.shape[eye - 2]
        rays = (points - center) @ axes / eyes.size
        viewer = (mesh.pose.to_head(np.zeros(3)) - center) @ axes / eyes.size
        light_directions = lighting.directions @ mesh.pose.rotation @ axes
        for plane, channel in zip(image, channels, strict=True):
            texture = eyes.texture @ channel
            albedo, glint = trace_eyeball(
                rays, viewer, -axes[2], light_directions, texture, appearance
            )
            traced = (albedo + glint) * irradiance
            plane.flat[pixels] += eyeball_alpha * (traced - plane.flat[pixels])


def create_lash_strands(mesh: PosedMesh) -> list[Strands]:
    """Return the upper and lower lashes of both eyes, on the posed eyelids of `mesh`."""
    lashes = []
    person = mesh.person
    for upper, lower in zip(mesh.head.upper_lids, mesh.head.lower_lids, strict=True):
        max_displacement = float((mesh.shape[upper, 1] - person.shape[upper, 1]).max())
        min_displacement = float((mesh.shape[upper, 1] - person.shape[upper, 1]).min())
        lashes.append(
            person.upper_lashes.create_strands(
                mesh.shape[upper] - (0, 0.4, 0.6), (max_displacement + min_displacement) / 10
            )
        )
        lashes.append(person.lower_lashes.create_strands(mesh.shape[lower] + (0, 1.0, -0.6), 0.0))
    return lashes
