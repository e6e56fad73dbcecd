"""OpenCV and Kalibr calibration files, and intrinsics that belong to another image."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros import Camera, InputError
from gaze_ros.cli import options
from gaze_ros.cli.main import build_parser
from gaze_ros.io.messages.camera_info import create_camera
from gaze_ros.io.sources.calibration_files import read_camera_info

CAMERA = Camera(520.0, 530.0, 322.0, 236.0, (-0.28, 0.09, 0.002, -0.001))
MATRIX = np.array([[520.0, 0, 322], [0, 530, 236], [0, 0, 1]])
DISTORTION = np.array([[*CAMERA.distortion, 0]])
KALIBR_CAMERA = {
    "camera_model": "pinhole",
    "intrinsics": [520, 530, 322, 236],
    "distortion_model": "radtan",
    "distortion_coeffs": list(CAMERA.distortion),
    "resolution": [640, 480],
    "rostopic": "/left/image_raw",
}


def write_opencv_file(path, **fields):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in fields.items():
        storage.write(key, value)
    storage.release()
    return path


def write_yaml_file(directory, **fields):
    path = directory / "camera.yaml"
    path.write_text(yaml.safe_dump(fields))
    return path


def load_camera(path, shape=(480, 640), topic=None):
    return create_camera(read_camera_info(path, topic), shape)


@pytest.mark.parametrize("suffix", [".yaml", ".xml", ".json"])
@pytest.mark.parametrize(
    ("matrix_key", "distortion_key"),
    [("camera_matrix", "distortion_coefficients"), ("cameraMatrix", "distCoeffs"), ("K", "D")],
)
def test_opencv_file_is_read(tmp_path, suffix, matrix_key, distortion_key):
    fields = {matrix_key: MATRIX, distortion_key: DISTORTION}
    assert load_camera(write_opencv_file(tmp_path / f"camera{suffix}", **fields)) == CAMERA


@pytest.mark.parametrize("suffix", [".yaml", ".xml"])
def test_opencv_image_size_and_fisheye_flag_are_applied(tmp_path, suffix):
    fields = {"K": MATRIX, "D": DISTORTION[:, :4].T, "image_width": 640, "image_height": 480}
    path = write_opencv_file(tmp_path / f"camera{suffix}", fisheye_model=1, **fields)
    assert load_camera(path, (240, 320)) == replace(CAMERA, fisheye=True).resize(0.5, 0.5)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_opencv_file_saved_on_windows_is_read(tmp_path, encoding):
    path = write_opencv_file(tmp_path / "camera.yaml", K=MATRIX, D=DISTORTION)
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert load_camera(path) == CAMERA


def test_windows_1252_file_raises_with_remedy(tmp_path):
    path = tmp_path / "camera.yaml"
    path.write_text("camera_name: Müller", "cp1252")
    with pytest.raises(InputError, match="position 14; save it as UTF-8"):
        read_camera_info(path)


def test_no_break_space_is_named(tmp_path):
    path = write_yaml_file(tmp_path, cam0=KALIBR_CAMERA)
    path.write_text(path.read_text().replace("model: ", "model:\xa0"), "utf-8")
    with pytest.raises(InputError, match="no-break spaces"):
        read_camera_info(path)


def test_nested_lists_are_read_as_matrices(tmp_path):
    path = write_yaml_file(tmp_path, mtx=MATRIX.tolist(), dist=DISTORTION.tolist())
    assert load_camera(path) == CAMERA


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"D": DISTORTION[:, :4]}, "4 distortion coefficients are ambiguous"),
        ({"K": MATRIX.T.copy()}, "Transpose"),
        ({"image_width": 640}, "no image_height"),
        ({"image_width": 320, "image_height": 240}, "cx=322, cy=236 is outside .* 320x240"),
    ],
)
def test_invalid_opencv_file_raises(tmp_path, fields, message):
    path = write_opencv_file(tmp_path / "camera.yaml", **{"K": MATRIX, "D": DISTORTION, **fields})
    with pytest.raises(InputError, match=f"camera.yaml: .*{message}"):
        read_camera_info(path)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("radtan", CAMERA),
        ("equidistant", replace(CAMERA, fisheye=True)),
        ("none", replace(CAMERA, distortion=())),
    ],
)
def test_kalibr_file_is_read(tmp_path, model, expected):
    path = write_yaml_file(tmp_path, cam0={**KALIBR_CAMERA, "distortion_model": model})
    assert load_camera(path) == expected


@pytest.mark.parametrize(("key", "value"), [("camera_model", "omni"), ("distortion_model", "fov")])
def test_unsupported_kalibr_model_raises(tmp_path, key, value):
    with pytest.raises(InputError, match=f"{key} is '{value}'"):
        read_camera_info(write_yaml_file(tmp_path, cam0={**KALIBR_CAMERA, key: value}))


def test_kalibr_camera_is_selected_by_topic(tmp_path):
    right = {**KALIBR_CAMERA, "intrinsics": [600, 530, 322, 236], "rostopic": "/right/image_raw"}
    path = write_yaml_file(tmp_path, cam0=KALIBR_CAMERA, cam1=right)
    assert load_camera(path, topic="/right/image_raw/compressed").fx == 600
    with pytest.raises(InputError, match="cam0 /left/image_raw, cam1 /right/image_raw"):
        read_camera_info(path)


@given(
    st.sampled_from(sorted(KALIBR_CAMERA)),
    st.recursive(
        st.none() | st.floats() | st.integers() | st.text(max_size=3),
        lambda values: (
            st.lists(values, max_size=4)
            | st.dictionaries(st.sampled_from(["rows", "cols", "data"]), values)
        ),
        max_leaves=5,
    ),
)
def test_arbitrary_field_value_gives_camera_or_input_error(tmp_path, key, value):
    try:
        camera = load_camera(write_yaml_file(tmp_path, cam0={**KALIBR_CAMERA, key: value}))
    except InputError as error:
        assert str(error)
    else:
        assert camera.fx > 0


@pytest.mark.parametrize("shape", [(240, 320), (960, 1280), (720, 1280), (640, 480)])
def test_intrinsics_of_another_resolution_raise(tmp_path, shape):
    path = write_opencv_file(tmp_path / "camera.yaml", K=MATRIX, D=DISTORTION * 0)
    for arguments in (["--intrinsics", "520", "530", "322", "236"], ["--camera-info", str(path)]):
        source_options = options.parse_source_options(
            build_parser().parse_args(["run", "x", *arguments])
        )
        assert source_options.get_camera(np.empty((480, 640))) == replace(CAMERA, distortion=())
        with pytest.raises(InputError, match=f"cx=322, cy=236 .* has {shape[1]}x{shape[0]}"):
            source_options.get_camera(np.empty(shape))


def test_cropped_image_with_stated_size_keeps_its_principal_point(tmp_path):
    fields = {"K": MATRIX, "D": DISTORTION, "image_width": 360, "image_height": 480}
    assert load_camera(write_opencv_file(tmp_path / "camera.yaml", **fields), (480, 360)) == CAMERA
