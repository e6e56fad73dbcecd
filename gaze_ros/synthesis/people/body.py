"""Hair, beard, face mask and torso: colored meshes in the head frame, in millimeters."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from gaze_ros.synthesis.noise import generate_smooth_noise
from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.synthesis.people.person import Person
from gaze_ros.synthesis.raster import compute_vertex_normals
from gaze_ros.synthesis.rendering.posed_mesh import compute_ramp
from gaze_ros.type_aliases import (
    FloatArray,
    IntArray,
)

_SKULL_AXIS_Z_MM = 95.0
_NECK_PIVOT_MM = np.array([0.0, 95.0, 112.0], np.float32)
_HAIR_GRID_SHAPE = (22, 73)
_HAIRLINE_AZIMUTHS_DEG = (0, 35, 55, 72, 80, 90, 105, 125, 180)


@dataclass(frozen=True)
class ColoredMesh:
    """A triangle mesh with one color per vertex."""

    vertices: FloatArray
    """(N, 3) float32 in the head frame, in millimeters."""
    triangles: IntArray
    """(M, 3) uint32 vertex indices."""
    colors: FloatArray
    """(N, 3) float32 BGR from 0 to 1."""


@dataclass(frozen=True)
class Body:
    """The parts of a person that the morphable head lacks."""

    head_parts: ColoredMesh
    """Hair, beard and face mask, rigidly attached to the head."""
    torso: ColoredMesh
    """Chest, shoulders and upper arms, for a neutral neck."""


def sample_body(
    head: HeadModel, person: Person, rng: np.random.Generator, face_mask: bool = False
) -> Body:
    """Return a random hairstyle, beard and torso that fit `person`, with a mask if `face_mask`."""
    parts = _sample_hairstyle(person, rng)
    if face_mask:
        parts.append(_sample_face_mask(head, person, rng))
    elif rng.random() < 0.2:
        parts.append(_sample_beard(head, person, rng))
    return Body(merge_meshes(parts), _sample_torso(person, rng))


def merge_meshes(meshes: list[ColoredMesh]) -> ColoredMesh:
    """Return the union of `meshes`."""
    offsets = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    triangles = [mesh.triangles + offset for mesh, offset in zip(meshes, offsets, strict=False)]
    return ColoredMesh(
        np.concatenate([mesh.vertices for mesh in meshes]).astype(np.float32),
        np.concatenate(triangles).astype(np.uint32),
        np.concatenate([mesh.colors for mesh in meshes]).astype(np.float32),
    )


def compute_torso_weights(vertices: FloatArray) -> FloatArray:
    """Return how far each of the head mesh's (N, 3) `vertices` follows the torso, from 0 to 1."""
    _, y, z = vertices.T
    return compute_ramp(y + 0.6 * z, 150, 215) * compute_ramp(z, 35, 60)


def bend_neck(
    vertices: FloatArray, torso_weights: FloatArray, torso_rotation: FloatArray
) -> FloatArray:
    """Return (N, 3) `vertices` skinned by `torso_weights` to the torso-to-head `torso_rotation`."""
    rotated = (vertices - _NECK_PIVOT_MM) @ torso_rotation.T.astype(np.float32) + _NECK_PIVOT_MM
    return vertices + torso_weights[:, None] * (rotated - vertices)


@functools.cache
def triangulate_grid(row_count: int, column_count: int) -> IntArray:
    """Return (M, 3) triangles of a row-major grid, front-facing for x right and y down."""
    indices = np.arange(row_count * column_count, dtype=np.uint32).reshape(row_count, -1)
    upper = np.stack([indices[:-1, :-1], indices[1:, :-1], indices[:-1, 1:]], axis=-1)
    lower = np.stack([indices[:-1, 1:], indices[1:, :-1], indices[1:, 1:]], axis=-1)
    return np.concatenate([upper, lower]).reshape(-1, 3)


def _make_grid_mesh(points: FloatArray, color: FloatArray, gains: FloatArray) -> ColoredMesh:
    colors = np.clip(gains.reshape(-1, 1) * color, 0, 1)
    return ColoredMesh(points.reshape(-1, 3), triangulate_grid(*points.shape[:2]), colors)


def make_ellipsoid(
    center: FloatArray, radii: FloatArray, color: FloatArray, gains: FloatArray
) -> ColoredMesh:
    """Return an axis-aligned ellipsoid of `color` times the (latitude, longitude) `gains`."""
    polar = np.linspace(0.02, np.pi - 0.02, gains.shape[0])[:, None]
    azimuth = np.linspace(-np.pi, np.pi, gains.shape[1])
    x, z = np.sin(polar) * np.sin(azimuth), -np.sin(polar) * np.cos(azimuth)
    points = np.dstack([x, np.broadcast_to(-np.cos(polar), x.shape), z])
    return _make_grid_mesh(points * radii + center, color, gains)


