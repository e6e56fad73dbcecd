"""Compare two models on all real gaze datasets, with a paired bootstrap over people.

Usage: python benchmarks/compare_models.py BASELINE.npz [CANDIDATE.npz] [--stride N]

The candidate defaults to the shipped model. Keep it only if the pooled interval is below zero.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from gaze_ros import EstimatorConfig, GazeEstimator
from gaze_ros.evaluation.datasets import (
    LabelledImage,
    read_cleardepth,
    read_columbia,
    read_mpiigaze,
)
from gaze_ros.evaluation.scoring.bootstrap import Bootstrap
from gaze_ros.evaluation.summary import format_with_interval
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.paths import get_data_directory
from gaze_ros.type_aliases import FloatArray

READERS = {"mpiigaze": read_mpiigaze, "columbia": read_columbia, "cleardepth": read_cleardepth}


def read_images(name: str, stride: int) -> Iterator[LabelledImage]:
    """Yield every `stride`th image of the dataset `name`, a key of `READERS`."""
    return islice(READERS[name](get_data_directory() / "data" / name), 0, None, stride)


def compute_error(estimator: GazeEstimator, labelled: LabelledImage) -> float:
    """Return the largest face's gaze error in degrees, or NaN without a face."""
    faces = estimator.estimate(labelled.image, labelled.depth, labelled.camera, labelled.eyes)
    return float(compute_angle(faces[0].gaze, labelled.gaze)) if faces else np.nan


def format_comparison(errors: FloatArray, people: list[str]) -> str:
    """Describe (N, 2) baseline and candidate `errors`, on the images with both results."""
    is_paired = np.isfinite(errors).all(axis=1)
    baseline, candidate = errors[is_paired].T
    differences = candidate - baseline
    interval = Bootstrap(differences, np.array(people)[is_paired]).compute_mean_interval()
    return (
        f"baseline {baseline.mean():.2f}°, candidate {candidate.mean():.2f}°, "
        f"difference {format_with_interval(differences.mean(), interval)}; "
        f"{len(set(people))} people, {is_paired.sum()} of {len(errors)} images"
    )


def main() -> None:
    """Print the comparison for each dataset, and pooled."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("candidate", type=Path, nargs="?")
    parser.add_argument("--stride", type=int, default=1, help="use every Nth image")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    estimators = [
        GazeEstimator(EstimatorConfig(model=path)) for path in (args.baseline, args.candidate)
    ]
    errors = []
    people = []
    for name in READERS:
        start = len(errors)
        for labelled in read_images(name, args.stride):
            errors.append([compute_error(estimator, labelled) for estimator in estimators])
            people.append(f"{name}/{labelled.person}")
        print(f"{name}:", format_comparison(np.array(errors[start:]), people[start:]))
    print("pooled:", format_comparison(np.array(errors), people))


if __name__ == "__main__":
    main()
