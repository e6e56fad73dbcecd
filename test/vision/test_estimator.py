"""Still images. The faces are rendered, unless a test takes the `data` fixture."""

import itertools

import cv2
import numpy as np
import pytest

from gaze_ros import Camera, EstimatorConfig, GazeEstimator, InputError
from gaze_ros.evaluation.datasets import read_bioid, read_cleardepth, read_columbia
from gaze_ros.geometry.rotations import compute_angle, direction_to_angles, normalize_vectors
from support.demo_recording import load_demo_frames, load_demo_ground_truth

AT_CAMERA, LEFT, RIGHT, UP, DOWN, BLINK = 10, 25, 35, 55, 85, 39
"""Frame indices, named after the left person's gaze."""


@pytest.fixture(scope="module")
def estimator():
    return GazeEstimator()


def estimate_left_face(estimator, frame_index, with_depth=True):
    frame = load_demo_frames()[frame_index]
    faces = estimator.estimate(frame.image, frame.depth if with_depth else None, frame.camera)
    assert len(faces) == 2
    return min(faces, key=lambda face: face.origin[0])


@pytest.mark.parametrize("with_depth", [True, False])
@pytest.mark.parametrize(
    ("frame_index", "axis", "sign"), [(LEFT, 0, -1), (RIGHT, 0, 1), (UP, 1, -1), (DOWN, 1, 1)]
)
def test_gaze_components_have_the_expected_sign(estimator, frame_index, axis, sign, with_depth):
    face = estimate_left_face(estimator, frame_index, with_depth)
    assert sign * face.gaze[axis] > 0.2
    assert face.gaze[2] < 0
    assert compute_angle(face.gaze, load_demo_ground_truth()[1][frame_index, 0]) < 12
    assert face.depth_used == with_depth


def test_off_center_face_looking_at_camera_points_to_origin(estimator):
    face = estimate_left_face(estimator, AT_CAMERA)
    assert face.origin[0] < -0.1
    assert face.gaze[0] > 0.12
    assert compute_angle(face.gaze, -face.origin) < 7


def test_face_fields_are_consistent(estimator):
    face = estimate_left_face(estimator, AT_CAMERA)
    x, y, width, height = face.box
    assert ((x, y) < face.pupils).all() and (face.pupils < (x + width, y + height)).all()
    assert face.pupils[0, 0] < face.pupils[1, 0]
    assert np.linalg.norm(face.gaze) == pytest.approx(1)
    assert face.sigma**2 == pytest.approx(np.trace(face.covariance))
    assert np.linalg.eigvalsh(face.covariance).min() > 0
    assert np.linalg.det(face.head_rotation) == pytest.approx(1)
    assert compute_angle(face.head_rotation[:, 0], normalize_vectors(-face.origin)) < 10
    assert face.head_rotation[1, 2] < -0.9
    assert face.eyes_seen and face.openness.min() > 0.5


def test_depth_gives_metric_origin_in_either_unit(estimator):
    frame, face = load_demo_frames()[AT_CAMERA], estimate_left_face(estimator, AT_CAMERA)
    assert face.origin == pytest.approx(load_demo_ground_truth()[0][AT_CAMERA, 0], abs=0.008)
    offset_depth = np.where(frame.depth > 0, frame.depth / 1000 + 0.1, np.nan).astype(np.float32)
    moved = min(
        estimator.estimate(frame.image, offset_depth, frame.camera), key=lambda f: f.origin[0]
    )
    assert moved.origin[2] - face.origin[2] == pytest.approx(0.1, abs=0.005)


