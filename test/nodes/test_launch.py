"""The launch files, with the real launch, launch_testing and tf2_ros where they are installed."""

import sys
from pathlib import Path

import pytest

from support.driver_formats import create_realsense_messages
from support.live_nodes import are_both_tracked, cycle_frames, stream_until

# `launch` alone would import this repository's launch directory.
pytest.importorskip("launch_ros", reason="needs an installed ROS 2: the wheels have no launch")


def test_demo_launch_passes_launch_testing_checks(harness):
    pytest.importorskip("launch_testing")
    pytest.importorskip("tf2_ros")
    file = Path(__file__).with_name("demo_launch_checks.py")
    code = "import sys; from launch_testing.launch_test import main; sys.exit(main())"
    process = harness.run([sys.executable, "-c", code, str(file)])
    assert process.popen.wait(180) == 0, process.log
    assert "Ran 1 test" in process.log


def start_launch(harness, *arguments):
    pytest.importorskip("ros2launch")
    return harness.run(
        ["ros2", "launch", "--noninteractive", "gaze_ros", "gaze.launch.py", *arguments]
    )


def test_launch_applies_preset_namespace_and_parameter_file(harness, tmp_path):
    parameters = tmp_path / "parameters.yaml"
    parameters.write_text("/**:\n  ros__parameters:\n    frame_id: head\n")
    process = start_launch(
        harness,
        "camera:=realsense",
        f"namespace:={harness.namespace}",
        f"driver_namespace:={harness.namespace}/camera/camera",
        f"params_file:={parameters}",
    )
    stream_until(
        harness,
        cycle_frames(),
        are_both_tracked(harness, depth_used=True),
        create_realsense_messages,
    )
    assert harness.gazes[-1].header.frame_id == "head"
    assert all(gaze.id.startswith(harness.namespace[1:]) for gaze in harness.gazes[-1].gazes)
    assert process.interrupt() == 0
    assert "process has died" not in process.log


def test_unknown_camera_fails_and_lists_presets(harness):
    process = start_launch(harness, "camera:=kinect")
    assert process.wait_for_exit() != 0
    assert "no camera 'kinect'; choose from kinect_v1" in process.log


def test_top_level_launch_ends_when_a_node_fails(harness):
    process = start_launch(harness, f"namespace:={harness.namespace}", "targets:=/missing.yaml")
    process.popen.wait(90)
    assert "/missing.yaml" in process.log
    assert "shutting down launched system" in process.log
