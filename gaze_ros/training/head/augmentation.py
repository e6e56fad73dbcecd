"""From stored samples to the regions that the head stage sees: background, occluders and sensor."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from gaze_ros.geometry.depth import RegisteredDepth
from gaze_ros.synthesis.noise import generate_smooth_noise
from gaze_ros.synthesis.sensor import simulate_camera, simulate_kinect_depth
from gaze_ros.training.head.backgrounds import draw_face_print
from gaze_ros.training.head.samples import (
    DEPTH_STEP_MM,
    NO_SURFACE,
    SAMPLE_HEAD_SIZE_PX,
    SAMPLE_SIDE_PX,
)
from gaze_ros.type_aliases import (
    ByteArray,
    FloatArray,
    Record,
)
from gaze_ros.vision.head.anatomy import FACE_AXES, HEAD_HEIGHT_MM
from gaze_ros.vision.head.region import NO_DEPTH, HeadRegion, compute_grid_pixels, quantize_depth

_CANVAS_EXTENT = 2.7
"""In head sizes."""
_SIZE_RANGE_PX = (13.0, 60.0)
_DEPTH_PROBABILITY = 0.55
_FAR_MM = 4000.0


@dataclass(frozen=True)
class Example:
    """A region whose plane coordinates are centered on the head and in units of its size."""

    region: HeadRegion
    face_axes: FloatArray | None
    """(3, 3) columns forward, left and up. None for a negative."""


@dataclass
class Canvas:
    """The layers composited so far, for a head of `size_px`."""

    size_px: float
    gray: FloatArray
    """float32 from 0 to 255."""
    depth_mm: FloatArray | None
    """float32 relative to the head's center, at a resolution of its own."""
    distance_mm: float

    def draw(
        self, premultiplied: FloatArray, alpha: FloatArray, depth_mm: FloatArray | float
    ) -> None:
        """Composite a layer of the gray image's shape. `depth_mm` may have any resolution."""
        self.gray += premultiplied - alpha * self.gray
        if self.depth_mm is None:
            return
        shape = self.depth_mm.shape
        if isinstance(depth_mm, float):
            self.depth_mm[cv2.resize(alpha, shape) > 0.5] = depth_mm
        else:
            resized = cv2.resize(depth_mm, shape, interpolation=cv2.INTER_NEAREST_EXACT)
            np.minimum(self.depth_mm, resized, out=self.depth_mm)


