"""All accuracy figures, on the datasets in GAZE_ROS_DATA/data.

Usage: python benchmarks/accuracy.py [--model FILE] [--peers] [SECTION ...]
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from baselines import IntelGaze, MediaPipe
from degraded_images import report_degraded
from occluded_eyes import report_occluded
from rendered_protocol import report_rendered
from rendered_tabletop import report_tabletop

from gaze_ros import EstimatorConfig, Face, GazeEstimator
from gaze_ros.evaluation.datasets import (
    LabelledImage,
    read_bioid,
    read_biwi,
    read_cleardepth,
    read_columbia,
    read_mpiigaze,
)
from gaze_ros.evaluation.scoring.metrics import compute_metrics, summarize_rows
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.evaluation.still_images import Prediction, predict_images, score_images
from gaze_ros.evaluation.summary import format_with_interval
from gaze_ros.geometry.rotations import create_basis, direction_to_angles
from gaze_ros.io.messages.gaze_messages import create_ground_truth_face
from gaze_ros.paths import get_data_directory

DATA_DIRECTORY = get_data_directory() / "data"
DETECTORS = ("yunet", "builtin", "haar")
WEARS_GLASSES = {"1", "11", "17", "23", "25", "37", "39", "41", "43", "55"}
"""Columbia's subjects, model-labelled."""

EstimatorFactory = Callable[..., GazeEstimator]


def format_errors(scores: Scores) -> str:
    """Return the error statistics as one line."""
    metrics = compute_metrics(scores)
    return (
        f"mean {format_with_interval(metrics['mean_error_deg'], metrics['mean_error_ci_deg'])}, "
        f"yaw {metrics['yaw_error_deg']:.2f}, pitch {metrics['pitch_error_deg']:.2f}, "
        f"median {metrics['median_error_deg']:.2f}, "
        f"per person {metrics['error_without_bias_deg']:.2f}, "
        f"worst person {metrics['worst_person_error_deg']:.2f}, "
        f"n = {metrics['samples_with_result']} of {metrics['samples']}"
    )


def format_sigma(scores: Scores) -> str:
    """Return the calibration of sigma as one line."""
    metrics = compute_metrics(scores)
    error_ratio = metrics["sigma"]["surer_half_error_deg"] / metrics["mean_error_deg"]
    return (
        f"  within sigma {metrics['sigma']['within']:.1%}, "
        f"the low-sigma half has {error_ratio:.2f} of the error, "
        f"eyes not seen {1 - metrics['eyes_seen']:.1%}"
    )


def format_slopes(predictions: list[Prediction]) -> str:
    """Return the regression slope of estimated on true yaw and pitch, within each person."""
    pairs = [(labelled, faces[0]) for labelled, faces in predictions if faces]
    people = np.array([labelled.person for labelled, _ in pairs])
    angles = direction_to_angles(np.array([(labelled.gaze, face.gaze) for labelled, face in pairs]))
    for person in set(people):
        angles[people == person] -= angles[people == person].mean(axis=0)
    yaw, pitch = angles.prod(axis=1).sum(axis=0) / (angles[:, 0] ** 2).sum(axis=0)
    return f"  estimated over true angle: yaw {yaw:.2f}, pitch {pitch:.2f}"


def format_groups(scores: Scores, labels: list) -> str:
    """Return the mean error per distinct value of the per-row `labels`."""
    return ", ".join(
        f"{label}: {summarize_rows(scores, np.equal(labels, label))['mean_error_deg']:.2f}"
        for label in sorted(set(labels))
    )


def predict_with_intel(predictions: list[Prediction], true_yaw: bool) -> Iterator[Prediction]:
    """Replace each gaze with that of Intel's network.

    The network estimates no landmarks or head pose, so it uses ours, or the true head yaw.
    """
    network = IntelGaze()

    def replace_gaze(labelled_image: LabelledImage, face: Face) -> Face:
        virtual_camera = create_basis(face.origin, np.array([1.0, 0.0, 0.0]))
        head = (
            (labelled_image.head_yaw, 0)
            if true_yaw
            else direction_to_angles(face.head_rotation[:, 0] @ virtual_camera)
        )
        gaze = network.estimate_gaze(labelled_image.image, face.eyelids[:, [0, 4]], *head)
        return replace(face, gaze=virtual_camera @ gaze)

    return (
        (labelled_image, [replace_gaze(labelled_image, face) for face in faces])
        for labelled_image, faces in predictions
    )


def predict_with_mediapipe(labelled_images: Iterable[LabelledImage]) -> Iterator[Prediction]:
    """Yield MediaPipe's pupil positions for each image."""
    mesh = MediaPipe(static_image_mode=True)
    nans = np.full((3, 3), np.nan)
    for labelled_image in labelled_images:
        detections = mesh.detect_eyes(labelled_image.image)
        yield (
            labelled_image,
            [create_ground_truth_face(*nans[:2], nans, pupils) for pupils, _ in detections],
        )


