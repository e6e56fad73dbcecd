"""The topics on which player_node publishes a bag."""

import pytest

from gaze_ros.io.sources.dispatch import SourceOptions
from gaze_ros.io.sources.playback import schedule_messages
from support.bag_files import write_frames_to_bag
from support.demo_recording import load_demo_frames
from support.driver_formats import DRIVER_FORMATS


@pytest.mark.parametrize(
    ("name", "expected_topics"),
    [
        ("zstd", {"rgb/image/zstd", "depth/image/zstd"}),
        ("png_and_rvl", {"rgb/image/compressed", "depth/image/compressedDepth"}),
        ("gazebo", {"rgb/image", "depth/image"}),
        ("zed", {"rgb/image", "depth/image"}),
        ("oak_d", {"rgb/image", "depth/image"}),
    ],
)
def test_images_keep_their_transport(tmp_path, name, expected_topics):
    bag = write_frames_to_bag(
        tmp_path / "bag", DRIVER_FORMATS[name].create_messages, load_demo_frames()[:1]
    )
    topics = {scheduled.topic for scheduled in schedule_messages(str(bag), SourceOptions())}
    assert topics == expected_topics | {"rgb/camera_info", "depth/camera_info"}
