"""The results bag of `gaze-ros run --bag`."""

import re

import pytest
from pytest import approx

from gaze_ros.io.bags.reader import open_bag
from gaze_ros.io.messages.gaze_messages import DEFINITIONS
from gaze_ros.io.messages.transforms import get_xyz
from support.demo_recording import load_demo_frames
from support.evaluation import read_metrics_file, run_command, write_demo_excerpt
from support.paths import REPOSITORY_ROOT


@pytest.mark.parametrize("name", DEFINITIONS)
def test_embedded_definitions_match_msg_files(name):
    path = REPOSITORY_ROOT / "msg" / f"{name.rpartition('/')[2]}.msg"
    assert re.sub("#.*", "", path.read_text()).split() == DEFINITIONS[name].split()


@pytest.fixture(scope="module")
def results_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("results")
    recording = write_demo_excerpt(directory / "recording", load_demo_frames()[:4])
    assert (
        run_command(
            "run", recording, "--bag", directory / "bag", "--csv", directory / "results.csv"
        )
        == 0
    )
    return directory


def test_bag_results_equal_csv_results(results_directory):
    arguments = (
        "--truth",
        "/gazes",
        "--results",
        results_directory / "results.csv",
        "-o",
        results_directory / "out",
    )
    assert run_command("eval", results_directory / "bag", *arguments) == 0
    metrics = read_metrics_file(results_directory / "out")
    assert (metrics["samples"], metrics["coverage"]) == (8, 1)
    assert (metrics["mean_error_deg"], metrics["head_error_deg"]) == approx((0, 0), abs=1e-3)


def test_rclpy_deserializes_every_message(results_directory):
    deserialize = pytest.importorskip("rclpy.serialization").deserialize_message
    latest_messages = {}
    with open_bag(results_directory / "bag") as bag:
        for record in bag.read_records(bag.types):
            package, _, name = record.msgtype.split("/")
            message_class = getattr(pytest.importorskip(f"{package}.msg"), name)
            latest_messages[record.topic] = deserialize(bytes(record.data), message_class)
    gaze = latest_messages["/gazes"].gazes[0]
    head, ray, label = latest_messages["/markers"].markers[:3]
    assert (head.type, ray.type, label.type) == (head.SPHERE, ray.ARROW, label.TEXT_VIEW_FACING)
    assert get_xyz(ray.points[0]) == get_xyz(gaze.origin)
    assert ray.pose.orientation.w == 1
    transforms = {
        stamped.child_frame_id: stamped.transform for stamped in latest_messages["/tf"].transforms
    }
    assert transforms[f"gaze_{gaze.id}"].rotation == gaze.gaze_orientation
    assert (
        latest_messages["/debug_image/compressed"].header == latest_messages["/camera_info"].header
    )
