"""Directional lights, soft shadows and ambient occlusion, per vertex in the head frame."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gaze_ros.geometry.rotations import angles_to_direction, create_basis, normalize_vectors
from gaze_ros.jit import kernel
from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.synthesis.raster import compute_vertex_normals, rasterize
from gaze_ros.type_aliases import FloatArray, IntArray

GAMMA = 1 / 2.2
_SHADOW_CELL_MM = 2.0
_SHADOW_MAP_SIZE = 128


@dataclass(frozen=True)
class Lighting:
    """Directional and ambient illumination."""

    directions: FloatArray
    """(lights, 3) unit vectors toward the lights, in the camera frame. The first casts shadows."""
    strengths: FloatArray
    penumbra_mm: float
    """Penumbra width in millimeters."""
    ambient: float
    occlusion: float
    """Exponent of the ambient occlusion factor."""
    specular_strength: float


def sample_lighting(rng: np.random.Generator) -> Lighting:
    """Return random lighting with a key light, a fill light and an ambient term."""
    key = angles_to_direction(rng.normal(0, 45), np.clip(rng.normal(28, 28), -35, 80))
    fill = angles_to_direction(rng.normal(0, 55), rng.normal(5, 25))
    strengths = rng.dirichlet([2.0, 1.0, 1.6])
    return Lighting(
        directions=np.array([key, fill]),
        strengths=strengths[:2] * 1.5,
        penumbra_mm=rng.uniform(1.5, 7.0),
        ambient=float(strengths[2]) + 0.02,
        occlusion=rng.uniform(0.0, 1.8),
        specular_strength=0.2 * rng.random() ** 2,
    )


def sample_indoor_lighting(rng: np.random.Generator) -> Lighting:
    """Return lighting from one dominant source: a screen or a desk, a window, or the ceiling."""
    yaw_pitch_deg = (
        rng.normal((0, -25), (25, 17)),
        rng.normal((float(rng.choice([-75, 75])), 5), (15, 18)),
        rng.normal((0, 62), (40, 10)),
    )[int(rng.integers(3))]
    lighting = sample_lighting(rng)
    strengths = rng.dirichlet([5.0, 0.6, 1.0])
    return replace(
        lighting,
        directions=np.array([angles_to_direction(*yaw_pitch_deg), lighting.directions[1]]),
        strengths=strengths[:2] * 1.5,
        ambient=float(strengths[2]) + 0.02,
    )


def compute_light_visibility(
    vertices: FloatArray,
    normals: FloatArray,
    triangles: IntArray,
    light_direction: FloatArray,
    penumbra_mm: float,
) -> FloatArray:
    """Return each vertex's visibility from `light_direction`, from 0 to 1, using a shadow map."""
    axes = create_basis(-light_direction, np.array([1.0, 1e-3, 1e-3])).astype(np.float32)
    scale = np.array([1 / _SHADOW_CELL_MM, 1 / _SHADOW_CELL_MM, 1], np.float32)
    map_center = np.array([_SHADOW_MAP_SIZE / 2, _SHADOW_MAP_SIZE / 2, 0], np.float32)
    screen = vertices @ (axes * scale) + map_center
    depth = rasterize(screen, triangles, _SHADOW_MAP_SIZE, _SHADOW_MAP_SIZE)[0]
    return _filter_shadow(depth, screen + normals @ (axes * scale * 1.5), penumbra_mm)


@kernel
def _filter_shadow(depth: FloatArray, screen: FloatArray, penumbra_mm: float) -> FloatArray:
    visibility = np.empty(len(screen), np.float32)
    step = penumbra_mm / _SHADOW_CELL_MM
    max_index = depth.shape[0] - 1
    for vertex in range(len(screen)):
        total = 0.0
        for row in range(-1, 2):
            y = min(max(int(screen[vertex, 1] + 0.5 + row * step), 0), max_index)
            for column in range(-1, 2):
                x = min(max(int(screen[vertex, 0] + 0.5 + column * step), 0), max_index)
                depth_excess = (
                    screen[vertex, 2] - depth[y, x] - 0.6 * penumbra_mm * (abs(row) + abs(column))
                )
                total += min(max(1.2 - depth_excess * 0.2, 0.0), 1.0)
        visibility[vertex] = total / 9
    return visibility


def compute_ambient_exposure(head: HeadModel) -> FloatArray:
    """Return the unoccluded fraction of the hemisphere at each vertex of the mean `head`."""
    normals = compute_vertex_normals(head.neutral, head.triangles)
    visible_weight = np.zeros(len(normals))
    total = np.full(len(normals), 1e-6)
    for light_direction in normalize_vectors(np.random.default_rng(0).normal(size=(200, 3))):
        cosine = np.maximum(normals @ light_direction, 0)
        visible_weight += cosine * compute_light_visibility(
            head.neutral, normals, head.triangles, light_direction, 1.5
        )
        total += cosine
    return np.clip(visible_weight / total, 0.2, 1).astype(np.float32)


@kernel
def shade_vertices(
    normals: FloatArray,
    light_directions: FloatArray,
    strengths: FloatArray,
    halfway: FloatArray,
    visibility: FloatArray,
    ambient: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the per-vertex diffuse and specular intensity.

    `halfway` holds the Blinn-Phong half vectors, and `visibility` applies to the first light. Wrap
    lighting of 0.15 approximates subsurface scattering.
    """
    diffuse = ambient.copy()
    specular = np.zeros_like(ambient)
    for vertex in range(len(normals)):
        for light_index in range(len(light_directions)):
            cosine = 0.0
            specular_cosine = 0.0
            for axis in range(3):
                cosine += normals[vertex, axis] * light_directions[light_index, axis]
                specular_cosine += normals[vertex, axis] * halfway[light_index, axis]
            strength = strengths[light_index] * (visibility[vertex] if light_index == 0 else 1.0)
            diffuse[vertex] += strength * max(cosine + 0.15, 0.0) / 1.15
            specular[vertex] += strength * max(specular_cosine, 0.0) ** 24
    return diffuse, specular
