"""Model training from sample shards. Each stage is checkpointed, so an interrupted run resumes."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import is_dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from gaze_ros.errors import InputError
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.parallel import Workers
from gaze_ros.training.augmentation.pipeline import AugmentationConfig, augment_shards
from gaze_ros.training.augmentation.socket_shading import shade_sockets
from gaze_ros.training.augmentation.verifier_crops import sample_verifier_crops
from gaze_ros.training.config import EncoderConfig, StageConfig, TrainingConfig
from gaze_ros.training.dataset.samples import list_shards
from gaze_ros.training.dataset.shards import SHARD_SIZE
from gaze_ros.training.encoder.examples import ENCODER_EXAMPLE, create_encoder_examples
from gaze_ros.training.feature_sampling import compute_mean_state
from gaze_ros.training.fit_cascade import (
    apply_depth_stage_batch,
    apply_stage_batch,
    fit_depth_stage,
    fit_stage,
)
from gaze_ros.training.fit_verifier import balance_misaligned_samples, fit_verification_stage
from gaze_ros.training.fit_voting_forest import (
    calibrate_covariance,
    fit_eye_quality_stage,
    fit_voting_forest,
)
from gaze_ros.trees.boosting import BoostingConfig
from gaze_ros.type_aliases import FloatArray, RecordArray
from gaze_ros.vision.regression import state
from gaze_ros.vision.regression.cascade import Stage, compute_confidence
from gaze_ros.vision.regression.encoder import Encoder
from gaze_ros.vision.regression.eye_analysis import EyeAnalyzer, create_eye_analyzer
from gaze_ros.vision.regression.face_fit import PERTURBATIONS
from gaze_ros.vision.regression.features import ANCHOR_BOTH_EYES
from gaze_ros.vision.regression.model import Model
from gaze_ros.vision.regression.model_file import (
    GAZE_FORMAT,
    FileFormat,
    read_component,
    write_component,
)
from gaze_ros.vision.regression.voting import VotingForest

_Component = TypeVar("_Component", Stage, Encoder, VotingForest)

_DETECTED = AugmentationConfig(
    detector_error_probability=0.5, illumination_variation=0.35, occlusion_probability=0.06
)
_TRACKED = AugmentationConfig(
    detector_error_probability=0.05,
    degradation_strength=0.7,
    full_resolution_probability=0.65,
    occlusion_probability=0.03,
)
_CLEAN = AugmentationConfig(
    detector_error_probability=0.05,
    depth_probability=0.5,
    degradation_strength=0.7,
    illumination_variation=0.1,
)
_WITH_DEPTH = replace(_CLEAN, depth_probability=1.0, illumination_variation=0.15)
"""With stronger degradation, the stage would prefer coarse depth to accurate color features."""
_MIXED = AugmentationConfig(
    detector_error_probability=0.05, depth_probability=0.5, illumination_variation=0.35
)
_DEGRADED = AugmentationConfig(
    detector_error_probability=0.1,
    depth_probability=0.3,
    degradation_strength=1.8,
    full_resolution_probability=0.3,
)
_OCCLUDED = replace(_CLEAN, occlusion_probability=1.0, detector_error_probability=0.5)
"""From a detector's initialization the cascade more often converges on the brows.

