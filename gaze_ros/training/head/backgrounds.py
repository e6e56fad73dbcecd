"""Images without heads: backgrounds for the head samples, and negatives for the confidence."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gaze_ros.synthesis.noise import generate_smooth_noise
from gaze_ros.training.augmentation.verifier_crops import SCENES, SCENES_DIRECTORY
from gaze_ros.training.dataset.portraits import CONGRESS_DIRECTORY
from gaze_ros.type_aliases import (
    FloatArray,
    ImageArray,
)
from gaze_ros.vision.detection.detection import DetectionMode, Detector

BACKGROUND_SIDE_PX = 224
_VIDEOS_DIRECTORY = "data/background_videos"
_IMAGES_DIRECTORY = "data/background_images"
_FRAMES_PER_VIDEO = 10


def make_backgrounds(
    assets: Path, detector: Detector, count: int, rng: np.random.Generator
) -> ImageArray:
    """Return (`count`, side, side) uint8 tiles of photographs and generated clutter."""
    scenes = list(_read_scenes(assets, detector))
    portraits = sorted((assets / CONGRESS_DIRECTORY).glob("*.jpg"))
    tiles = np.empty((count, BACKGROUND_SIDE_PX, BACKGROUND_SIDE_PX), np.uint8)
    for tile in tiles:
        choice = rng.random()
        if scenes and choice < 0.5:
            frames = scenes[rng.integers(len(scenes))]
            tile[:] = _crop_tile(frames[rng.integers(len(frames))], rng)
        elif portraits and choice < 0.7:
            tile[:] = _tile_portrait_margins(portraits, rng)
        else:
            tile[:] = _draw_clutter(rng)
    return tiles


def draw_face_print(
    side_px: int, size_px: float, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return gray and alpha (float32, 0 to 1) of a face-like pattern that is not a human head.

    It is an outline with two eyes, a nose and a mouth, flat like a print or furry like an animal.
    """
    side = 96
    unit, center = side * size_px / side_px, np.full(2, side / 2)
    gray, alpha = (
        np.full((side, side), rng.random(), np.float32),
        np.zeros((side, side), np.float32),
    )
    is_furry, tone = rng.random() < 0.5, rng.uniform(0.3, 1.0)
    ink = tone * rng.uniform(0, 0.5)

    def draw(
        image: FloatArray, offset: tuple[float, float], axes: FloatArray, angle: float, value: float
    ) -> None:
        cv2.ellipse(
            image,
            (tuple(center + unit * np.array(offset)), tuple(unit * axes), angle),
            (value,),
            -1,
        )

    outline = rng.uniform((0.65, 0.7), (1.2, 1.15))
    gray[:] = tone
    draw(alpha, (0, 0), outline, 0, 1.0)
    eye_x, eye_y, eye_angle = rng.uniform(0.12, 0.27), rng.uniform(-0.15, 0.08), rng.normal(0, 20)
    eye_axes = rng.uniform(0.07, 0.3) * np.array([1, rng.uniform(0.5, 1.2)])
    ear_offset, ear_axes = rng.uniform((0.25, -0.55), (0.55, -0.1)), rng.uniform(0.15, 0.5, 2)
    has_pupils, shift = rng.random() < 0.4, rng.normal(0, 0.07)
    for sign in (-1, 1):
        draw(gray, (shift + sign * eye_x, eye_y), eye_axes, sign * eye_angle, ink)
        if has_pupils:
            draw(gray, (shift + sign * eye_x, eye_y), 0.4 * eye_axes, 0, tone)
        if is_furry:
            draw(alpha, (sign * ear_offset[0], ear_offset[1]), ear_axes, sign * 30, 1.0)
    if is_furry:
        draw(alpha, (rng.normal(0, 0.4), 0.8), rng.uniform(0.9, 2.2, 2), 0, 1.0)
        draw(
            gray, (shift, eye_y + 0.33), rng.uniform(0.25, 0.45, 2), 0, tone * rng.uniform(0.5, 1.4)
        )
    draw(gray, (shift, eye_y + rng.uniform(0.15, 0.3)), rng.uniform(0.05, 0.2, 2), 0, ink)
    draw(
        gray,
        (shift, eye_y + rng.uniform(0.33, 0.48)),
        rng.uniform((0.2, 0.02), (0.6, 0.16)),
        0,
        ink,
    )
    texture = generate_smooth_noise(
        gray.shape, rng.integers(8, 60, 2), rng
    ) + generate_smooth_noise(gray.shape, 9, rng)
    gray *= np.exp(texture * (rng.uniform(0.06, 0.25) if is_furry else 0.04))
    gray, alpha = (cv2.resize(cv2.blur(image, (2, 2)), (side_px,) * 2) for image in (gray, alpha))
    return np.minimum(gray, 1), alpha


