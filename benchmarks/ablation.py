"""What the cascade, the encoder and the forest each contribute, on MPIIGaze and Columbia.

Usage: python benchmarks/ablation.py MODEL.npz [--stride N]

Each variant is scored on its own estimate, without the fallback to the head direction.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from compare_models import read_images

from gaze_ros.evaluation.scoring.bootstrap import Bootstrap
from gaze_ros.evaluation.summary import format_with_interval
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.head.model_file import load_head_pose_model
from gaze_ros.vision.observer import Observer
from gaze_ros.vision.regression.eye_analysis import analyze_eyes
from gaze_ros.vision.regression.inputs import EyePair
from gaze_ros.vision.regression.model import Model, pack_model
from gaze_ros.vision.regression.model_file import load_model
from gaze_ros.vision.regression.state import complete_direction
from gaze_ros.vision.regression.voting import get_cascade_gaze
from gaze_ros.vision.validation import validate_rgbd_image

VARIANTS = ("cascade alone", "encoder alone", "their weighted mean", "the forest's votes")


class Estimates(NamedTuple):
    """Per-image results. Gazes are x + iy in the frame of each image's virtual camera."""

    people: FloatArray
    true_gazes: FloatArray
    gazes: FloatArray
    """(N, len(VARIANTS))"""
    variances: FloatArray


def estimate_variants(model: Model, dataset: str, stride: int) -> Estimates:
    """Run `model` on every `stride`th image of `dataset`."""
    observer = Observer(pack_model(model), load_head_pose_model())
    rows = []
    for labelled in read_images(dataset, stride):
        rgbd_image = validate_rgbd_image(labelled.image, None, labelled.camera)
        fit = observer.observe_given_eyes(rgbd_image, EyePair(labelled.eyes)).face_fit
        cascade = get_cascade_gaze(fit.state)
        states = np.array([fit.state] * 2)  # With the mirror image, as for any still image.
        eyes = analyze_eyes(observer.model.eye_analyzer, fit.crop.pixels, states, fit.state)
        encoder = eyes.encoder_gaze
        mean = cascade + model.voting_forest.encoder_weight * (encoder - cascade)
        true_gaze = complex(*labelled.gaze @ fit.crop.rotation[:, :2])
        gazes = (cascade, encoder, mean, fit.gaze)
        rows.append((f"{dataset}/{labelled.person}", true_gaze, gazes, fit.covariance.trace()))
    return Estimates(*map(np.array, zip(*rows)))


def compute_errors(gazes: FloatArray, true_gazes: FloatArray) -> FloatArray:
    """Return the angles in degrees between (N,) complex `gazes` and `true_gazes`."""
    vectors = [
        [complete_direction(z.real, z.imag) for z in values] for values in (gazes, true_gazes)
    ]
    return compute_angle(*np.array(vectors))


def report_variants(name: str, estimates: Estimates) -> None:
    """Print each variant's error, and what the forest's covariance adds to a constant one."""
    errors = [compute_errors(gazes, estimates.true_gazes) for gazes in estimates.gazes.T]
    print(name)
    for variant, variant_errors in zip(VARIANTS, errors):
        differences = variant_errors - errors[-1]
        interval = Bootstrap(differences, estimates.people).compute_mean_interval()
        print(
            f"  {variant}: {variant_errors.mean():.2f}°, "
            f"over the votes by {format_with_interval(differences.mean(), interval)}"
        )
    quartiles = np.array_split(errors[-1][estimates.variances.argsort()], 4)
    print("  error by quartile of sigma:", ", ".join(f"{part.mean():.1f}°" for part in quartiles))


def main() -> None:
    """Print the ablation for each dataset, and pooled."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--stride", type=int, default=1, help="use every Nth image")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    model = load_model(args.model)
    if not model.encoder:
        parser.error(f"{args.model} has no encoder: train one with `--preset encoder`")
    results = {
        name: estimate_variants(model, name, args.stride) for name in ("mpiigaze", "columbia")
    }
    for name, estimates in results.items():
        report_variants(name, estimates)
    report_variants("pooled", Estimates(*map(np.concatenate, zip(*results.values()))))


if __name__ == "__main__":
    main()
