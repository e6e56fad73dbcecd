from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros import Camera, InputError
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import create_camera_info_message, create_header
from gaze_ros.io.messages.camera_info import CameraInfo, create_camera
from gaze_ros.io.messages.constants import CAMERA_INFO
from gaze_ros.io.sources.calibration_files import read_camera_info

PINHOLE = Camera(520.0, 530.0, 322.0, 236.0)
AZURE = (0.51, -2.62, 0.0006, -0.0003, 1.52, 0.39, -2.44, 1.45)
CAMERAS = {
    "pinhole": PINHOLE,
    "plumb_bob": replace(PINHOLE, distortion=(-0.28, 0.09, 0.002, -0.001, -0.01)),
    "rational": replace(PINHOLE, distortion=AZURE),
    "equidistant": replace(PINHOLE, distortion=(0.05, -0.02, 0.01, -0.002), fisheye=True),
    "ideal fisheye": replace(PINHOLE, fisheye=True),
}
CALIBRATION = """image_width: 640
image_height: 480
camera_name: narrow
camera_matrix:
  rows: 3
  cols: 3
  data: [520, 0, 322, 0, 5.3e2, 236, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.28, 0.09, 2e-3, -0.001, -0.01]
"""


def create_camera_info(camera, shape=(480, 640)):
    message = create_camera_info_message(create_header(1, "camera"), camera, shape)
    return CameraInfo.from_message(
        serialization.deserialize(serialization.serialize(message), CAMERA_INFO)
    )


@pytest.mark.parametrize("name", CAMERAS)
def test_projection_equals_opencv(name):
    camera = CAMERAS[name]
    points = np.random.default_rng(0).uniform((-0.5, -0.4, 0.9), (0.5, 0.4, 2), (50, 3))
    info = create_camera_info(camera)
    model = cv2.fisheye if camera.fisheye else cv2
    arguments = (np.zeros(3), np.zeros(3), np.reshape(info.k, (3, 3)), np.array(info.d))
    expected = model.projectPoints(points[:, None], *arguments)[0][:, 0]
    np.testing.assert_allclose(camera.project(points), expected, atol=1e-6)


@given(st.sampled_from(sorted(CAMERAS)), st.floats(0, 639), st.floats(0, 479), st.floats(0.1, 9))
def test_unproject_inverts_project(name, x, y, z):
    camera = CAMERAS[name]
    np.testing.assert_allclose(
        camera.project(camera.unproject(np.array([[x, y]])) * z), [[x, y]], atol=1e-3
    )


def test_unproject_is_finite_for_noninvertible_distortion():
    noninvertible = replace(PINHOLE, distortion=(-0.9,))
    assert np.isfinite(
        noninvertible.unproject(np.random.default_rng(0).uniform(-900, 1500, (500, 2)))
    ).all()


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"fx": 0}, "fx is 0"),
        ({"fy": -5}, "fy is -5"),
        ({"cx": float("nan")}, "cx is nan"),
        ({"distortion": (0.1,) * 9}, "up to 8"),
        ({"distortion": (float("inf"),)}, "finite"),
    ],
)
def test_invalid_camera_raises(fields, text):
    with pytest.raises(InputError, match=text):
        replace(PINHOLE, **fields)


@pytest.mark.parametrize("name", CAMERAS)
def test_camera_info_round_trip(name):
    assert create_camera(create_camera_info(CAMERAS[name]), (480, 640)) == CAMERAS[name]


def test_plumb_bob_with_eight_coefficients_is_rational():
    info = replace(create_camera_info(CAMERAS["rational"]), model="plumb_bob")
    assert create_camera(info, (480, 640)) == CAMERAS["rational"]


def test_rectified_images_use_the_projection_matrix():
    info = replace(
        create_camera_info(CAMERAS["plumb_bob"]), p=(470, 0, 318, 0, 0, 480, 241, 0, 0, 0, 1, 0)
    )
    assert create_camera(info, (480, 640), rectified=True) == Camera(470, 480, 318, 241)


def test_roi_and_binning_preserve_pixel_rays():
    info = replace(
        create_camera_info(CAMERAS["plumb_bob"]), roi=(100, 40, 400, 300), binning=(2, 4)
    )
    binned = create_camera(info, (75, 200))
    source_pixel = np.array([[100 + 2 * 10 + 0.5, 40 + 4 * 20 + 1.5]])
    np.testing.assert_allclose(
        binned.unproject(np.array([[10.0, 20.0]])),
        CAMERAS["plumb_bob"].unproject(source_pixel),
        atol=1e-6,
    )


def test_resized_image_preserves_field_of_view():
    half_size_camera = create_camera(create_camera_info(PINHOLE), (240, 320))
    corner = np.array([[-0.5, -0.5]])
    np.testing.assert_allclose(half_size_camera.unproject(corner), PINHOLE.unproject(corner))


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"k": (0.0,) * 9}, "all zero"),
        ({"k": (1, 0, 0, 0, 1, 0, 0, 0, 1)}, "implausible intrinsics: fx=1,"),
        ({"width": 1280, "height": 720}, "1280x720 pixels, but the image has 640x480"),
        ({"model": "double_sphere", "d": (0.1, 0.5)}, "'double_sphere' is unknown"),
    ],
)
def test_invalid_camera_info_error_names_cause(fields, text):
    with pytest.raises(InputError, match=text):
        create_camera(replace(create_camera_info(PINHOLE), **fields), (480, 640))


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_calibration_file_loads_in_unicode_encodings(tmp_path, encoding, newline):
    path = tmp_path / "camera.yaml"
    path.write_text(CALIBRATION, encoding, newline=newline)
    assert create_camera(read_camera_info(path), (480, 640)) == CAMERAS["plumb_bob"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no camera_matrix found"),
        (CALIBRATION.replace("0, 0, 1]", "0, 0"), "not valid YAML"),
        (CALIBRATION.replace("520, 0", "520,5, 0"), "camera_matrix .* a list of 9"),
        (
            CALIBRATION.replace("-0.28, 0.09", "-0,28, 0,09"),
            "distortion_coefficients .* a list of 5",
        ),
        (CALIBRATION.replace("520", "fx"), "camera_matrix .*fx.* numbers"),
        (CALIBRATION.replace("distortion_coeff", "distorsion_coeff"), "no distortion_coefficients"),
    ],
    ids=["empty", "cut", "comma in matrix", "comma in distortion", "word", "typo"],
)
def test_invalid_calibration_file_error_names_file(tmp_path, text, message):
    path = tmp_path / "camera.yaml"
    path.write_text(text)
    with pytest.raises(InputError, match=f"camera.yaml.*{message}"):
        read_camera_info(path)
