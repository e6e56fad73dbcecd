"""Camera calibration files in the formats of ROS camera_calibration, OpenCV and Kalibr."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from gaze_ros.errors import InputError
from gaze_ros.io.files.yaml_files import read_yaml
from gaze_ros.io.files.yaml_mapping import YamlMapping, prefix_errors
from gaze_ros.io.messages.camera_info import CameraInfo

_MAX_XML_BYTES = 2**20
_MAX_MAGNITUDE = 1e9
# OpenCV fixes no key names. These cover its samples and common scripts; see `_normalize_key`.
_MATRIX_KEYS = ("camera_matrix", "K", "mtx", "intrinsic_matrix")
_DISTORTION_KEYS = (
    "distortion_coefficients",
    "distortion_coeffs",
    "dist_coeffs",
    "dist_coeff",
    "dist",
    "D",
)
_SIZE_KEYS = ("resolution", "camera_resolution", "image_size")


class _OpenCvLoader(yaml.SafeLoader):
    """Also accepts cv2.FileStorage's `%YAML:1.0` directive and `!!opencv-matrix` tag."""

    def fetch_directive(self) -> None:
        while self.peek() not in "\0\r\n":
            self.forward()


_OpenCvLoader.add_multi_constructor(
    "tag:yaml.org,2002:opencv-", lambda loader, _, node: loader.construct_mapping(node, deep=True)
)


def read_camera_info(path: Path, topic: str | None = None) -> CameraInfo:
    """Read a ROS, OpenCV (YAML, JSON or XML) or Kalibr calibration file.

    `topic` selects a camera by `rostopic` in a Kalibr file that has several. The result's `width`
    and `height` are 0 if the file states no image size.
    """
    document = _read_xml(path) if path.suffix.lower() == ".xml" else read_yaml(path, _OpenCvLoader)
    with prefix_errors(path):
        fields = _normalize_keys(document)
        cameras = {
            key: _normalize_keys(value)
            for key, value in fields.items()
            if re.fullmatch(r"cam\d+", key)
        }
        if cameras:
            return _parse_kalibr_camera(_select_kalibr_camera(cameras, topic))
        return _parse_matrix_camera(fields)


def _read_xml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MAX_XML_BYTES:
        raise InputError(f"{path} is over the limit of {_MAX_XML_BYTES} bytes for an XML file")
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not valid XML: {error}") from error
    fields: dict[str, Any] = {}
    for element in root:
        values = element.findtext("data", element.text or "").split()
        fields[element.tag] = values[0] if len(values) == 1 else values
    return fields


def _normalize_key(key: object) -> str:
    """Map `camera_matrix`, `cameraMatrix` and `Camera_Matrix` to the same key."""
    return re.sub(r"[\s_-]", "", str(key)).lower()


def _normalize_keys(mapping: object) -> dict[str, Any]:
    items = mapping.items() if isinstance(mapping, dict) else ()
    return {_normalize_key(key): value for key, value in items}


def _find_key(fields: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys if _normalize_key(key) in fields), None)


def _get_text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(_normalize_key(key))
    return value.strip() if isinstance(value, str) else ""


def _parse_numbers(
    fields: dict[str, Any], keys: tuple[str, ...], expected_count: int | None = None
) -> tuple[float, ...]:
    """Return the row-major values of the first of `keys` that is present in `fields`."""
    key = _find_key(fields, keys)
    if key is None:
        raise InputError(f"no {keys[0]} found; expected a ROS, OpenCV or Kalibr calibration file")
    entry = fields[_normalize_key(key)]
    if isinstance(entry, dict):
        entry = _normalize_keys(entry)
        if expected_count is None and {"rows", "cols"} <= entry.keys():
            expected_count = int(
                max(_parse_numbers(entry, (axis,), 1) for axis in ("rows", "cols"))[0]
            )
        entry = entry.get("data")
    rows = entry if isinstance(entry, list) else [entry]
    values = [value for row in rows for value in (row if isinstance(row, list) else [row])]
    shape = (len(values) if expected_count is None else expected_count,)
    mapping = YamlMapping({key: values}, "calibration fields")
    return tuple(mapping.get_array(key, shape, -_MAX_MAGNITUDE, _MAX_MAGNITUDE).tolist())