def test_mirrored_image_mirrors_gaze(estimator):
    frame, face = load_demo_frames()[LEFT], estimate_left_face(estimator, LEFT, with_depth=False)
    mirrored = max(estimator.estimate(frame.image[:, ::-1]), key=lambda face: face.origin[0])
    assert compute_angle(mirrored.gaze * (-1, 1, 1), face.gaze) < 2.5


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_rotated_image_rotates_gaze(estimator, quarter_turns):
    frame, face = load_demo_frames()[LEFT], estimate_left_face(estimator, LEFT)
    faces = estimator.estimate(
        np.rot90(frame.image, quarter_turns), np.rot90(frame.depth, quarter_turns)
    )
    rotation = np.linalg.matrix_power([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], quarter_turns)
    rotated = min(faces, key=lambda other: np.linalg.norm(other.origin - rotation @ face.origin))
    assert compute_angle(rotated.gaze, rotation @ face.gaze) < 3


def test_closed_eyes_give_head_direction(estimator):
    face = estimate_left_face(estimator, BLINK)
    assert not face.eyes_seen and face.openness.max() < 0.3 and face.sigma > 20
    assert face.gaze == pytest.approx(face.head_rotation[:, 0])


def estimate_before_and_after_occlusion(estimator, occluder, eyes):
    frame, reference = load_demo_frames()[LEFT], estimate_left_face(estimator, LEFT)
    mask = np.zeros((*frame.image.shape[:2], 1), np.uint8)
    for pupil in reference.pupils[eyes]:
        cv2.ellipse(mask, (pupil.tolist(), (36, 26), 0), 1, -1)
    x, y = (reference.pupils[0] + (0, 25)).astype(int)
    occluders = {"black": 15, "skin": frame.image[y, x], "blur": cv2.blur(frame.image, (25, 25))}
    image = np.where(mask, occluders[occluder], frame.image)
    return reference, *estimator.estimate(image, None, frame.camera, eyes=reference.pupils)


@pytest.mark.parametrize("occluder", ["black", "skin", "blur"])
def test_occluded_eyes_give_head_direction(estimator, occluder):
    before, after = estimate_before_and_after_occlusion(estimator, occluder, [0, 1])
    assert not after.eyes_seen and after.sigma > 20
    assert compute_angle(after.gaze, before.head_rotation[:, 0]) < 15


@pytest.mark.parametrize("eye", [0, 1])
def test_skin_colored_occluder_on_one_eye_widens_sigma(estimator, eye):
    before, after = estimate_before_and_after_occlusion(estimator, "skin", [eye])
    assert after.sigma > 1.5 * before.sigma
    assert compute_angle(after.gaze, before.gaze) < 2 * after.sigma


@pytest.mark.parametrize("occluder", ["black", "blur"])
@pytest.mark.parametrize("eye", [0, 1])
def test_one_visible_eye_gives_gaze_with_larger_sigma(estimator, occluder, eye):
    before, after = estimate_before_and_after_occlusion(estimator, occluder, [eye])
    assert after.eyes_seen and after.sigma > before.sigma
    assert compute_angle(after.gaze, before.gaze) < 2 * after.sigma


def test_low_resolution_gives_head_direction(estimator):
    frame, reference = load_demo_frames()[LEFT], estimate_left_face(estimator, LEFT)
    small = cv2.resize(frame.image, None, fx=1 / 6, fy=1 / 6, interpolation=cv2.INTER_AREA)
    [face] = estimator.estimate(small, eyes=reference.pupils / 6)
    assert not face.eyes_seen


@pytest.mark.parametrize("tilt", [0.0, 0.5])
def test_planar_face_is_not_reported(estimator, tilt):
    frame = load_demo_frames()[AT_CAMERA]
    wall = 600 + tilt * np.arange(640) + np.random.default_rng(0).normal(0, 3, (480, 640))
    assert estimator.estimate(frame.image, wall.astype(np.uint16), frame.camera) == []


@pytest.mark.parametrize("modify_depth", [np.zeros_like, lambda depth: depth + 2000 * (depth > 0)])
def test_missing_or_implausible_depth_is_not_used(estimator, modify_depth):
    frame = load_demo_frames()[AT_CAMERA]
    faces = estimator.estimate(
        frame.image, modify_depth(frame.depth).astype(np.uint16), frame.camera
    )
    assert [face.depth_used for face in faces] == [False, False]
    assert all(0.55 < face.origin[2] < 0.95 for face in faces)


