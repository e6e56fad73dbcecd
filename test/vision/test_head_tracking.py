"""Occlusions, crossings and prints. The faces are cut from the bundled, rendered recording."""

import itertools
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from gaze_ros import EstimatorConfig, GazeEstimator
from gaze_ros.geometry.rotations import angles_to_direction, compute_angle
from gaze_ros.io.sources.dispatch import open_source
from gaze_ros.vision.tracking.handover import HandoverFilter
from support.demo_recording import load_demo_frames
from support.detectors import NETWORK_DETECTORS

FRAME_RATE = 30
BACKGROUND = np.full((360, 640, 3), 130, np.uint8)


@cache
def get_reference():
    """Return a frame in which both people face the camera, and its faces from left to right."""
    frame = load_demo_frames()[115]
    faces = GazeEstimator().estimate(frame.image, None, frame.camera)
    return frame, sorted(faces, key=lambda face: face.origin[0])


def paste_head(image, person_index, center, scale=0.8):
    frame, faces = get_reference()
    x, y, width, height = faces[person_index].box
    source_center = np.array([x + width / 2, y + 0.4 * height])
    transform = np.column_stack([scale * np.eye(2), center - scale * source_center])
    head = cv2.warpAffine(frame.image, transform, image.shape[1::-1])
    mask = np.zeros((*image.shape[:2], 1), np.uint8)
    cv2.ellipse(mask, (center, (1.1 * scale * width, 1.3 * scale * height), 0), 1, -1)
    return np.where(mask, head, image)


def draw_sunglasses(image, faces):
    image = image.copy()
    for face in faces:
        eye_distance = np.ptp(face.pupils[:, 0])
        for pupil in face.pupils.tolist():
            cv2.ellipse(image, (pupil, (0.95 * eye_distance, 0.7 * eye_distance), 0), (12,) * 3, -1)
    return image


def track_images(images):
    estimator = GazeEstimator()
    return [estimator.track(image, None, None, i / FRAME_RATE) for i, image in enumerate(images)]


def get_ids(faces):
    return [face.id for face in sorted(faces, key=lambda face: face.origin[0])]


@pytest.mark.parametrize("frame_count", [20, 54, 130])
@pytest.mark.parametrize("front_index", [0, 1])
def test_crossing_heads_keep_their_ids(frame_count, front_index):
    def create_image(x):
        image = paste_head(BACKGROUND, 1 - front_index, (640 - x, 180), scale=0.75)
        return paste_head(image, front_index, (x, 180))

    results = track_images(map(create_image, np.linspace(170, 470, frame_count).tolist()))
    assert len(results[0]) == 2
    assert get_ids(results[-1]) == get_ids(results[0])[::-1]
    assert len({face.id for face in itertools.chain(*results)}) == 2


def test_faces_in_sunglasses_give_head_direction():
    frame, references = get_reference()
    faces = GazeEstimator().estimate(draw_sunglasses(frame.image, references), None, frame.camera)
    faces.sort(key=lambda face: face.origin[0])
    assert len(faces) == 2
    for face, reference in zip(faces, references):
        assert not face.eyes_seen and face.sigma > 25
        assert compute_angle(face.gaze, reference.head_rotation[:, 0]) < 20


@pytest.mark.parametrize("occluder", ["sunglasses", "mask", "hand"])
def test_tracks_survive_an_occluder_for_longer_than_memory(occluder):
    frame, references = get_reference()
    occluded = frame.image.copy()
    for x, y, width, height in (face.box for face in references):
        if occluder == "mask":
            ellipse = ((x + width / 2, y + 0.75 * height), (0.9 * width, 0.5 * height), 0)
            cv2.ellipse(occluded, ellipse, (230, 200, 170), -1)
        elif occluder == "hand":
            ellipse = ((x + 0.3 * width, y + 0.55 * height), (0.5 * width, 0.8 * height), 15)
            cv2.ellipse(occluded, ellipse, (120, 150, 200), -1)
    if occluder == "sunglasses":
        occluded = draw_sunglasses(occluded, references)
    results = track_images([frame.image] * 2 + [occluded] * 60 + [frame.image] * 10)
    assert [get_ids(faces) for faces in results] == [get_ids(results[0])] * len(results)
    assert all(face.eyes_seen for face in results[-1])


@pytest.mark.parametrize(("relative_speed_px", "expected_count"), [(0, 1), (0.7, 2)])
def test_face_that_moves_rigidly_with_a_torso_is_a_print(relative_speed_px, expected_count):
    def create_image(index):
        x = 200 + 1.5 * index
        image = paste_head(BACKGROUND, 0, (x, 90), scale=0.6)
        return paste_head(image, 1, (x + relative_speed_px * min(index, 70), 250), scale=0.6)

    results = track_images(map(create_image, range(110)))
    assert len(results[0]) == 2
    assert len(results[-1]) == expected_count
    assert min(face.box[1] for face in results[-1]) < 90


def test_handover_to_the_head_and_back_has_no_jump():
    eyes = replace(get_reference()[1][0], gaze=angles_to_direction(25.0, 0.0))
    head = replace(eyes, gaze=angles_to_direction(0.0, 0.0), eyes_seen=False)
    handover_filter = HandoverFilter()
    faces = [eyes] * 2 + [head] * 40 + [eyes] * 10
    results = [handover_filter.update(face, i / FRAME_RATE) for i, face in enumerate(faces)]
    gazes = np.array([face.gaze for face in results])
    steps = compute_angle(gazes[1:], gazes[:-1])
    assert steps[:41].max() < 2.5 and steps[41:].max() < 10
    assert compute_angle(gazes[41], head.gaze) < 0.5
    assert compute_angle(gazes[-1], eyes.gaze) < 0.5
    assert results[42].sigma > 20 > results[-1].sigma


@pytest.mark.parametrize("detector", NETWORK_DETECTORS)
@pytest.mark.parametrize(
    ("name", "person_count"), [("again.mkv", 1), ("brother.mkv", 1), ("classroom.gif", 4)]
)
def test_real_video_has_one_track_per_person(data, name, person_count, detector):
    estimator = GazeEstimator(EstimatorConfig(detector=detector))
    with open_source(data("videos") / name) as source:
        ids = [
            face.id
            for frame in source.frames
            for face in estimator.track(frame.image, None, frame.camera, frame.stamp)
        ]
    frame_counts = np.unique(ids, return_counts=True)[1]
    assert len(frame_counts) == person_count
    min_fraction = {"yunet": 0.9, "builtin": 0.85}[detector]
    assert frame_counts.min() >= min_fraction * frame_counts.max()


@pytest.mark.parametrize("detector", NETWORK_DETECTORS)
@pytest.mark.parametrize("name", ["again.mkv", "brother.mkv"])
def test_print_on_a_hoodie_gets_no_lasting_track(data, name, detector):
    estimator = GazeEstimator(EstimatorConfig(detector=detector))
    with open_source(data("videos") / name) as source:
        images = [frame.image for frame in source.frames]
    face_counts = [
        len(estimator.track(image, None, None, index / FRAME_RATE))
        for index, image in enumerate((images + images[::-1]) * 4)
    ]
    assert min(face_counts) == 1
    assert sum(face_counts) - len(face_counts) < FRAME_RATE