def _sample_hairline(
    azimuths_deg: FloatArray, is_long: bool, rng: np.random.Generator
) -> FloatArray:
    """Return the y in millimeters at which the hair ends, per azimuth from the nose."""
    forehead = rng.uniform(-45, -18) if rng.random() < 0.25 else rng.uniform(-85, -55)
    temple = forehead + rng.uniform(-14, 12)
    nape = rng.uniform(45, 95)
    ear = rng.uniform(-22, -8) if rng.random() < 0.8 else rng.uniform(-8, 35)
    sideburn = rng.uniform(-10, 40)
    heights = [
        forehead,
        temple,
        rng.uniform(-50, -25),
        -12,
        sideburn,
        ear,
        ear + 8,
        nape - 15,
        nape,
    ]
    hairline = np.interp(np.abs(azimuths_deg), _HAIRLINE_AZIMUTHS_DEG, heights)
    hairline += rng.normal(0, 12) * np.sin(np.radians(2 * azimuths_deg)) * (abs(azimuths_deg) < 60)
    if is_long:
        start = rng.uniform(45, 100) + rng.normal(0, 8) * np.sign(azimuths_deg)
        weights = np.clip((np.abs(azimuths_deg) - start) / 14, 0, 1)
        hairline += weights * (rng.uniform(80, 260) - hairline)
    return hairline + rng.normal(0, rng.uniform(0.5, 5), len(hairline))


def _sample_hair_shell(
    person: Person,
    hairline: FloatArray,
    thickness_mm: float,
    roughness: float,
    rng: np.random.Generator,
) -> FloatArray:
    """Return a (rows, azimuths, 3) surface from the crown down to `hairline`."""
    skull = person.shape[person.shape[:, 1] < -25]
    top = skull[:, 1].min()
    radii = np.array([np.abs(skull[:, 0]).max() + 1, -15 - top, np.ptp(skull[:, 2]) / 2 + 2])
    center = np.array([0, -15, (skull[:, 2].min() + skull[:, 2].max()) / 2 + 1])
    azimuths = np.linspace(-np.pi, np.pi, _HAIR_GRID_SHAPE[1])
    fractions = np.linspace(0.01, 1, _HAIR_GRID_SHAPE[0])[:, None]
    y = top + (hairline - top) * fractions**1.7
    height = np.clip((center[1] - y) / radii[1], 0, 1)
    taper = np.where(hairline > 100, 0.12, 0.34) * np.abs(np.cos(azimuths)) + 0.08
    scale = (1 - height**2.2) ** (1 / 2.2) - taper * np.clip((y - 10) / 80, 0, 1.2) ** 1.3
    offsets = np.dstack(
        [radii[0] * scale * np.sin(azimuths), y - center[1], -radii[2] * scale * np.cos(azimuths)]
    )
    normals = offsets * np.dstack([np.ones_like(y), y < center[1], np.ones_like(y)])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    noise = 0.6 * generate_smooth_noise(y.shape, (5, 9), rng) + 0.5 * generate_smooth_noise(
        y.shape, (12, 40), rng
    )
    thickness = thickness_mm * (1 + rng.uniform(-0.3, 0.8) * height) * (1 + roughness * noise)
    thickness = np.maximum(thickness, 0) * np.clip((1 - fractions) * 5, 0, 1) ** 0.6 + 3
    thickness[-1] = -5
    points = center + offsets + normals * thickness[..., None]
    points[0] = points[1].mean(axis=0)
    points[:, -1] = points[:, 0]
    return points


def _sample_hair_texture(shape: tuple[int, ...], rng: np.random.Generator) -> FloatArray:
    streaks = generate_smooth_noise(shape, (int(rng.integers(2, 14)), shape[1]), rng)
    return np.exp(
        rng.uniform(0.04, 0.35) * streaks
        + rng.uniform(0, 0.2) * generate_smooth_noise(shape, 6, rng)
    )


def _sample_hairstyle(person: Person, rng: np.random.Generator) -> list[ColoredMesh]:
    azimuths_deg = np.linspace(-180, 180, _HAIR_GRID_SHAPE[1])
    style = rng.choice(
        ["cropped", "short", "long", "tied", "hat"], p=[0.12, 0.43, 0.25, 0.13, 0.07]
    )
    hairline = _sample_hairline(azimuths_deg, style == "long", rng)
    thickness_mm = 0.0 if style == "cropped" else float(np.clip(rng.lognormal(2.2, 0.55), 2, 35))
    color = person.hair_color
    points = _sample_hair_shell(person, hairline, thickness_mm, rng.uniform(0.1, 0.5), rng)
    shell = _make_grid_mesh(points, color, _sample_hair_texture(points.shape[:2], rng))
    parts = [shell]
    if style == "long":
        lining = points + 0.03 * ((0, 0, _SKULL_AXIS_Z_MM) - points) * (1, 0, 1)
        lining = lining[:, ::-1]
        parts.append(
            _make_grid_mesh(lining, color, 0.7 * _sample_hair_texture(_HAIR_GRID_SHAPE, rng))
        )
    elif style == "tied":
        radii = rng.uniform((20, 30, 20), (45, 110, 45))
        y = rng.uniform(-100, 20)
        center = np.array([0, y + radii[1] - 35, 205 + 0.4 * min(y + 40, 0)])
        parts.append(make_ellipsoid(center, radii, color, _sample_hair_texture((10, 19), rng)))
    elif style == "hat":
        color = rng.uniform(0.03, 0.8) * rng.uniform(0.7, 1.2, 3)
        edge_y = rng.uniform(-55, -28)
        hairline = edge_y + rng.uniform(10, 50) * np.abs(azimuths_deg) / 180
        points = _sample_hair_shell(person, hairline, thickness_mm + 8, 0.05, rng)
        parts.append(_make_grid_mesh(points, color, np.ones(points.shape[:2])))
        if rng.random() < 0.6:
            center = np.array([0, edge_y - 6, 10])
            parts.append(make_ellipsoid(center, np.array([78, 7, 80]), color, np.ones((8, 19))))
    return parts


