"""Detector names as pytest parameters. `yunet` is skipped if its file has not been fetched."""

import pytest

from gaze_ros.paths import YUNET_FILE, get_data_directory

_REQUIRES_YUNET = pytest.mark.skipif(
    not (get_data_directory() / YUNET_FILE).is_file(), reason="YuNet has not been fetched"
)
NETWORK_DETECTORS = [pytest.param("yunet", marks=_REQUIRES_YUNET), "builtin"]
DETECTORS = [*NETWORK_DETECTORS, "haar"]
