"""The ICT-FaceKit morphable head model, reduced to the rendered parts.

The head frame is the optical frame of a camera that the head faces, in millimeters: x to the
image's right, y down, z into the face. The mean head's sellion is the origin. Eye 0 is image-left.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import cKDTree

from gaze_ros.errors import InputError
from gaze_ros.type_aliases import DepthArray, FloatArray, IntArray

HEAD_FILE = "data/head/ict_facekit/ict_facekit.npz"
SELLION = 27
NOSE_TIP = 30
"""Indices into the 68 Multi-PIE landmarks."""
APEX_TO_CENTER_MM = 12.9
"""Distance from the corneal apex to the eyeball center."""

# Ranges of ICT-FaceKit's vertices.
_PARTS = {
    "face": (0, 9409),
    "head_neck": (9409, 11248),
    "eye_sockets": (13294, 14062),
    "sclera_r": (23021, 23791),
    "sclera_l": (21451, 22221),
}
_LID_LANDMARKS = (((36, 37, 38, 39), (36, 41, 40, 39)), ((45, 44, 43, 42), (45, 46, 47, 42)))
_APERTURE_RECESS_MM = 1.8
# Offset (outward, down) of the eyeball center from the midpoint of the eye corners. It is close to
# the mean of the London subjects.
_EYEBALL_OFFSET_MM = (0.25, -2.7)


@dataclass(frozen=True)
class HeadModel:
    """A morphable mesh. The last two vertices are the eyeball centers, and are in no triangle."""

    neutral: FloatArray
    identity: FloatArray
    """(modes, vertices, 3) for weights of unit variance."""
    expressions: dict[str, FloatArray]
    triangles: IntArray
    eye_aperture: IntArray
    """Per triangle: the index of the eye visible through it, or -1 for skin."""
    uv: FloatArray
    """Per vertex, in the face's texture tile, v down."""
    landmarks: IntArray
    upper_lids: tuple[IntArray, ...]
    """Per eye: the vertices of the lid's margin, from the outer corner to the inner."""
    lower_lids: tuple[IntArray, ...]
    lid_points: IntArray
    """(2, 8) vertices, in the order of `Face.eyelids`."""


def load_head_model(directory: Path) -> HeadModel:
    """Load `HEAD_FILE` from `directory`, or raise InputError if it is missing."""
    if not (directory / HEAD_FILE).is_file():
        raise InputError(f"{directory / HEAD_FILE} is missing: run `gaze-ros fetch --training`")
    with np.load(directory / HEAD_FILE) as file:
        source = dict(file)
    flip = np.array([1, -1, -1], np.float32)
    neutral = (source["neutral"] - source["neutral"][source["landmarks68"][SELLION]]) * flip
    triangles, eye_aperture, corner_uv = _select_visible_triangles(source, neutral)
    vertex_indices, triangles = np.unique(triangles, return_inverse=True)
    triangles = triangles.reshape(-1, 3).astype(np.uint32)
    landmarks = np.searchsorted(vertex_indices, source["landmarks68"])
    neutral = neutral[vertex_indices]
    identity = source["identity"][:, vertex_indices].astype(np.float32) * flip
    expressions = source["expression"][:, vertex_indices].astype(np.float32) * flip

    upper, lower = _trace_lid_margins(neutral, triangles, landmarks)
    centers = np.zeros((2, 3), np.float32)
    center_modes = np.zeros((len(identity), 2, 3))
    for eye, outward in enumerate((-1, 1)):
        aperture_vertices = np.unique(triangles[eye_aperture == eye])
        apex_vertices = aperture_vertices[np.argsort(neutral[aperture_vertices, 2])[:40]]
        centers[eye] = neutral[upper[eye][[0, -1]]].mean(axis=0)
        centers[eye, :2] += np.multiply(_EYEBALL_OFFSET_MM, (outward, 1))
        centers[eye, 2] = neutral[apex_vertices, 2].min() + APEX_TO_CENTER_MM
        center_modes[:, eye] = identity[:, np.r_[upper[eye], lower[eye]]].mean(axis=1)
        center_modes[:, eye, 2] = identity[:, apex_vertices, 2].mean(axis=1)
        apex_distance = np.linalg.norm(
            neutral[aperture_vertices, :2] - neutral[apex_vertices, :2].mean(axis=0), axis=1
        )
        neutral[aperture_vertices, 2] += _APERTURE_RECESS_MM * np.exp(-((apex_distance / 6.0) ** 2))
        expressions[:, aperture_vertices] = 0

    neutral = np.concatenate([neutral, centers])
    expressions = np.pad(expressions, ((0, 0), (0, 2), (0, 0)))
    return HeadModel(
        neutral=neutral,
        identity=np.concatenate([identity, center_modes.astype(np.float32)], axis=1),
        expressions=dict(zip(map(str, source["expression_names"]), expressions, strict=True)),
        triangles=triangles,
        eye_aperture=eye_aperture,
        uv=_compute_vertex_uv(neutral, triangles, corner_uv),
        landmarks=landmarks,
        upper_lids=upper,
        lower_lids=lower,
        lid_points=np.array(
            [_select_lid_points(neutral, upper[eye], lower[eye]) for eye in (0, 1)]
        ),
    )


