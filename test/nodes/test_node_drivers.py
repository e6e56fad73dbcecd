"""Each driver's messages, through its preset and a real gaze_node."""

import numpy as np
import pytest

from gaze_ros import Camera, InputError
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.camera_presets import read_preset
from support.bag_files import write_frames_to_bag
from support.demo_recording import RecordedFrame, load_demo_ground_truth
from support.demo_tracking import sort_gazes_left_to_right, track_bag
from support.driver_formats import (
    DRIVER_FORMATS,
    create_kinect_v1_messages,
    create_registered_messages,
)
from support.live_nodes import (
    CONFIG,
    FRAMES,
    are_both_tracked,
    cycle_frames,
    omit_topics,
    request_gazes,
    sort_left_to_right,
    start_gaze_node,
    stream_until,
    to_xyz,
)

PRESET_FORMATS = [
    name
    for name, driver_format in DRIVER_FORMATS.items()
    if driver_format.preset and name != "kinect_v1"
]


def get_preset_options(name):
    preset = read_preset(CONFIG / "cameras.yaml", name)
    return {"remappings": preset.get_remappings(), **preset.parameters}


@pytest.mark.parametrize("name", [*PRESET_FORMATS, "png_and_rvl", "zstd"])
def test_live_gaze_matches_offline_gaze(harness, tmp_path, name):
    driver_format = DRIVER_FORMATS[name]
    start_gaze_node(
        harness,
        driver_format.create_messages,
        **(get_preset_options(driver_format.preset) if driver_format.preset else {}),
    )
    results = [request_gazes(harness, frame, driver_format.create_messages) for frame in FRAMES[:8]]
    expected = sort_gazes_left_to_right(
        track_bag(write_frames_to_bag(tmp_path / "bag", driver_format.create_messages, FRAMES[:8]))
    )
    live_gazes = [
        [to_xyz(gaze.direction) for gaze in sort_left_to_right(result)] for result in results
    ]
    assert compute_angle(live_gazes, expected).max() < 0.5
    assert [serialization.get_stamp_ns(result) for result in results] == [
        frame.stamp_ns for frame in FRAMES[:8]
    ]
    assert all(result.calibrated for result in results)
    assert all(gaze.depth_used == driver_format.has_depth for gaze in results[-1].gazes)


def test_kinect_v1_has_no_stamps_and_needs_tf(harness):
    create_messages_without_tf = omit_topics("tf", create_messages=create_kinect_v1_messages)
    frames = cycle_frames()
    node = start_gaze_node(harness, create_messages_without_tf, **get_preset_options("kinect_v1"))
    stream_until(
        harness, frames, lambda: "TF does not join them" in node.log, create_messages_without_tf
    )
    stream_until(
        harness, frames, are_both_tracked(harness, depth_used=False), create_messages_without_tf
    )
    stream_until(
        harness, frames, are_both_tracked(harness, depth_used=True), create_kinect_v1_messages
    )
    result = harness.gazes[-1]
    assert result.header.frame_id == "kinect_rgb"
    assert (
        abs(serialization.get_stamp_ns(result) - harness.node.get_clock().now().nanoseconds) < 30e9
    )
    origins = [to_xyz(gaze.origin) for gaze in sort_left_to_right(result)]
    np.testing.assert_allclose(origins, load_demo_ground_truth()[0][6], atol=0.025)


def test_extrinsics_on_tf_are_read_only_while_needed(harness):
    def create_messages_with_dynamic_tf(frame):
        return {
            topic.removesuffix("_static"): message
            for topic, message in create_kinect_v1_messages(frame).items()
        }

    harness.start(**get_preset_options("kinect_v1"))
    stream_until(
        harness,
        cycle_frames(),
        are_both_tracked(harness, depth_used=True),
        create_messages_with_dynamic_tf,
    )
    # The search for an optical frame also reads /tf, during the first seconds of images.
    stream_until(
        harness,
        cycle_frames(),
        lambda: harness.node.count_subscribers("tf") == 0,
        create_messages_with_dynamic_tf,
    )


def test_camera_rolled_by_90_degrees_is_tracked(harness):
    def create_rotated_messages(frame):
        image = np.rot90(frame.image)
        depth = np.rot90(frame.depth)
        return create_registered_messages(
            RecordedFrame(frame.stamp_ns, image, depth, Camera.guess(480, 640))
        )

    harness.start()
    stream_until(
        harness, cycle_frames(), are_both_tracked(harness, depth_used=True), create_rotated_messages
    )
    heights = sorted(-gaze.origin.y for gaze in harness.gazes[-1].gazes)
    np.testing.assert_allclose(heights, load_demo_ground_truth()[0][6, :, 0], atol=0.025)


def test_namespace_prefixes_ids(harness):
    from gaze_ros.msg import GazeArray

    results_by_side = {
        side: harness.collect(GazeArray, f"{side}/gazes") for side in ("left", "right")
    }
    for side in results_by_side:
        harness.start(namespace=f"/{side}")

    def create_stereo_messages(frame):
        return {
            f"/{side}{topic}": message
            for side in results_by_side
            for topic, message in create_registered_messages(frame).items()
        }

    stream_until(
        harness,
        cycle_frames(),
        lambda: all(results and results[-1].gazes for results in results_by_side.values()),
        create_stereo_messages,
    )
    for side, results in results_by_side.items():
        assert all(
            gaze.id.startswith(f"{harness.namespace[1:]}_{side}_") for gaze in results[-1].gazes
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("other: {rgb: a}", "no camera 'mine'; choose from other"),
        ("mine: {rgb: [", "not valid YAML"),
        ("mine: {depth: a}", "mine: rgb is missing"),
        ("mine: {rgb: a, dpeth: b}", "'dpeth' is not a field"),
        ("mine: {rgb: 5}", "rgb must be a string, not 5"),
    ],
)
def test_invalid_presets_file_error_names_file_and_cause(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        read_preset(tmp_path / "mine.yaml", "mine")
