"""Rendered training samples before sensor simulation, and their record format."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.synthesis.noise import generate_smooth_noise
from gaze_ros.synthesis.people.london_subjects import Subject
from gaze_ros.synthesis.people.person import Person, Population
from gaze_ros.synthesis.people.pose import sample_pose
from gaze_ros.synthesis.rendering.lighting import sample_indoor_lighting, sample_lighting
from gaze_ros.synthesis.rendering.renderer import GRAY, GroundTruth, Renderer
from gaze_ros.type_aliases import FloatArray, Record, RecordArray
from gaze_ros.vision.regression import state

IMAGE_SHAPE = (104, 168)
IMAGE_CENTER = (83.5, 43.5)
"""The midpoint of the eyes, in a sample image of one pixel per millimeter."""
DEPTH_SHAPE = (40, 40)
DEPTH_CENTER = (19.5, 16.5)
DEPTH_CELL_MM = 4.0

SAMPLE = np.dtype(
    [
        ("picture", np.uint8, IMAGE_SHAPE),
        ("depth", np.float16, DEPTH_SHAPE),  # Millimeters beyond `distance`
        ("state", np.float32, (state.STATE_ROWS, 2)),
        ("distance", np.float32),
        ("glasses", np.bool_),
        ("skin_tone", np.float32),
        ("blink", np.float32),
    ]
)
"""The record type of shard files. The field names are part of the file format."""
_POSES_PER_PERSON = 8
_INDOOR_LIGHTING_PROBABILITY = 0.35


def list_shards(directory: Path, split: str) -> list[Path]:
    """Return the sorted shard paths of `split` in `directory`."""
    return sorted(directory.glob(f"{split}-*.npy"))


def render_samples(
    population: Population,
    renderer: Renderer,
    count: int,
    rng: np.random.Generator,
    sample_subject: Callable[[np.random.Generator], Subject | None] = lambda rng: None,
) -> RecordArray:
    """Return `count` samples of random people from `population`, in random poses and lighting.

    `sample_subject` can supply each person's face, in place of the population's subjects.
    """
    samples = np.zeros(count, SAMPLE)
    for i in range(count):
        if i % _POSES_PER_PERSON == 0:
            person = population.sample_person(rng, subject=sample_subject(rng))
            eye_midpoint = person.shape[population.head.lid_points[:, [0, 4]]].mean(axis=(0, 1))
        _render_sample(samples[i], renderer, person, eye_midpoint, rng)
    return samples


def _render_sample(
    sample: Record, renderer: Renderer, person: Person, anchor: FloatArray, rng: np.random.Generator
) -> None:
    pose = sample_pose(person, anchor, rng)
    distance = float(pose.to_camera(anchor)[2])
    supersampled_camera = Camera(2 * distance, 2 * distance, *(2 * np.array(IMAGE_CENTER) + 0.5))
    planes = cv2.resize(sample_background(IMAGE_SHAPE, rng), None, fx=2, fy=2)[None]
    is_indoors = rng.random() < _INDOOR_LIGHTING_PROBABILITY
    lighting = sample_indoor_lighting(rng) if is_indoors else sample_lighting(rng)
    ground_truth = renderer.render(planes, person, pose, lighting, supersampled_camera, GRAY, rng)
    image = cv2.resize(planes[0], IMAGE_SHAPE[::-1], interpolation=cv2.INTER_AREA)
    face_region = image[24:80, 54:114]
    exposure = np.clip(0.8 / np.percentile(face_region[::4, ::4], 90), 0.8, 2.0)
    sample["picture"] = cv2.convertScaleAbs(image, alpha=255 * exposure)

    depth_camera = Camera(distance / DEPTH_CELL_MM, distance / DEPTH_CELL_MM, *DEPTH_CENTER)
    sample["depth"] = np.minimum(
        renderer.render_depth(person, pose, depth_camera, DEPTH_SHAPE) - distance, 500
    )
    sample["state"] = _create_state(
        ground_truth.transform(0.5, np.full(2, -0.25)), -pose.rotation[:, 2]
    )
    sample["distance"] = distance
    sample["blink"] = pose.blink
    sample["glasses"] = bool(person.glasses)
    sample["skin_tone"] = GRAY[0] @ person.skin_color


def _create_state(ground_truth: GroundTruth, head_direction: FloatArray) -> FloatArray:
    rows = np.empty((state.STATE_ROWS, 2))
    rows[state.EYELIDS] = ground_truth.eyelids
    rows[state.PUPILS] = ground_truth.pupils
    rows[state.SELLION] = ground_truth.sellion
    rows[state.NOSE_TIP] = ground_truth.nose_tip
    rows[state.EYE_GAZES] = ground_truth.eye_gazes[:, :2]
    rows[state.HEAD] = head_direction[:2]
    return rows


def sample_background(shape: tuple[int, int], rng: np.random.Generator) -> FloatArray:
    """Return a random image of smooth noise and lines, with `shape` and values from 0 to 1."""
    noise = generate_smooth_noise(shape, rng.integers(2, 24, 2), rng)
    background = rng.random() ** 1.5 + 0.2 * rng.random() ** 2 * noise
    for _ in range(rng.poisson(2.5)):
        start, end = (rng.uniform(-0.2, 1.2, (2, 2)) * shape[::-1]).astype(int).tolist()
        cv2.line(background, start, end, (rng.random(),), int(1 + 40 * rng.random() ** 3))
    return np.clip(background, 0, 1)
