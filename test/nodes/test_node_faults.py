"""gaze_node with faulty input, overload, and parameter and lifecycle changes."""

import os
import signal
from dataclasses import replace

import numpy as np
import pytest

from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.constants import IMAGE
from support.driver_formats import create_compressed_message, create_registered_messages
from support.live_nodes import (
    FRAMES,
    PERIOD_NS,
    are_both_tracked,
    cycle_frames,
    omit_topics,
    request_gazes,
    start_gaze_node,
    stream_until,
)


def override_color_fields(**fields):
    def create_messages(frame):
        result = create_registered_messages(frame)
        return result | {"/rgb/image": replace(result["/rgb/image"], **fields)}

    return create_messages


def test_node_recovers_from_depth_loss_and_qos_change(harness):
    frames = cycle_frames()
    node = start_gaze_node(harness)
    stream_until(harness, frames, are_both_tracked(harness, depth_used=True))
    stream_until(
        harness,
        frames,
        lambda: (
            harness.get_status()["message"] == "ok" and harness.get_status()["depth"] == "in use"
        ),
    )
    assert (
        harness.get_status()["detector"] in node.log
        and float(harness.get_status()["result rate (Hz)"]) > 0
    )

    stream_until(
        harness, frames, lambda: "working from colour alone" in node.log, omit_topics("depth")
    )
    stream_until(harness, frames, are_both_tracked(harness, depth_used=False), omit_topics("depth"))
    stream_until(harness, frames, lambda: "recovered from: working from colour alone" in node.log)
    stream_until(harness, frames, are_both_tracked(harness, depth_used=True))

    harness.destroy_publishers()
    harness.wait_until(lambda: "no images" in harness.get_status()["message"])
    harness.reliable = False
    stream_until(harness, cycle_frames(), are_both_tracked(harness, depth_used=True))
    assert node.interrupt() == 0


def test_input_timeout_suggests_nearest_topic(harness):
    node = harness.start(use_sim_time=True)
    for topic in ("/rgb/image_raw", "/thermal/image"):
        harness.get_publisher(topic, IMAGE)
    nearest = (
        f"has no publisher; the nearest topic that has one is {harness.namespace}/rgb/image_raw"
    )
    harness.wait_until(lambda: nearest in node.log)
    harness.get_publisher("/rgb/image", IMAGE)
    harness.wait_until(
        lambda: "has a publisher, but nothing arrives" in harness.get_status()["message"]
    )


def test_diagnostics_name_each_input_fault(harness):
    def create_delayed_depth_messages(frame):
        delayed = omit_topics("rgb")(frame._replace(stamp_ns=frame.stamp_ns + 5 * 10**9))
        return create_registered_messages(frame) | delayed

    frames = cycle_frames()
    node = harness.start()
    stream_until(
        harness, frames, lambda: "no CameraInfo: " in node.log, omit_topics("rgb/camera_info")
    )
    gazes = stream_until(harness, frames, lambda: harness.gazes, omit_topics("rgb/camera_info"))
    assert not gazes[-1].calibrated
    for create_messages, expected_text in [
        (
            lambda frame: create_registered_messages(frame, k=np.zeros(9)),
            "all zero; calibrate the camera",
        ),
        (create_delayed_depth_messages, "stamps are too far apart"),
        (
            lambda frame: create_registered_messages(frame._replace(depth=frame.depth * 0)),
            "depth is missing at the",
        ),
        (override_color_fields(encoding="nv99"), "'nv99' is not a known color format"),
    ]:
        stream_until(
            harness,
            frames,
            lambda expected_text=expected_text: expected_text in harness.get_status()["message"],
            create_messages,
        )
    assert "nv99" in node.log


