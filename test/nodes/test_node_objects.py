"""attention_node with a panning camera, and objects from TF, detections and markers."""

import math

import numpy as np
import pytest

from gaze_ros.geometry.quaternions import matrix_to_quaternion
from gaze_ros.geometry.rotations import angles_to_rotation
from gaze_ros.io.messages.builders import build_transform, create_header
from gaze_ros.io.messages.constants import TF_MESSAGE
from gaze_ros.io.messages.serialization import create_message
from support.attention import SEAT_POSITION, AttentionNodeDriver, create_gaze_ray
from support.live_nodes import to_xyz

NO_TF2 = "needs an installed ROS 2: the wheels have no tf2_ros"
NO_VISION_MSGS = "needs vision_msgs, which the ROS 2 wheels lack"
OBJECTS = {f"cup_{index}": np.array([0.15 * (index - 2), 0.25, 0.9]) for index in range(5)}
"""Positions in base_link, which equals the optical frame at a pan of 0."""
CUP = (0.5, 0.3, 0.5)
LATENCY_FRAMES = 2


def get_pan_rotation(frame_index):
    """Return the camera's orientation: ±11.5° at 0.5 Hz, for frames at 10 Hz."""
    return angles_to_rotation(11.5 * math.sin(math.pi * frame_index / 10), 0)


def create_ros_header(frame_index, frame_id):
    from rclpy.time import Time
    from std_msgs.msg import Header

    return Header(stamp=Time(nanoseconds=frame_index * 10**8).to_msg(), frame_id=frame_id)


def create_marker(header, position, ns="cup", **fields):
    from visualization_msgs.msg import Marker

    marker = Marker(header=header, ns=ns, **({"type": Marker.SPHERE} | fields))
    for axis, value in zip("xyz", position):
        setattr(marker.pose.position, axis, float(value))
        setattr(marker.scale, axis, 0.06)
    return marker


def create_detection(position, class_id="", detection_id=""):
    from vision_msgs.msg import Detection3D, ObjectHypothesis, ObjectHypothesisWithPose

    hypotheses = [
        ObjectHypothesis(class_id="bowl", score=0.1),
        ObjectHypothesis(class_id=class_id, score=0.9),
    ]
    results = [ObjectHypothesisWithPose(hypothesis=hypothesis) for hypothesis in hypotheses]
    detection = Detection3D(id=detection_id, results=results)
    for axis, value in zip("xyz", position):
        setattr(detection.bbox.center.position, axis, float(value))
        setattr(detection.bbox.size, axis, 0.06)
    return detection


def publish_transforms(harness, frame_index, translations, rotation=(0, 0, 0, 1)):
    header = create_header(frame_index * 10**8, "base_link")
    transforms = [build_transform(header, *item, rotation) for item in translations.items()]
    harness.publish({"/tf": create_message(TF_MESSAGE, transforms)})


def create_object_publisher(harness, source):
    """Return a function that publishes OBJECTS as measured at a frame index."""
    if source == "tf":
        return lambda frame_index: publish_transforms(harness, frame_index, OBJECTS)
    if source == "detections":
        from vision_msgs.msg import Detection3DArray as Array
    else:
        from visualization_msgs.msg import MarkerArray as Array
    publisher = harness.node.create_publisher(Array, source, 10)

    def publish_objects(frame_index):
        header = create_ros_header(frame_index, "optical")
        positions = [position @ get_pan_rotation(frame_index) for position in OBJECTS.values()]
        if source == "detections":
            detections = [
                create_detection(item, "cup", name) for item, name in zip(positions, OBJECTS)
            ]
            publisher.publish(Array(header=header, detections=detections))
        else:
            markers = [
                create_marker(header, item, id=index) for index, item in enumerate(positions)
            ]
            publisher.publish(Array(markers=markers))

    return publish_objects


