"""Occlusion flags and `sigma` on real faces with one or both eyes synthetically occluded."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from gaze_ros import GazeEstimator
from gaze_ros.evaluation.datasets import LabelledImage, read_columbia
from gaze_ros.evaluation.scoring.metrics import compute_metrics
from gaze_ros.evaluation.still_images import predict_images, score_images
from gaze_ros.type_aliases import (
    FloatArray,
    ImageArray,
)

OCCLUDER_SIZE_PX = (100, 64)
"""About 45 by 29 mm on Columbia's strips."""

Occluder = Callable[[FloatArray], FloatArray]


def create_occluders(data_directory: Path) -> dict[str, Occluder]:
    """Return occluder textures by name. Training uses similar ones, except the photographs."""
    photographs = sorted((data_directory / "no_faces").glob("*.jpg"))
    rng = np.random.default_rng(0)

    def sample_photograph(image: ImageArray) -> FloatArray:
        path = photographs[rng.integers(len(photographs))]
        return cv2.resize(cv2.imread(str(path)), image.shape[1::-1])

    return {
        "black": lambda image: np.full_like(image, 15),
        "skin-colored": lambda image: np.full_like(image, np.median(image)),
        "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 22),
        "a photograph": sample_photograph,
    }


def occlude_eyes(
    labelled_images: Sequence[LabelledImage], occluder: Occluder, eye_count: int
) -> Iterator[LabelledImage]:
    """Yield each image with an elliptical occluder over `eye_count` eyes."""
    for index, labelled_image in enumerate(labelled_images):
        image = labelled_image.image.copy()
        mask = np.zeros(labelled_image.image.shape[:2], np.uint8)
        for eye in np.roll(labelled_image.eyes, index, axis=0)[:eye_count]:
            cv2.ellipse(mask, (eye.tolist(), OCCLUDER_SIZE_PX, 0), 1, -1)
        image[mask > 0] = occluder(image)[mask > 0]
        yield replace(labelled_image, image=image)


def report_occluded(estimator: GazeEstimator, data_directory: Path) -> None:
    """Print the flagged fraction and the error for each occluder."""
    labelled_images = list(read_columbia(data_directory / "columbia"))[::8]
    for name, occluder in create_occluders(data_directory).items():
        one_eye, both_eyes = (
            compute_metrics(
                score_images(
                    predict_images(occlude_eyes(labelled_images, occluder, eye_count), estimator)
                )
            )
            for eye_count in (1, 2)
        )
        print(
            f"Covered, {name}, n = {len(labelled_images)}: "
            f"both eyes flagged {1 - both_eyes['eyes_seen']:.1%}; "
            f"one eye flagged {1 - one_eye['eyes_seen']:.1%}, "
            f"mean {one_eye['mean_error_deg']:.2f}, "
            f"within sigma {one_eye['sigma']['within']:.1%}"
        )
