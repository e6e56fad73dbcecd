"""Skin textures and their per-vertex texture coordinates."""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np

from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.type_aliases import FloatArray, ImageArray, IntArray

_TEXTURE_SIZE_PX = 768
_TONES = np.array([[42, 54, 78], [104, 130, 176], [172, 188, 226]])
"""BGR of dark, medium and light skin."""


@dataclass(frozen=True)
class Skin:
    """A texture and its mapping to the head mesh."""

    texture: ImageArray
    """BGR uint8."""
    pixels: FloatArray
    """(vertices, 2) texture coordinates in pixels."""
    is_photograph: bool
    """Whether the texture already contains brows, lashes, eye corners and soft shadows."""
    _planes: dict[bytes, ImageArray] = field(default_factory=dict)

    def mix_channels(self, weights: FloatArray) -> ImageArray:
        """Return the sum of the texture's BGR channels with (3,) `weights`, cached."""
        if (key := weights.tobytes()) not in self._planes:
            self._planes[key] = cv2.transform(self.texture, weights[None])
        return self._planes[key]

    def compute_median_color(self, vertices: IntArray) -> FloatArray:
        """Return the median BGR color at the indices `vertices`, from 0 to 1."""
        x, y = np.clip(self.pixels[vertices], 0, np.array(self.texture.shape[1::-1]) - 1).T
        return np.median(self.texture[y.astype(int), x.astype(int)], axis=0) / 255


def sample_procedural_skin(
    head: HeadModel, hair_color: FloatArray, rng: np.random.Generator
) -> Skin:
    """Return a skin of random tone with noise, lips, and brows of `hair_color`."""
    pixels = head.uv * _TEXTURE_SIZE_PX - 0.5
    tone = rng.random()
    color = np.array([np.interp(tone, (0, 0.5, 1), channel) for channel in _TONES.T])
    gain = np.ones((_TEXTURE_SIZE_PX, _TEXTURE_SIZE_PX), np.float32)
    for cell_count, strength in ((10, 0.035), (45, 0.015), (250, rng.uniform(0.005, 0.03))):
        gain += cv2.resize(
            strength * rng.standard_normal((cell_count, cell_count), np.float32), gain.shape
        )
    texture = cv2.merge([cv2.convertScaleAbs(gain, alpha=value) for value in color])

    lips = np.zeros(gain.shape, np.uint8)
    cv2.fillPoly(lips, [np.rint(pixels[head.landmarks[48:60]]).astype(np.int32)], (255,))
    _blend_color(texture, lips, color * (0.72, 0.66, 0.86), blur_sigma=2.5, opacity=0.9)
    _blend_color(
        texture, _draw_brows(head, pixels, rng), hair_color * 255, 0.8, rng.uniform(0.6, 0.95)
    )
    return Skin(texture, pixels, False)


def _blend_color(
    texture: ImageArray, mask: ImageArray, color: FloatArray, blur_sigma: float, opacity: float
) -> None:
    x, y, width, height = cv2.boundingRect(mask)
    roi = np.s_[max(y - 6, 0) : y + height + 6, max(x - 6, 0) : x + width + 6]
    alpha = cv2.GaussianBlur(mask[roi], (0, 0), blur_sigma)[..., None] * (opacity / 255)
    texture[roi] = texture[roi] + alpha * (color - texture[roi])


def _draw_brows(head: HeadModel, pixels: FloatArray, rng: np.random.Generator) -> ImageArray:
    """Return the alpha mask of the eyebrows, drawn as individual hairs."""
    mask = np.zeros((_TEXTURE_SIZE_PX, _TEXTURE_SIZE_PX), np.uint8)
    hair_count = int(rng.uniform(120, 700))
    thickness = rng.uniform(1.2, 3.2)
    offset_y = rng.uniform(0, 6)
    arch = rng.uniform(0.3, 1.1)
    for brow in (head.landmarks[21:16:-1], head.landmarks[22:27]):
        curve = pixels[brow].astype(float)
        pixels_per_mm = np.linalg.norm(curve[-1] - curve[0]) / 55
        curve[:, 1] = curve[0, 1] + arch * (curve[:, 1] - curve[0, 1]) + offset_y * pixels_per_mm
        curve_positions = rng.beta(1.2, 1.5, hair_count) * 4
        roots = np.stack([np.interp(curve_positions, range(5), axis) for axis in curve.T], axis=1)
        roots[:, 1] += rng.normal(0, thickness * pixels_per_mm * (1 - curve_positions / 7) * 0.8)
        slope = rng.normal(-1.0 + 1.5 * np.sqrt(curve_positions / 4), 0.25)
        outward = np.sign(curve[-1, 0] - curve[0, 0])
        tips = roots + 4 * pixels_per_mm * np.stack(
            [outward * np.cos(slope), np.sin(slope)], axis=1
        )
        hairs = (np.stack([roots, tips], axis=1) * 16).astype(np.int32)
        cv2.polylines(mask, list(hairs), False, (255,), 1, cv2.LINE_AA, 4)
    return mask
