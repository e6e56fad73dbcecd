"""Parallel, resumable generation of a training set as shard files."""

from __future__ import annotations

import functools
import json
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gaze_ros.errors import InputError
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.parallel import Workers
from gaze_ros.synthesis.people.person import Population, load_population
from gaze_ros.synthesis.rendering.renderer import Renderer
from gaze_ros.training.dataset.portrait_samples import (
    create_redirected_samples,
    create_unmodified_samples,
)
from gaze_ros.training.dataset.portrait_subjects import sample_portrait_subject
from gaze_ros.training.dataset.portraits import (
    Portrait,
    PortraitSplit,
    list_portraits,
    load_portraits,
)
from gaze_ros.training.dataset.samples import render_samples

SHARD_SIZE = 1000
_SPLIT_FRACTIONS = {
    "train": 1.0,
    "held_out": 0.04,
    "redirected": 0.36,
    "reserved_redirected": 0.04,
    "untouched": 0.04,
    "textured": 1.0,
    "reserved_textured": 0.08,
    "calibration_redirected": 0.04,
    "calibration_textured": 0.04,
}
"""Size of each split relative to `train`.

The names are file names, and their order sets the seeds.
"""
_PORTRAIT_SPLITS = {
    "redirected": PortraitSplit.TRAINING,
    "reserved_redirected": PortraitSplit.VALIDATION,
    "untouched": PortraitSplit.CALIBRATION,
    "textured": PortraitSplit.TRAINING,
    "reserved_textured": PortraitSplit.VALIDATION,
    "calibration_redirected": PortraitSplit.CALIBRATION,
    "calibration_textured": PortraitSplit.CALIBRATION,
}


def generate_shards(
    output_directory: Path,
    asset_directory: Path,
    count: int,
    seed: int,
    workers: Workers | None = None,
) -> None:
    """Write the missing shards of every split.

    Args:
        output_directory: The directory for the shards. It must not contain shards of another seed.
        asset_directory: The directory with the head model and, optionally, portraits.
        count: The number of rendered training samples. Other splits are sized in proportion.
        seed: The random seed.
        workers: The processes to use, by default one per core.
    """
    _get_renderer(asset_directory, held_out=True)
    reserve_directory(output_directory, seed)
    split_sizes = {
        split: max(int(count * fraction), min(count, 200))
        for split, fraction in _SPLIT_FRACTIONS.items()
        if split not in _PORTRAIT_SPLITS or list_portraits(asset_directory, _PORTRAIT_SPLITS[split])
    }
    shards = [
        (split, index, min(SHARD_SIZE, total - start))
        for split, total in reversed(split_sizes.items())
        for index, start in enumerate(range(0, total, SHARD_SIZE))
    ]
    missing = [
        shard
        for shard in shards
        if _count_samples(_get_shard_path(output_directory, *shard[:2])) < shard[2]
    ]
    total, remaining = (sum(size for *_, size in group) for group in (shards, missing))
    tasks = [
        (output_directory.absolute(), asset_directory.absolute(), seed, *shard) for shard in missing
    ]
    with tqdm(total=total, initial=total - remaining, unit="sample", desc="rendering") as progress:
        for size in (workers or Workers()).map(_render_shard, tasks):
            progress.update(size)


def reserve_directory(output_directory: Path, seed: int) -> None:
    """Record `seed` in `output_directory`, or raise InputError if it has a different seed."""
    output_directory.mkdir(parents=True, exist_ok=True)
    metadata_path = output_directory / "synth.json"
    if not metadata_path.exists():
        metadata_path.write_text(json.dumps({"seed": seed}))
    elif (stored_seed := json.loads(metadata_path.read_text())["seed"]) != seed:
        raise InputError(
            f"{output_directory} contains samples of seed {stored_seed}, not {seed}: "
            "use another directory"
        )


def _get_shard_path(output_directory: Path, split: str, index: int) -> Path:
    return output_directory / f"{split}-{index:05}.npy"


def _count_samples(path: Path) -> int:
    return len(np.load(path, mmap_mode="r")) if path.exists() else 0


@functools.cache
def _get_renderer(asset_directory: Path, held_out: bool) -> tuple[Population, Renderer]:
    population = load_population(asset_directory, held_out)
    return population, Renderer(population.head)


@functools.cache
def _get_portraits(asset_directory: Path, split: str) -> list[Portrait]:
    return load_portraits(asset_directory, _PORTRAIT_SPLITS[split])


def _render_shard(
    output_directory: Path, asset_directory: Path, seed: int, split: str, index: int, size: int
) -> int:
    rng = np.random.default_rng([seed, list(_SPLIT_FRACTIONS).index(split), index])
    if split.endswith("textured"):
        population, renderer = _get_renderer(asset_directory, held_out=True)
        portraits = _get_portraits(asset_directory, split)
        sample_subject = functools.partial(sample_portrait_subject, portraits, population.head)
        samples = render_samples(population, renderer, size, rng, sample_subject)
    elif split in _PORTRAIT_SPLITS:
        create_samples = (
            create_unmodified_samples if split == "untouched" else create_redirected_samples
        )
        samples = create_samples(_get_portraits(asset_directory, split), size, rng)
    else:
        samples = render_samples(*_get_renderer(asset_directory, split == "held_out"), size, rng)
    with (
        write_atomically(_get_shard_path(output_directory, split, index)) as temporary_path,
        temporary_path.open("wb") as file,
    ):
        np.save(file, samples)
    return size