def _parse_image_size(fields: dict[str, Any]) -> tuple[int, int]:
    if _find_key(fields, ("image_width", "image_height")):
        (width,) = _parse_numbers(fields, ("image_width",), 1)
        (height,) = _parse_numbers(fields, ("image_height",), 1)
    elif _find_key(fields, _SIZE_KEYS):
        width, height = _parse_numbers(fields, _SIZE_KEYS, 2)
    else:
        return 0, 0
    if min(width, height) < 0 or width % 1 or height % 1:
        raise InputError(
            f"image size {width:g}x{height:g} is invalid; expected non-negative integers"
        )
    return int(width), int(height)


def _parse_matrix_camera(fields: dict[str, Any]) -> CameraInfo:
    """Parse the ROS and OpenCV formats, which both store a 3x3 camera matrix."""
    matrix = _parse_numbers(fields, _MATRIX_KEYS, 9)
    if any(matrix[6:8]):
        raise InputError(
            f"the last row of camera_matrix is {list(matrix[6:])}; expected [0, 0, 1]. "
            "Transpose a matrix that MATLAB exported"
        )
    distortion = _parse_numbers(fields, _DISTORTION_KEYS)
    model = _get_text(fields, "distortion_model")
    if not model and _find_key(fields, ("fisheye_model",)):
        (is_fisheye,) = _parse_numbers(fields, ("fisheye_model",), 1)
        model = "equidistant" if is_fisheye else "plumb_bob"
    if not model and len(distortion) == 4 and any(distortion):
        raise InputError(
            "4 distortion coefficients are ambiguous without distortion_model; add "
            "`distortion_model: equidistant` (cv2.fisheye) or `distortion_model: plumb_bob`"
        )
    projection = CameraInfo.p
    if _find_key(fields, ("projection_matrix",)):
        projection = _parse_numbers(fields, ("projection_matrix",), 12)
    return _build_camera_info(fields, matrix, distortion, projection, model)


def _select_kalibr_camera(cameras: dict[str, dict[str, Any]], topic: str | None) -> dict[str, Any]:
    topics = {name: _get_text(fields, "rostopic") for name, fields in cameras.items()}
    matches = [
        name
        for name, rostopic in topics.items()
        if len(cameras) == 1 or (topic and rostopic and _is_same_stream(topic, rostopic))
    ]
    if len(matches) != 1:
        listing = ", ".join(f"{name} {rostopic}".strip() for name, rostopic in topics.items())
        raise InputError(
            f"found {len(cameras)} cameras ({listing}); select a bag's topic with --rgb, "
            "or keep only one camera in a copy of the file"
        )
    return cameras[matches[0]]


def _is_same_stream(topic: str, rostopic: str) -> bool:
    """Return whether `topic` is `rostopic` or one of its transports, such as `/compressed`."""
    return rostopic.strip("/") in (topic.strip("/"), topic.strip("/").rpartition("/")[0])


def _parse_kalibr_camera(fields: dict[str, Any]) -> CameraInfo:
    camera_model = _get_text(fields, "camera_model")
    if camera_model.lower() != "pinhole":
        raise InputError(
            f"camera_model is {repr(camera_model[:40]) if camera_model else 'missing'}; "
            "only pinhole is supported (Kalibr's pinhole-radtan and pinhole-equi)"
        )
    fx, fy, cx, cy = _parse_numbers(fields, ("intrinsics",), 4)
    matrix = (fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0)
    model = _get_text(fields, "distortion_model").lower()
    if model not in ("radtan", "equidistant", "none"):
        raise InputError(
            f"distortion_model is {repr(model[:40]) if model else 'missing'}; "
            "expected radtan, equidistant or none"
        )
    distortion = () if model == "none" else _parse_numbers(fields, ("distortion_coeffs",), 4)
    return _build_camera_info(fields, matrix, distortion, CameraInfo.p, model)


def _build_camera_info(
    fields: dict[str, Any],
    matrix: tuple[float, ...],
    distortion: tuple[float, ...],
    projection: tuple[float, ...],
    model: str,
) -> CameraInfo:
    width, height = _parse_image_size(fields)
    cx = matrix[2]
    cy = matrix[5]
    if width and height and any(matrix[:8]) and not (0 < cx < width and 0 < cy < height):
        raise InputError(
            f"principal point cx={cx:g}, cy={cy:g} is outside the stated image size "
            f"{width}x{height}; correct the size, or calibrate the camera at that resolution"
        )
    return CameraInfo(width, height, matrix, distortion, projection, model)
