"""Rendering of glasses: shadow, lenses and frame."""

from __future__ import annotations

import numpy as np

from gaze_ros.synthesis.people.strands import Strands
from gaze_ros.synthesis.rendering.posed_mesh import PosedMesh, render_strand_bundles
from gaze_ros.synthesis.rendering.spectacle_lenses import render_lens, sample_reflection
from gaze_ros.type_aliases import FloatArray


def render_glasses(
    image: FloatArray,
    mesh: PosedMesh,
    eye_landmarks: FloatArray,
    light_direction: FloatArray,
    channels: FloatArray,
    rng: np.random.Generator,
) -> None:
    """Draw the glasses of `mesh.person` into the (channels, H, W) `image`.

    The (2, N, 3) screen coordinates `eye_landmarks` are moved in place to their refracted
    positions. `light_direction` is in the head frame.
    """
    glasses = mesh.person.glasses
    assert glasses is not None
    reflection = sample_reflection(rng)
    shadow_offset = -np.clip(12 * light_direction[:2] / max(-light_direction[2], 0.4), -16, 16)
    blur = rng.uniform(0.3, 2.0)
    shadow_opacity = 0.5 * rng.random() ** 2
    shadows = [
        Strands(
            strands.points + (*shadow_offset, 0),
            strands.radius + blur,
            np.zeros(3),
            shadow_opacity / (1 + blur),
        )
        for strands in glasses.frame
        if strands.opacity == 1
    ]
    render_strand_bundles(image, mesh, shadows, channels)
    for lens, landmarks in zip(glasses.lenses, eye_landmarks, strict=True):
        axis_ends = lens.center + (lens.axes[:, :2] * lens.half_size).T
        outline = mesh.project(np.vstack([lens.center, axis_ends]))
        outline[1:] -= outline[0]
        optics = (lens.outline_exponent, glasses.power, glasses.transmission)
        for plane in image:
            render_lens(plane, mesh.depth, outline, *optics, reflection)
        offsets = landmarks[:, :2] - outline[0, :2]
        lens_coordinates = offsets @ np.linalg.inv(outline[1:, :2])
        superellipse_terms = np.abs(lens_coordinates) ** lens.outline_exponent
        is_behind_lens = superellipse_terms.sum(axis=1, keepdims=True) < 1
        lens_distances = landmarks[:, 2:] - outline[0, 2] - lens_coordinates @ outline[1:, 2:]
        landmarks[:, :2] += (
            is_behind_lens * offsets * (1 / (1 - glasses.power * lens_distances) - 1)
        )
        reflection = np.roll(reflection, rng.integers(-6, 7), axis=1)
    render_strand_bundles(image, mesh, list(glasses.frame), channels)
