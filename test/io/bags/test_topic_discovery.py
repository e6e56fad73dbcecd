"""Selection among the cameras and transports of a bag."""

import numpy as np
import pytest

from gaze_ros import InputError
from gaze_ros.io.bags.reader import open_bag
from gaze_ros.io.bags.topic_discovery import find_topics
from gaze_ros.io.messages.builders import (
    create_compressed_depth_message,
    create_header,
    create_image_message,
    create_jpeg_message,
)
from support.bag_files import (
    NOISE_FRAMES,
    generate_noise_frames,
    read_frames,
    write_frames_to_bag,
)
from support.driver_formats import (
    add_camera_info,
    compress_zstd_transport,
    create_compressed_message,
    create_registered_messages,
    encode_image,
)


def select_topics(tmp_path, streams, **options):
    """Return the topics selected in a bag of `streams`: {topic: (encoding, frame id)}."""

    def create_messages(recorded):
        messages = {}
        for topic, (encoding, frame_id) in streams.items():
            image = create_image_message(create_header(1, frame_id), recorded.depth, encoding)
            messages |= add_camera_info(topic, image, recorded.camera, recorded.depth.shape)
        return messages

    with open_bag(
        write_frames_to_bag(tmp_path / str(len(options)), create_messages, generate_noise_frames(1))
    ) as bag:
        return list(find_topics(bag, **options).values())


def test_azure_kinect_bag_selects_color_and_registered_depth(tmp_path):
    streams = {
        "/rgb/image_raw": ("bgra8", "rgb"),
        "/rgb_to_depth/image_raw": ("bgra8", "depth"),
        "/depth/image_raw": ("16UC1", "depth"),
        "/depth_to_rgb/image_raw": ("16UC1", "rgb"),
        "/ir/image_raw": ("mono16", "depth"),
        "/debug_image": ("bgr8", "rgb"),
    }
    expected = [
        "/rgb/image_raw",
        "/rgb/camera_info",
        "/depth_to_rgb/image_raw",
        "/depth_to_rgb/camera_info",
    ]
    assert select_topics(tmp_path, streams) == expected


def test_two_cameras_require_explicit_topic(tmp_path):
    streams = {
        f"/{side}/{name}/image_raw": (encoding, "optical")
        for side in ("left", "right")
        for name, encoding in (("color", "rgb8"), ("depth", "16UC1"), ("infra1", "mono8"))
    }
    with pytest.raises(InputError, match="--rgb: /left/color/image_raw, /right/color/image_raw$"):
        select_topics(tmp_path, streams)
    topics = select_topics(tmp_path, streams, color_topic="right/color/image_raw")
    assert topics[::2] == ["/right/color/image_raw", "/right/depth/image_raw"]


def build_all_transports(recorded):
    """Return what `ros2 bag record -a` gets from image_transport, unusable topics included."""
    messages = create_registered_messages(recorded)
    color = messages["/rgb/image"]
    depth = messages["/depth/image"]
    depth_jpeg = encode_image(".jpg", recorded.depth.astype(np.uint8))
    return messages | {
        "/rgb/image/compressed": create_jpeg_message(color.header, recorded.image, 90),
        "/rgb/image/compressedDepth": create_compressed_message(color.header, "", b""),
        "/rgb/image/zstd": compress_zstd_transport(color),
        "/rgb/image/avif": create_compressed_message(color.header, "avif", b"unsupported"),
        "/depth/image/compressed": create_compressed_message(
            depth.header, "16UC1; jpeg compressed ", depth_jpeg
        ),
        "/depth/image/compressedDepth": create_compressed_depth_message(
            depth.header, recorded.depth
        ),
        "/depth/image/zstd": compress_zstd_transport(depth),
    }


@pytest.mark.parametrize(
    ("omitted", "color_suffix", "depth_suffix"),
    [
        ((), "", ""),
        (("image",), "/zstd", "/compressedDepth"),
        (("image", "compressedDepth"), "/zstd", "/zstd"),
        (("image", "zstd"), "/compressed", "/compressedDepth"),
    ],
)
def test_preferred_decodable_transport_is_selected(tmp_path, omitted, color_suffix, depth_suffix):
    def build_messages(recorded):
        topics = build_all_transports(recorded)
        return {topic: topics[topic] for topic in topics if not topic.endswith(omitted)}

    path = write_frames_to_bag(tmp_path / "bag", build_messages, NOISE_FRAMES)
    with open_bag(path) as bag:
        topics = find_topics(bag)
        assert find_topics(bag, "/rgb/image", "depth/image") == topics
    assert topics["rgb/image"] == f"/rgb/image{color_suffix}"
    assert topics["depth/image"] == f"/depth/image{depth_suffix}"
    frames = read_frames(path)
    assert all(frame.calibrated for frame in frames)
    np.testing.assert_array_equal(
        [frame.depth for frame in frames], [recorded.depth for recorded in NOISE_FRAMES]
    )


def test_incomplete_depth_transport_is_preferred_to_jpeg(tmp_path):
    def build_messages(recorded):
        messages = build_all_transports(recorded)
        del messages["/depth/image"], messages["/depth/image/zstd"]
        if recorded.stamp_ns > NOISE_FRAMES[2].stamp_ns:
            del messages["/depth/image/compressedDepth"]
        return messages

    with open_bag(write_frames_to_bag(tmp_path / "bag", build_messages, NOISE_FRAMES)) as bag:
        assert find_topics(bag)["depth/image"] == "/depth/image/compressedDepth"
