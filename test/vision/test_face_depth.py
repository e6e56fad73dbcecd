"""Depth alignment, unit inference, and the warnings about rejected depth and faces."""

from importlib.resources import files

import cv2
import numpy as np
import pytest

from gaze_ros import EstimatorConfig, GazeEstimator
from gaze_ros.evaluation.datasets import read_cleardepth
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.synthesis.people.head_model import load_head_model
from gaze_ros.training.fit_mean_face import compute_mean_face_depth
from support.demo_recording import load_demo_frames


@pytest.fixture(scope="module")
def estimator():
    return GazeEstimator()


@pytest.fixture(scope="module")
def frame():
    return load_demo_frames()[20]


def estimate_left_face(estimator, frame, depth):
    faces = estimator.estimate(frame.image, depth, frame.camera)
    return min(faces, key=lambda face: face.origin[0])


def shift_depth(depth, shift_px):
    transform = np.column_stack([np.eye(2), shift_px])
    return cv2.warpAffine(depth, transform, depth.shape[::-1], flags=cv2.INTER_NEAREST)


def replace_left_person_with_poster(depth):
    depth = depth.copy()
    depth[:, : depth.shape[1] // 2] = 720
    return depth


def track_frames(estimator, frame, depth, count):
    return [estimator.track(frame.image, depth, frame.camera, i / 10) for i in range(count)]


@pytest.mark.parametrize("shift_mm", [(15, 0), (-30, 0), (45, 0), (0, 45), (-30, -30)])
def test_shifted_depth_is_aligned_to_the_face(estimator, frame, shift_mm):
    expected = estimate_left_face(estimator, frame, frame.depth)
    pixels_per_mm = frame.camera.fx / 2 / (1000 * expected.origin[2])
    depth = shift_depth(frame.depth, np.multiply(shift_mm, pixels_per_mm))
    face = estimate_left_face(estimator, frame, depth)
    assert face.depth_used
    assert compute_angle(face.gaze, expected.gaze) < 1.5
    assert compute_angle(face.head_rotation[:, 0], expected.head_rotation[:, 0]) < 3
    assert face.origin == pytest.approx(expected.origin, abs=0.006)


def test_shifted_real_depth_adds_under_one_degree_to_the_error(estimator, data):
    errors = []
    for labelled_image in list(read_cleardepth(data("cleardepth")))[::3]:
        [color_only] = estimator.estimate(labelled_image.image, None, labelled_image.camera)
        pixels_per_mm = labelled_image.camera.fx / (1000 * color_only.origin[2])
        faces = [color_only]
        for shift_mm in [(10, 0), (-30, 0), (45, 0), (0, -45)]:
            depth = shift_depth(labelled_image.depth, np.multiply(shift_mm, pixels_per_mm))
            faces += estimator.estimate(
                labelled_image.image, depth, labelled_image.camera, color_only.pupils
            )
        errors.append([compute_angle(face.gaze, labelled_image.gaze) for face in faces])
    color_error, *depth_errors = np.mean(errors, axis=0)
    assert max(depth_errors) < color_error + 1


@pytest.mark.parametrize(
    ("scale", "dtype"), [(10, "u2"), (0.25, "u2"), (0.1, "u2"), (0.01, "f4"), (0.001, "f4")]
)
def test_depth_unit_is_inferred_from_face_size(estimator, frame, scale, dtype):
    expected = estimate_left_face(estimator, frame, frame.depth)
    assert estimator.get_warnings() == {}
    raw = np.rint(frame.depth / scale) if dtype == "u2" else frame.depth / 1000 / scale
    face = estimate_left_face(estimator, frame, raw.astype(dtype))
    assert face.depth_used
    assert face.origin == pytest.approx(expected.origin, abs=0.01)
    assert estimator.depth_scale == scale
    assert f"multiplied by {scale:g}" in estimator.get_warnings()["depth_unit"]


@pytest.mark.parametrize(
    ("cause", "modify_depth"),
    [
        ("depth_missing", np.zeros_like),
        ("depth_size", lambda depth: depth * 2),
        ("planar", replace_left_person_with_poster),
    ],
)
def test_persistent_rejection_raises_a_warning_that_clears(frame, cause, modify_depth):
    estimator = GazeEstimator()
    depth = modify_depth(frame.depth)
    warnings = []
    for index in range(30):
        estimator.track(frame.image, depth if index < 22 else frame.depth, frame.camera, index / 10)
        warnings.append(list(estimator.get_warnings()))
    assert (warnings[10], warnings[21], warnings[29]) == ([], [cause], [])


def test_planar_face_does_not_count_towards_max_faces(frame):
    estimator = GazeEstimator(EstimatorConfig(max_faces=1))
    depth = replace_left_person_with_poster(frame.depth)
    results = track_frames(estimator, frame, depth, 4)
    results.append(estimator.estimate(frame.image, depth, frame.camera))
    assert [[face.origin[0] > 0 for face in faces] for faces in results] == [[True]] * 5
    assert "max_faces" not in estimator.get_warnings()


@pytest.mark.parametrize(("max_faces", "expected"), [(1, ["max_faces"]), (2, [])])
def test_exceeding_max_faces_raises_a_warning(frame, max_faces, expected):
    estimator = GazeEstimator(EstimatorConfig(max_faces=max_faces))
    estimator.estimate(frame.image)
    assert list(estimator.get_warnings()) == expected
    track_frames(estimator, frame, None, 60)
    assert list(estimator.get_warnings()) == expected


def test_shipped_mean_face_matches_the_head_model(data):
    expected = compute_mean_face_depth(load_head_model(data("head/ict_facekit").parents[2]))
    shipped = np.load(files("gaze_ros") / "models/mean_face.npy")
    assert np.nanmean(np.abs(shipped - expected)) < 0.1