class Augmenter:
    """Draws positive and negative `Example`s."""

    def __init__(self, backgrounds: ByteArray, rng: np.random.Generator) -> None:
        self._backgrounds, self._rng = backgrounds, rng

    def make_positive(self, sample: Record, neighbor: Record) -> Example:
        """Return `sample` before a random background, sometimes beside `neighbor`."""
        rng, canvas = self._rng, self._make_canvas()
        if rng.random() < 0.1:
            offset = (rng.choice([-1, 1]) * rng.uniform(0.6, 1.1), rng.normal(0, 0.25))
            self._draw_head(canvas, neighbor, offset, rng.uniform(150, 900))
        self._draw_head(canvas, sample, (0, 0), 0)
        choice = rng.random()
        if choice < 0.14:
            self._draw_hand(canvas, rng.normal((0, 0.25), 0.22))
        elif choice < 0.19:
            self._draw_occluder(canvas, rng.uniform(0.15, 0.45))
        elif choice < 0.21:
            offset = (rng.choice([-1, 1]) * rng.uniform(0.65, 1.0), rng.normal(0.1, 0.2))
            self._draw_head(canvas, neighbor, offset, -rng.uniform(200, 400))
        return Example(self._capture_region(canvas), sample["rotation"] @ FACE_AXES)

    def make_negative(self, sample: Record) -> Example:
        """Return clutter, a face-like print, a hand, or `sample` occluded or displaced."""
        rng, canvas = self._rng, self._make_canvas()
        choice = rng.random()
        if choice < 0.2:
            gray, alpha = draw_face_print(len(canvas.gray), canvas.size_px, rng)
            canvas.draw(255 * gray * alpha, alpha, rng.uniform(-60, 150))
        elif choice < 0.26:
            self._draw_hand(canvas, rng.normal(0, 0.1, 2), rng.uniform(1, 2))
        elif choice < 0.3:
            self._draw_head(canvas, sample, (0, 0), 0)
            self._draw_occluder(canvas, -rng.uniform(0.4, 0.8))
        elif choice < 0.38:
            self._draw_head(canvas, sample, (rng.normal(0, 0.5), -rng.uniform(1.2, 1.5)), 0)
        elif choice < 0.5:
            alpha = np.zeros_like(canvas.gray)
            axes = tuple(canvas.size_px * rng.uniform(0.6, 1.3, 2))
            cv2.ellipse(alpha, ((len(alpha) / 2,) * 2, axes, rng.normal(0, 30)), (1.0,), -1)
            canvas.draw(alpha * self._sample_background(len(alpha)), alpha, -60.0)
        if canvas.depth_mm is not None and rng.random() < 0.6:
            bumps = generate_smooth_noise(canvas.depth_mm.shape, rng.integers(3, 9), rng)
            canvas.depth_mm += rng.uniform(10, 120) * bumps
        return Example(self._capture_region(canvas), None)

    def _make_canvas(self) -> Canvas:
        rng = self._rng
        size_px = float(np.sqrt(rng.uniform(*np.square(_SIZE_RANGE_PX))))
        if rng.random() < 0.45:
            size_px = float(np.exp(rng.uniform(*np.log(_SIZE_RANGE_PX))))
        side = round(_CANVAS_EXTENT * size_px)
        size_px = side / _CANVAS_EXTENT
        distance_mm = min(525 * HEAD_HEIGHT_MM / size_px * rng.uniform(0.6, 1.25), 4800)
        if size_px > 42 and rng.random() < 0.6:
            distance_mm = rng.uniform(600, 2200)
        depth_mm = (
            self._sample_scene_depth(distance_mm) if rng.random() < _DEPTH_PROBABILITY else None
        )
        return Canvas(size_px, self._sample_background(side), depth_mm, distance_mm)

    def _sample_background(self, side: int) -> FloatArray:
        rng = self._rng
        tile = self._backgrounds[rng.integers(len(self._backgrounds))]
        crop_side = int(min(side * rng.uniform(0.5, 1.8), len(tile)))
        top, left = rng.integers(len(tile) - crop_side + 1, size=2)
        crop = cv2.resize(tile[top : top + crop_side, left : left + crop_side], (side, side))
        if rng.random() < 0.15:
            crop = cv2.transpose(crop)
        contrast = rng.uniform(0.02, 0.3) if rng.random() < 0.15 else rng.uniform(0.6, 1.3)
        offset = (1 - contrast) * rng.uniform(0, 255)
        return cv2.convertScaleAbs(crop, alpha=contrast, beta=offset).astype(np.float32)

    def _sample_scene_depth(self, distance_mm: float) -> FloatArray:
        rng = self._rng
        cell_mm = max(distance_mm / rng.uniform(250, 600), 8.0)
        side = int(_CANVAS_EXTENT * HEAD_HEIGHT_MM / cell_mm)
        corners = np.float32(110 + rng.exponential(700)) + rng.uniform(0, 150, (2, 2))
        depth_mm = cv2.resize(corners.astype(np.float32), (side, side))
        for _ in range(rng.poisson(1.2)):
            start, end = (rng.uniform(-0.3, 1.3, (2, 2)) * side).astype(int).tolist()
            cv2.rectangle(depth_mm, start, end, (rng.uniform(100, 600),), -1)
        return depth_mm

    def _draw_head(
        self, canvas: Canvas, sample: Record, offset: tuple[float, float], depth_offset_mm: float
    ) -> None:
        rng, side = self._rng, len(canvas.gray)
        stretch = np.exp(rng.normal(0, 0.025) * np.array([1, -0.4]))

        def warp(image: FloatArray, output_side: int, flags: int) -> FloatArray:
            extent = SAMPLE_SIDE_PX / SAMPLE_HEAD_SIZE_PX
            scale = stretch * output_side / _CANVAS_EXTENT * extent / len(image)
            center = (output_side - 1) / 2 + np.multiply(offset, output_side / _CANVAS_EXTENT)
            x, y = center - scale * (len(image) - 1) / 2
            matrix = np.array([[scale[0], 0, x], [0, scale[1], y]])
            return cv2.warpAffine(
                image, matrix, (output_side,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE
            )

        layers = []
        for image in (sample["gray"], sample["alpha"]):
            if canvas.size_px < 0.62 * SAMPLE_HEAD_SIZE_PX:
                image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            layers.append(warp(image, side, cv2.INTER_LINEAR).astype(np.float32))
        gray, alpha = layers
        alpha *= np.float32(1 / 255)
        illumination = rng.standard_normal((rng.integers(3, 12),) * 2, np.float32)
        gains = np.exp(
            np.float32(0.25 * rng.random()) * illumination + np.float32(rng.normal(0, 0.25))
        )
        gray *= cv2.resize(gains, (side, side))
        if rng.random() < 0.6:
            chest_row = max(int(side / 2 + (offset[1] + rng.uniform(0.6, 0.8)) * canvas.size_px), 0)
            cloth = self._sample_background(side)[chest_row:] * alpha[chest_row:]
            gray[chest_row:] += np.float32(rng.random()) * (cloth - gray[chest_row:])
        depth_mm: FloatArray | float = 0.0
        if canvas.depth_mm is not None:
            steps = sample["depth"]
            scale = np.float32(DEPTH_STEP_MM * rng.normal(1, 0.06))
            depth_mm = np.where(steps == NO_SURFACE, np.float32(_FAR_MM), steps * scale)
            depth_mm = warp(
                depth_mm + np.float32(depth_offset_mm), len(canvas.depth_mm), cv2.INTER_NEAREST
            )
        canvas.draw(gray, alpha, depth_mm)

    def _draw_hand(self, canvas: Canvas, offset: FloatArray, scale: float = 1.0) -> None:
        rng, side = self._rng, len(canvas.gray)
        unit = scale * canvas.size_px
        palm = complex(*(side / 2 + offset * canvas.size_px))
        direction = -1j * np.exp(1j * rng.normal(0, 0.8))
        tone = canvas.gray[side // 2, side // 2] * 0.6 + rng.uniform(10, 110)
        layer = np.zeros((side, side, 2), np.uint8)

        def draw_limb(start: complex, end: complex, width: float) -> None:
            points = [(int(point.real), int(point.imag)) for point in (start, end)]
            color = (min(float(tone * rng.uniform(0.75, 1.1)), 255), 255)
            cv2.line(layer, *points, color, max(round(width * unit), 1), cv2.LINE_AA)

        draw_limb(palm, palm - 1.5 * unit * direction * np.exp(1j * rng.normal(0, 0.3)), 0.25)
        draw_limb(palm - 0.05 * unit * direction, palm + 0.05 * unit * direction, 0.36)
        finger_angle, length = rng.uniform(0, 0.2), rng.uniform(0.1, 0.4)
        for finger in (-1.5, -0.5, 0.5, 1.5):
            root = palm + unit * direction * (0.17 + 0.09j * finger)
            draw_limb(
                root, root + length * unit * direction * np.exp(1j * finger_angle * finger), 0.07
            )
        gray, alpha = cv2.split(layer.astype(np.float32))
        canvas.draw(gray, alpha / 255, -rng.uniform(100, 260))

    def _draw_occluder(self, canvas: Canvas, clearance: float) -> None:
        """Cover the half plane that begins `clearance` head sizes from the center."""
        rng, side = self._rng, len(canvas.gray)
        angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.25)
        center = side / 2 + (clearance * canvas.size_px + side) * np.array(
            [np.cos(angle), np.sin(angle)]
        )
        corners = cv2.boxPoints((tuple(center), (2 * side, 2 * side), np.degrees(angle)))
        alpha = np.zeros_like(canvas.gray)
        cv2.fillConvexPoly(alpha, corners.astype(np.int32), (1.0,))
        canvas.draw(alpha * self._sample_background(side), alpha, -rng.uniform(130, 400))

    def _capture_region(self, canvas: Canvas) -> HeadRegion:
        rng, side = self._rng, len(canvas.gray)
        gray = cv2.convertScaleAbs(canvas.gray)
        if rng.random() < 0.15:
            length = 2 * int(canvas.size_px * rng.uniform(0.02, 0.08)) + 1
            gray = cv2.blur(gray, (length, 1) if rng.random() < 0.7 else (1, length))
        gray = simulate_camera(gray, 1.0, rng.uniform(0.3, 1.1), rng)
        to_canvas = np.array(
            [[canvas.size_px, 0, (side - 1) / 2], [0, canvas.size_px, (side - 1) / 2]]
        )
        depth = self._capture_depth(canvas, to_canvas)
        if rng.random() < 0.08:
            # The image ends at or inside the head.
            cut, axis = int(side / 2 - rng.uniform(0.2, 0.7) * canvas.size_px), rng.integers(2)
            start = cut if rng.random() < 0.6 else 0
            gray = gray[start : start + side - cut] if axis else gray[:, start : start + side - cut]
            to_canvas[axis, 2] -= start
        return HeadRegion(np.ascontiguousarray(gray), to_canvas, depth)

    def _capture_depth(self, canvas: Canvas, to_canvas: FloatArray) -> ByteArray:
        rng, depth_mm = self._rng, canvas.depth_mm
        if depth_mm is None:
            return NO_DEPTH
        if rng.random() < 0.5:
            # Block matching widens the foreground and smooths it.
            depth_mm = cv2.erode(depth_mm, np.ones((rng.integers(2, 5),) * 2, np.uint8))
            if rng.random() < 0.5:
                depth_mm = cv2.medianBlur(depth_mm, 5)
        cell_mm = _CANVAS_EXTENT * HEAD_HEIGHT_MM / len(depth_mm)
        measured = simulate_kinect_depth(
            depth_mm + canvas.distance_mm, cell_mm, rng.uniform(0.2, 1.2), rng
        )
        if rng.random() < 0.3:
            measured[
                generate_smooth_noise(measured.shape, rng.integers(5, 14), rng)
                > rng.uniform(0.7, 1.8)
            ] = 0
        misregistered = to_canvas.copy()
        misregistration = 0.12 if rng.random() < 0.15 else 0.035
        misregistered[:, 2] += rng.normal(0, misregistration, 2) * (1, 0.6) * canvas.size_px
        source = RegisteredDepth(measured, canvas.gray.shape)
        grid, reference_m = quantize_depth(
            source.sample(compute_grid_pixels(misregistered)), 0.0, 0.0
        )
        return grid if reference_m > 0 else NO_DEPTH
