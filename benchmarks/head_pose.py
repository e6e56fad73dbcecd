"""Accuracy, false positives and CPU time of the head stage alone. Needs OpenCV 4.8 or later."""

from __future__ import annotations

import argparse
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from gaze_ros import Camera
from gaze_ros.evaluation.datasets import read_biwi
from gaze_ros.geometry.depth import DepthSource, RegisteredDepth
from gaze_ros.geometry.rotations import angles_to_rotation, compute_angle, direction_to_angles
from gaze_ros.paths import YUNET_FILE, get_data_directory
from gaze_ros.synthesis.people.body import sample_body
from gaze_ros.synthesis.people.person import load_population
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.rendering.lighting import sample_lighting
from gaze_ros.synthesis.rgbd_scene import SceneRenderer
from gaze_ros.training.head.photo_labels import is_profile_view, list_london_photos
from gaze_ros.type_aliases import ImageArray
from gaze_ros.vision.head.anatomy import FACE_AXES
from gaze_ros.vision.head.boxes import (
    HeadBox,
    convert_haar_box,
    convert_yunet_box,
    project_head_box,
)
from gaze_ros.vision.head.fit import HeadFit, fit_head
from gaze_ros.vision.head.model import HeadPoseModel
from gaze_ros.vision.head.model_file import load_head_pose_model

CONVERSATION_CAMERA = Camera(535.4, 539.2, 320.1, 247.6)
MIN_FACE_CONFIDENCE = 0.5


def detect_heads(image: ImageArray, min_score: float) -> list[HeadBox]:
    """Return the initial box of each face that YuNet scores `min_score` or more."""
    path = str(get_data_directory() / YUNET_FILE)
    rows = cv2.FaceDetectorYN.create(path, "", image.shape[1::-1], min_score).detect(image)[1]
    rows = [] if rows is None else rows.astype(float)
    return [convert_yunet_box(row[:4], row[4:8].reshape(2, 2)) for row in rows]


def fit_accepted_heads(
    model: HeadPoseModel,
    image: ImageArray,
    boxes: list[HeadBox],
    depth: DepthSource | None = None,
    camera: Camera | None = None,
) -> list[HeadFit]:
    """Return the fits from `boxes` that pass as faces."""
    camera = camera or Camera.guess(*image.shape[1::-1])
    fits = [fit_head(model, image, depth, camera, box) for box in boxes]
    return [
        fit
        for fit in fits
        if fit and fit.face_confidence > MIN_FACE_CONFIDENCE and fit.is_plausible
    ]


def report_renders(model: HeadPoseModel, count: int) -> None:
    """Print errors on held-out people at 1 to 4 m and within 90° of yaw, from displaced boxes."""
    population, rng = load_population(get_data_directory(), held_out=True), np.random.default_rng(0)
    renderer = SceneRenderer(population.head, (640, 480), (640, 480))
    rows, fastest_ms = [], np.zeros(2)
    for _ in range(count):
        person = population.sample_person(rng)
        position = np.array([*rng.uniform(-0.15, 0.15, 2), 1]) * rng.uniform(1000, 4000)
        rotation = angles_to_rotation(rng.uniform(-90, 90), rng.uniform(-30, 30), rng.normal(0, 7))
        pose = Pose(rotation, position, position - 2000 * rotation[:, 2])
        body = sample_body(population.head, person, rng)
        frame = renderer.render([(person, pose)], rng, sample_lighting(rng), bodies=[body])
        center_px, size_px, _ = project_head_box(
            renderer.camera, position / 1000, rotation @ FACE_AXES
        )
        x_px, y_px = center_px + size_px * rng.uniform(-0.25, 0.25, 2)
        box = HeadBox((x_px, y_px), size_px * rng.uniform(0.75, 1.25))
        for index, depth in enumerate((RegisteredDepth(frame.depth, frame.image.shape), None)):
            fit = fit_head(model, frame.image, depth, renderer.camera, box)
            assert fit is not None
            refit = partial(fit_head, model, frame.image, depth, renderer.camera, fit.box)
            fastest_ms[index] += 1000 * min(timeit.repeat(refit, repeat=10, number=1)) / count
            errors = np.degrees(
                Rotation.from_matrix(fit.rotation.T @ rotation @ FACE_AXES).as_rotvec()
            )
            sigma_deg = np.sqrt(fit.rotation_covariance[1:, 1:].trace())
            direction_deg = compute_angle(fit.rotation[:, 0], -rotation[:, 2])
            sellion_mm = np.linalg.norm(1000 * fit.sellion - position)
            is_accepted = fit.face_confidence > MIN_FACE_CONFIDENCE and fit.is_plausible
            rows.append(
                (
                    np.linalg.norm(errors),
                    direction_deg,
                    direction_deg < sigma_deg,
                    sellion_mm,
                    is_accepted,
                )
            )
    for index, name in enumerate(("with depth", "gray only")):
        values = np.array(rows[index::2], float)
        rotation_deg, direction_deg, coverage, _, accepted = values.mean(axis=0)
        margin_deg = 1.96 * values[:, 0].std() / np.sqrt(count)
        print(
            f"renders, {name}: rotation {rotation_deg:.1f}° ± {margin_deg:.1f}° "
            f"(median {np.median(values[:, 0]):.1f}°), direction {direction_deg:.1f}°, "
            f"{coverage:.0%} within sigma, sellion median {np.median(values[:, 3]):.0f} mm, "
            f"{accepted:.1%} accepted, {fastest_ms[index]:.2f} ms"
        )


