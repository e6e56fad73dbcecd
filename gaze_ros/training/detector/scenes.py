"""Small gray scenes of several heads and distractors, composed from the head stage's samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gaze_ros.synthesis.sensor import simulate_camera
from gaze_ros.training.head.augmentation import Augmenter, Canvas
from gaze_ros.training.head.backgrounds import draw_face_print
from gaze_ros.training.head.samples import SAMPLE_HEAD_SIZE_PX, SAMPLE_SIDE_PX
from gaze_ros.type_aliases import ByteArray, FloatArray, Record
from gaze_ros.vision.detection.builtin_model import (
    CELL_SIZE_PX,
    HEAD_SIZE_RANGE_PX,
    LOG_SIZE,
    LOGIT,
    OUTPUT_COUNT,
    POINTS,
    REFERENCE_SIZE_PX,
)
from gaze_ros.vision.head.anatomy import HEAD_CENTER_MM, HEAD_HEIGHT_MM

SCENE_SIDE_PX = 96
_GRID_SIDE = SCENE_SIDE_PX // CELL_SIZE_PX
SCENE = np.dtype(
    [
        ("gray", np.uint8, (SCENE_SIDE_PX,) * 2),
        ("targets", np.float16, (_GRID_SIDE, _GRID_SIDE, OUTPUT_COUNT)),  # NaN has no loss.
    ]
)

_EYES_MM = np.array([[-31.5, 3.0, 18.0], [31.5, 3.0, 18.0]]) - HEAD_CENTER_MM
"""From the head's center, in the mesh frame."""
_CELL_CENTERS = (np.indices((_GRID_SIDE,) * 2)[::-1].transpose(1, 2, 0) + 0.5) * CELL_SIZE_PX - 0.5
_MAX_FACE_ANGLE_DEG, _MIN_BACK_ANGLE_DEG = 97.0, 120.0
"""From the camera to the face's direction. Heads between the two are neither class."""
_MIN_OVERSIZE_PX = 62.0
"""A larger head is a negative: the next level of the pyramid finds it."""
_MIN_SEPARATION = 0.9
"""In head sizes."""
_POSITIVE_RADIUS_PX, _REGRESSION_RADIUS_PX = 5.7, 10.0


class _Placement(NamedTuple):
    center_px: FloatArray
    size_px: float


