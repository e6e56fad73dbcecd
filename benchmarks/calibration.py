"""Accuracy of personal calibration on MPIIGaze and Columbia Gaze.

Usage: python benchmarks/calibration.py [--model FILE] [SECTION ...]
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from gaze_ros import Face, GazeEstimator, InputError
from gaze_ros.calibration.cross_validation import create_target_folds, select_profile
from gaze_ros.calibration.fitting import Sample, calibrate_time_series, create_sample_set
from gaze_ros.calibration.profile import Profile
from gaze_ros.calibration.regression import fit_affine_profile
from gaze_ros.evaluation.datasets import LabelledImage, read_dataset
from gaze_ros.evaluation.scoring.bootstrap import Bootstrap
from gaze_ros.evaluation.still_images import predict_images
from gaze_ros.geometry.rotations import compute_angle, direction_to_angles
from gaze_ros.paths import get_data_directory
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.config import EstimatorConfig

_FIVE_TARGETS = [(0, 0), (-15, -10), (-15, 10), (15, -10), (15, 10)]


class Estimate(NamedTuple):
    """The face in one labelled image."""

    name: str
    head_yaw: float
    true_gaze: FloatArray
    face: Face


Split = tuple[list[Estimate], list[Estimate]]
"""One person's calibration and test images."""


def estimate_by_person(
    images: Iterable[LabelledImage], estimator: GazeEstimator
) -> list[list[Estimate]]:
    """Return each person's estimates, in the order of `images`."""
    estimates: dict[str, list[Estimate]] = {}
    for image, faces in predict_images(images, estimator):
        assert image.gaze is not None
        estimates.setdefault(image.person, []).extend(
            Estimate(image.name, image.head_yaw, image.gaze, face) for face in faces
        )
    return list(estimates.values())


def create_samples(estimates: Sequence[Estimate]) -> list[Sample]:
    """Return a calibration sample for each of `estimates`."""
    return [Sample.from_gaze(item.face, item.face.origin + item.true_gaze) for item in estimates]


def fit_stills(estimates: list[Estimate]) -> Profile | None:
    """Return the profile of `calibrate --truth`, or None if it rejects `estimates`."""
    try:
        samples = create_samples(estimates)
        return calibrate_time_series(samples, range(len(samples)), gap_s=0).profile
    except InputError:
        return None


def fit_targets(estimates: list[Estimate]) -> Profile | None:
    """Return the profile for Columbia's targets, without the rejections, which need video."""
    if not estimates:
        return None
    target_indices = np.array([_FIVE_TARGETS.index(get_target(item)) for item in estimates])
    samples = create_sample_set(create_samples(estimates), target_indices)
    folds = create_target_folds(samples)
    if not all(fold.training.any() for fold in folds):
        return fit_affine_profile(samples)
    return select_profile(samples, folds)[0]


def get_target(estimate: Estimate) -> tuple[int, int]:
    """Return the true yaw and pitch in whole degrees."""
    yaw, pitch = np.rint(direction_to_angles(estimate.true_gaze)).astype(int).tolist()
    return yaw, pitch


def compute_errors_and_sigmas(estimates: list[Estimate], profile: Profile | None) -> FloatArray:
    """Return (2, N) degrees for `estimates`, after the correction by `profile`."""
    faces = [profile.correct(item.face) if profile else item.face for item in estimates]
    true_gazes = np.array([item.true_gaze for item in estimates])
    errors = compute_angle(np.array([face.gaze for face in faces]), true_gazes)
    return np.array([errors, [face.sigma for face in faces]])


def report_splits(
    label: str,
    splits_by_person: list[list[Split]],
    fit_profile: Callable[[list[Estimate]], Profile | None],
) -> None:
    """Print the test error without a profile, with an angle-only one, and with features."""
    rows = []
    person_indices = []
    eyes_seen = []
    feature_profile_count = 0
    for person_index, splits in enumerate(splits_by_person):
        for calibration_set, test_set in splits:
            visible = [item for item in calibration_set if item.face.eyes_seen]
            angles = [item._replace(face=replace(item.face, embedding=None)) for item in visible]
            profiles = (None, fit_profile(angles), fit_profile(visible))
            feature_profile_count += bool(profiles[2] and profiles[2].features)
            rows.append([compute_errors_and_sigmas(test_set, profile) for profile in profiles])
            person_indices += [person_index] * len(test_set)
            eyes_seen += [item.face.eyes_seen for item in test_set]
    errors, sigmas = np.concatenate(rows, axis=2).transpose(1, 0, 2)
    interval = Bootstrap(errors[2], np.array(person_indices)).compute_mean_interval()
    print(
        f"{label} (n = {len(eyes_seen)}); uncalibrated, angle-only, with features:\n"
        f"  mean error {errors.mean(axis=1).round(2)}°, 95% interval of the last "
        f"{np.round(interval or [], 2)}\n"
        f"  with eyes_seen ({np.mean(eyes_seen):.1%}) "
        f"{errors[:, eyes_seen].mean(axis=1).round(2)}°\n"
        f"  within sigma {(errors <= sigmas).mean(axis=1).round(2)}\n"
        f"  features kept in {feature_profile_count} of {len(rows)} profiles"
    )


def split_days(estimates: list[Estimate], interleave: bool, max_count: int | None) -> list[Split]:
    """Return both splits into halves of the days, with at most `max_count` calibration images."""
    days = sorted({item.name.split("_")[1] for item in estimates})
    first_days = days[::2] if interleave else days[: len(days) // 2]
    first, second = (
        [item for item in estimates if (item.name.split("_")[1] in first_days) == is_first]
        for is_first in (True, False)
    )
    return [(first[:max_count], second), (second[:max_count], first)]


def report_mpiigaze(estimates_by_person: list[list[Estimate]]) -> None:
    """Print the error on each half of a person's days, calibrated on the other half."""
    for label, interleave, max_count in (
        ("alternate days", True, None),
        ("earlier and later days", False, None),
        ("the first 20 images of those", False, 20),
    ):
        splits = [split_days(person, interleave, max_count) for person in estimates_by_person]
        report_splits(f"MPIIGaze, {label}", splits, fit_stills)


def report_columbia(estimates_by_person: list[list[Estimate]]) -> None:
    """Print the error on the targets that were not calibrated on."""
    for target_label, targets in (("five targets", _FIVE_TARGETS), ("the camera", [(0, 0)])):
        for pose_label, max_head_yaw in (("five head poses", 30), ("one image", 0)):
            splits = []
            for person in estimates_by_person:
                calibration_set = [
                    item
                    for item in person
                    if get_target(item) in targets and abs(item.head_yaw) <= max_head_yaw
                ]
                test_set = [item for item in person if get_target(item) not in targets]
                splits.append([(calibration_set, test_set)])
            report_splits(f"Columbia, {target_label}, {pose_label} each", splits, fit_targets)


SECTIONS = {"mpiigaze": report_mpiigaze, "columbia": report_columbia}


def main() -> None:
    """Run the requested sections."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
    parser.add_argument("--model", help="a gaze model file (default: the shipped model)")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    estimator = GazeEstimator(EstimatorConfig(model=args.model))
    for name in args.sections:
        images = read_dataset(name, get_data_directory() / "data" / name)
        SECTIONS[name](estimate_by_person(images, estimator))


if __name__ == "__main__":
    main()
