"""Readers for public, labelled datasets of real faces."""

from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name

from gaze_ros.evaluation.config import DATASETS
from gaze_ros.evaluation.datasets.bioid import read_bioid
from gaze_ros.evaluation.datasets.biwi import read_biwi
from gaze_ros.evaluation.datasets.cleardepth import read_cleardepth
from gaze_ros.evaluation.datasets.columbia import read_columbia
from gaze_ros.evaluation.datasets.eyediap import read_eyediap
from gaze_ros.evaluation.datasets.labelled_image import LabelledImage
from gaze_ros.evaluation.datasets.mpiifacegaze import read_mpiifacegaze
from gaze_ros.evaluation.datasets.mpiigaze import read_mpiigaze

__all__ = [
    "LabelledImage",
    "read_bioid",
    "read_biwi",
    "read_cleardepth",
    "read_columbia",
    "read_dataset",
    "read_eyediap",
    "read_mpiifacegaze",
    "read_mpiigaze",
]


def read_dataset(name: str, directory: Path) -> Iterator[LabelledImage]:
    """Yield the images in `directory` with the reader for `name`, a key of `DATASETS`."""
    return resolve_name(f"{__name__}:{DATASETS[name]}")(directory)