def report_columbia(create_estimator: EstimatorFactory, with_baselines: bool) -> None:
    """Print the gaze error on Columbia at three resolutions."""
    for eye_distance_px in (None, 28, 18):
        predictions = list(
            predict_images(
                read_columbia(DATA_DIRECTORY / "columbia", eye_distance_px), create_estimator()
            )
        )
        scores = score_images(predictions)
        print(f"Columbia, {eye_distance_px or 'all'} px between the eyes:", format_errors(scores))
        print(format_sigma(scores))
        print(format_slopes(predictions))
        if eye_distance_px is None:
            glasses = [labelled_image.person in WEARS_GLASSES for labelled_image, _ in predictions]
            print(
                "  by head yaw",
                format_groups(scores, [abs(item.head_yaw) for item, _ in predictions]),
            )
            print("  by glasses", format_groups(scores, glasses))
        if with_baselines:
            print(
                "  Intel:",
                format_errors(score_images(predict_with_intel(predictions, true_yaw=True))),
            )


def report_mpiigaze(create_estimator: EstimatorFactory, with_baselines: bool) -> None:
    """Print the gaze error on MPIIGaze."""
    labelled_images = read_mpiigaze(DATA_DIRECTORY / "mpiigaze")
    predictions = list(predict_images(labelled_images, create_estimator()))
    scores = score_images(predictions)
    print("MPIIGaze:", format_errors(scores))
    print(format_sigma(scores))
    print(format_slopes(predictions))
    if with_baselines:
        print("  Intel:", format_errors(score_images(predict_with_intel(predictions, False))))


def report_cleardepth(create_estimator: EstimatorFactory, with_baselines: bool) -> None:
    """Print the gaze error on ClearDepth, with and without depth."""
    labelled_images = list(read_cleardepth(DATA_DIRECTORY / "cleardepth"))
    rgb_only = [replace(labelled_image, depth=None) for labelled_image in labelled_images]
    for name, inputs in (("RGB only", rgb_only), ("with depth", labelled_images)):
        scores = score_images(predictions := list(predict_images(inputs, create_estimator())))
        print(f"ClearDepth, {name}:", format_errors(scores))
        print(format_sigma(scores))
    if with_baselines:
        print(
            "  Intel:", format_errors(score_images(predict_with_intel(predictions, true_yaw=False)))
        )


def report_bioid(create_estimator: EstimatorFactory, with_baselines: bool) -> None:
    """Print the pupil accuracy on BioID for each detector."""
    predictions_by_detector = {
        name: predict_images(read_bioid(DATA_DIRECTORY / "bioid"), create_estimator(detector=name))
        for name in DETECTORS
    }
    if with_baselines:
        predictions_by_detector["MediaPipe"] = predict_with_mediapipe(
            read_bioid(DATA_DIRECTORY / "bioid")
        )
    for name, predictions in predictions_by_detector.items():
        fractions = compute_metrics(score_images(predictions))["pupils_within"]
        summary = ", ".join(f"{limit}: {fraction:.1%}" for limit, fraction in fractions.items())
        print(f"BioID, {name}, worse eye within {summary}")


def report_biwi(create_estimator: EstimatorFactory, with_baselines: bool) -> None:
    """Print the head direction error on BIWI, with and without depth."""
    labelled_images = list(read_biwi(DATA_DIRECTORY / "biwi"))
    rgb_only = [replace(labelled_image, depth=None) for labelled_image in labelled_images]
    for name, inputs in (("RGB only", rgb_only), ("with depth", labelled_images)):
        metrics = compute_metrics(score_images(predict_images(inputs, create_estimator())))
        print(
            f"BIWI, {name}: head direction {metrics['head_error_deg']:.2f}°, "
            f"n = {metrics['samples']}"
        )


def report_false_faces(create_estimator: EstimatorFactory, with_baselines: bool) -> None:
    """Print each detector's false positives on images and video without faces."""
    for name in DETECTORS:
        estimator = create_estimator(detector=name)
        photographs = sorted((DATA_DIRECTORY / "no_faces").glob("*.jpg"))
        false_positive_count = sum(
            len(estimator.estimate(cv2.imread(str(path)))) for path in photographs
        )
        video = cv2.VideoCapture(str(DATA_DIRECTORY / "videos" / "bottle-detection.mp4"))
        ids = set()
        while (image := video.read()[1]) is not None:
            stamp = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            ids |= {face.id for face in estimator.track(image, None, None, stamp)}
        print(
            f"{name}: {false_positive_count} faces in {len(photographs)} photographs, "
            f"{len(ids)} in bottles"
        )


SECTIONS: dict[str, Callable[[EstimatorFactory, bool], None]] = {
    "columbia": report_columbia,
    "mpiigaze": report_mpiigaze,
    "degraded": lambda create_estimator, _: report_degraded(create_estimator(), DATA_DIRECTORY),
    "covered": lambda create_estimator, _: report_occluded(create_estimator(), DATA_DIRECTORY),
    "cleardepth": report_cleardepth,
    "bioid": report_bioid,
    "biwi": report_biwi,
    "false_faces": report_false_faces,
    "rendered": lambda create_estimator, _: report_rendered(create_estimator()),
    "tabletop": lambda create_estimator, _: report_tabletop(create_estimator()),
}


def load_estimator(model: Path | None, detector: str = "auto") -> GazeEstimator:
    """Return an estimator with `detector` and the `model` file (None: the shipped model)."""
    return GazeEstimator(EstimatorConfig(detector=detector, model=model))


def main() -> None:
    """Run the requested sections."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
    parser.add_argument("--model", type=Path)
    parser.add_argument("--peers", action="store_true", help="also score MediaPipe and Intel")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    for section in args.sections:
        SECTIONS[section](partial(load_estimator, args.model), args.peers)


if __name__ == "__main__":
    main()
