"""Association and fusion, from GazeArrays to a GazeArray."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros.fusion.fuser import GazeFuser
from gaze_ros.geometry.rotations import angles_to_direction, compute_angle, direction_to_angles
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.fusion_messages import create_fused_gaze_array, create_observations
from gaze_ros.io.messages.transforms import get_rotation, get_xyz
from support.fusion_inputs import create_face, create_gazes, get_camera_pose

HEAD_ONLY = {
    "sigma": 26.0,
    "eyes_seen": False,
    "openness": np.full(2, np.nan),
    "pupils": np.full((2, 2), np.nan),
}


def fuse_faces(fuser, stamp_s, **faces_by_camera):
    views = {
        camera: create_observations(
            camera, create_gazes(camera, stamp_s, faces), get_camera_pose(camera)
        )
        for camera, faces in faces_by_camera.items()
    }
    gazes = fuser.fuse_views(stamp_s, views)
    person_ids = [str(gaze.track_id) for gaze in gazes]
    return create_fused_gaze_array(create_header(0, ""), gazes, person_ids, True).gazes


def fuse_pair(front_fields, side_fields):
    front, side = create_face("front", **front_fields), create_face("side", **side_fields)
    (gaze,) = fuse_faces(GazeFuser(), 0, front={"a": front}, side={"a": side})
    return gaze


def get_angles(gaze):
    return direction_to_angles(np.array(get_xyz(gaze.direction)))


def track_positions(fuser, stamp_s, **positions_by_camera):
    """Fuse people at (x, 0, 1), given as {id: x} for each camera; return {fused id: x}."""
    faces = {
        camera: {name: create_face(camera, (x, 0, 1)) for name, x in positions.items()}
        for camera, positions in positions_by_camera.items()
    }
    return {gaze.id: round(gaze.origin.x, 2) for gaze in fuse_faces(fuser, stamp_s, **faces)}


@given(st.floats(-80, 80), st.floats(-60, 60), st.floats(-40, 40))
def test_single_view_is_only_transformed(yaw, pitch, roll):
    fields = {"origin": (0.2, -0.1, 1.3), "angles": (yaw, pitch), "roll": roll}
    (gaze,) = fuse_faces(GazeFuser(), 0, side={"a": create_face("side", **fields)})
    expected = create_face("front", **fields)
    assert get_xyz(gaze.origin) == pytest.approx(expected.origin)
    assert get_rotation(gaze.gaze_orientation) == pytest.approx(expected.gaze_rotation, abs=1e-6)
    assert get_rotation(gaze.head_orientation) == pytest.approx(expected.head_rotation, abs=1e-6)
    assert gaze.sigma == pytest.approx(5)


def test_equal_views_average_only_the_independent_error():
    gaze = fuse_pair({"angles": (40, 0)}, {"angles": (46, 0)})
    assert get_angles(gaze) == pytest.approx((43, 0), abs=0.01)
    assert gaze.sigma == pytest.approx(5 * 0.75**0.5)


@given(st.floats(2, 20), st.floats(2, 20), st.floats(-4, 4), st.floats(-4, 4))
def test_fused_gaze_is_nearer_and_no_worse_than_the_better_view(first, second, yaw, pitch):
    sigma, worse_sigma = sorted((first, second))
    gaze = fuse_pair({"sigma": worse_sigma, "angles": (yaw, pitch)}, {"sigma": sigma})
    assert 0.7 * sigma < gaze.sigma < sigma + 1e-4
    best, direction = angles_to_direction(0, 0), np.array(get_xyz(gaze.direction))
    separation = compute_angle(best, angles_to_direction(yaw, pitch))
    assert compute_angle(best, direction) <= separation / 2 + 1e-3


@pytest.mark.parametrize("roll", [-35, 35, 90])
def test_covariances_are_combined_in_common_axes(roll):
    fields = {
        "front": {"angles": (0, 0), "covariance": np.diag([2.0, 48.0])},
        "side": {"angles": (3, 2), "covariance": np.diag([3.0, 47.0]), "roll": roll},
    }
    faces = [create_face("front", **values) for values in fields.values()]
    axes = [face.gaze_rotation[:2, :2] for face in faces]
    weights = [np.linalg.inv(a @ face.covariance @ a.T) for a, face in zip(axes, faces)]
    expected = np.linalg.solve(sum(weights), weights[1] @ faces[1].gaze[:2])
    assert get_xyz(fuse_pair(*fields.values()).direction)[:2] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "other", [HEAD_ONLY | {"angles": (20, 0)}, {"angles": (60, 0), "sigma": 6}]
)
def test_head_only_or_contradicting_view_does_not_change_the_gaze(other):
    gaze = fuse_pair(other, {"angles": (10, 5)})
    assert get_angles(gaze) == pytest.approx((10, 5))
    assert gaze.sigma == pytest.approx(5)
    assert gaze.eyes_seen and np.isfinite([*gaze.openness, *gaze.pupils]).all()


def test_head_only_views_remain_head_only():
    gaze = fuse_pair(HEAD_ONLY, HEAD_ONLY)
    assert gaze.sigma > 25 and not gaze.eyes_seen and np.isnan(gaze.openness).all()


def test_blink_is_not_hidden_by_a_head_only_view():
    gaze = fuse_pair(HEAD_ONLY, {"sigma": 27, "eyes_seen": False, "openness": np.zeros(2)})
    assert gaze.openness.tolist() == [0, 0]


def test_openness_does_not_alternate_between_similar_views():
    fuser = GazeFuser()
    for index in range(20):
        front = create_face("front", sigma=4.9 + index % 2)
        side = create_face("side", openness=np.full(2, 0.5))
        (gaze,) = fuse_faces(fuser, index / 30, front={"a": front}, side={"a": side})
        assert gaze.openness[0] == 1


def test_views_without_depth_are_triangulated():
    gaze = fuse_pair(
        {"origin": (0, 0, 1.2), "depth_used": False}, {"origin": (-0.2, 0, 1), "depth_used": False}
    )
    assert get_xyz(gaze.origin) == pytest.approx((0, 0, 1), abs=0.03)


@pytest.mark.parametrize("covariance", [np.zeros((2, 2)), np.full((2, 2), np.nan), -np.eye(2)])
def test_invalid_gaze_is_skipped(covariance):
    assert fuse_pair({"covariance": covariance}, {"sigma": 7}).sigma == pytest.approx(7)


def test_adjacent_people_have_one_id_each():
    people = track_positions(
        GazeFuser(), 0, front={"a": -0.1, "b": 0.1}, side={"a": 0.14, "b": -0.06}
    )
    assert people == {"0": -0.08, "1": 0.12}


@pytest.mark.parametrize("gap", [-0.2, 0.2])
def test_id_is_kept_from_one_view_to_the_other(gap):
    fuser = GazeFuser()
    person_ids = set()
    for x in np.arange(-0.8, 0.8, 1 / 30):
        front, side = {"a": x} if x < -gap else {}, {"b": x} if x > gap else {}
        person_ids.update(track_positions(fuser, x + 1, front=front, side=side))
    assert person_ids == {"0"}


def test_new_person_does_not_inherit_an_id():
    fuser = GazeFuser()
    track_positions(fuser, 0, front={"a": 0}, side={})
    assert track_positions(fuser, 0.1, front={"b": 0}, side={}) == {"1": 0}
    assert track_positions(fuser, 1.5, front={}, side={"a": 0}) == {"2": 0}
    # A restarted gaze_node repeats its ids.
    assert track_positions(fuser, 9, front={"a": 0}) == {"3": 0}


def test_diverging_views_split_and_converging_views_merge():
    fuser = GazeFuser()
    assert track_positions(fuser, 0, front={"a": 0}, side={"a": 0}) == {"0": 0}
    assert track_positions(fuser, 0.1, front={"a": 0}, side={"a": -0.8}) == {"0": 0, "1": -0.8}
    assert track_positions(fuser, 0.2, front={"a": 0}, side={"a": 0}) == {"0": 0}
    assert track_positions(fuser, 0.3, front={}, side={"a": 0}) == {"0": 0}