def _select_visible_triangles(
    source: dict[str, DepthArray], neutral: FloatArray
) -> tuple[IntArray, IntArray, FloatArray]:
    last_vertex = source["triangles"].max(axis=1)
    part_indices = []
    eye_aperture = []
    in_tile = []
    for part, (start, end) in _PARTS.items():
        indices = np.flatnonzero((start <= last_vertex) & (last_vertex < end))
        if part.startswith(("sclera", "eye_socket")):
            indices = indices[neutral[source["triangles"][indices], 2].min(axis=1) < 28]
        part_indices.append(indices)
        eye_aperture += [{"sclera_r": 0, "sclera_l": 1}.get(part, -1)] * len(indices)
        in_tile += [part == "face"] * len(indices)
    indices = np.concatenate(part_indices)
    corner_uv = source["uv"][source["triangle_uv"][indices]] * (1, -1) + (0, 1)
    corner_uv[~np.array(in_tile)] = np.nan
    return source["triangles"][indices], np.array(eye_aperture, np.int8), corner_uv


def _compute_vertex_uv(
    neutral: FloatArray, triangles: IntArray, corner_uv: FloatArray
) -> FloatArray:
    """Return per-vertex UV. Vertices outside the face tile copy the nearest vertex inside it."""
    uv = np.full((len(neutral), 2), np.nan, np.float32)
    textured = ~np.isnan(corner_uv[:, 0, 0])
    uv[triangles[textured]] = corner_uv[textured]
    has_uv = ~np.isnan(uv[:, 0])
    return uv[has_uv][cKDTree(neutral[has_uv]).query(neutral)[1]]


def _trace_lid_margins(
    neutral: FloatArray, triangles: IntArray, landmarks: IntArray
) -> tuple[tuple[IntArray, ...], tuple[IntArray, ...]]:
    edges = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1), axis=0)
    lengths = np.linalg.norm(neutral[edges[:, 0]] - neutral[edges[:, 1]], axis=1)
    graph = csr_matrix((lengths, edges.T), shape=(len(neutral),) * 2)

    def trace_path(waypoints: tuple[int, ...]) -> IntArray:
        path = [landmarks[waypoints[0]]]
        for waypoint in landmarks[list(waypoints[1:])]:
            shortest_paths = shortest_path(
                graph, directed=False, return_predecessors=True, indices=waypoint
            )
            while path[-1] != waypoint:
                path.append(shortest_paths[1][path[-1]])
        return np.array(path)

    return (
        tuple(trace_path(upper) for upper, _ in _LID_LANDMARKS),
        tuple(trace_path(lower) for _, lower in _LID_LANDMARKS),
    )


def _select_lid_points(neutral: FloatArray, upper: IntArray, lower: IntArray) -> list[int]:
    def select_quartiles(margin: IntArray) -> IntArray:
        quartile_x = np.linspace(neutral[margin[0], 0], neutral[margin[-1], 0], 5)[1:4]
        return margin[np.abs(neutral[margin, 0] - quartile_x[:, None]).argmin(axis=1)]

    return [upper[0], *select_quartiles(upper), upper[-1], *select_quartiles(lower)[::-1]]
