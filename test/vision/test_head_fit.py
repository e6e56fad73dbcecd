"""The head stage with the shipped model, on the bundled recording."""

import cv2
import numpy as np
import pytest

from gaze_ros import Camera, GazeEstimator
from gaze_ros.geometry.depth import RegisteredDepth
from gaze_ros.geometry.rotations import angles_to_rotation, compute_angle
from gaze_ros.vision.head.anatomy import FACE_AXES
from gaze_ros.vision.head.boxes import HeadBox, project_head_box
from gaze_ros.vision.head.fit import fit_head
from gaze_ros.vision.head.model_file import load_head_pose_model
from support.demo_recording import load_demo_frames, load_demo_ground_truth

FRAME_INDEX = 10


@pytest.fixture(scope="module")
def frame():
    return load_demo_frames()[FRAME_INDEX]


@pytest.fixture(scope="module")
def face(frame):
    faces = GazeEstimator().estimate(frame.image, frame.depth, frame.camera)
    return min(faces, key=lambda face: face.origin[0])


@pytest.fixture(scope="module")
def box(frame, face):
    return project_head_box(frame.camera, face.origin, face.head_rotation)


def fit_frame(frame, box, depth_mm=None):
    depth = None if depth_mm is None else RegisteredDepth(depth_mm, frame.image.shape)
    return fit_head(load_head_pose_model(), frame.image, depth, frame.camera, box)


def compute_box_error(box, expected):
    return np.hypot(*np.subtract(box.center_px, expected.center_px)) / expected.size_px


@pytest.mark.parametrize("has_depth", [False, True])
@pytest.mark.parametrize(
    ("x", "y", "scale"), [(0.25, 0, 0.75), (-0.25, 0, 1.25), (0, 0.25, 1.25), (0, -0.25, 0.75)]
)
def test_displaced_box_converges(frame, face, box, has_depth, x, y, scale):
    center_px = np.add(box.center_px, box.size_px * np.array([x, y]))
    initial = HeadBox(tuple(center_px), box.size_px * scale)
    fit = fit_frame(frame, initial, frame.depth if has_depth else None)
    assert compute_box_error(fit.box, box) < 0.1
    assert fit.box.size_px == pytest.approx(box.size_px, rel=0.15)
    assert compute_angle(fit.rotation[:, 0], face.head_rotation[:, 0]) < 15
    assert fit.face_confidence > 0.8
    assert fit.depth_used == has_depth


def test_depth_gives_sellion_and_valid_covariance(frame, box):
    fit = fit_frame(frame, box, frame.depth)
    assert np.linalg.norm(fit.sellion - load_demo_ground_truth()[0][FRAME_INDEX, 0]) < 0.03
    assert fit.size_ratio == pytest.approx(1, abs=0.15)
    assert fit.rotation.T @ fit.rotation == pytest.approx(np.eye(3))
    assert np.linalg.det(fit.rotation) == pytest.approx(1)
    deviations_deg = np.sqrt(np.linalg.eigvalsh(fit.rotation_covariance))
    assert (deviations_deg > 0.5).all()
    assert (deviations_deg < 15).all()


def test_repeated_fits_do_not_drift(frame, box):
    current = box
    for _ in range(100):
        current = fit_frame(frame, current).box
    assert compute_box_error(current, box) < 0.1
    assert current.size_px == pytest.approx(box.size_px, rel=0.15)


def test_rotated_image_gives_rotated_pose(frame, box):
    upright, (x_px, y_px), camera = fit_frame(frame, box), box.center_px, frame.camera
    last_row = len(frame.image) - 1
    rotated = frame._replace(
        image=cv2.rotate(frame.image, cv2.ROTATE_90_CLOCKWISE),
        camera=Camera(camera.fy, camera.fx, last_row - camera.cy, camera.cx),
    )
    fit = fit_frame(rotated, HeadBox((last_row - y_px, x_px), box.size_px, box.roll_deg + 90))
    expected = angles_to_rotation(0, 0, 90) @ upright.rotation
    assert compute_angle(fit.rotation.T, expected.T).max() < 4


@pytest.mark.parametrize("slope_mm_per_px", [0, 3])
def test_planar_depth_is_implausible_and_unused(frame, box, slope_mm_per_px):
    columns = np.indices(frame.depth.shape)[1] - box.center_px[0] / 2
    fit = fit_frame(frame, box, (720 + slope_mm_per_px * columns).astype(np.uint16))
    assert fit.is_planar
    assert not fit.is_plausible
    assert not fit.depth_used
    assert fit.rotation == pytest.approx(fit_frame(frame, box).rotation)


def test_oversized_head_is_implausible(frame, box):
    fit = fit_frame(frame, box, frame.depth * 2)
    assert fit.size_ratio > 1.6
    assert not fit.is_plausible


def test_missing_depth_falls_back_to_gray(frame, box):
    fit = fit_frame(frame, box, np.zeros_like(frame.depth))
    assert fit.is_plausible
    assert fit.size_ratio is None
    assert fit.sellion == pytest.approx(fit_frame(frame, box).sellion)


def test_wall_has_low_confidence(frame):
    assert fit_frame(frame, HeadBox((320, 60), 40)).confidence < 0.2


def test_smooth_noise_has_low_median_confidence(frame):
    noise = np.random.default_rng(0).integers(256, size=(480, 640), dtype=np.uint8)
    noise_frame = frame._replace(image=cv2.GaussianBlur(noise, (0, 0), 3))
    boxes = [HeadBox((x, y), 40) for x in range(60, 600, 30) for y in range(60, 440, 30)]
    assert np.median([fit_frame(noise_frame, box).confidence for box in boxes]) < 0.2


@pytest.mark.parametrize(
    "box",
    [
        HeadBox((100, 100), 3),
        HeadBox((100, 100), 1e9),
        HeadBox((-500, 100), 50),
        HeadBox((100, 1e30), 50),
        HeadBox((np.nan, 100), 50),
    ],
)
def test_invalid_box_returns_none(frame, box):
    assert fit_frame(frame, box) is None


def test_head_box_center_is_behind_the_sellion():
    camera, sellion = Camera(500, 500, 320, 240), np.array([0.0, 0.0, 1.0])
    box = project_head_box(camera, sellion, angles_to_rotation(90, 0) @ FACE_AXES)
    assert box.center_px == pytest.approx((320 - 42.5, 241.5))
    assert box.size_px == pytest.approx(110, abs=0.5)
    rolled = project_head_box(camera, sellion, angles_to_rotation(0, 0, 20) @ FACE_AXES)
    assert rolled.roll_deg == pytest.approx(20, abs=0.1)