@pytest.mark.parametrize("source", ["tf", "detections", "object_markers"])
def test_late_objects_are_named_from_a_panning_camera(harness, tmp_path, source):
    pytest.importorskip("tf2_ros", reason=NO_TF2)
    if source == "detections":
        pytest.importorskip("vision_msgs", reason=NO_VISION_MSGS)
    options = {}
    if source == "tf":
        options["targets"] = tmp_path / "targets.yaml"
        lines = [f"{name}: {{shape: sphere, frame: {name}, radius: 0.03}}" for name in OBJECTS]
        options["targets"].write_text("\n".join(lines))
    publish_objects = create_object_publisher(harness, source)
    driver = AttentionNodeDriver(harness, **options)

    def is_named(period_frames, latency_frames):
        """Send one frame, and return whether its target and focus point are correct."""
        frame_index = driver.frame_index + 1
        rotation = get_pan_rotation(frame_index)
        # The camera's pose leads the image, so that the result does not depend on the load.
        quaternion = matrix_to_quaternion(get_pan_rotation(frame_index + 10))
        publish_transforms(harness, frame_index + 10, {"optical": (0, 0, 0)}, quaternion)
        if frame_index % period_frames == 0:
            publish_objects(frame_index - latency_frames)
        name = f"cup_{frame_index // 7 % len(OBJECTS)}"
        position = OBJECTS[name] @ rotation
        gaze_ray = create_gaze_ray(position, origin=SEAT_POSITION @ rotation)
        (attention,) = driver.publish_gazes(gaze_ray).attentions
        return (
            attention.target == name and np.linalg.norm(to_xyz(attention.point) - position) < 0.053
        )

    harness.wait_until(
        lambda: sum(is_named(1, 0) for _ in range(12)) == 12, lambda: harness.spin(0.1)
    )
    assert sum(is_named(1, 0) for _ in range(70)) == 70
    assert sum(is_named(10, LATENCY_FRAMES) for _ in range(70)) == 70


def test_latched_markers_appear_move_expire_and_are_deleted(harness):
    from builtin_interfaces.msg import Duration
    from visualization_msgs.msg import Marker, MarkerArray

    from gaze_ros.nodes.common.publisher import LATCHED_QOS

    def publish_markers(*markers):
        publisher.publish(MarkerArray(markers=markers))

    def wait_for_target(position, name):
        def get_target():
            return (
                driver.get_result(driver.send_gazes(create_gaze_ray(position))).attentions[0].target
            )

        harness.wait_until(lambda: get_target() == name)

    header = create_ros_header(0, "optical")
    publisher = harness.node.create_publisher(MarkerArray, "object_markers", LATCHED_QOS)
    publish_markers(create_marker(header, CUP, id=3), create_marker(header, [math.nan] * 3, "bad"))
    driver = AttentionNodeDriver(harness)
    wait_for_target(CUP, "cup_3")
    assert "object 'bad_0' has the invalid position" in driver.process.log
    assert driver.publish_gazes(create_gaze_ray(CUP), count=30).attentions[0].target == "cup_3"

    moved = (-0.5, 0.3, 0.5)
    publish_markers(create_marker(header, moved, id=3, type=Marker.CYLINDER))
    wait_for_target(moved, "cup_3")
    assert driver.publish_gazes(create_gaze_ray(CUP)).attentions[0].target == ""
    publish_markers(Marker(ns="cup", id=3, action=Marker.DELETE))
    wait_for_target(moved, "")

    publish_markers(create_marker(header, moved, "person"))
    wait_for_target(moved, "object_person_0")
    publish_markers(
        Marker(action=Marker.DELETEALL), create_marker(header, CUP, lifetime=Duration(sec=5))
    )
    wait_for_target(CUP, "cup_0")
    assert driver.publish_gazes(create_gaze_ray(moved)).attentions[0].target == ""
    assert driver.publish_gazes(create_gaze_ray(CUP), count=51).attentions[0].target == ""


def test_best_effort_detections_without_ids_are_named_by_class_and_expire(harness):
    messages = pytest.importorskip("vision_msgs.msg", reason=NO_VISION_MSGS)
    from rclpy.qos import qos_profile_sensor_data

    def publish_detections(frame_index):
        header = create_ros_header(frame_index, "optical")
        detections = [create_detection((-0.5, 0.3, 0.5), "cup"), create_detection(CUP, "cup")]
        publisher.publish(messages.Detection3DArray(header=header, detections=detections))

    def get_target(count=1):
        return driver.publish_gazes(create_gaze_ray(CUP), count=count).attentions[0].target

    driver = AttentionNodeDriver(harness)
    publisher = harness.node.create_publisher(
        messages.Detection3DArray, "detections", qos_profile_sensor_data
    )
    harness.wait_until(
        lambda: get_target() == "cup_2", lambda: publish_detections(driver.frame_index)
    )
    assert get_target(count=21) == ""
    harness.wait_until(
        lambda: "check the detector's clock" in driver.process.log, lambda: publish_detections(1)
    )
    assert get_target() == ""
