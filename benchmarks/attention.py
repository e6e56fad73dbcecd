"""Accuracy and speed of attention.

Usage: python benchmarks/attention.py [--people N] [--width PIXELS] [SECTION ...]
"""

from __future__ import annotations

import argparse
import time
from collections import Counter
from functools import cache

import cv2
import numpy as np
from rendered_fixations import (
    IMAGES_PER_FIXATION,
    TrackedFrame,
    create_targets,
    render_sessions,
    wears_glasses,
)
from scipy.stats import mannwhitneyu

from gaze_ros import Face, GazeEstimator
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.sight import Sight
from gaze_ros.attention.targets import NOTHING, ROBOT, ROBOT_RADIUS, Target
from gaze_ros.attention.tracker import EYE_CONTACT_THRESHOLD, AttentionTracker, warm_up
from gaze_ros.evaluation.datasets import read_columbia
from gaze_ros.geometry.rotations import (
    angles_to_direction,
    angles_to_rotation,
    compute_angle,
    create_basis,
)
from gaze_ros.paths import get_data_directory
from gaze_ros.type_aliases import (
    FloatArray,
)


def classify_fixations(
    layout: str, tracked_frames: list[TrackedFrame], robot_radius: float
) -> list[str]:
    """Classify the attention target reported in the last image of each fixation."""
    tracker = AttentionTracker(Scene(create_targets(layout), robot_radius))
    labels = []
    for stamp, faces, world, target in tracked_frames:
        attentions, _ = tracker.update(stamp, list(map(Sight.of, faces)), {"world": world})
        label_by_target = {target: "right", NOTHING: "nothing", ROBOT: "robot"}
        labels.append(
            label_by_target.get(attentions[0].target, "wrong") if attentions else "no face"
        )
    return labels[IMAGES_PER_FIXATION - 1 :: IMAGES_PER_FIXATION]


def report_targets(args: argparse.Namespace) -> None:
    """Print the target accuracy on rendered people, with a fixed and a moving camera."""
    for moving in (False, True):
        sessions = list(render_sessions(args.people, moving, args.width))
        for radius in (0.0, ROBOT_RADIUS):
            by_person = [classify_fixations(*session, radius) for session in sessions]
            counts = Counter(label for person in by_person for label in person)
            without_glasses = np.array([p for i, p in enumerate(by_person) if not wears_glasses(i)])
            print(
                f"Rendered, {'moving' if moving else 'fixed'} camera"
                f"{', the robot as a sixth target' if radius else ''}: "
                f"{counts['right'] / counts.total():.1%} right of {counts.total()}, "
                f"{np.mean(without_glasses == 'right'):.1%} without glasses; {dict(counts)}"
            )


@cache
def estimate_columbia_faces() -> list[tuple[str, float, FloatArray, Face]]:
    """Each strip's person, head yaw, true gaze and estimate."""
    estimator = GazeEstimator()
    estimates = []
    for strip in read_columbia(get_data_directory() / "data/columbia"):
        (face,) = estimator.estimate(strip.image, None, strip.camera, strip.eyes)
        estimates.append((strip.person, strip.head_yaw, strip.gaze, face))
    return estimates


def report_eye_contact(args: argparse.Namespace) -> None:
    """Print the AUC, precision and recall of eye contact on Columbia."""
    scene = Scene({})
    scores = []
    offsets_deg = []
    for _, _, ground_truth, face in estimate_columbia_faces():
        (attention,), _ = AttentionTracker(scene).update(0.0, [Sight.of(face)])
        scores.append(attention.eye_contact_probability)
        offsets_deg.append(round(float(compute_angle(ground_truth, angles_to_direction(0, 0)))))
    positives = np.array(scores)[np.equal(offsets_deg, 0)]
    negatives = np.array(scores)[np.greater_equal(offsets_deg, 10)]
    true_positives, false_positives = (
        (part >= EYE_CONTACT_THRESHOLD).sum() for part in (positives, negatives)
    )
    auc = mannwhitneyu(positives, negatives).statistic / len(positives) / len(negatives)
    print(
        f"Columbia eye contact: AUC {auc:.3f}; at "
        f"{EYE_CONTACT_THRESHOLD}, "
        f"precision {true_positives / (true_positives + false_positives):.1%}, "
        f"recall {true_positives / len(positives):.1%}, "
        f"false alarms {false_positives / len(negatives):.1%}; "
        f"{len(positives)} at the camera, {len(negatives)} away"
    )


def sample_targets(count: int, range_deg: float, rng: np.random.Generator) -> dict[str, Target]:
    """Return spheres, boxes and screens of 5 to 25 cm within `range_deg` of a person at 1.5 m."""
    targets = {}
    for index in range(count):
        pose = np.eye(4)
        (x, y, z) = rng.uniform(0.05, 0.25, 3)
        pose[:3, :3] = angles_to_rotation(*rng.uniform(-40, 40, 3))
        pose[:3, 3] = (0, 0, 1.5) + rng.uniform(1, 3) * angles_to_direction(
            *rng.uniform(-1, 1, 2) * range_deg
        )
        shape, size = (("sphere", (x, x, x)), ("box", (x, y, z)), ("screen", (x, y, 0)))[index % 3]
        pixels = (1920, 1080) if shape == "screen" else None
        targets[str(index)] = Target(shape, size, pose, "world", pixels)
    return targets


def report_speed(args: argparse.Namespace) -> None:
    """Print the CPU time per person at a sigma of 8°; a larger sigma leaves more candidates."""
    rng = np.random.default_rng(0)
    frames = {"world": np.eye(4)}
    warm_up()
    cases = (0, 1, 45), (5, 1, 45), (100, 1, 45), (100, 4, 45), (100, 1, 15), (1000, 1, 45)
    for count, people, range_deg in cases:
        tracker = AttentionTracker(Scene(sample_targets(count, range_deg, rng)))
        images = [
            [
                Sight(str(i), np.array([0.3 * i, 0, 1.5]), axes, 32 * np.eye(2))
                for i in range(people)
                for axes in [
                    create_basis(
                        angles_to_direction(*rng.uniform(-1, 1, 2) * range_deg), np.eye(3)[0]
                    )
                ]
            ]
            for _ in range(200)
        ]
        start = time.process_time()
        for index in range(2000):
            tracker.update(index / 30, images[index // 10], frames)
        seconds_per_person = (time.process_time() - start) / 2000 / people
        print(
            f"{count} targets within ±{range_deg}°, {people} in view: "
            f"{seconds_per_person * 1e3:.3f} ms a person"
        )


SECTIONS = {
    "speed": report_speed,
    "eye_contact": report_eye_contact,
    "targets": report_targets,
}


def main() -> None:
    """Run the requested sections."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
    parser.add_argument("--people", type=int, default=100, help="rendered, for each camera")
    parser.add_argument("--width", type=int, default=1280, help="of the rendered images")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    for section in args.sections:
        SECTIONS[section](args)


if __name__ == "__main__":
    main()
