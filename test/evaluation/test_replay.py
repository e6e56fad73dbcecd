"""Replaying a bag through the nodes yields the same metrics as offline evaluation."""

import shutil

import pytest
from pytest import approx

from gaze_ros.errors import InputError
from gaze_ros.evaluation.config import READY_LOG_MESSAGE
from gaze_ros.evaluation.job_config import Job
from gaze_ros.evaluation.replay import ReplayCollector
from support.demo_recording import load_demo_frames
from support.evaluation import (
    DEMO_GROUND_TRUTH,
    read_metrics_file,
    run_command,
    write_blank_bag,
    write_demo_excerpt,
)


def test_collector_reports_dropped_frames_and_latency(tmp_path):
    replay = ReplayCollector(Job(write_blank_bag(tmp_path / "bag", [1, 2, 3, 4])))
    replay.add_result(77, [], 0)
    with pytest.raises(InputError, match="restamp"):
        replay.finish(is_interrupted=False)
    for stamp, delay in ((1, 0.01), (3, 0.03)):
        replay.add_image(stamp * 10**9, 50 + stamp)
        replay.add_result(stamp * 10**9, [], 50 + stamp + delay)
    timing = {"dropped_frames": 2, "delay_median_ms": 20, "delay_p95_ms": 29}
    assert replay.finish(is_interrupted=False).timing == approx(timing)
    assert replay.finish(is_interrupted=True).timing["dropped_frames"] == 1


@pytest.fixture
def bag(tmp_path):
    shutil.copy(DEMO_GROUND_TRUTH, tmp_path / "bag_truth.csv")
    return write_demo_excerpt(tmp_path / "bag", load_demo_frames()[10:18])


def assert_matches_offline_metrics(bag, output_directory):
    assert run_command("eval", bag, "-o", output_directory.with_name("offline")) == 0
    live = read_metrics_file(output_directory)
    offline = read_metrics_file(output_directory.with_name("offline"))
    assert live["timing"]["dropped_frames"] == 0 and live["timing"]["delay_median_ms"] >= 0
    for key in ("samples", "coverage", "mean_error_deg", "p95_error_deg", "jitter_deg"):
        assert live[key] == approx(offline[key], abs=1e-4)


@pytest.mark.realtime
def test_score_node_agrees_with_eval(harness, bag, tmp_path):
    harness.start()
    score_node = harness.start("score_node", bag=bag, out=tmp_path / "live")
    harness.wait_until(lambda: READY_LOG_MESSAGE in score_node.log)
    harness.start("player_node", input=bag, restamp="false", speed=0.125, subscribers=2)
    harness.wait_until(lambda: score_node.popen.poll() is not None)
    assert score_node.popen.returncode == 0, score_node.log
    assert_matches_offline_metrics(bag, tmp_path / "live")


@pytest.mark.parametrize(
    ("player", "package"), [("player_node", "ros2launch"), ("rosbag2", "ros2bag")]
)
def test_replay_launch_file_agrees_with_eval(player, package, harness, bag, tmp_path):
    pytest.importorskip(package, reason=f"needs an installed ROS 2: the wheels have no {package}")
    arguments = [f"bag:={bag}", f"out:={tmp_path / 'live'}", f"player:={player}", "speed:=0.25"]
    command = ["ros2", "launch", "--noninteractive", "gaze_ros", "replay.launch.py", *arguments]
    # This format hides every log message, so the launch file cannot wait for one.
    process = harness.run(
        [*command, f"namespace:={harness.namespace}"], RCUTILS_CONSOLE_OUTPUT_FORMAT="{severity}"
    )
    assert process.popen.wait(120) == 0, process.log
    assert_matches_offline_metrics(bag, tmp_path / "live")
