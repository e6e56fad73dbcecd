"""The augmentation pipeline: sensor simulation, then normalization from perturbed eye positions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import DepthSource, RegisteredDepth
from gaze_ros.parallel import Workers
from gaze_ros.synthesis.sensor import simulate_camera, simulate_kinect_depth
from gaze_ros.training.augmentation import adverse_conditions
from gaze_ros.training.augmentation.occlusion import occlude_eyes
from gaze_ros.training.augmentation.photometric import augment_photometrically
from gaze_ros.training.dataset.samples import DEPTH_CELL_MM, DEPTH_CENTER, DEPTH_SHAPE, IMAGE_CENTER
from gaze_ros.type_aliases import ByteArray, FloatArray, ImageArray, Record, RecordArray
from gaze_ros.vision.regression import state
from gaze_ros.vision.regression.depth.depth_grid import EMPTY_GRID, GRID_SIDE, extract_depth_grid
from gaze_ros.vision.regression.normalization import (
    CROP_SHAPE,
    Crop,
    apply_homography,
    normalize_face,
)

_MIN_PARALLEL_SHARD_COUNT = 3
"""With fewer shards, starting worker processes costs more than it saves."""

AUGMENTED_SAMPLE = np.dtype(
    [
        ("crop", np.uint8, CROP_SHAPE),
        ("relief", np.uint8, (GRID_SIDE, GRID_SIDE)),
        ("truth", np.float32, (state.STATE_ROWS, 2)),
        ("eyes", np.float32, (2, 2)),
        ("detail", np.float32),
        ("hidden", np.float32, 2),
        ("openness", np.float32),
    ]
)
"""A normalized crop with its labels.

`relief` is the depth grid, `truth` the true state, `eyes` the initial eye positions, `detail` the
source scale and `hidden` the occluded fraction of each eye.
"""


@dataclass(frozen=True)
class AugmentationConfig:
    """The probability and strength of each augmentation."""

    detector_error_probability: float
    """Probability of a detector's error in the eye positions, instead of inter-frame motion."""
    depth_probability: float = 0.0
    degradation_strength: float = 1.0
    full_resolution_probability: float = 0.5
    illumination_variation: float = 0.55
    """Maximum standard deviation of the log illumination gain."""
    occlusion_probability: float = 0.0
    adverse: bool = False
    """Whether to add makeup, indoor lighting, motion blur and image borders near the eyes."""


def augment_shards(
    shards: Sequence[Path],
    config: AugmentationConfig,
    rng: np.random.Generator,
    workers: Workers | None = None,
) -> RecordArray:
    """Return one `AUGMENTED_SAMPLE` per sample in `shards`, in order.

    The result does not depend on `workers`, which defaults to one process per core.
    """
    seed = int(rng.integers(2**31))
    sizes = [len(np.load(shard, mmap_mode="r")) for shard in shards]
    augmented_samples = np.empty(sum(sizes), AUGMENTED_SAMPLE)
    offsets = np.cumsum([0, *sizes])
    tasks = [(path.absolute(), config, seed, index) for index, path in enumerate(shards)]
    if len(shards) < _MIN_PARALLEL_SHARD_COUNT:
        workers = Workers(jobs=1)
    for index, shard_samples in (workers or Workers()).map(_augment_shard, tasks):
        augmented_samples[offsets[index] : offsets[index + 1]] = shard_samples
    return augmented_samples


def _augment_shard(
    shard: Path, config: AugmentationConfig, seed: int, index: int
) -> tuple[int, RecordArray]:
    rng = np.random.default_rng([seed, index])
    samples = np.load(shard)
    augmented_samples = np.zeros(len(samples), AUGMENTED_SAMPLE)
    for sample, augmented_sample in zip(samples, augmented_samples, strict=True):
        _augment_sample(sample, config, rng, augmented_sample)
    return index, augmented_samples


def sample_source_scale(config: AugmentationConfig, rng: np.random.Generator) -> float:
    """Return a random resolution in pixels per millimeter, down to 12 pixels between the eyes."""
    if rng.random() < config.full_resolution_probability:
        return 1.0
    return float(0.19 ** (rng.random() ** 1.2))


def _simulate_image(
    sample: Record, scale: float, config: AugmentationConfig, rng: np.random.Generator
) -> tuple[ImageArray, FloatArray]:
    """Return the camera image at `scale`, and the (2,) occluded fraction of each eye."""
    eyelids = sample["state"][state.EYELIDS]
    occlusion: FloatArray = np.zeros(2)
    if config.adverse:
        sample = sample.copy()
        sample["picture"] = adverse_conditions.vary_appearance(sample["picture"], eyelids, rng)
    scene_image = augment_photometrically(sample, config.illumination_variation, rng)
    if rng.random() < config.occlusion_probability:
        scene_image, occlusion = occlude_eyes(scene_image, eyelids, rng)
    if not config.adverse:
        return simulate_camera(scene_image, scale, config.degradation_strength, rng), occlusion
    scene_image = adverse_conditions.blur_randomly(scene_image, rng)
    image = simulate_camera(scene_image, scale, config.degradation_strength, rng)
    image = adverse_conditions.underexpose_randomly(image, rng)
    image, outside = adverse_conditions.cut_at_border(
        image, _scale_pixels(eyelids, scale), scale, rng
    )
    return image, np.maximum(occlusion, outside)