The eye quality stage must learn to detect that.
"""
_PARTLY_OCCLUDED = replace(_CLEAN, occlusion_probability=0.33)
_MILD = AugmentationConfig(
    detector_error_probability=0.03,
    degradation_strength=0.6,
    full_resolution_probability=0.7,
    illumination_variation=0.2,
    occlusion_probability=0.02,
)
_ADVERSE = AugmentationConfig(
    detector_error_probability=0.05,
    degradation_strength=0.9,
    full_resolution_probability=0.55,
    illumination_variation=0.35,
    occlusion_probability=0.1,
    adverse=True,
)
_VOTING_AUGMENTATIONS = [replace(config, depth_probability=0.5) for config in (_MILD, _ADVERSE)]
_SHARDS_PER_CHUNK = 32
_VALIDATION_FRACTION = 0.15
"""Shards withheld from the cascade, so that the forest and depth stages fit its test errors."""
_MAX_VOTING_ROWS = 1_500_000
_CALIBRATION_PERTURBATION_COUNT = 2
"""Matches inference, which averages over a still image's hypotheses or a track's frames."""


def train_model(
    sample_directory: Path,
    asset_directory: Path,
    config: TrainingConfig,
    seed: int,
    workers: Workers | None = None,
) -> Model:
    """Fit every component of a model.

    Args:
        sample_directory: The output of `generate_shards`. Checkpoints go in its `stages` directory.
        asset_directory: The directory that `fetch_training_assets` filled.
        config: The configuration of each component.
        seed: A non-negative random seed.
        workers: The processes for data augmentation, by default one per core. The result does not
            depend on them.
    """
    if config.encoder and not find_spec("torch"):
        raise InputError(
            "training the encoder needs PyTorch: pip install torch, or use `--preset anchored`"
        )
    stage_count = len(config.face_stages) + len(config.eye_stages) + len(config.depth_stages) + 2
    stage_count += bool(config.eye_quality_stage) + bool(config.encoder)
    with tqdm(total=stage_count, unit="stage", desc="training") as progress:
        return _Trainer(sample_directory, asset_directory, config, seed, workers, progress).run()


def save_component(
    component: tuple[Any, ...], path: Path, file_format: FileFormat = GAZE_FORMAT
) -> None:
    """Write a model, stage or voting forest to the .npz file `path`, atomically."""
    with write_atomically(path) as partial_path, partial_path.open("wb") as file:
        write_component(component, file, file_format)


def _list_values(config: Any) -> Any:
    """Return the field values of a nested `config`, without the names of its types and fields."""
    values = vars(config).values() if is_dataclass(config) else config
    return [_list_values(value) for value in values] if isinstance(values, Iterable) else values


class _Trainer:
    def __init__(
        self,
        sample_directory: Path,
        asset_directory: Path,
        config: TrainingConfig,
        seed: int,
        workers: Workers | None,
        progress: tqdm[Any],
    ) -> None:
        shards = list_shards(sample_directory, "train")
        self._calibration_shards = list_shards(sample_directory, "held_out")
        if not shards or not self._calibration_shards:
            raise InputError(
                f"{sample_directory} contains no sample shards: generate them with `gaze-ros synth`"
            )
        if seed < 0:
            raise InputError(f"seed must be non-negative, got {seed}")
        training_count = len(shards) - int(len(shards) * _VALIDATION_FRACTION)
        self._training_shards = shards[:training_count]
        self._validation_shards = shards[training_count:] or shards
        self._training_portraits = list_shards(sample_directory, "redirected")
        self._validation_portraits = list_shards(sample_directory, "reserved_redirected")
        self._training_textured = list_shards(sample_directory, "textured")
        self._validation_textured = list_shards(sample_directory, "reserved_textured")
        self._calibration_shards += list_shards(sample_directory, "calibration_textured")
        self._calibration_portraits = list_shards(sample_directory, "untouched")
        self._calibration_portraits += list_shards(sample_directory, "calibration_redirected")
        self._asset_directory = asset_directory
        self._config = config
        self._seed = seed
        self._progress = progress
        self._workers = workers
        self._checkpoint_directory = sample_directory / "stages"
        sizes = [
            path.stat().st_size
            for path in shards + self._training_portraits + self._training_textured
        ]
        self._history: list[object] = [(seed, config.face_sample_count, sizes)]
        first_states = np.load(shards[0], mmap_mode="r")["state"]
        frontal_indices = np.argsort(np.abs(first_states[:, state.HEAD]).sum(axis=1))[
            : len(first_states) // 5 + 1
        ]
        self._mean_shape = compute_mean_state(
            np.array(first_states[frontal_indices]), ANCHOR_BOTH_EYES
        )
        self._face_stages: list[Stage] = []
        self._eye_stages: list[Stage] = []
        self._depth_stages: list[Stage] = []

    def run(self) -> Model:
        config = self._config
        max_shard_count = max(config.face_sample_count // SHARD_SIZE, 1)
        face_shards = (
            self._training_shards[:max_shard_count]
            + self._training_portraits[: max_shard_count // 3]
        )
        for stage in config.face_stages:
            fit = partial(self._fit_stage, stage, face_shards, _DETECTED)
            self._face_stages.append(self._load_or_fit("face", stage, Stage, fit))
        verification_stage = self._load_or_fit(
            "check", config.verification_stage, Stage, self._fit_verification_stage
        )
        for stage in config.eye_stages:
            fit = partial(
                self._fit_stage, stage, self._training_shards + self._training_portraits, _TRACKED
            )
            self._eye_stages.append(self._load_or_fit("eye", stage, Stage, fit))
        for boosting in config.depth_stages:
            fit = partial(self._fit_depth_stage, boosting)
            self._depth_stages.append(self._load_or_fit("depth", boosting, Stage, fit))
        quality_stage = encoder = None
        if config.eye_quality_stage:
            fit = partial(self._fit_eye_quality_stage, config.eye_quality_stage)
            quality_stage = self._load_or_fit("doubt", config.eye_quality_stage, Stage, fit)
        if config.encoder:
            fit_encoder = partial(self._fit_encoder, config.encoder)
            encoder = self._load_or_fit("encoder", config.encoder, Encoder, fit_encoder)
        analyzer = create_eye_analyzer(quality_stage, encoder)
        fit_forest = partial(self._fit_voting_forest, verification_stage, analyzer)
        voting_forest = self._load_or_fit("voter", config.voting_forest, VotingForest, fit_forest)
        face, eye, depth = map(tuple, (self._face_stages, self._eye_stages, self._depth_stages))
        return Model(
            self._mean_shape,
            face,
            verification_stage,
            eye,
            depth,
            quality_stage,
            encoder,
            voting_forest,
        )

    def _load_or_fit(
        self,
        name: str,
        config: object,
        component_type: type[_Component],
        fit: Callable[[Generator], _Component],
    ) -> _Component:
        """Load a component's checkpoint, after fitting it if none matches the config history."""
        self._progress.set_postfix_str(name)
        self._history.append(_list_values(config))
        path = self._get_checkpoint_path(name, ".npz")
        if not path.exists():
            save_component(fit(np.random.default_rng([self._seed, len(self._history)])), path)
        self._progress.update()
        component: _Component = read_component(component_type, path)
        return component

    def _get_checkpoint_path(self, name: str, suffix: str) -> Path:
        digest = hashlib.sha256(repr(self._history).encode()).hexdigest()[:12]
        return self._checkpoint_directory / f"{name}-{digest}{suffix}"

    def _fit_stage(
        self,
        config: StageConfig,
        shards: list[Path],
        augmentation: AugmentationConfig,
        rng: Generator,
    ) -> Stage:
        """Fit a cascade stage on a new random augmentation of `shards`."""
        samples = self._augment(shards, augmentation, rng)
        return fit_stage(config, samples, self._estimate_states(samples), rng)

    def _estimate_states(self, samples: RecordArray) -> FloatArray:
        """Return one state per sample, after all stages fitted so far."""
        hypotheses = self._apply_face_stages(samples, 1)
        self._refine_hypotheses(samples, hypotheses)
        return hypotheses.reshape(-1, state.STATE_ROWS, 2)

    def _apply_face_stages(self, samples: RecordArray, perturbation_count: int) -> FloatArray:
        """Return `perturbation_count` hypotheses per sample, after the face stages."""
        initial_eyes = (
            samples["eyes"] + perturbation for perturbation in PERTURBATIONS[:perturbation_count]
        )
        hypotheses = np.stack(
            [state.initialize_states(self._mean_shape, eyes) for eyes in initial_eyes], axis=1
        )
        for stage in self._face_stages:
            apply_stage_batch(stage, samples, hypotheses)
        return hypotheses

    def _refine_hypotheses(self, samples: RecordArray, hypotheses: FloatArray) -> None:
        for stage in self._eye_stages:
            apply_stage_batch(stage, samples, hypotheses)
        for stage in self._depth_stages:
            apply_depth_stage_batch(stage, samples, hypotheses)

    def _augment(
        self, shards: Sequence[Path], config: AugmentationConfig, rng: Generator
    ) -> RecordArray:
        return augment_shards(shards, config, rng, self._workers)

    def _augment_portraits(
        self, shards: Sequence[Path], augmentations: Sequence[AugmentationConfig], rng: Generator
    ) -> list[RecordArray]:
        return [
            self._augment(shards, replace(augmentation, depth_probability=0), rng)
            for augmentation in augmentations
        ]

    def _augment_split(
        self,
        renders: Sequence[Path],
        portraits: Sequence[Path],
        augmentations: Sequence[AugmentationConfig],
        rng: Generator,
    ) -> RecordArray:
        """Augment the shards once per configuration, so that `sigma` fits each."""
        rendered = [self._augment(renders, augmentation, rng) for augmentation in augmentations]
        return np.concatenate(rendered + self._augment_portraits(portraits, augmentations, rng))

    def _augment_validation_split(
        self, augmentations: Sequence[AugmentationConfig], rng: Generator
    ) -> RecordArray:
        renders = self._validation_shards + self._validation_textured
        return self._augment_split(renders, self._validation_portraits, augmentations, rng)

    def _fit_verification_stage(self, rng: Generator) -> Stage:
        rendered = self._augment(self._validation_shards, _DETECTED, rng)
        shards = (
            self._validation_shards + self._training_portraits[: len(self._validation_shards) // 2]
        )
        occluded = self._augment(shards, replace(_DETECTED, occlusion_probability=1.0), rng)
        occluded = balance_misaligned_samples(occluded, self._estimate_states(occluded), rng)
        samples = np.concatenate(
            [
                rendered,
                occluded,
                sample_verifier_crops(self._asset_directory, 2 * len(rendered), rng),
            ]
        )
        return fit_verification_stage(
            self._config.verification_stage, samples, self._estimate_states(samples), rng
        )

    def _fit_depth_stage(self, boosting: BoostingConfig, rng: Generator) -> Stage:
        samples = self._augment(self._validation_shards * 2, _WITH_DEPTH, rng)
        return fit_depth_stage(boosting, samples, self._estimate_states(samples), rng)

    def _fit_eye_quality_stage(self, config: StageConfig, rng: Generator) -> Stage:
        """Fit the eye quality stage.

        The validation subjects are too few to show which real eyes are difficult, so the training
        portraits are added.
        """
        validation_samples = self._augment_validation_split(
            [_CLEAN, _MIXED, _DEGRADED, _OCCLUDED], rng
        )
        portrait_samples = self._augment_portraits(
            self._training_portraits, [_PARTLY_OCCLUDED], rng
        )
        samples = np.concatenate([validation_samples, *portrait_samples])
        states = self._estimate_states(samples)
        shade_sockets(samples, rng)
        return fit_eye_quality_stage(config, samples, states, rng)

    def _fit_encoder(self, config: EncoderConfig, rng: Generator) -> Encoder:
        """Fit the encoder on an equal fraction of the renders, textured renders and portraits."""
        from gaze_ros.training.encoder.fitting import fit_encoder

        splits = (self._training_shards, self._training_textured, self._training_portraits)
        fraction = min(config.max_sample_count / SHARD_SIZE / sum(map(len, splits)), 1.0)
        shards = [path for paths in splits for path in paths[: math.ceil(fraction * len(paths))]]
        examples = np.empty(2 * SHARD_SIZE * len(shards), ENCODER_EXAMPLE)
        count = 0
        for start in range(0, len(shards), _SHARDS_PER_CHUNK):
            for augmentation in (_MILD, _ADVERSE):
                samples = self._augment(
                    shards[start : start + _SHARDS_PER_CHUNK], augmentation, rng
                )
                chunk = create_encoder_examples(samples, self._estimate_states(samples))
                examples[count : count + len(chunk)] = chunk
                count += len(chunk)
        checkpoint_path = self._get_checkpoint_path("encoder", ".pt")
        return fit_encoder(config, examples[:count], int(rng.integers(2**31)), checkpoint_path)

    def _fit_voting_forest(
        self,
        verification_stage: Stage,
        analyzer: EyeAnalyzer,
        rng: Generator,
    ) -> VotingForest:
        config = self._config.voting_forest
        if self._config.eye_stages:
            samples = self._augment_validation_split(_VOTING_AUGMENTATIONS, rng)
        else:
            max_shard_count = max(_MAX_VOTING_ROWS // config.patch_count // SHARD_SIZE, 1)
            samples = self._augment(self._training_shards[:max_shard_count], _MIXED, rng)
        voting_forest = fit_voting_forest(
            config, analyzer, samples, self._estimate_states(samples), rng
        )
        calibration_samples = self._augment_split(
            self._calibration_shards, self._calibration_portraits, _VOTING_AUGMENTATIONS, rng
        )
        hypotheses = self._apply_face_stages(calibration_samples, _CALIBRATION_PERTURBATION_COUNT)
        confidences = [
            compute_confidence(verification_stage, *arguments)
            for arguments in zip(calibration_samples["crop"], hypotheses, strict=True)
        ]
        self._refine_hypotheses(calibration_samples, hypotheses)
        return calibrate_covariance(
            voting_forest, analyzer, calibration_samples, hypotheses, confidences
        )