def _read_scenes(assets: Path, detector: Detector) -> Iterator[list[ImageArray]]:
    """Yield the gray frames of each video, with detected heads painted out, and each still."""
    for path in sorted((assets / _IMAGES_DIRECTORY).glob("*")):
        yield [np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))]
    videos = [assets / SCENES_DIRECTORY / name for name in SCENES]
    for path in filter(Path.exists, [*videos, *sorted((assets / _VIDEOS_DIRECTORY).glob("*"))]):
        video, frames = cv2.VideoCapture(str(path)), []
        for index in np.linspace(0, video.get(cv2.CAP_PROP_FRAME_COUNT) - 2, _FRAMES_PER_VIDEO):
            video.set(cv2.CAP_PROP_POS_FRAMES, int(index))
            is_read, frame = video.read()
            if is_read:
                frames.append(_remove_heads(frame, detector))
        if frames:
            yield frames
            yield frames


def _remove_heads(frame: ImageArray, detector: Detector) -> ImageArray:
    gray = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    shifted = np.roll(gray, len(gray) // 2, axis=0)
    for _, eyes, _ in detector.detect(frame, DetectionMode.FULL):
        radius = max(2.2 * np.linalg.norm(eyes[1] - eyes[0]), 0.09 * len(gray))
        left, top = np.maximum(eyes.mean(axis=0) - radius, 0).astype(int)
        area = np.s_[top : top + int(2 * radius), left : left + int(2 * radius)]
        gray[area] = shifted[area]
    return gray


def _crop_tile(image: ImageArray, rng: np.random.Generator) -> ImageArray:
    side = int(min(image.shape) * rng.uniform(0.45, 1))
    top, left = (rng.integers(length - side + 1) for length in image.shape)
    crop = image[top : top + side, left : left + side]
    return cv2.resize(crop, (BACKGROUND_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)


def _tile_portrait_margins(paths: list[Path], rng: np.random.Generator) -> ImageArray:
    """Return the clothes, hands and flags from the lowest third of three portraits."""
    strips = []
    for index in rng.integers(len(paths), size=3):
        image = np.asarray(cv2.imread(str(paths[index]), cv2.IMREAD_REDUCED_GRAYSCALE_2))
        strips.append(cv2.resize(image[len(image) * 2 // 3 :], (BACKGROUND_SIDE_PX, 90)))
    return np.vstack(strips)[:BACKGROUND_SIDE_PX]


def _draw_clutter(rng: np.random.Generator) -> ImageArray:
    """Return a dead-leaves image: overlapping boxes, ellipses and lines of many sizes."""
    side = BACKGROUND_SIDE_PX
    image = np.full((side, side), rng.integers(256), np.uint8)
    box_fraction, tilt_deg = rng.random(), rng.normal(0, 8)
    for size in np.sort(np.exp(rng.uniform(1.5, 5, rng.integers(10, 160))))[::-1]:
        center, color = tuple(rng.uniform(0, side, 2)), (int(rng.integers(256)),)
        axes = tuple(size * np.exp(rng.normal(0, 0.6, 2)))
        if rng.random() < 0.2:
            axes = (3 * size, rng.uniform(1, 5))
        if rng.random() < box_fraction:
            angle = tilt_deg + (90 * rng.integers(2) if rng.random() < 0.8 else rng.uniform(0, 180))
            corners = cv2.boxPoints((center, axes, angle)).astype(np.int32)
            cv2.fillConvexPoly(image, corners, color, cv2.LINE_AA)
        else:
            cv2.ellipse(image, (center, axes, rng.uniform(0, 180)), color, -1, cv2.LINE_AA)
    noise = generate_smooth_noise(image.shape, rng.integers(4, 16), rng) * rng.uniform(0, 0.3)
    noise += (
        generate_smooth_noise(image.shape, rng.integers(20, 120, 2), rng) * 0.2 * rng.random() ** 2
    )
    return cv2.convertScaleAbs(image * np.exp(noise))
