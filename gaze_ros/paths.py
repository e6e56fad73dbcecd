"""The directories of shipped and downloaded files."""

import os
from importlib.resources import files
from pathlib import Path

PACKAGE_DIRECTORY = Path(str(files("gaze_ros").joinpath("__init__.py"))).parent
"""Holds the shipped models, the demo recording and the templates."""
YUNET_FILE = "models/face_detection_yunet_2023mar.onnx"


def get_data_directory() -> Path:
    """Return `GAZE_ROS_DATA`, or `gaze_ros` in the user's cache directory."""
    cache_directory = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get("GAZE_ROS_DATA") or cache_directory / "gaze_ros").expanduser()
