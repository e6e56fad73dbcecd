"""Train the head model from shards. An interrupted run resumes after its last finished stage."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from gaze_ros.errors import InputError
from gaze_ros.training.head import shards
from gaze_ros.training.head.augmentation import Augmenter, Example
from gaze_ros.training.head.fit_stages import RefinementConfig, fit_coarse_stage, fit_fine_stage
from gaze_ros.training.head.fit_voting_forests import fit_voting_forests
from gaze_ros.training.trainer import save_component
from gaze_ros.vision.head.features import WindowSpec
from gaze_ros.vision.head.model import HeadPoseModel
from gaze_ros.vision.head.model_file import HEAD_FORMAT
from gaze_ros.vision.head.refinement import RefinementStage
from gaze_ros.vision.head.voting import HeadVotingForests
from gaze_ros.vision.regression.model_file import read_component

_Component = TypeVar("_Component", RefinementStage, HeadVotingForests)


@dataclass(frozen=True)
class HeadTrainingConfig:
    """The defaults train the shipped model."""

    examples_per_sample: int = 2
    negatives_per_positive: float = 0.25
    coarse: RefinementConfig = RefinementConfig(WindowSpec(40, 1.8), (128, 64), 6, 2.0)
    fine: RefinementConfig = RefinementConfig(WindowSpec(48, 1.25), (224, 128), 16, 2.0)


def train_head_model(
    samples_directory: Path, config: HeadTrainingConfig, seed: int
) -> HeadPoseModel:
    """Train on the output of `generate_head_shards`, and keep checkpoints in its `stages`."""
    directory = samples_directory / shards.HEAD_SAMPLES_DIRECTORY
    paths = shards.list_head_shards(directory)
    if seed < 0:
        raise InputError(f"seed is {seed}; it must not be negative")
    backgrounds = np.concatenate([np.load(path) for path in paths[shards.BACKGROUNDS]])
    sizes = [path.stat().st_size for split_paths in paths.values() for path in split_paths]
    history: list[object] = [seed, sizes, config.examples_per_sample, config.negatives_per_positive]

    def augment_shards(splits: tuple[str, str], negative_ratio: float) -> list[Example]:
        rng = np.random.default_rng([seed, 0, shards.SPLITS.index(splits[0])])
        augmenter, examples = Augmenter(backgrounds, rng), []
        for path in tqdm([path for split in splits for path in paths[split]], "augmenting"):
            samples = np.load(path)
            for sample in list(samples) * config.examples_per_sample:
                examples.append(
                    augmenter.make_positive(sample, samples[rng.integers(len(samples))])
                )
                if rng.random() < negative_ratio:
                    examples.append(augmenter.make_negative(sample))
        return examples

    @functools.cache
    def get_examples() -> list[Example]:
        return augment_shards((shards.RENDERS, shards.PHOTOS), config.negatives_per_positive)

    def fit_or_resume(
        name: str,
        settings: object,
        component_type: type[_Component],
        fit: Callable[[np.random.Generator], _Component],
    ) -> _Component:
        history.append(settings)
        digest = hashlib.sha256(repr(history).encode()).hexdigest()[:12]
        path = directory / "stages" / f"{name}-{digest}.npz"
        if not path.exists():
            save_component(fit(np.random.default_rng([seed, len(history)])), path, HEAD_FORMAT)
        component: _Component = read_component(component_type, path, HEAD_FORMAT)
        return component

    coarse = fit_or_resume(
        "coarse",
        astuple(config.coarse),
        RefinementStage,
        lambda rng: fit_coarse_stage(config.coarse, get_examples(), rng),
    )
    fine = fit_or_resume(
        "fine",
        astuple(config.fine),
        RefinementStage,
        lambda rng: fit_fine_stage(config.fine, get_examples(), coarse, rng),
    )
    get_examples.cache_clear()
    voting_splits = shards.VOTING_RENDERS, shards.VOTING_PHOTOS
    voting = fit_or_resume(
        "voting",
        (),
        HeadVotingForests,
        lambda rng: fit_voting_forests(coarse, fine, augment_shards(voting_splits, 0), rng),
    )
    return HeadPoseModel(coarse, fine, voting)
