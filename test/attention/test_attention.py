"""Target selection, target probability and the gaze point."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros import Camera, InputError
from gaze_ros.attention.depth_intersection import compute_surface_distance
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.targets import Target
from gaze_ros.attention.tracker import AttentionTracker
from gaze_ros.geometry.depth import RegisteredDepth
from gaze_ros.geometry.rotations import (
    angles_to_direction,
    angles_to_rotation,
    compute_angle,
    normalize_vectors,
)
from support.attention import CAMERA, SEAT_POSITION, create_gaze_ray

CUP = (0.5, 0.3, 0.5)
angles = st.floats(-60, 60)


def create_pose(position, rotation=None):
    pose = np.eye(4)
    pose[:3, :3] = np.eye(3) if rotation is None else rotation
    pose[:3, 3] = position
    return pose


def compute_attention(targets, *gaze_rays, frames=None):
    return AttentionTracker(Scene(targets)).update(0.0, gaze_rays, frames)[0][0]


def test_gaze_selects_target_robot_person_or_nothing():
    targets = {"cup": Target.create_sphere(CUP, 0.05)}
    other = create_gaze_ray(CAMERA, "b", (-1, 0, 1.2))
    expected = {CUP: "cup", CAMERA: "robot", (-1, 0, 1.2): "person_b", (0, -2, 0): ""}
    for point, name in expected.items():
        attention = compute_attention(targets, create_gaze_ray(point), other)
        assert (attention.target, attention.point is None) == (name, name == "")
        assert attention.probability > 0.9


def test_probability_follows_the_covariance():
    targets = {"aside": Target.create_sphere(SEAT_POSITION + angles_to_direction(38, 0), 0.02)}
    gaze_ray = create_gaze_ray(SEAT_POSITION + angles_to_direction(30, 0))
    assert (
        compute_attention(targets, gaze_ray._replace(covariance=np.diag([40.0, 1]))).target
        == "aside"
    )
    assert compute_attention(targets, gaze_ray._replace(covariance=np.diag([1.0, 40]))).target == ""


def test_correlation_sign_selects_target():
    gaze_ray = create_gaze_ray(SEAT_POSITION + angles_to_direction(30, 0))
    targets = {
        name: Target.create_sphere(SEAT_POSITION + gaze_ray.axes @ (0.1, 0.1 * sign, 1), 0.02)
        for name, sign in (("with", 1), ("against", -1))
    }
    assert (
        compute_attention(
            targets, gaze_ray._replace(covariance=np.array([[30.0, 25], [25, 30]]))
        ).target
        == "with"
    )


def test_equidistant_targets_have_equal_probability():
    targets = {
        str(yaw): Target.create_sphere(SEAT_POSITION + angles_to_direction(yaw, 0), 0.03)
        for yaw in (27, 33)
    }
    assert compute_attention(
        targets, create_gaze_ray(SEAT_POSITION + angles_to_direction(30, 0), sigma=5)
    ).probability == pytest.approx(0.48, abs=0.03)


def test_only_targets_behind_occluder_are_excluded():
    cup = Target.create_sphere(CUP, 0.03)
    gaze_ray = create_gaze_ray(CUP)
    for position, size, name in (
        ((SEAT_POSITION + CUP) / 2, (0.5, 0.5, 0.02), "box"),
        (CUP, (0.5, 0.5, 0.5), "cup"),
        (np.add(CUP, (0, 0.08, 0)), (1.0, 0.1, 1.0), "cup"),
        (SEAT_POSITION, (5.0, 5.0, 5.0), "cup"),
    ):
        assert (
            compute_attention(
                {"cup": cup, "box": Target("box", size, create_pose(position))}, gaze_ray
            ).target
            == name
        )


def test_target_probability_is_independent_of_size():
    wall = Target("box", (10.0, 10.0, 0.1), create_pose((0, 0, -1)))
    attention = compute_attention({"wall": wall}, create_gaze_ray((1.0, 0.5, -0.95)))
    assert attention.target == "wall" and attention.probability > 0.99
    np.testing.assert_allclose(attention.point, (1.0, 0.5, -0.95))


def test_screen_pixels_start_at_viewer_top_left():
    screen = Target("screen", (0.4, 0.2, 0.0), create_pose((0, 0.5, 0)), pixels=(800, 400))
    # The viewer faces the camera, so their left is the image's right.
    assert compute_attention({"s": screen}, create_gaze_ray((0.1, 0.45, 0))).pixel == pytest.approx(
        (199.5, 99.5)
    )
    assert compute_attention({"s": screen}, create_gaze_ray((-0.23, 0.62, 0))).pixel == (799, 399)
    assert (
        compute_attention({"s": screen}, create_gaze_ray((0, 0.5, 0), origin=(0, 0.5, -1))).target
        == ""
    )


def test_mesh_intersection_uses_triangles():
    corners = np.array([[[-1.0, -1, 0], [1, -1, 0], [-1, 1, 0]]])
    targets = {"sail": Target("mesh", (2.0, 2.0, 0.0), create_pose((0, 0, -1)), triangles=corners)}
    attention = compute_attention(targets, create_gaze_ray((-0.6, -0.5, -1)))
    assert attention.target == "sail" and attention.point == pytest.approx((-0.6, -0.5, -1))
    assert compute_attention(targets, create_gaze_ray((0.7, 0.7, -1))).target == ""


def test_target_containing_camera_is_robot():
    attention = compute_attention(
        {"head": Target.create_sphere((0, 0.02, 0), 0.04)}, create_gaze_ray(CAMERA)
    )
    assert attention.target == "head" and attention.eye_contact_probability > 0.9


def test_target_follows_tf_frame_and_is_excluded_without_it():
    targets = {"cup": Target.create_sphere((0.1, 0, 0), 0.05, "table")}
    table = create_pose(np.subtract(CUP, (0, 0.1, 0)), angles_to_rotation(0, 0, 90))
    assert compute_attention(targets, create_gaze_ray(CUP), frames={"table": table}).target == "cup"
    assert (
        compute_attention(targets, create_gaze_ray((0.1, -0.5, 0)), frames={"table": table}).target
        == ""
    )
    assert compute_attention(targets, create_gaze_ray(CUP)).target == ""


@given(st.sampled_from(["sphere", "box", "screen"]), angles, angles, angles, st.floats(-4, 4))
def test_gaze_point_is_on_target_for_any_pose(shape, yaw, pitch, roll, pitch_error):
    size = {"sphere": (0.1, 0.1, 0.1), "box": (0.1, 0.06, 0.2), "screen": (0.2, 0.1, 0.0)}[shape]
    pose = create_pose(
        SEAT_POSITION + angles_to_direction(yaw, pitch),
        angles_to_rotation(yaw + roll / 2, pitch, roll),
    )
    scene = Scene({"it": Target(shape, size, pose)}, robot_radius=0)
    gaze_ray = create_gaze_ray(SEAT_POSITION + angles_to_direction(yaw, pitch + pitch_error))
    (attention,), _ = AttentionTracker(scene).update(0.0, [gaze_ray])
    probabilities = scene.compute_probabilities(gaze_ray)
    assert (
        attention.target == "it"
        and probabilities.min() >= 0
        and probabilities.sum() == pytest.approx(1)
    )
    local = (attention.point - pose[:3, 3]) @ pose[:3, :3]
    surface_distance = (
        np.linalg.norm(local) - 0.05 if shape == "sphere" else max(abs(local) - np.divide(size, 2))
    )
    assert surface_distance == pytest.approx(0, abs=1e-6)
    assert compute_angle(attention.point - SEAT_POSITION, gaze_ray.axes[:, 2]) <= max(
        abs(pitch_error) - 1, 1e-4
    )


@given(angles, angles, angles)
def test_probabilities_are_invariant_to_camera_pose(yaw, pitch, roll):
    scene = Scene(
        {n: Target.create_sphere((x, 0, 0), 0.05, "w") for n, x in (("l", 0.4), ("r", 0.55))}, 0
    )
    gaze_ray = create_gaze_ray((0.45, 0, 0))
    world = create_pose(CUP, angles_to_rotation(yaw, pitch, roll))
    results = []
    for pose in (np.eye(4), world):
        moved = gaze_ray._replace(
            origin=pose[:3] @ (*SEAT_POSITION, 1), axes=pose[:3, :3] @ gaze_ray.axes
        )
        scene.update_poses([moved], {"w": pose})
        results.append(scene.compute_probabilities(moved))
    np.testing.assert_allclose(*results, atol=1e-9)


def test_too_many_targets_raises():
    with pytest.raises(InputError, match="1001 targets"):
        Scene(dict.fromkeys(map(str, range(1001)), Target.create_sphere(CUP, 0.1)))


def test_surface_distance_ignores_surfaces_in_front_of_ray():
    camera = Camera.guess(640, 480)
    image = np.full((480, 640), 3000, np.uint16)
    image[:, 400:430] = 700
    depth = RegisteredDepth(image, image.shape)
    to_wall = np.array([1.2, 0.2, 1.5])
    distance = compute_surface_distance(SEAT_POSITION, normalize_vectors(to_wall), depth, camera)
    assert distance == pytest.approx(np.linalg.norm(to_wall), abs=0.002)
    for direction in (-SEAT_POSITION, (0, -1, 0)):
        assert (
            compute_surface_distance(
                SEAT_POSITION, normalize_vectors(np.array(direction)), depth, camera
            )
            == 0
        )
    attention = compute_attention(
        {}, create_gaze_ray(SEAT_POSITION + to_wall, surface_distance=distance)
    )
    assert attention.target == "" and attention.point == pytest.approx(
        SEAT_POSITION + to_wall, abs=0.002
    )
