"""Train the built-in detector from the head stage's shards. An interrupted run resumes."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gaze_ros.errors import InputError
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.training.detector.scenes import SCENE, SceneComposer
from gaze_ros.training.head import shards
from gaze_ros.type_aliases import Record, RecordArray
from gaze_ros.vision.detection.builtin_model import DetectorModel


@dataclass(frozen=True)
class DetectorTrainingConfig:
    """The defaults train the shipped model."""

    scene_count: int = 80_000
    step_count: int = 12_000


def train_detector_model(
    samples_directory: Path, config: DetectorTrainingConfig, seed: int
) -> DetectorModel:
    """Train on the output of `generate_head_shards`, and keep checkpoints in its `stages`."""
    if not find_spec("torch"):
        raise InputError("training the detector needs PyTorch: pip install torch")
    from gaze_ros.training.detector.fitting import fit_detector

    directory = samples_directory / shards.HEAD_SAMPLES_DIRECTORY
    paths = shards.list_head_shards(directory)
    if seed < 0:
        raise InputError(f"seed is {seed}; it must not be negative")
    sizes = [path.stat().st_size for split_paths in paths.values() for path in split_paths]
    digest = hashlib.sha256(repr([seed, sizes, config.scene_count]).encode()).hexdigest()[:12]
    scenes_path = directory / "stages" / f"detector-{digest}.npy"
    if not scenes_path.exists():
        scenes = _compose_scenes(paths, config.scene_count, np.random.default_rng(seed))
        with write_atomically(scenes_path) as partial_path, partial_path.open("wb") as file:
            np.save(file, scenes)
    checkpoint_path = scenes_path.with_name(f"{scenes_path.stem}-{config.step_count}.pt")
    scenes = np.load(scenes_path, mmap_mode="r")
    return fit_detector(scenes, config.step_count, seed, checkpoint_path)


def _compose_scenes(
    paths: dict[str, list[Path]], count: int, rng: np.random.Generator
) -> RecordArray:
    def load_samples(*splits: str) -> list[Record]:
        return [sample for split in splits for path in paths[split] for sample in np.load(path)]

    composer = SceneComposer(
        load_samples(shards.RENDERS, shards.VOTING_RENDERS),
        load_samples(shards.PHOTOS, shards.VOTING_PHOTOS),
        np.concatenate([np.load(path) for path in paths[shards.BACKGROUNDS]]),
        rng,
    )
    scenes = np.zeros(count, SCENE)
    for scene in tqdm(scenes, "composing scenes"):
        composer.compose_scene(scene)
    return scenes