def test_invalid_messages_are_counted_and_skipped(harness):
    frames = cycle_frames()
    node = start_gaze_node(harness)
    valid_image = create_registered_messages(FRAMES[0])["/rgb/image"]
    payloads = [
        serialization.serialize(replace(valid_image, data=valid_image.data[:1000])),
        serialization.serialize(replace(valid_image, width=2**31, height=2**31)),
        serialization.serialize(replace(valid_image, width=0)),
        serialization.serialize(valid_image)[:40],
        b"\0\1\0\0" + b"\xff" * 60,
    ]
    for count, data in enumerate(payloads, 1):
        harness.get_publisher("/rgb/image", IMAGE).publish(data)
        harness.wait_until(lambda count=count: int(harness.get_status()["bad messages"]) == count)
    assert node.log.count("skipping bad messages") == 1

    def create_corrupt_depth_messages(frame):
        header = create_header(frame.stamp_ns, "optical")
        corrupt_depth = create_compressed_message(
            header, "16UC1; compressedDepth rvl", bytes(range(99))
        )
        return omit_topics("depth/image")(frame) | {"/depth/image/compressedDepth": corrupt_depth}

    harness.destroy_publishers()
    stream_until(
        harness,
        frames,
        lambda: "compressedDepth is bad" in harness.get_status()["depth"],
        create_corrupt_depth_messages,
    )
    stream_until(
        harness, frames, are_both_tracked(harness, depth_used=False), create_corrupt_depth_messages
    )


def test_overload_drops_older_frames(harness):
    frames = cycle_frames()
    node = start_gaze_node(harness)
    stream_until(harness, frames, are_both_tracked(harness, depth_used=True))
    os.kill(node.popen.pid, signal.SIGSTOP)
    try:
        harness.spin(0.3)
        harness.gazes.clear()
        for _ in range(30):
            harness.publish(create_registered_messages(newest := next(frames)))
    finally:
        os.kill(node.popen.pid, signal.SIGCONT)
    harness.wait_until(
        lambda: harness.gazes and serialization.get_stamp_ns(harness.gazes[-1]) == newest.stamp_ns
    )
    assert len(harness.gazes) < 20


def test_half_rate_depth_is_paired_in_either_arrival_order(harness):
    start_gaze_node(harness, max_skew=0.1)
    for index, frame in enumerate(FRAMES[:12]):
        topics = list(create_registered_messages(frame).items())
        topics = topics[:2] if index % 2 else topics[:: 1 if index % 4 else -1]
        result = harness.get_result(dict(topics))
        assert serialization.get_stamp_ns(result) == frame.stamp_ns
        assert index < 2 or [gaze.depth_used for gaze in result.gazes] == [True, True]


def test_tracking_continues_when_simulated_time_loops(harness):
    from rosgraph_msgs.msg import Clock

    clock = harness.node.create_publisher(Clock, "clock", 10)
    start_gaze_node(harness, use_sim_time=True)
    for frame in FRAMES[:12] * 2:
        now = Clock()
        now.clock.sec, now.clock.nanosec = divmod(frame.stamp_ns + PERIOD_NS, 10**9)
        clock.publish(now)
        result = request_gazes(harness, frame)
        assert serialization.get_stamp_ns(result) == frame.stamp_ns and len(result.gazes) == 2
    harness.wait_until(lambda: harness.get_status()["frames"] == "24")
    assert abs(float(harness.get_status()["median delay (ms)"])) < 1000


def test_parameters_are_validated_and_change_at_run_time(harness):
    frames = cycle_frames()
    start_gaze_node(harness, memory=2)
    for name, value, reason in [
        ("max_faces", 0, "out of range"),
        ("memory", "long", "must be a number"),
        ("depth_mode", "yes", "choose from"),
        ("detector", "haar", "read-only"),
    ]:
        result = harness.set_parameter(name, value)
        assert not result.successful and reason in result.reason
    stream_until(harness, frames, are_both_tracked(harness, depth_used=True))
    assert harness.set_parameter("depth_mode", "none").successful
    stream_until(harness, frames, are_both_tracked(harness, depth_used=False))
    harness.wait_until(lambda: harness.node.count_subscribers("depth/image") == 0)
    assert harness.set_parameter("max_faces", 1).successful
    assert harness.set_parameter("frame_id", "head").successful
    stream_until(
        harness,
        frames,
        lambda: (
            harness.gazes
            and len(harness.gazes[-1].gazes) == 1
            and harness.gazes[-1].header.frame_id == "head"
        ),
    )


