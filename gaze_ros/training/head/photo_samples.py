"""Training samples from labelled photographs, rotated and relit on the mean head's depth."""

from __future__ import annotations

import cv2
import numpy as np

from gaze_ros.geometry.rotations import angles_to_rotation
from gaze_ros.synthesis.people.body import triangulate_grid
from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.synthesis.raster import compute_vertex_normals, rasterize, render_skin
from gaze_ros.synthesis.rendering.body import compute_shading
from gaze_ros.synthesis.rendering.lighting import sample_lighting
from gaze_ros.training.head.photo_labels import LabelledPhoto
from gaze_ros.training.head.samples import (
    HEAD_SAMPLE,
    SAMPLE_MM_PER_PX,
    SAMPLE_SIDE_PX,
    store_sample,
)
from gaze_ros.type_aliases import (
    BoolArray,
    FloatArray,
    ImageArray,
    RecordArray,
)
from gaze_ros.vision.head.anatomy import HEAD_CENTER_MM

_GRID_SIDE = SAMPLE_SIDE_PX // 2
_TEXTURE_SIDE_PX = SAMPLE_SIDE_PX * 3 // 2
_FIELD_MM = SAMPLE_SIDE_PX * SAMPLE_MM_PER_PX
_ROTATION_LIMITS_DEG = np.array([22.0, 24.0])
"""Of the yaw and pitch that are added to a photograph's."""


def make_photo_samples(
    photo: LabelledPhoto, head: HeadModel, count: int, rng: np.random.Generator
) -> RecordArray:
    """Return `count` `HEAD_SAMPLE`s of `photo`. The first keeps its pose and light."""
    depth_mm, head_mask = _estimate_depth(head, photo.rotation)
    gray = _crop_texture(photo.gray, photo)
    if photo.alpha is None:
        alpha = _estimate_portrait_alpha(head_mask)
    else:
        alpha = _crop_texture(photo.alpha, photo)
    textures = [cv2.convertScaleAbs(image) for image in (gray * alpha, 255 * alpha)]

    fractions = (np.indices(depth_mm.shape)[::-1].reshape(2, -1).T + 0.5) / _GRID_SIDE
    vertices = np.column_stack([(fractions - 0.5) * _FIELD_MM, depth_mm.ravel()]).astype(np.float32)
    triangles = triangulate_grid(*depth_mm.shape)
    normals = compute_vertex_normals(vertices, triangles)
    attributes = np.zeros((len(vertices), 4), np.float32)
    attributes[:, :2] = fractions * _TEXTURE_SIDE_PX - 0.5

    samples = np.zeros(count, HEAD_SAMPLE)
    for index, sample in enumerate(samples):
        rotation: FloatArray = np.eye(3)
        shading: FloatArray = np.ones(1)
        if index:
            rotation = angles_to_rotation(*rng.uniform(-1, 1, 2) * _ROTATION_LIMITS_DEG)
            shading = compute_shading(normals, sample_lighting(rng)) ** rng.uniform(0, 1.3)
        screen = (vertices @ rotation.T).astype(np.float32)
        screen[:, :2] = screen[:, :2] / SAMPLE_MM_PER_PX + (SAMPLE_SIDE_PX - 1) / 2
        depth, indices, weights = rasterize(screen, triangles, SAMPLE_SIDE_PX, SAMPLE_SIDE_PX)
        planes = np.zeros((2, *depth.shape), np.float32)
        for plane, texture, gain in zip(planes, textures, (shading, np.ones(1)), strict=True):
            attributes[:, 2] = gain / 255
            render_skin(plane, indices, weights, triangles, attributes, texture)
        depth[planes[1] < 0.5] = np.inf
        store_sample(sample, planes.min(axis=0), planes[1], depth, rotation @ photo.rotation)
    return samples


def _crop_texture(image: ImageArray | FloatArray, photo: LabelledPhoto) -> FloatArray:
    step_px = photo.px_per_mm * _FIELD_MM / _TEXTURE_SIDE_PX
    corner = photo.center_px - step_px * (_TEXTURE_SIDE_PX - 1) / 2
    return cv2.warpAffine(
        cv2.GaussianBlur(image, (0, 0), 0.35 * step_px),
        np.column_stack([step_px * np.eye(2), corner]),
        (_TEXTURE_SIDE_PX,) * 2,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _estimate_depth(head: HeadModel, rotation: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Return the mean head's depth on the grid, extended smoothly outwards, and its mask."""
    screen = ((head.neutral - HEAD_CENTER_MM) @ rotation.T).astype(np.float32)
    screen[:, :2] = screen[:, :2] * (_GRID_SIDE / _FIELD_MM) + (_GRID_SIDE - 1) / 2
    depth = rasterize(screen, head.triangles, _GRID_SIDE, _GRID_SIDE)[0]
    mask = np.isfinite(depth)
    depth[~mask] = 5
    blurred = cv2.GaussianBlur(depth, (0, 0), 1.5)
    return np.minimum(cv2.GaussianBlur(depth, (0, 0), 0.6), blurred), mask


def _estimate_portrait_alpha(head_mask: BoolArray) -> FloatArray:
    """Return a soft mask of head, hair and shoulders. It includes some of the backdrop."""
    mask = head_mask.astype(np.float32)
    mask[: _GRID_SIDE * 5 // 8] = cv2.dilate(mask, np.ones((3, 3), np.uint8))[: _GRID_SIDE * 5 // 8]
    shoulders = ((_GRID_SIDE / 2, _GRID_SIDE), (_GRID_SIDE, 0.5 * _GRID_SIDE), 0)
    cv2.ellipse(mask, shoulders, (1.0,), -1)
    return cv2.resize(cv2.GaussianBlur(mask, (0, 0), 0.6), (_TEXTURE_SIDE_PX,) * 2)
