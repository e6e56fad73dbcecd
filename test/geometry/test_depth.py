import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros import Camera, GazeEstimator, InputError
from gaze_ros.geometry.depth import RegisteredDepth
from gaze_ros.geometry.depth_registration import UnregisteredDepth
from gaze_ros.geometry.quaternions import matrix_to_quaternion, quaternion_to_matrix
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.io.messages.tf_tree import Extrinsics
from gaze_ros.io.sources.depth_alignment import CameraImage, MissingTransformError, align_depth
from support.driver_formats import create_transform_message

COLOR_CAMERA = Camera(525.0, 525.0, 319.5, 239.5)
IMAGE = np.zeros((480, 640, 3), np.uint8)
vectors = st.tuples(*[st.floats(-1, 1)] * 3).map(np.array)


def create_transform(rotation_vector, translation):
    transform = np.eye(4)
    transform[:3, :3] = cv2.Rodrigues(np.array(rotation_vector, float))[0]
    transform[:3, 3] = translation
    return transform


def compute_pixel_rays(camera, shape):
    return camera.unproject(np.indices(shape)[::-1].reshape(2, -1).T.astype(float))


@given(vectors)
def test_quaternions_agree_with_rodrigues(vector):
    rotation = cv2.Rodrigues(vector * 3.2)[0]
    np.testing.assert_allclose(
        quaternion_to_matrix(*matrix_to_quaternion(rotation)), rotation, atol=1e-9
    )


def test_quarter_turn_about_z_maps_x_to_y():
    np.testing.assert_allclose(
        quaternion_to_matrix(0, 0, 0.5**0.5, 0.5**0.5)[:, 0], [0, 1, 0], atol=1e-12
    )


@given(vectors, vectors, vectors)
def test_extrinsics_chain_through_a_common_parent(rotation_vector, translation, other_vector):
    poses = {
        ("base", "a"): create_transform(rotation_vector, translation),
        ("a", "b"): create_transform(other_vector, rotation_vector),
        ("/base", "c"): create_transform(translation, other_vector),
    }
    extrinsics = Extrinsics()
    for (parent, child), pose in poses.items():
        extrinsics.add(
            create_transform_message(parent, child, pose[:3, 3], matrix_to_quaternion(pose[:3, :3]))
        )
    a, b, c = poses.values()
    np.testing.assert_allclose(
        extrinsics.lookup_transform("b", "c"), np.linalg.inv(c) @ a @ b, atol=1e-9
    )
    assert extrinsics.lookup_transform("b", "elsewhere") is None


def test_tf_cycle_or_zero_quaternion_gives_no_transform():
    extrinsics = Extrinsics()
    for parent, child, w in (("a", "b", 1), ("b", "a", 1), ("a", "c", 0)):
        extrinsics.add(create_transform_message(parent, child, (0, 0, 0), (0, 0, 0, w)))
    assert extrinsics.lookup_transform("a", "c") is None


def test_registered_depth_is_sampled_at_quarter_resolution():
    depth = np.zeros((240, 320), np.uint16)
    depth[10, 20] = 1500
    pixels = np.array([[79.6, 39.6], [83.4, 43.4], [79.4, 40], [84, 40], [-3, 0], [1280, 0]])
    depth_m = RegisteredDepth(depth, (960, 1280)).sample(pixels)
    np.testing.assert_array_equal(depth_m, [1.5, 1.5] + [np.nan] * 4)


def test_meters_and_millimeters_give_identical_depth():
    depth_mm = np.arange(1, 9001, dtype=np.uint16)[None]
    pixels = np.column_stack([np.arange(9000.0), np.zeros(9000)])
    images = (depth_mm, depth_mm / np.float32(1000), depth_mm * np.float32(0.001))
    first, *others = (RegisteredDepth(image, (1, 9000)).sample(pixels) for image in images)
    np.testing.assert_array_equal(others, [first, first])


@pytest.mark.parametrize("invalid_value", [0, np.nan, np.inf, -np.inf, -1])
def test_invalid_depth_is_nan(invalid_value):
    depth = np.full((480, 640), invalid_value, np.float32)
    center = np.array([[320.0, 240.0]])
    assert np.isnan(RegisteredDepth(depth, depth.shape).sample(center))
    assert np.isnan(
        UnregisteredDepth(
            depth, COLOR_CAMERA, COLOR_CAMERA, create_transform((0, 0, 0), (0.03, 0, 0))
        ).sample(center)
    )


@given(vectors, vectors, st.floats(0.5, 3), st.booleans())
def test_unregistered_depth_matches_tilted_plane(rotation_vector, translation, distance, distorted):
    depth_camera = Camera(130.0, 130.0, 79.5, 59.5, (0.1, -0.05) if distorted else ())
    color_to_depth = create_transform(rotation_vector * 0.08, translation * 0.05)
    normal = np.array([0.3, -0.2, 1.0])
    depth_frame_normal = color_to_depth[:3, :3] @ normal
    wall = (distance + depth_frame_normal @ color_to_depth[:3, 3]) / (
        compute_pixel_rays(depth_camera, (120, 160)) @ depth_frame_normal
    )
    source = UnregisteredDepth(
        wall.reshape(120, 160).astype("f4"), depth_camera, COLOR_CAMERA, color_to_depth
    )
    pixels = np.random.default_rng(0).uniform((220, 160), (420, 320), (30, 2))
    np.testing.assert_allclose(
        source.sample(pixels), distance / (COLOR_CAMERA.unproject(pixels) @ normal), rtol=0.004
    )