def test_missing_depth_advice_never_names_color_topic(harness):
    frames = cycle_frames()
    node = harness.start(remappings=[("depth/image", "/rgb/depth")])
    for topic in ("/rgb/image/compressedDepth", "/rgb/image_raw", "/rgb_to_depth/image"):
        harness.get_publisher(topic, IMAGE)
    stream_until(
        harness, frames, lambda: "working from colour alone" in node.log, omit_topics("depth")
    )
    assert f"has one is {harness.namespace}/rgb" not in node.log
    assert "the parameter depth_mode:=none" in node.log
    harness.get_publisher("/rgb/depth_raw", IMAGE)
    advice = f"has one is {harness.namespace}/rgb/depth_raw"
    stream_until(
        harness, frames, lambda: advice in harness.get_status()["message"], omit_topics("depth")
    )


def test_estimator_warnings_are_logged_once_and_clear_from_diagnostics(harness):
    from sensor_msgs.msg import PointCloud2

    def create_centimeter_messages(frame):
        return create_registered_messages(frame._replace(depth=frame.depth // 10))

    def stream_until_status(condition):
        stream_until(
            harness,
            frames,
            lambda: condition(harness.get_status()["message"]),
            create_centimeter_messages,
        )

    frames = cycle_frames()
    node = start_gaze_node(harness, max_faces=1)
    stream_until_status(lambda message: "max_faces: " in message and "multiplied by 10" in message)
    clouds = harness.collect(PointCloud2, "points")
    stream_until(harness, frames, lambda: clouds, create_centimeter_messages)
    points = np.frombuffer(clouds[0].data, np.float32).reshape(-1, clouds[0].point_step // 4)
    expected_z_m = np.median(FRAMES[0].depth[FRAMES[0].depth > 0]) / 1000
    assert np.median(points[:, 2]) == pytest.approx(expected_z_m, rel=0.1)
    assert harness.set_parameter("max_faces", 2).successful
    assert harness.set_parameter("depth_unit", 0.01).successful
    stream_until_status(
        lambda message: "max_faces: " not in message and "multiplied" not in message
    )
    assert node.log.count("max_faces: ") == node.log.count("multiplied by 10") == 1


def test_lifecycle_repeats_no_id_and_transfers_no_profile(harness, tmp_path, monkeypatch):
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState

    from gaze_ros.srv import UseProfile

    def change_state(*labels):
        for label in labels:
            assert harness.call(
                ChangeState, "gaze_node/change_state", transition=Transition(label=label)
            ).success

    monkeypatch.setenv("GAZE_ROS_PROFILES", str(tmp_path))
    profile = {"offset": [3, 0], "slopes": [[0] * 4] * 2, "limits": [[-9] * 4, [9] * 4]}
    (tmp_path / "ann.yaml").write_text(str({"kind": "gaze_ros profile", "version": 1} | profile))
    frames = cycle_frames()
    node = harness.start(autostart=False, id_prefix="x_")
    face_ids = []
    for _ in range(2):
        change_state("configure")
        assert harness.node.count_subscribers("rgb/image") == 0
        change_state("activate")
        stream_until(harness, frames, are_both_tracked(harness, depth_used=True))
        gazes = harness.gazes[-1].gazes
        face_ids += [gaze.id for gaze in gazes]
        assert [gaze.profile for gaze in gazes] == ["", ""]
        assert harness.call(UseProfile, "use_profile", id=gazes[0].id, name="ann").success
        stream_until(
            harness, frames, lambda: harness.gazes and harness.gazes[-1].gazes[0].profile == "ann"
        )
        change_state("deactivate", "cleanup")
        harness.wait_until(lambda: harness.node.count_subscribers("rgb/image") == 0)
        harness.spin(0.1)
    assert sorted(face_ids) == ["x_a", "x_b", "x_c", "x_d"]
    assert node.interrupt() == 0


@pytest.mark.parametrize(
    ("parameter", "expected_text"),
    [
        ("model", "corrupt.npz"),
        ("head_model", "corrupt.npz"),
        ("max_faces", "max_faces must be an integer"),
    ],
)
def test_invalid_startup_parameter_exits_with_cause(harness, tmp_path, parameter, expected_text):
    (tmp_path / "corrupt.npz").write_bytes(b"PK\3\4 and no more")
    node = harness.start(**{parameter: tmp_path / "corrupt.npz"})
    assert node.wait_for_exit() == 1
    assert expected_text in node.log
