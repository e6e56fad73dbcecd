"""Selection of a face detector by name."""

from __future__ import annotations

from gaze_ros.errors import InputError
from gaze_ros.paths import YUNET_FILE, get_data_directory
from gaze_ros.vision.detection.builtin import BuiltinDetector
from gaze_ros.vision.detection.builtin_model import load_shipped_detector_model
from gaze_ros.vision.detection.detection import Detector
from gaze_ros.vision.detection.haar import Haar
from gaze_ros.vision.detection.yunet import YuNet


def create_detector(name: str) -> Detector:
    """Return the detector `name`. `auto` is `yunet` if its file is fetched, else `builtin`."""
    if name == "haar":
        return Haar()
    path = get_data_directory() / YUNET_FILE
    if name == "yunet" and not path.is_file():
        raise InputError(f"YuNet's file {path} is missing: run `gaze-ros fetch`")
    if name != "builtin" and path.is_file():
        return YuNet(path)
    return BuiltinDetector(load_shipped_detector_model())
