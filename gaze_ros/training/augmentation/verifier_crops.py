"""Verifier training crops from real images: the London subjects' eyes, and negatives."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.synthesis.noise import generate_smooth_noise
from gaze_ros.synthesis.people.london_subjects import LID_POINTS, list_photographs, read_photograph
from gaze_ros.synthesis.sensor import simulate_camera
from gaze_ros.training.augmentation.pipeline import (
    AUGMENTED_SAMPLE,
    AugmentationConfig,
    perturb_eyes,
    sample_source_scale,
)
from gaze_ros.training.dataset.samples import sample_background
from gaze_ros.type_aliases import FloatArray, ImageArray, Record, RecordArray
from gaze_ros.vision.regression import state
from gaze_ros.vision.regression.normalization import apply_homography, normalize_face

SCENES_DIRECTORY = "data/videos"
SCENES = ("classroom.gif", "one-by-one-person-detection.mp4", "book.mkv")
"""Videos of rooms and clothing. A random crop is very unlikely to align with a person's eyes."""

_AUGMENTATION = AugmentationConfig(detector_error_probability=0.5)
NO_FACE = 1000.0
"""The value of every true state coordinate for an image without a face."""


def sample_verifier_crops(
    asset_directory: Path, count: int, rng: np.random.Generator
) -> RecordArray:
    """Return `count` augmented samples: photographed eyes, and a majority of negatives."""
    images = list(_generate_source_images(asset_directory, rng))
    samples = np.zeros(count, AUGMENTED_SAMPLE)
    for sample in samples:
        image, eyelids = images[rng.integers(len(images))]
        true_state = np.zeros((state.STATE_ROWS, 2), np.float32)
        is_positive = eyelids is not None and rng.random() < 0.25
        if eyelids is not None and is_positive:
            true_state[state.EYELIDS] = eyelids
            eyes, _ = perturb_eyes(
                true_state, rng.random() < _AUGMENTATION.detector_error_probability, rng
            )
        else:
            angle = rng.normal(0, 0.2) + np.pi / 2 * rng.integers(4) * (rng.random() < 0.4)
            half_eye_axis = np.exp(rng.uniform(2, 4.2)) * np.array([np.cos(angle), np.sin(angle)])
            eyes = rng.uniform(0.1, 0.9, 2) * image.shape[::-1] + np.array(
                [-half_eye_axis, half_eye_axis]
            )
            true_state[state.EYELIDS] = -NO_FACE if eyelids is None else eyelids
        _fill_sample(image, eyes, true_state, rng, sample)
        if eyelids is None:
            sample["truth"] = NO_FACE
    return samples


def _fill_sample(
    image: ImageArray,
    eyes: FloatArray,
    true_state: FloatArray,
    rng: np.random.Generator,
    sample: Record,
) -> None:
    crop = normalize_face(image, Camera(1e4, 1e4, *eyes.mean(axis=0)), eyes)
    degraded = simulate_camera(crop.pixels, sample_source_scale(_AUGMENTATION, rng), 0.7, rng)
    sample["crop"] = cv2.resize(degraded, crop.pixels.shape[::-1])
    sample["eyes"] = crop.eyes
    sample["truth"] = apply_homography(np.linalg.inv(crop.to_image), true_state)


def _load_photograph(path: Path) -> tuple[ImageArray, FloatArray]:
    """Return the gray face region at half resolution, and its template points."""
    image, points = read_photograph(path)
    gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[200:1200, 200:1150]
    return cv2.resize(gray, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), (
        points - 200.5
    ) / 2


def _generate_source_images(
    asset_directory: Path, rng: np.random.Generator
) -> Iterator[tuple[ImageArray, FloatArray | None]]:
    for path in list_photographs(asset_directory):
        image, points = _load_photograph(path)
        yield image, points[LID_POINTS]
    for path in filter(Path.exists, (asset_directory / SCENES_DIRECTORY / name for name in SCENES)):
        video = cv2.VideoCapture(str(path))
        stride = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)) // 25, 1)
        for index, (_, frame) in enumerate(iter(video.read, None)):
            if frame is None:
                break
            if index % stride == 0:
                yield cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), None
    for _ in range(60):
        layers = [sample_background((200, 300), rng) for _ in range(4)]
        mixed = np.abs(layers[0] - layers[1]) + layers[2] * layers[3]
        yield cv2.convertScaleAbs(mixed, alpha=220), None
    for _ in range(60):
        # Smooth noise contains blob pairs that resemble blurred eyes, which are hard negatives.
        blobs = 128 + rng.uniform(10, 50) * generate_smooth_noise(
            (600, 600), rng.integers(15, 60), rng
        )
        yield cv2.convertScaleAbs(blobs), None
