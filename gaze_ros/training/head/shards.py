"""Generate the head stage's samples as shards. An interrupted run resumes."""

from __future__ import annotations

import functools
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gaze_ros.errors import InputError
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.parallel import Workers
from gaze_ros.synthesis.people.head_model import load_head_model
from gaze_ros.synthesis.people.person import load_population
from gaze_ros.training.dataset.samples import list_shards
from gaze_ros.training.dataset.shards import SHARD_SIZE, reserve_directory
from gaze_ros.training.head.backgrounds import make_backgrounds
from gaze_ros.training.head.photo_labels import (
    label_photo,
    list_congress_photos,
    list_london_photos,
)
from gaze_ros.training.head.photo_samples import make_photo_samples
from gaze_ros.training.head.renders import HeadSampleRenderer
from gaze_ros.training.head.samples import HEAD_SAMPLE
from gaze_ros.type_aliases import (
    RecordArray,
)
from gaze_ros.vision.detection.detectors import create_detector
from gaze_ros.vision.estimator import GazeEstimator
from gaze_ros.vision.head.model_file import load_head_pose_model

HEAD_SAMPLES_DIRECTORY = "head"
RENDERS, VOTING_RENDERS, PHOTOS, VOTING_PHOTOS, BACKGROUNDS = SPLITS = (
    "renders",
    "voting_renders",
    "photos",
    "voting_photos",
    "backgrounds",
)
"""File name prefixes. The forests learn from samples that the refinement stages have not seen."""

_PHOTOS_PER_SHARD = 200
_VOTING_FRACTION = 0.1
_BACKGROUND_FRACTION = 0.07
_VOTING_PERIOD = 8
"""One in this many photographed people is in the voting split."""
_SAMPLES_PER_LONDON_VIEW, _SAMPLES_PER_PORTRAIT = 6, 3


def generate_head_shards(
    output_directory: Path, assets: Path, count: int, seed: int, workers: Workers
) -> None:
    """Write `count` renders, and the photographs and backgrounds in `assets`, as shards.

    They go to `HEAD_SAMPLES_DIRECTORY` under `output_directory`. Held-out people are left out.
    """
    load_head_model(assets)
    reserve_directory(output_directory, seed)
    sizes = {
        RENDERS: count,
        VOTING_RENDERS: max(int(count * _VOTING_FRACTION), min(count, 100)),
        BACKGROUNDS: max(int(count * _BACKGROUND_FRACTION), 10),
    }
    shards: list[tuple[str, int, int | list[Path]]] = [
        (split, index, min(SHARD_SIZE, size - start))
        for split, size in sizes.items()
        for index, start in enumerate(range(0, size, SHARD_SIZE))
    ]
    for split in (PHOTOS, VOTING_PHOTOS):
        paths = _list_photos(assets.absolute(), split)
        starts = enumerate(range(0, len(paths), _PHOTOS_PER_SHARD))
        shards += [
            (split, index, paths[start : start + _PHOTOS_PER_SHARD]) for index, start in starts
        ]
    tasks = []
    for split, index, content in shards:
        path = output_directory.absolute() / HEAD_SAMPLES_DIRECTORY / f"{split}-{index:05}.npy"
        is_complete = path.exists() and (
            not isinstance(content, int) or len(np.load(path, mmap_mode="r")) >= content
        )
        if not is_complete:
            tasks.append(
                (path, assets.absolute(), split, content, [seed, SPLITS.index(split), index])
            )
    results = workers.map(_write_shard, tasks)
    for _ in tqdm(
        results, "head samples", len(shards), initial=len(shards) - len(tasks), unit="shard"
    ):
        pass


def list_head_shards(directory: Path) -> dict[str, list[Path]]:
    """Return the shards in `directory` by split. Raises `InputError` if a required one is empty."""
    paths = {split: list_shards(directory, split) for split in SPLITS}
    for split in (RENDERS, VOTING_RENDERS, BACKGROUNDS):
        if not paths[split]:
            raise InputError(f"{directory} has no {split}: run `gaze-ros synth --head` first")
    return paths


def _list_photos(assets: Path, split: str) -> list[Path]:
    people = list_london_photos(assets, held_out=False)
    people += [[path] for path in list_congress_photos(assets, held_out=False)]
    return [
        path
        for index, paths in enumerate(people)
        if (index % _VOTING_PERIOD == _VOTING_PERIOD - 1) == (split == VOTING_PHOTOS)
        for path in paths
    ]


@functools.cache
def _load_renderer(assets: Path) -> HeadSampleRenderer:
    return HeadSampleRenderer(load_population(assets, held_out=False))


def _write_shard(
    path: Path, assets: Path, split: str, content: int | list[Path], seed: list[int]
) -> None:
    """`content` is the number of samples to generate, or the photographs to convert."""
    rng = np.random.default_rng(seed)
    if not isinstance(content, int):
        samples = _convert_photos(content, assets, rng)
    elif split == BACKGROUNDS:
        samples = make_backgrounds(assets, create_detector("auto"), content, rng)
    else:
        samples = _load_renderer(assets).render_samples(content, rng)
    with write_atomically(path) as partial_path, partial_path.open("wb") as file:
        np.save(file, samples)


def _convert_photos(paths: list[Path], assets: Path, rng: np.random.Generator) -> RecordArray:
    head, model, estimator = load_head_model(assets), load_head_pose_model(), GazeEstimator()
    samples = [np.zeros(0, HEAD_SAMPLE)]
    for path in paths:
        if photo := label_photo(path, model, estimator):
            count = _SAMPLES_PER_PORTRAIT if photo.alpha is None else _SAMPLES_PER_LONDON_VIEW
            samples.append(make_photo_samples(photo, head, count, rng))
    return np.concatenate(samples)
