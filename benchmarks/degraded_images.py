"""The coverage of `sigma` on real faces under motion blur, and with an eye at the image border."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from gaze_ros import GazeEstimator
from gaze_ros.evaluation.datasets import LabelledImage, read_columbia, read_mpiigaze
from gaze_ros.evaluation.scoring.metrics import compute_metrics
from gaze_ros.evaluation.still_images import predict_images, score_images
from gaze_ros.training.augmentation.adverse_conditions import apply_motion_blur
from gaze_ros.vision.regression.state import EYE_DISTANCE_MM

_STRIDE = 16


def blur_image(labelled: LabelledImage, length_mm: float, angle_deg: float) -> LabelledImage:
    """Return `labelled` with linear motion blur of `length_mm` at the face."""
    pixels_per_mm = np.linalg.norm(labelled.eyes[1] - labelled.eyes[0]) / EYE_DISTANCE_MM
    image = apply_motion_blur(labelled.image, length_mm * pixels_per_mm, np.radians(angle_deg))
    return replace(labelled, image=image)


def cut_image(labelled: LabelledImage, axis: int) -> LabelledImage:
    """End the image just past the image-right eye's center (`axis` 0) or the lower eye's (1)."""
    end = int(labelled.eyes[:, axis].max()) + 2
    image = labelled.image[:end] if axis else labelled.image[:, :end]
    return replace(labelled, image=image)


DEGRADATIONS = {
    "10 mm horizontal blur": lambda labelled: blur_image(labelled, 10, 0),
    "20 mm horizontal blur": lambda labelled: blur_image(labelled, 20, 0),
    "10 mm vertical blur": lambda labelled: blur_image(labelled, 10, 90),
    "border through one eye": lambda labelled: cut_image(labelled, 0),
    "border through both eyes": lambda labelled: cut_image(labelled, 1),
}


def report_degraded(estimator: GazeEstimator, data_directory: Path) -> None:
    """Print the error and the coverage for each degradation, on Columbia and MPIIGaze together."""
    images = [
        *islice(read_columbia(data_directory / "columbia"), 0, None, _STRIDE),
        *islice(read_mpiigaze(data_directory / "mpiigaze"), 0, None, _STRIDE),
    ]
    for name, degrade in DEGRADATIONS.items():
        metrics = compute_metrics(score_images(predict_images(map(degrade, images), estimator)))
        print(
            f"{name}, n = {len(images)}: mean {metrics['mean_error_deg']:.2f}°, "
            f"within sigma {metrics['sigma']['within']:.1%}, "
            f"eyes not seen {1 - metrics['eyes_seen']:.1%}"
        )
