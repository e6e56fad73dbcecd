import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros import Camera
from gaze_ros.geometry.interpolation import warp_perspective
from gaze_ros.geometry.rotations import (
    angles_to_direction,
    angles_to_rotation,
    compute_angle,
    direction_to_angles,
)
from gaze_ros.vision.face import compute_gaze_axes
from gaze_ros.vision.regression import state
from gaze_ros.vision.regression.camera_frame import _project_eye_landmarks
from gaze_ros.vision.regression.features import ANCHOR_EYE, ANCHOR_PUPIL, compute_patch_frame
from gaze_ros.vision.regression.model_file import load_model
from gaze_ros.vision.regression.normalization import normalize_face

angles = st.floats(-70, 70)
seeds = st.integers(0, 2**31)


def test_positive_yaw_is_right_and_positive_pitch_is_up():
    assert angles_to_direction(0, 0) == pytest.approx([0, 0, -1])
    assert angles_to_direction(90, 0) == pytest.approx([1, 0, 0])
    assert angles_to_direction(0, 90) == pytest.approx([0, -1, 0])


@given(angles, angles, angles)
def test_angles_directions_and_rotations_agree(yaw, pitch, roll):
    rotation = angles_to_rotation(yaw, pitch, roll)
    assert direction_to_angles(angles_to_direction(yaw, pitch)) == pytest.approx(
        [yaw, pitch], abs=1e-9
    )
    assert rotation @ angles_to_direction(0, 0) == pytest.approx(
        angles_to_direction(yaw, pitch), abs=1e-9
    )
    assert rotation.T @ rotation == pytest.approx(np.eye(3), abs=1e-9)
    assert compute_angle(angles_to_direction(yaw, 0), angles_to_direction(0, 0)) == pytest.approx(
        abs(yaw), abs=1e-9
    )


@given(angles, angles)
def test_gaze_frame_is_right_handed_with_z_along_gaze(yaw, pitch):
    facing_camera = np.array([[0, 0, -1], [1, 0, 0], [0, -1, 0]], float).T
    axes = compute_gaze_axes(angles_to_direction(yaw, pitch), facing_camera)
    assert axes[:, 2] == pytest.approx(angles_to_direction(yaw, pitch))
    assert np.cross(axes[:, 0], axes[:, 1]) == pytest.approx(axes[:, 2], abs=1e-9)
    assert axes[0, 0] < 0 < axes[1, 1]


@given(seeds, st.booleans())
def test_patch_step_maps_source_state_to_target(seed, mirrored):
    rng = np.random.default_rng(seed)
    source, target = rng.normal(0, 20, (2, state.STATE_ROWS, 2)).astype(np.float32)
    origin = complex(*rng.normal(0, 20, 2))
    axis = np.exp(complex(*rng.uniform(-1, 1, 2)))
    local_target, local_source = (
        state.transform_to_patch(face_state, origin, axis, mirrored)
        for face_state in (target, source)
    )
    state.apply_patch_step(
        source, np.arange(state.STATE_ROWS), (local_target - local_source).ravel(), axis, mirrored
    )
    assert source == pytest.approx(target, abs=1e-3)


@given(seeds)
def test_warping_matches_opencv(seed):
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.integers(0, 256, (6, 8), np.uint8), (64, 48))
    matrix = np.eye(3) + rng.normal(0, [[0.3, 0.3, 15], [0.3, 0.3, 15], [0.002, 0.002, 0]])
    actual = np.empty((20, 30), np.float32)
    warp_perspective(image, matrix, actual)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    expected = cv2.warpPerspective(image, matrix, (30, 20), None, flags, cv2.BORDER_REPLICATE)
    assert np.abs(actual - expected).max() < 2


@given(st.floats(0.2, 0.8), st.floats(0.25, 0.75), st.floats(15, 130), st.floats(-3.1, 3.1))
def test_crop_is_aligned_to_eyes_at_any_position_and_roll(x, y, half_distance, roll):
    camera = Camera(900, 950, 600, 500)
    image = np.zeros((960, 1280), np.uint8)
    eye_offset = half_distance * np.array([np.cos(roll), np.sin(roll)])
    eyes = np.rint(np.array([-eye_offset, eye_offset]) + (1280 * x, 960 * y))
    cv2.circle(image, eyes[0].astype(int).tolist(), int(half_distance / 5), 255, -1)
    crop = normalize_face(image, camera, eyes)
    assert crop.map_to_image(crop.eyes) == pytest.approx(eyes, abs=0.02)
    moments = cv2.moments(crop.pixels)
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert centroid == pytest.approx(crop.eyes[0], abs=0.25)


@pytest.mark.parametrize("mirrored", [False, True])
def test_pupil_patch_follows_only_its_pupil(mirrored):
    before = state.initialize_states(
        load_model().mean_shape, np.array([[[40.0, 33.0], [103.0, 33.0]]])
    )[0]
    after = before.copy()
    after[state.PUPILS[int(mirrored)]] += (3, -2)

    def compute_displacement(anchor, side):
        return (
            compute_patch_frame(anchor, after, side)[0]
            - compute_patch_frame(anchor, before, side)[0]
        )

    assert compute_displacement(ANCHOR_PUPIL, mirrored) == pytest.approx(3 - 2j, abs=1e-4)
    assert (
        compute_displacement(ANCHOR_PUPIL, not mirrored)
        == compute_displacement(ANCHOR_EYE, mirrored)
        == 0
    )


@pytest.mark.parametrize(
    ("eyelid_y", "expected_y"), [(26, 30), (28, 30), (30, 31), (32, 32), (35, 35)]
)
def test_reported_pupil_is_center_of_unoccluded_part(eyelid_y, expected_y):
    face = np.zeros((state.STATE_ROWS, 2), np.float32)
    face[state.PUPILS, 1] = 30
    face[state.EYELIDS[:, state.UPPER_LID], 1] = eyelid_y
    pupils = np.empty((2, 2))
    _project_eye_landmarks(face, np.eye(3), pupils, np.empty((2, 8, 2)))
    assert pupils[:, 1] == pytest.approx([expected_y] * 2)
