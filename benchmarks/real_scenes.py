"""Tracking on real video: recall, id changes, head direction and false tracks.

The reference faces are YuNet's at full resolution, so they are model-labelled.
"""

from __future__ import annotations

import argparse
import csv
import itertools
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gaze_ros import Camera, EstimatorConfig, Face, GazeEstimator
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.sight import Sight
from gaze_ros.attention.tracker import AttentionTracker
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.io.sources.dispatch import open_source
from gaze_ros.io.sources.frame import Frame
from gaze_ros.paths import get_data_directory
from gaze_ros.vision.detection.detection import DetectionMode
from gaze_ros.vision.detection.detectors import create_detector

CONVERSATION_CAMERA = Camera(535.4, 539.2, 320.1, 247.6)
MIN_REFERENCE_SCORE = 0.8
MAX_ABSENCE_S = 1.0
"""A person without a reference face for longer than this has left the view."""
LOOP_FRAME_RATE = 30
LOOP_FRAME_COUNT = 900


def read_conversation(directory: Path) -> Iterator[Frame]:
    """Yield the frames of TUM RGB-D's freiburg3_sitting_xyz."""
    with (directory / "frames.csv").open() as file:
        for row in csv.DictReader(file):
            image = cv2.imread(str(directory / f"{row['frame']}_rgb.jpg"))
            depth = cv2.imread(str(directory / f"{row['frame']}_depth.png"), cv2.IMREAD_UNCHANGED)
            yield Frame(round(float(row["stamp"]) * 1e9), image, CONVERSATION_CAMERA, True, depth)


def track_frames(frames: Iterator[Frame] | list[Frame], detector: str) -> list[list[Face]]:
    """Return the faces in each frame."""
    estimator = GazeEstimator(EstimatorConfig(detector=detector))
    return [
        estimator.track(frame.image, frame.depth, frame.camera, frame.stamp) for frame in frames
    ]


def track_video(path: Path, detector: str) -> list[list[Face]]:
    """Return the faces in each frame of the video at `path`."""
    with open_source(path) as source:
        return track_frames(source.frames, detector)


def find_reference_eyes(frames: list[Frame]) -> list[list[np.ndarray]]:
    """Return, per frame, the pixel between the eyes of each confident YuNet detection."""
    yunet = create_detector("yunet")
    return [
        [
            detection.eyes.mean(axis=0)
            for detection in yunet.detect(frame.image, DetectionMode.FULL)
            if detection.score >= MIN_REFERENCE_SCORE
        ]
        for frame in frames
    ]


def find_face_at(faces: list[Face], pixel: np.ndarray) -> Face | None:
    """Return the face whose box, widened by a quarter on each side, contains `pixel`."""
    for face in faces:
        corner, size = np.reshape(face.box, (2, 2))
        if (np.abs(pixel - corner - size / 2) < 0.75 * size).all():
            return face
    return None


def report_conversation(frames: list[Frame], references: list[list], detector: str) -> None:
    """Print the recall, id changes, gaze towards the partner and events."""
    start_s = time.process_time()
    results = track_frames(frames, detector)
    cpu_ms = 1000 * (time.process_time() - start_s) / len(frames)
    matches = [
        [find_face_at(faces, pixel) for pixel in pixels]
        for faces, pixels in zip(results, references)
    ]
    recall = np.mean([face is not None for face in itertools.chain(*matches)])

    change_count, last_stamps, last_ids = 0, {}, {}
    for frame, faces, pixels in zip(frames, matches, references):
        for face, pixel in zip(faces, pixels):
            seat = pixel[0] > frame.camera.cx
            if frame.stamp - last_stamps.get(seat, 0) > MAX_ABSENCE_S:
                last_ids.pop(seat, None)
            last_stamps[seat] = frame.stamp
            if face:
                change_count += last_ids.get(seat, face.id) != face.id
                last_ids[seat] = face.id

    angles = [
        [compute_angle(a.gaze, b.origin - a.origin) for a, b in (pair, pair[::-1])]
        for pair in (sorted(faces, key=lambda face: face.origin[0]) for faces in results)
        if len(pair) == 2
    ]
    attention = AttentionTracker(Scene({}))
    events = [
        event.kind
        for frame, faces in zip(frames, results)
        for event in attention.update(frame.stamp, [Sight.of(face) for face in faces])[1]
        if event.started
    ]
    print(
        f"conversation, {detector}: recall {recall:.1%}, {change_count} id changes in view,"
        f" {len({face.id for face in itertools.chain(*results)})} ids,"
        f" {sum(len(faces) > 2 for faces in results)} frames with a third face,"
        f" median angle to the partner {np.median(angles or [[np.nan] * 2], axis=0).round(1)},"
        f" {events.count('mutual_gaze')} mutual gazes, {events.count('eye_contact')} eye contacts,"
        f" {cpu_ms:.1f} ms a frame"
    )


def report_videos(directory: Path, detector: str) -> None:
    """Print the frames of each track in the Intel sample videos."""
    for name in ("classroom.gif", "again.mkv", "brother.mkv", "help.mkv", "bottle-detection.mp4"):
        results = track_video(directory / name, detector)
        _, counts = np.unique([face.id for face in itertools.chain(*results)], return_counts=True)
        print(f"{name}, {detector}: frames per id {counts.tolist()} of {len(results)}")


def report_looped_videos(directory: Path, detector: str) -> None:
    """Print the false tracks in the clips of one person, each played forward and back for 30 s."""
    false_frame_counts: list[int] = []
    paths = sorted(directory.glob("*.mkv"))
    for path in paths:
        with open_source(path) as source:
            images = [frame.image for frame in source.frames]
        estimator = GazeEstimator(EstimatorConfig(detector=detector))
        frame_counts = Counter(
            face.id
            for index, image in zip(range(LOOP_FRAME_COUNT), itertools.cycle(images + images[::-1]))
            for face in estimator.track(image, None, None, index / LOOP_FRAME_RATE)
        )
        false_frame_counts += [count for _, count in frame_counts.most_common()[1:]]
    print(
        f"{len(paths)} looped clips, {detector}: frames per false track {false_frame_counts}"
        f" of {len(paths) * LOOP_FRAME_COUNT}"
    )


def main() -> None:
    """Run the benchmark on the sets in GAZE_ROS_DATA."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detectors", nargs="+", default=["yunet", "builtin", "haar"])
    parser.add_argument("--first-frame", type=int, default=0, help="of the conversation")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    data_directory = get_data_directory() / "data"
    frames = list(read_conversation(data_directory / "conversation"))[arguments.first_frame :]
    references = find_reference_eyes(frames)
    for detector in arguments.detectors:
        report_conversation(frames, references, detector)
        report_videos(data_directory / "videos", detector)
        report_looped_videos(data_directory / "videos", detector)
        estimator = GazeEstimator(EstimatorConfig(detector=detector))
        paths = sorted((data_directory / "no_faces").glob("*.jpg"))
        false_count = sum(len(estimator.estimate(cv2.imread(str(path)))) for path in paths)
        print(f"no_faces, {detector}: {false_count} false faces in {len(paths)} photographs")


if __name__ == "__main__":
    main()