def test_eyes_argument_selects_one_face_in_either_order(estimator):
    frame, reference = (
        load_demo_frames()[LEFT],
        estimate_left_face(estimator, LEFT, with_depth=False),
    )
    for eyes in (reference.pupils + 2, reference.pupils[::-1].tolist()):
        [face] = estimator.estimate(frame.image, None, frame.camera, eyes)
        assert face.pupils == pytest.approx(reference.pupils, abs=1)


def test_estimate_is_stateless_and_detectors_agree(estimator):
    first = estimate_left_face(estimator, LEFT)
    estimate_left_face(estimator, UP)
    assert np.array_equal(estimate_left_face(estimator, LEFT).gaze, first.gaze)
    haar = GazeEstimator(EstimatorConfig(detector="haar"))
    assert compute_angle(estimate_left_face(haar, LEFT).gaze, first.gaze) < 2.5


@pytest.mark.parametrize("shape", [(1, 1), (2, 900, 3), (480, 640), (33, 31, 1)])
def test_noise_of_any_shape_has_no_face(estimator, shape):
    assert estimator.estimate(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []


GRAY = np.zeros((48, 64), np.uint8)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"image": None}, "NoneType"),
        ({"image": GRAY.astype(float)}, "float64"),
        ({"image": np.zeros((48, 64, 4), np.uint8)}, "BGR or gray"),
        ({"image": GRAY[:0]}, "64x0"),
        ({"image": np.broadcast_to(np.uint8(0), (20000, 20000))}, "at most"),
        ({"image": GRAY, "depth": GRAY}, "uint16 millimeters"),
        ({"image": GRAY, "depth": np.zeros((64, 48), np.uint16)}, "registered"),
        ({"image": GRAY, "camera": np.eye(3)}, "Camera"),
        ({"image": GRAY, "eyes": [1, 2]}, "2x2"),
        ({"image": GRAY, "eyes": [[5, 5], [5, np.nan]]}, "finite"),
        ({"image": GRAY, "eyes": [[5, 5], [5, 5]]}, "apart"),
        ({"image": GRAY, "eyes": [[500, 5], [530, 5]], "camera": Camera(90, 90, 0, 0)}, "within"),
    ],
)
def test_invalid_input_raises_with_cause(estimator, arguments, cause):
    with pytest.raises(InputError, match=cause):
        estimator.estimate(**arguments)


def test_gaze_correlates_with_columbia_labels(estimator, data):
    examples = list(itertools.islice(read_columbia(data("columbia")), 0, None, 19))
    gazes = np.array(
        [estimator.estimate(e.image, None, e.camera, e.eyes)[0].gaze for e in examples]
    )
    ground_truth = np.array([example.gaze for example in examples])
    assert compute_angle(gazes, ground_truth).mean() < 8.5
    for axis in (0, 1):
        assert (
            np.corrcoef(
                direction_to_angles(gazes)[:, axis], direction_to_angles(ground_truth)[:, axis]
            )[0, 1]
            > 0.65
        )


def test_cleardepth_depth_is_used(estimator, data):
    examples = list(read_cleardepth(data("cleardepth")))[::3]
    faces = [estimator.estimate(e.image, e.depth, e.camera)[0] for e in examples]
    assert all(face.depth_used for face in faces)
    assert (
        np.mean([compute_angle(f.gaze, e.gaze) for f, e in zip(faces, examples, strict=True)]) < 9
    )


def test_bioid_pupils_are_accurate(estimator, data):
    errors = [
        np.linalg.norm(face.pupils - e.pupils, axis=1).max() / np.ptp(e.pupils[:, 0])
        for e in list(read_bioid(data("bioid")))[::10]
        for face in estimator.estimate(e.image)[:1]
    ]
    assert np.count_nonzero(np.less(errors, 0.05)) >= 31
