"""fusion_node, the monitor and the compressed debug image, as processes."""

import itertools
import json

import cv2
import numpy as np
import pytest

from gaze_ros.io.messages.serialization import get_stamp_ns, serialize
from support.fusion_inputs import create_face, create_gazes, get_camera_pose
from support.live_nodes import CONFIG, cycle_frames, start_gaze_node, stream_until


def publish_side_transform(harness):
    from geometry_msgs.msg import TransformStamped
    from tf2_msgs.msg import TFMessage

    stamped = TransformStamped(child_frame_id="side")
    stamped.header.frame_id = "front"
    pose = get_camera_pose("side")
    for field, values in zip((stamped.transform.translation, stamped.transform.rotation), pose):
        for name, value in zip("xyzw", values):
            setattr(field, name, float(value))
    publisher = harness.get_publisher("/tf_static", "tf2_msgs/msg/TFMessage")
    publisher.publish(TFMessage(transforms=[stamped]))


@pytest.mark.parametrize("uses_tf", [False, True])
def test_two_cameras_give_one_person_and_one_event(harness, uses_tf):
    from tf2_msgs.msg import TFMessage

    from gaze_ros.msg import AttentionEvent, GazeArray

    if uses_tf:
        pytest.importorskip(
            "tf2_ros", reason="needs an installed ROS 2: the wheels have no tf2_ros"
        )
        publish_side_transform(harness)
    frames = {"one": "front", "two": "side" if uses_tf else "front"}
    publishers = {
        name: harness.node.create_publisher(GazeArray, f"{name}/gazes", 10) for name in frames
    }
    events = harness.collect(AttentionEvent, "attention_events")
    transforms = harness.collect(TFMessage, "tf")
    harness.start("fusion_node", cameras="one,two", id_prefix="fused_")
    harness.start("attention_node")
    monitor = harness.start("monitor", environment={"COLUMNS": "200"})
    stamps_s = itertools.count(1, 1 / 30)

    def publish_frames():
        stamp_s = next(stamps_s)
        for name, frame in frames.items():
            message = create_gazes(frame, stamp_s, {name: create_face(frame, sigma=3.0)})
            publishers[name].publish(serialize(message))
        harness.spin(1 / 30)

    def wait_for_sigma(sigma):
        harness.gazes.clear()
        harness.wait_until(
            lambda: (
                harness.gazes
                and any(abs(gaze.sigma - sigma) < 0.01 for gaze in harness.gazes[-1].gazes)
            ),
            publish_frames,
        )
        (gaze,) = harness.gazes[-1].gazes
        assert (gaze.id, harness.gazes[-1].header.frame_id) == ("fused_a", "front")
        assert (gaze.origin.z, gaze.direction.z) == pytest.approx((1, -1))

    harness.wait_until(lambda: harness.node.count_publishers("attention_events"))
    wait_for_sigma(3 * 0.75**0.5)
    harness.wait_until(lambda: "robot (contact)" in monitor.log, publish_frames)
    del frames["one"]
    wait_for_sigma(3)
    harness.wait_until(lambda: "one: no messages on" in monitor.log, publish_frames)
    harness.wait_until(lambda: events, publish_frames)

    stamps_ns = list(map(get_stamp_ns, harness.gazes))
    assert stamps_ns == sorted(set(stamps_ns))
    contacts = [event.ids for event in events if event.kind == "eye_contact" and event.started]
    assert contacts == [["fused_a"]]
    names = {stamped.child_frame_id for message in transforms for stamped in message.transforms}
    assert names == {"face_fused_a", "gaze_fused_a", "focus_fused_a"}
    assert monitor.interrupt() == 0


def test_duplicate_camera_is_rejected(harness):
    process = harness.start("fusion_node", cameras="one,one")
    assert process.wait_for_exit() == 1
    assert "'one' more than once" in process.log


def test_foxglove_layout_receives_the_compressed_debug_image(harness):
    from sensor_msgs.msg import CompressedImage

    panels = json.loads((CONFIG / "foxglove.json").read_text())["configById"]
    images = harness.collect(
        CompressedImage, panels["Image!overlay"]["imageMode"]["imageTopic"][1:]
    )
    start_gaze_node(harness)
    message = stream_until(harness, cycle_frames(), lambda: images)[0]
    assert cv2.imdecode(np.array(message.data), cv2.IMREAD_COLOR).shape == (480, 640, 3)