def _make_face_layer(
    head: HeadModel,
    vertices: FloatArray,
    coverage: FloatArray,
    thickness_mm: float,
    colors: FloatArray,
) -> ColoredMesh:
    """Return a layer that is `thickness_mm` above the skin at `coverage` 1, and below it at 0."""
    offsets = coverage * (thickness_mm + 1) - 1
    vertices = vertices + compute_vertex_normals(vertices, head.triangles) * offsets[:, None]
    is_covered = coverage[head.triangles].max(axis=1) > 0
    indices, triangles = np.unique(head.triangles[is_covered], return_inverse=True)
    return ColoredMesh(vertices[indices], triangles.reshape(-1, 3), colors[indices])


def _sample_beard(head: HeadModel, person: Person, rng: np.random.Generator) -> ColoredMesh:
    x, y, z = head.neutral.T
    width_mm = 35 if rng.random() < 0.3 else 90
    coverage = compute_ramp(y + 0.35 * np.maximum(z - 25, 0), 50, 62) * compute_ramp(
        z - 0.1 * y, 72, 60
    )
    coverage *= compute_ramp(np.abs(x), width_mm + 6, width_mm) * compute_ramp(y, 138, 126)
    coverage *= compute_ramp(np.hypot(x / 26, (y - 73) / 9), 0.8, 1.2)
    opacity = np.clip(rng.uniform(0.4, 1) * coverage + rng.normal(0, 0.1, len(x)), 0, 1)[:, None]
    colors = person.skin_color + opacity * (person.hair_color - person.skin_color)
    return _make_face_layer(head, person.shape, coverage, rng.uniform(2, 9), colors)


def _sample_face_mask(head: HeadModel, person: Person, rng: np.random.Generator) -> ColoredMesh:
    x, y, z = head.neutral.T
    top_mm = rng.uniform(10, 24)
    coverage = (
        compute_ramp(y - 0.2 * np.abs(x), top_mm, top_mm + 5)
        * compute_ramp(z, 62, 54)
        * compute_ramp(y, 132, 124)
    )
    vertices = person.shape.copy()
    envelope_z = np.interp(y, (10, 32, 75, 112, 130), (-8, -25, -22, -6, 30)) + x**2 / 70
    vertices[:, 2] += coverage * np.minimum(envelope_z - vertices[:, 2], 0)
    pleats = 1 + rng.uniform(0, 0.08) * np.sin(y / 3)
    color = rng.choice([0.08, 0.5, 0.85]) * rng.uniform(0.8, 1.15, 3)
    return _make_face_layer(head, vertices, coverage, 3.0, pleats[:, None] * color)


def _sample_cloth_texture(shape: tuple[int, int], rng: np.random.Generator) -> FloatArray:
    pattern = generate_smooth_noise(shape, rng.integers(2, shape), rng)
    if rng.random() < 0.3:
        pattern = 2 * np.sign(pattern)
    return np.exp(0.4 * rng.random() ** 2 * pattern)


def _sample_torso(person: Person, rng: np.random.Generator) -> ColoredMesh:
    scale = rng.uniform(0.85, 1.15)
    top_y = rng.uniform(105, 150)
    ellipsoids = [
        ((0, top_y + 290, 112), (165 * scale, 290, 112 * scale), (30, 41)),
        ((0, top_y + 105, 125), (205 * scale, 80, 78), (14, 41)),
        ((-180 * scale, top_y + 250, 125), (52, 195, 58), (14, 13)),
        ((180 * scale, top_y + 250, 125), (52, 195, 58), (14, 13)),
    ]
    if rng.random() < 0.3:
        ellipsoids.append(
            ((0, top_y + 15, 125), tuple(rng.uniform((68, 35, 72), (105, 60, 95))), (8, 19))
        )
    return merge_meshes(
        [
            make_ellipsoid(
                np.array(center),
                np.array(radii),
                person.shirt_color,
                _sample_cloth_texture(grid_shape, rng),
            )
            for center, radii, grid_shape in ellipsoids
        ]
    )
