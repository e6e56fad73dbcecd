"""Whole-head renders over the full circle of yaw, with hair, neck and shoulders.

A sample has 4 mm to the pixel, so the head is decimated and colored per vertex. That is several
times as fast as the renderer of the eye samples.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.rotations import angles_to_rotation
from gaze_ros.synthesis.people.body import (
    ColoredMesh,
    bend_neck,
    compute_torso_weights,
    make_ellipsoid,
    merge_meshes,
    sample_body,
)
from gaze_ros.synthesis.people.person import Person, Population
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.people.strands import Strands
from gaze_ros.synthesis.raster import compute_vertex_normals, rasterize, render_skin, render_strands
from gaze_ros.synthesis.rendering.body import NO_TEXTURE, compute_shading
from gaze_ros.synthesis.rendering.lighting import (
    GAMMA,
    compute_ambient_exposure,
    compute_light_visibility,
    sample_lighting,
)
from gaze_ros.synthesis.rendering.posed_mesh import compute_ramp, project_to_screen
from gaze_ros.synthesis.rendering.renderer import GRAY
from gaze_ros.training.head.samples import (
    HEAD_SAMPLE,
    SAMPLE_MM_PER_PX,
    SAMPLE_SIDE_PX,
    store_sample,
)
from gaze_ros.type_aliases import (
    FloatArray,
    Record,
    RecordArray,
)
from gaze_ros.vision.head.anatomy import HEAD_CENTER_MM

_POSES_PER_PERSON = 8
_SUPERSAMPLING = 1.5
_DECIMATION_CELL_MM = 4.0
_SHADOW_SCALE = np.float32(0.5)
"""Shrinks head and shoulders into the shadow map, which is sized for a face."""


@dataclass(frozen=True)
class _Bust:
    mesh: ColoredMesh
    torso_weights: FloatArray
    spectacle_frame: tuple[Strands, ...]


class HeadSampleRenderer:
    """Renders `HEAD_SAMPLE`s of random people from a population."""

    def __init__(self, population: Population) -> None:
        head = population.head
        self._population = population
        cells = np.floor(head.neutral / _DECIMATION_CELL_MM)
        _, self._kept, clusters = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        triangles = clusters.reshape(-1)[head.triangles].astype(np.uint32)
        self._triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
        self._neutral = head.neutral[self._kept]
        self._exposure = compute_ambient_exposure(head)[self._kept]
        self._is_eyeball = np.isin(self._kept, head.triangles[head.eye_aperture >= 0])

    def render_samples(self, count: int, rng: np.random.Generator) -> RecordArray:
        """Return `count` samples."""
        samples = np.zeros(count, HEAD_SAMPLE)
        for start in range(0, count, _POSES_PER_PERSON):
            bust = self._sample_bust(rng)
            for sample in samples[start : start + _POSES_PER_PERSON]:
                _render_sample(sample, bust, rng)
        return samples

    def _sample_bust(self, rng: np.random.Generator) -> _Bust:
        person = self._sample_person(rng)
        body = sample_body(self._population.head, person, rng, face_mask=rng.random() < 0.07)
        vertices = person.shape[self._kept]
        skin = ColoredMesh(vertices, self._triangles, self._compute_skin_colors(person, rng))
        parts = [skin, body.head_parts]
        if person.glasses and rng.random() < 0.3:
            color, gains = np.full(3, rng.uniform(0.02, 0.25)), np.ones((7, 13))
            for lens in person.glasses.lenses:
                radii = np.append(lens.half_size * (1, 1.15), 2)
                parts.append(make_ellipsoid(lens.center, radii, color, gains))
        mesh = merge_meshes([*parts, body.torso])
        torso_weights = np.zeros(len(mesh.vertices), np.float32)
        torso_weights[: len(vertices)] = compute_torso_weights(self._neutral)
        torso_weights[-len(body.torso.vertices) :] = 1
        frame = person.glasses.frame if person.glasses else ()
        return _Bust(mesh, torso_weights, tuple(part for part in frame if part.opacity == 1))

    def _sample_person(self, rng: np.random.Generator) -> Person:
        """Return a person with a head of average size, and any hair and shirt brightness."""
        person = self._population.sample_person(rng, glasses=rng.random() < 0.35)
        hair_color = person.hair_color
        if rng.random() < 0.3:
            hair_color = np.array([0.75, 0.88, 1.0]) * rng.uniform(0.2, 0.85)
        elif rng.random() < 0.12:
            hair_color = person.skin_color * rng.uniform(0.75, 1.0)
        is_skull = self._neutral[:, 1] < 115
        radii = [
            np.sqrt(vertices[is_skull].var(axis=0).sum())
            for vertices in (self._neutral, person.shape[self._kept])
        ]
        shirt_color = np.full(3, 0.03 + 0.85 * rng.random() ** 1.5)
        shape = person.shape * (radii[0] / radii[1])
        return replace(person, shape=shape, hair_color=hair_color, shirt_color=shirt_color)

    def _compute_skin_colors(self, person: Person, rng: np.random.Generator) -> FloatArray:
        x, y, z = self._neutral.T
        texture = person.skin.texture
        columns, rows = np.maximum(person.skin.pixels[self._kept], 0).T
        rows = np.minimum(rows, texture.shape[0] - 1).astype(int)
        columns = np.minimum(columns, texture.shape[1] - 1).astype(int)
        colors = texture[rows, columns] / 255
        # A frontal photograph shows neither the sides nor the back of the head.
        is_frontal = compute_ramp(np.hypot(x / 62, (y - 28) / 92), 1.1, 0.85) * compute_ramp(
            z, 65, 35
        )
        plain = person.skin_color * rng.uniform(0.85, 1.0)
        colors = plain + is_frontal[:, None] * (colors - plain)
        exponent = GAMMA * (rng.uniform(0.3, 2.2) + (0 if person.skin.is_photograph else 0.7))
        iris_x = np.sign(x) * person.shape[-1, 0] + rng.normal(0, 2.5)
        is_iris = compute_ramp(np.abs(x - iris_x), 7.5, 4.5)[self._is_eyeball, None]
        colors[self._is_eyeball] = (1 - 0.8 * is_iris) * (0.2 + 0.5 * person.skin_color.mean())
        is_shirt = compute_ramp(y + 0.35 * z - rng.uniform(170, 215), 0, 4)
        colors += is_shirt[:, None] * (person.shirt_color - colors)
        return colors * self._exposure[:, None] ** exponent


def _sample_rotations(rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """Return the head-to-camera and torso-to-head rotations."""
    while True:
        yaw = rng.uniform(-115, 115) if rng.random() < 0.82 else rng.uniform(95, 265)
        pitch = rng.normal(-3, 16) if rng.random() < 0.75 else rng.uniform(-60, 60)
        camera_elevation = rng.normal(3, 13)
        level_rotation = angles_to_rotation(yaw, pitch, rng.normal(0, 7))
        camera_rotation = angles_to_rotation(0, -camera_elevation)
        if abs((camera_rotation @ level_rotation)[1, 2]) < np.sin(np.radians(66)):
            break
    neck_yaw = np.clip(rng.normal(0.25 * yaw * (abs(yaw) < 115), 22), -70, 70)
    torso_rotation = angles_to_rotation(
        yaw - neck_yaw, 0.3 * pitch + rng.normal(-3, 7), rng.normal(0, 4)
    )
    return camera_rotation @ level_rotation, level_rotation.T @ torso_rotation


def _render_sample(sample: Record, bust: _Bust, rng: np.random.Generator) -> None:
    rotation, torso_rotation = _sample_rotations(rng)
    distance_mm = np.exp(rng.uniform(np.log(550), np.log(3500)))
    pose = Pose(rotation, (0, 0, distance_mm) - rotation @ HEAD_CENTER_MM, np.zeros(3))
    side = int(SAMPLE_SIDE_PX * _SUPERSAMPLING)
    px_per_mm = _SUPERSAMPLING / SAMPLE_MM_PER_PX
    camera = Camera(*[distance_mm * px_per_mm] * 2, *[(side - 1) / 2] * 2)

    triangles = bust.mesh.triangles
    vertices = bend_neck(bust.mesh.vertices, bust.torso_weights, torso_rotation)
    normals = compute_vertex_normals(vertices, triangles)
    light = sample_lighting(rng)
    shadow_vertices = (vertices - HEAD_CENTER_MM.astype(np.float32)) * _SHADOW_SCALE
    key_direction = light.directions[0] @ rotation
    visibility = compute_light_visibility(
        shadow_vertices, normals, triangles, key_direction, light.penumbra_mm
    )
    attributes = np.zeros((len(vertices), 4), np.float32)
    attributes[:, 3] = compute_shading(normals @ rotation.T.astype(np.float32), light, visibility)
    attributes[:, 3] *= bust.mesh.colors @ GRAY[0]

    depth, indices, weights = rasterize(
        project_to_screen(vertices, pose, camera), triangles, side, side
    )
    gray, alpha = np.zeros((side, side), np.float32), np.isfinite(depth).astype(np.float32)
    render_skin(gray, indices, weights, triangles, attributes, NO_TEXTURE)
    for part in bust.spectacle_frame:
        screen, radius_px = project_to_screen(part.points, pose, camera), part.radius * px_per_mm
        render_strands(gray, depth, screen, radius_px, float(part.color[0]), 1.0)
        render_strands(alpha, depth, screen, radius_px, 1.0, 1.0)
    store_sample(sample, np.minimum(gray, 1), alpha, depth - np.float32(distance_mm), rotation)