def _augment_sample(
    sample: Record, config: AugmentationConfig, rng: np.random.Generator, augmented_sample: Record
) -> None:
    scale = sample_source_scale(config, rng)
    distance = float(sample["distance"])
    image, augmented_sample["hidden"] = _simulate_image(sample, scale, config, rng)
    augmented_sample["openness"] = 1 - sample["blink"]
    camera = Camera(
        distance * scale, distance * scale, *_scale_pixels(np.array(IMAGE_CENTER), scale)
    )
    true_state = sample["state"].copy()
    true_state[state.IS_POINT] = _scale_pixels(true_state[state.IS_POINT], scale)
    crop = normalize_face(
        image,
        camera,
        *perturb_eyes(true_state, rng.random() < config.detector_error_probability, rng),
    )
    augmented_sample["truth"] = _transform_to_crop(true_state, crop)
    augmented_sample["crop"] = crop.pixels
    augmented_sample["eyes"] = crop.eyes
    augmented_sample["detail"] = crop.source_scale
    if rng.random() < config.depth_probability:
        augmented_sample["relief"] = _simulate_depth_grid(
            sample, crop, augmented_sample["truth"], scale, rng
        )


def _scale_pixels(pixels: FloatArray, scale: float) -> FloatArray:
    return (pixels + 0.5) * scale - 0.5


def perturb_eyes(
    true_state: FloatArray, detected: bool, rng: np.random.Generator
) -> tuple[FloatArray, float]:
    """Return perturbed (2, 2) eye positions of `true_state` in pixels, and the foreshortening.

    The noise simulates a detector's error if `detected`, and otherwise inter-frame motion.
    """
    eyes = np.array(
        [state.compute_eye_center(true_state, 0), state.compute_eye_center(true_state, 1)]
    )
    origin, axis = state.compute_face_frame(true_state)
    foreshortening = abs(eyes[1] - eyes[0]) / abs(axis * state.EYE_DISTANCE_MM)
    shift_sigma_mm, rotation_sigma = (
        (rng.uniform(1.5, 8), rng.uniform(0.03, 0.17)) if detected else (1.5, 0.025)
    )
    if not detected and rng.random() < 0.15:
        shift_sigma_mm = 5.0
    noise = rng.normal(size=4).view(complex)
    eye_offsets = (eyes - origin) * np.exp(rotation_sigma * noise[0])
    if detected:
        # A detector's box gives the face size, but not the foreshortening of the eye distance.
        eye_offsets = eye_offsets / foreshortening ** rng.random()
        foreshortening = 1.0
    eyes = origin + eye_offsets + shift_sigma_mm * axis * noise[1]
    return eyes.view(float).reshape(2, 2), foreshortening


def _transform_to_crop(true_state: FloatArray, crop: Crop) -> FloatArray:
    crop_state = apply_homography(np.linalg.inv(crop.to_image), true_state)
    for row in (*state.EYE_GAZES, state.HEAD):
        crop_state[row] = state.complete_direction(*true_state[row]) @ crop.rotation[:, :2]
    return crop_state


class _ShiftedDepth:
    """A sample's depth, indexed by pixels of its scaled image, with a registration error in mm."""

    def __init__(self, depth: DepthSource, scale: float, misregistration: FloatArray) -> None:
        self._depth = depth
        self._scale = scale
        self._misregistration = misregistration

    def sample(self, pixels: FloatArray) -> FloatArray:
        positions_mm = _scale_pixels(pixels, 1 / self._scale) - IMAGE_CENTER + self._misregistration
        return self._depth.sample(positions_mm / DEPTH_CELL_MM + DEPTH_CENTER)

    def rescale(self, scale: float) -> _ShiftedDepth:
        return _ShiftedDepth(self._depth.rescale(scale), self._scale, self._misregistration)


def _simulate_depth_grid(
    sample: Record, crop: Crop, true_state: FloatArray, scale: float, rng: np.random.Generator
) -> ByteArray:
    true_depth = sample["depth"].astype(np.float32)
    face_mask = true_depth < 400
    if rng.random() < 0.7:
        blur_sigma = rng.uniform(0.4, 1.4)
        weight = cv2.GaussianBlur(face_mask.astype(np.float32), (0, 0), blur_sigma) + 1e-6
        true_depth = np.where(
            face_mask,
            cv2.GaussianBlur(true_depth * face_mask, (0, 0), blur_sigma) / weight,
            true_depth,
        )
    # A pixel of a 320x240 Kinect image is 8 mm wide at 2 m.
    cell_size_mm = max(float(sample["distance"]) / rng.uniform(200, 500), DEPTH_CELL_MM)
    side = round(len(true_depth) * DEPTH_CELL_MM / cell_size_mm)
    depth_scale = side / len(true_depth)
    true_depth = cv2.resize(true_depth, (side, side))
    depth = simulate_kinect_depth(
        true_depth + sample["distance"], DEPTH_CELL_MM / depth_scale, rng.uniform(0.1, 1.3), rng
    )
    if rng.random() < (0.6 if sample["glasses"] else 0.15):
        for eye in (sample["state"][state.PUPILS] - IMAGE_CENTER) / DEPTH_CELL_MM + DEPTH_CENTER:
            center = np.rint(_scale_pixels(eye, depth_scale)).astype(int).tolist()
            cv2.circle(depth, center, round(rng.integers(1, 5) * depth_scale), (0,), -1)
    source = _ShiftedDepth(
        RegisteredDepth(depth, DEPTH_SHAPE), scale, rng.normal(0, rng.uniform(0.5, 4), 2)
    )
    estimated_state = (
        true_state + rng.normal(0, np.where(state.IS_POINT, 0.8, 0.06), (2, state.STATE_ROWS)).T
    )
    depth_grid = extract_depth_grid(source, crop, estimated_state.astype(np.float32))
    return depth_grid.cells if depth_grid else EMPTY_GRID