class SceneComposer(Augmenter):
    """Draws `SCENE`s from `HEAD_SAMPLE`s of `renders` and `photos`, over `backgrounds`."""

    def __init__(
        self,
        renders: Sequence[Record],
        photos: Sequence[Record],
        backgrounds: ByteArray,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(backgrounds, rng)
        self._renders = renders
        self._photos = photos or renders

    def compose_scene(self, scene: Record) -> None:
        """Fill `scene` with an image and the network's expected outputs."""
        rng = self._rng
        canvas = Canvas(REFERENCE_SIZE_PX, self._sample_texture(), None, 0.0)
        targets = np.full(scene["targets"].shape, np.nan)
        targets[..., LOGIT] = 0

        # A large head is the background of some scenes, since its features resemble small faces.
        if rng.random() < 0.12:
            size_px = _MIN_OVERSIZE_PX * rng.uniform(1, 2.6)
            placement = _Placement(rng.uniform(0, SCENE_SIDE_PX, 2), size_px)
            self._draw_bust(canvas, self._sample_head(), placement, rng.normal(0, 10))
            attempt_count = int(rng.integers(2))
        else:
            attempt_count = int(rng.choice([0, 2, 5, 12], p=[0.1, 0.2, 0.3, 0.4]))
        for placement in self._sample_placements(attempt_count):
            canvas.size_px = placement.size_px
            if rng.random() < 0.25:
                self._draw_distractor(canvas, placement)
                continue
            sample = self._sample_head()
            roll_deg = rng.normal(0, 18 if rng.random() < 0.3 else 6)
            linear = self._draw_bust(canvas, sample, placement, roll_deg)
            _write_targets(targets, sample["rotation"], linear, placement)
            if rng.random() < 0.08:
                offset = (placement.center_px - SCENE_SIDE_PX / 2) / placement.size_px
                self._draw_hand(canvas, offset + rng.normal((0, 0.45), 0.2))

        gray = cv2.convertScaleAbs(canvas.gray, alpha=min(rng.uniform(0.2, 4), 1))
        if rng.random() < 0.08:
            gray = cv2.blur(gray, (3, 1) if rng.random() < 0.7 else (1, 3))
        scene["gray"] = simulate_camera(gray, 1.0, rng.uniform(0.1, 0.9), rng)
        scene["targets"] = targets

    def _sample_head(self) -> Record:
        samples = self._photos if self._rng.random() < 0.55 else self._renders
        return samples[int(self._rng.integers(len(samples)))]

    def _sample_texture(self) -> FloatArray:
        """Return a background, varied further: there are few photographs."""
        rng = self._rng
        side = round(SCENE_SIDE_PX * rng.uniform(1, 1.5))
        texture = self._sample_background(side)
        if rng.random() < 0.3:
            texture = 255 - texture
        if rng.random() < 0.2:
            texture = cv2.addWeighted(texture, 0.5, self._sample_background(side), 0.5, 0)
        texture = texture[:: rng.choice([1, -1], p=[0.7, 0.3])]
        angle_deg = rng.uniform(0, 360) if rng.random() < 0.25 else 0
        matrix = cv2.getRotationMatrix2D((side / 2, side / 2), angle_deg, SCENE_SIDE_PX / side)
        matrix[:, 2] -= (side - SCENE_SIDE_PX) / 2
        size = (SCENE_SIDE_PX,) * 2
        return cv2.warpAffine(texture, matrix, size, borderMode=cv2.BORDER_REFLECT)

    def _sample_placements(self, attempt_count: int) -> list[_Placement]:
        """Return separate positions from top to bottom, so that no torso covers a head."""
        rng = self._rng
        placements: list[_Placement] = []
        for _ in range(attempt_count):
            size_px = float(np.exp(rng.uniform(*np.log(HEAD_SIZE_RANGE_PX))))
            center_px = rng.uniform(0.1 * size_px, SCENE_SIDE_PX - 0.1 * size_px, 2)
            if all(
                np.hypot(*(center_px - other.center_px))
                > _MIN_SEPARATION * (size_px + other.size_px) / 2
                for other in placements
            ):
                placements.append(_Placement(center_px, size_px))
        return sorted(placements, key=lambda item: item.center_px[1] + 0.6 * item.size_px)

    def _draw_distractor(self, canvas: Canvas, placement: _Placement) -> None:
        """Draw a print, a hand, a rotated head, or a silhouette, so that no outline is a cue."""
        rng = self._rng
        choice = rng.random()
        if choice < 0.25:
            side = round(2.7 * placement.size_px)
            matrix = np.column_stack([np.eye(2), placement.center_px - side / 2])
            gray, alpha = (
                cv2.warpAffine(layer, matrix, canvas.gray.shape)
                for layer in draw_face_print(side, placement.size_px, rng)
            )
            canvas.draw(255 * gray * alpha, alpha, 0.0)
        elif choice < 0.4:
            offset = (placement.center_px - SCENE_SIDE_PX / 2) / placement.size_px
            self._draw_hand(canvas, offset, rng.uniform(1, 2))
        elif choice < 0.65:
            self._draw_bust(canvas, self._sample_head(), placement, rng.uniform(80, 280))
        else:
            self._draw_bust(canvas, self._sample_head(), placement, rng.normal(0, 10), True)

    def _draw_bust(
        self,
        canvas: Canvas,
        sample: Record,
        placement: _Placement,
        roll_deg: float,
        is_silhouette: bool = False,
    ) -> FloatArray:
        """Draw `sample`, and return the (2, 2) matrix from its head sizes to canvas pixels."""
        rng = self._rng
        stretch = np.exp(rng.normal(0, 0.05)) * rng.choice([-1, 1])
        linear = cv2.getRotationMatrix2D((0, 0), roll_deg, placement.size_px)[:, :2] * (stretch, 1)
        layers = cv2.merge([sample["gray"], sample["alpha"]])
        side = min(round(rng.uniform(1, 1.8) * 2 * placement.size_px), SAMPLE_SIDE_PX)
        layers = cv2.resize(layers, (side, side), interpolation=cv2.INTER_AREA)
        to_canvas = linear * SAMPLE_SIDE_PX / SAMPLE_HEAD_SIZE_PX / side
        offset = placement.center_px - to_canvas.sum(axis=1) * (side - 1) / 2
        if abs(roll_deg) < 60:
            # Extend the torso, which the sample cuts off.
            layers = cv2.copyMakeBorder(layers, 0, rng.integers(side), 0, 0, cv2.BORDER_REPLICATE)
        warped = cv2.warpAffine(layers, np.column_stack([to_canvas, offset]), canvas.gray.shape)
        gray, alpha = cv2.split(warped.astype(np.float32))
        alpha *= np.float32(1 / 255)
        if is_silhouette:
            gray = alpha * self._sample_background(SCENE_SIDE_PX)
        else:
            illumination = rng.standard_normal((rng.integers(3, 14),) * 2, np.float32)
            log_gains = 0.35 * rng.random() * illumination + rng.normal(-0.05, 0.3)
            gray *= cv2.resize(np.exp(log_gains, dtype=np.float32), gray.shape)
            if rng.random() < 0.3:
                gray += np.float32(0.4 * rng.random()) * (rng.uniform(30, 220) * alpha - gray)
            chest_row = int(placement.center_px[1] + rng.uniform(0.6, 0.8) * placement.size_px)
            if rng.random() < 0.7:
                cloth = (alpha * self._sample_background(SCENE_SIDE_PX))[chest_row:]
                gray[chest_row:] += np.float32(rng.random() ** 0.5) * (cloth - gray[chest_row:])
        canvas.draw(np.minimum(gray, 255 * alpha), alpha, 0.0)
        return np.asarray(linear)


def _write_targets(
    targets: FloatArray, rotation: FloatArray, linear: FloatArray, placement: _Placement
) -> None:
    """Mark the cells near a head. `linear` is the result of `_draw_bust`."""
    view_angle_deg = np.degrees(np.arccos(np.clip(rotation[2, 2], -1, 1)))
    if view_angle_deg > _MIN_BACK_ANGLE_DEG:
        return
    distances = np.linalg.norm(_CELL_CENTERS - placement.center_px, axis=2)
    is_near = distances < _REGRESSION_RADIUS_PX
    targets[is_near, LOGIT] = np.nan
    if view_angle_deg > _MAX_FACE_ANGLE_DEG:
        return
    targets[distances < _POSITIVE_RADIUS_PX, LOGIT] = 1
    eyes = (_EYES_MM @ rotation.T)[:, :2] / HEAD_HEIGHT_MM @ linear.T
    if np.linalg.det(linear) < 0:
        eyes = eyes[::-1]
    points = placement.center_px + np.vstack([[0, 0], eyes])
    offsets = points - _CELL_CENTERS[is_near][:, None]
    targets[is_near, POINTS] = offsets.reshape(-1, 6) / REFERENCE_SIZE_PX
    targets[is_near, LOG_SIZE] = np.log(placement.size_px / REFERENCE_SIZE_PX)