def test_point_occluded_in_depth_image_is_nan():
    """A post at 0.5 m in front of a wall at 2 m, with the depth camera 5 cm to the right."""
    depth = np.full((480, 640), 2000, np.uint16)
    depth[:, 250:350] = 500
    source = UnregisteredDepth(
        depth, COLOR_CAMERA, COLOR_CAMERA, create_transform((0, 0, 0), (-0.05, 0, 0))
    )
    depth_m = source.sample(np.array([[x, 240.0] for x in (255, 280, 310, 395, 410)]))
    np.testing.assert_allclose(depth_m, [2, np.nan, 0.5, 0.5, 2])


HALF_SIZE_CAMERA = COLOR_CAMERA.resize(0.5, 0.5)
OTHER_CAMERA = Camera(290.0, 290.0, 160.0, 120.0)
DEPTH = np.ones((240, 320), np.uint16)


@pytest.mark.parametrize(
    ("camera", "frames", "expected"),
    [
        (HALF_SIZE_CAMERA, ("rgb", "rgb"), np.ndarray),
        (None, ("rgb", "rgb"), np.ndarray),
        (HALF_SIZE_CAMERA, ("", ""), np.ndarray),
        (OTHER_CAMERA, ("rgb", "rgb"), UnregisteredDepth),
        (OTHER_CAMERA, ("ir", "rgb"), UnregisteredDepth),
        (HALF_SIZE_CAMERA, ("lost", "rgb"), "TF does not join them"),
        (None, ("ir", "rgb"), "needs the CameraInfo of both"),
        (None, ("", ""), "needs the CameraInfo of both"),
        (OTHER_CAMERA, ("", ""), "the extrinsics are unknown"),
    ],
)
def test_depth_alignment_requires_extrinsics(camera, frames, expected):
    extrinsics = Extrinsics()
    extrinsics.add(create_transform_message("rgb", "ir", (0.02, 0, 0), (0, 0, 0, 1)))
    arguments = (
        CameraImage(DEPTH, camera, frames[0]),
        CameraImage(IMAGE, COLOR_CAMERA, frames[1]),
        extrinsics,
    )
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected) as error:
            align_depth(*arguments)
        assert (error.type is MissingTransformError) == ("TF" in expected)
    else:
        assert isinstance(align_depth(*arguments), expected)


def test_depth_with_different_aspect_ratio_raises():
    with pytest.raises(InputError, match="512x424 pixels cannot be registered"):
        align_depth(
            CameraImage(np.ones((424, 512), "u2"), None, "rgb"),
            CameraImage(IMAGE, COLOR_CAMERA, "rgb"),
            Extrinsics(),
        )


def read_biwi_camera(path):
    numbers = np.array(path.read_text().split(), float)
    transform = np.eye(4)
    transform[:3, :3] = numbers[13:22].reshape(3, 3)
    transform[:3, 3] = numbers[22:25] / 1000
    return Camera(*numbers[[0, 4, 2, 5]]), transform


@pytest.mark.parametrize("number", [4, 5, 6])
def test_real_kinect_depth_is_registered(data, number):
    directory = data("biwi/person_a")
    camera, depth_to_color = read_biwi_camera(directory / "rgb.cal")
    depth_camera, _ = read_biwi_camera(directory / "depth.cal")
    image = cv2.imread(str(directory / f"frame_{number:05d}_rgb.png"))
    depth = cv2.imread(str(directory / f"frame_{number:05d}_depth.png"), cv2.IMREAD_UNCHANGED)
    source = UnregisteredDepth(depth, depth_camera, camera, np.linalg.inv(depth_to_color))

    (face,) = GazeEstimator().estimate(image, source, camera)
    pose = np.array((directory / f"frame_{number:05d}_pose.txt").read_text().split(), float)
    head_center = (depth_to_color @ [*pose[9:] / 1000, 1])[:3]
    assert face.depth_used
    assert np.linalg.norm(face.origin - head_center) < 0.13
    assert compute_angle(face.head_rotation[:, 0], [0, 0, -1]) < 25

    # Sampling at the color projection of each face point returns that point's depth.
    points = compute_pixel_rays(depth_camera, depth.shape) * depth.reshape(-1, 1) / 1000
    points = points @ depth_to_color[:3, :3].T + depth_to_color[:3, 3]
    points = points[np.linalg.norm(points - face.origin, axis=1) < 0.06]
    errors_m = np.abs(source.sample(camera.project(points)) - points[:, 2])
    assert len(points) > 1000 and np.mean(errors_m < 0.003) > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
def test_pixel_outside_any_image_has_no_depth(value):
    depth_mm = np.full((480, 640), 1000, np.uint16)
    transform = create_transform((0, 0, 0), (0.02, 0, 0))
    pixels = np.array([[value, 100], [100, value], [100, 100]])
    for source in (
        RegisteredDepth(depth_mm, IMAGE.shape),
        UnregisteredDepth(depth_mm, COLOR_CAMERA, COLOR_CAMERA, transform),
    ):
        np.testing.assert_allclose(source.sample(pixels), [np.nan, np.nan, 1])