def report_london(model: HeadPoseModel) -> None:
    """Print the accepted fraction and the yaw of held-out people's profiles."""
    subjects = list_london_photos(get_data_directory(), held_out=True)
    paths = [path for views in subjects for path in views if is_profile_view(path)]
    yaws_deg = []
    for path in paths:
        image = cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_4)
        fits = fit_accepted_heads(model, image, detect_heads(image, 0.6))
        yaws_deg += [abs(direction_to_angles(fit.rotation[:, 0])[0]) for fit in fits[:1]]
    print(
        f"London profiles: {len(yaws_deg)} of {len(paths)} accepted, yaw {np.mean(yaws_deg):.0f}°"
    )


def report_conversation(model: HeadPoseModel, directory: Path) -> None:
    """Print the accepted fraction, and the angle from each head's direction to the other head."""
    detection_count, accepted_counts, angles_deg = 0, [0, 0], ([], [])
    for path in sorted(directory.glob("*_rgb.jpg")):
        image = cv2.imread(str(path))
        depth_mm = cv2.imread(str(path).replace("rgb.jpg", "depth.png"), cv2.IMREAD_UNCHANGED)
        boxes = detect_heads(image, 0.8)
        detection_count += len(boxes)
        for index, depth in enumerate((RegisteredDepth(depth_mm, image.shape), None)):
            fits = fit_accepted_heads(model, image, boxes, depth, CONVERSATION_CAMERA)
            accepted_counts[index] += len(fits)
            for fit, other in (fits, fits[::-1]) if len(fits) == 2 else ():
                angles_deg[index].append(
                    compute_angle(fit.rotation[:, 0], other.sellion - fit.sellion)
                )
    for index, name in enumerate(("with depth", "gray only")):
        print(
            f"conversation, {name}: {accepted_counts[index] / detection_count:.1%} of "
            f"{detection_count} accepted, median angle {np.median(angles_deg[index]):.1f}°"
        )


def report_biwi(model: HeadPoseModel, directory: Path) -> None:
    """Print the error of the head's direction."""
    errors_deg = []
    for item in read_biwi(directory):
        fits = fit_accepted_heads(
            model, item.image, detect_heads(item.image, 0.8), item.depth, item.camera
        )
        errors_deg += [compute_angle(fit.rotation[:, 0], item.head) for fit in fits[:1]]
    print(f"BIWI: {len(errors_deg)} heads, direction {np.mean(errors_deg):.1f}°")


def report_false_positives(model: HeadPoseModel, name: str, images: Iterator[ImageArray]) -> None:
    """Print how many detections in `images` without a face are accepted."""
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")
    counts = np.zeros((2, 2), int)
    for image in images:
        haar_boxes = [convert_haar_box(box) for box in cascade.detectMultiScale(image, 1.1, 2)]
        for index, boxes in enumerate((detect_heads(image, 0.5), haar_boxes)):
            counts[index] += len(fit_accepted_heads(model, image, boxes)), len(boxes)
    print(
        f"{name}: accepted {counts[0, 0]} of {counts[0, 1]} (YuNet), "
        f"{counts[1, 0]} of {counts[1, 1]} (Haar)"
    )


def read_hoodie_frames(directory: Path) -> Iterator[ImageArray]:
    """Yield every third frame of the videos with a printed skull, below the man's chin."""
    for name in ("again.mkv", "brother.mkv", "help.mkv"):
        video = cv2.VideoCapture(str(directory / name))
        for index in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT))):
            is_read, frame = video.read()
            if is_read and index % 3 == 0:
                yield frame[165:, 150:500]


def main() -> None:
    """Run each benchmark whose data is in GAZE_ROS_DATA."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="head model file (default: the shipped one)")
    parser.add_argument("--count", type=int, default=300, help="renders (default: %(default)s)")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    model, data = load_head_pose_model(args.model), get_data_directory() / "data"
    report_renders(model, args.count)
    if (data / "london_views").is_dir():
        report_london(model)
    if (data / "conversation").is_dir():
        report_conversation(model, data / "conversation")
    if (data / "biwi").is_dir():
        report_biwi(model, data / "biwi")
    if paths := sorted((data / "no_faces").glob("*.jpg")):
        report_false_positives(model, "no_faces", (cv2.imread(str(path)) for path in paths))
    if (data / "videos/again.mkv").exists():
        report_false_positives(model, "hoodie", read_hoodie_frames(data / "videos"))


if __name__ == "__main__":
    main()
