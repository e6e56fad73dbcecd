import gc
import os
from importlib.util import find_spec
from pathlib import Path

import cv2
import pytest
from hypothesis import HealthCheck, settings

from gaze_ros.paths import YUNET_FILE, get_data_directory

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"
if SHARED_DIRECTORY.is_dir():
    os.environ.setdefault("GAZE_ROS_DATA", str(SHARED_DIRECTORY))

# Isolate the tests from any robot: localhost only, and one DDS domain per pytest process.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.pop("ROS_STATIC_PEERS", None)
os.environ["ROS_DOMAIN_ID"] = str(40 + os.getpid() % 60)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

cv2.setNumThreads(1)
# numba and Matplotlib create many long-lived objects, which the GC would scan repeatedly.
gc.set_threshold(100_000)
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

HAS_NODES = all(map(find_spec, ("rclpy", "gaze_ros.msg")))


def pytest_report_header():
    detector_name = "yunet" if (get_data_directory() / YUNET_FILE).is_file() else "builtin"
    return f"GAZE_ROS_DATA: {get_data_directory()}, so detector `auto` is {detector_name}"


@pytest.fixture
def data():
    """A function from a name to its path in GAZE_ROS_DATA/data, which skips if it is missing."""

    def get_path(name):
        path = get_data_directory() / "data" / name
        if not path.exists():
            pytest.skip(f"data/{name} is not in GAZE_ROS_DATA")
        return path

    return get_path


@pytest.fixture(scope="session")
def asset_directory(tmp_path_factory):
    """Provide only the head model: fitting the photographs is too slow for a test."""
    from gaze_ros.synthesis.people.head_model import HEAD_FILE

    if not (get_data_directory() / HEAD_FILE).exists():
        pytest.skip("the head model is not in GAZE_ROS_DATA: `gaze-ros fetch --training`")
    directory = tmp_path_factory.mktemp("assets")
    (directory / HEAD_FILE).parent.mkdir(parents=True)
    (directory / HEAD_FILE).symlink_to(get_data_directory() / HEAD_FILE)
    return directory


@pytest.fixture
def harness():
    """A NodeHarness. The test fails if any of its processes prints a traceback."""
    if not HAS_NODES:
        pytest.skip("needs ROS 2 and the built package: use scripts/test")
    from support.node_harness import NodeHarness

    harness = NodeHarness()
    yield harness
    harness.close()
    for process in harness.processes:
        assert "Traceback" not in process.log
