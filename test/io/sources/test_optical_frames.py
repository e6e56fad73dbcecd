"""Images whose frame_id is x-forward, as Gazebo's are."""

import math

import numpy as np
import pytest

from gaze_ros.errors import InputError
from gaze_ros.evaluation.job_config import Job
from gaze_ros.geometry.quaternions import matrix_to_quaternion, quaternion_to_matrix
from gaze_ros.io.messages.tf_tree import Extrinsics
from gaze_ros.io.messages.topic_names import COLOR, COLOR_INFO, DEPTH, DEPTH_INFO, TF, TF_STATIC
from gaze_ros.io.sources.assembler import AssemblerConfig, FrameAssembler
from gaze_ros.io.sources.optical_frames import find_optical_frame
from support.driver_formats import create_registered_messages, create_transform_message
from support.evaluation import write_blank_bag
from support.live_nodes import FRAMES, cycle_frames, stream_until

IDENTITY = (0.0, 0.0, 0.0, 1.0)
OPTICAL = (-0.5, 0.5, -0.5, 0.5)


def create_transform(parent, child, rotation=IDENTITY, pitch_deg=0.0, translation=(0.0, 0.0, 0.0)):
    half_angle = math.radians(pitch_deg) / 2
    pitch = quaternion_to_matrix(0, math.sin(half_angle), 0, math.cos(half_angle))
    quaternion = matrix_to_quaternion(pitch @ quaternion_to_matrix(*rotation))
    return create_transform_message(parent, child, translation, quaternion)


def resolve_frame(frame_id, transforms):
    extrinsics = Extrinsics()
    for transform in transforms:
        extrinsics.add(transform)
    return find_optical_frame(frame_id, extrinsics)


MOUNT = create_transform("base_link", "camera_link", pitch_deg=20, translation=(0.1, 0.0, 1.2))
OPTICAL_JOINT = create_transform("camera_link", "camera_optical_frame", OPTICAL)
REALSENSE_TREE = [
    MOUNT,
    create_transform("camera_link", "depth_frame"),
    create_transform("camera_link", "color_frame", translation=(0.0, 0.015, 0.0)),
    create_transform("depth_frame", "depth_optical_frame", OPTICAL),
    create_transform("color_frame", "color_optical_frame", OPTICAL),
]


@pytest.mark.parametrize(
    ("frame_id", "transforms", "expected"),
    [
        ("camera_link", [OPTICAL_JOINT], "camera_optical_frame"),
        ("camera_link", [create_transform("camera_link", "lens", OPTICAL)], "lens"),
        ("color_frame", REALSENSE_TREE, "color_optical_frame"),
        ("camera_link", REALSENSE_TREE, "depth_optical_frame"),
        (
            "robot/camera_link/rgbd",
            [OPTICAL_JOINT, create_transform("camera_link", "robot/camera_link/rgbd")],
            "camera_optical_frame",
        ),
    ],
)
def test_x_forward_frame_is_replaced_by_nearest_optical_frame(frame_id, transforms, expected):
    assert resolve_frame(frame_id, transforms) == (expected, True, "")


@pytest.mark.parametrize(
    ("frame_id", "transforms"),
    [
        ("color_optical_frame", REALSENSE_TREE),
        ("default_cam", []),
        ("kinect_rgb", [create_transform("kinect_rgb", "kinect_depth")]),
        ("kinect_depth", [create_transform("kinect_rgb", "kinect_depth")]),
        *(
            # The Azure Kinect's frames are optical, although their names end in _link.
            (
                "rgb_camera_link",
                [
                    create_transform("base_link", "camera_base", pitch_deg=pitch_deg),
                    create_transform("camera_base", "depth_camera_link", OPTICAL, pitch_deg=6),
                    create_transform("depth_camera_link", "rgb_camera_link"),
                ],
            )
            for pitch_deg in (-80, -50, 0, 90)
        ),
        ("portrait", [create_transform("base_link", "portrait", pitch_deg=70)]),
    ],
)
def test_optical_frame_is_unchanged(frame_id, transforms):
    optical_frame = resolve_frame(frame_id, transforms)
    assert (optical_frame.frame_id, optical_frame.error_message) == (frame_id, "")


def test_upright_frame_ignores_another_cameras_optical_frame_and_reports_error():
    other_camera = create_transform("base_link", "chest_optical_frame", OPTICAL, pitch_deg=20)
    optical_frame = resolve_frame("camera_link", [MOUNT, other_camera])
    assert optical_frame.frame_id == "camera_link_optical"
    assert "'camera_link' is x-forward" in optical_frame.error_message


def assemble_frame(assembler, index, frame_id, arrival_s=0.0):
    for topic, message in create_registered_messages(FRAMES[index], frame_id=frame_id).items():
        assembler.add_message(topic[1:], message, 0, arrival_s)
    (pair,) = assembler.pop_ready(math.inf)
    return assembler.assemble_frame(pair)


@pytest.fixture
def assembler():
    roles = (COLOR, COLOR_INFO, DEPTH, DEPTH_INFO, TF, TF_STATIC)
    return FrameAssembler(AssemblerConfig(), {role: role for role in roles})


def test_assembler_recovers_when_optical_frame_is_published(assembler):
    assembler.add_message(TF_STATIC, MOUNT, 0, 0.0)
    frame = assemble_frame(assembler, 0, "camera_link")
    assert "'camera_link'" in frame.frame_id_error and assembler.needs_transform
    assembler.add_message(TF, OPTICAL_JOINT, 0, 0.0)
    frame = assemble_frame(assembler, 1, "camera_link")
    assert (frame.frame_id, frame.frame_id_error) == ("camera_optical_frame", "")
    np.testing.assert_array_equal(frame.depth, FRAMES[1].depth)
    assert not assembler.needs_transform


def test_assembler_applies_depth_unit(assembler):
    assembler.config = AssemblerConfig(depth_unit=0.00025)
    depth_m = assemble_frame(assembler, 0, "optical").depth
    assert depth_m.dtype == np.float32
    np.testing.assert_allclose(depth_m, FRAMES[0].depth / 4000, rtol=1e-6)


def test_assembler_stops_reading_tf_for_unverifiable_frame(assembler):
    assert assemble_frame(assembler, 0, "camera").frame_id == "camera"
    assert assembler.needs_transform
    assemble_frame(assembler, 1, "camera", arrival_s=6.0)
    assert not assembler.needs_transform


def test_bag_ground_truth_is_expressed_in_optical_frame(tmp_path):
    target = create_transform("camera_link", "cup", translation=(2.0, 1.0, 0.0))

    def read_target(name, transforms):
        records = [("/tf_static", 1, transform) for transform in (MOUNT, target, *transforms)]
        return (
            Job(write_blank_bag(tmp_path / name, [10], records), "cup")
            .read_ground_truth()
            .rows["target"][0]
        )

    # The bag's images are labelled "camera".
    sensor = create_transform("camera_link", "camera")
    assert read_target("with_optical", [sensor, OPTICAL_JOINT]) == pytest.approx([-1, 0, 2])
    with pytest.raises(InputError, match="'camera' is x-forward"):
        read_target("without_optical", [sensor])


def test_node_reports_x_forward_frame_until_optical_frame_is_published(harness):
    from diagnostic_msgs.msg import DiagnosticStatus

    def create_messages(frame):
        return create_registered_messages(frame, ("/rgb/image", None), frame_id="camera_link") | {
            "/tf": MOUNT
        }

    frames = cycle_frames()
    node = harness.start(depth_mode="none")
    stream_until(harness, frames, lambda: "'camera_link' is x-forward" in node.log, create_messages)
    stream_until(
        harness, frames, lambda: "x-forward" in harness.get_status()["message"], create_messages
    )
    assert harness.get_status()["level"] == DiagnosticStatus.ERROR
    harness.publish({"/tf_static": OPTICAL_JOINT})
    stream_until(
        harness,
        frames,
        lambda: harness.gazes and harness.get_status()["message"] == "ok",
        create_messages,
    )
    assert harness.gazes[-1].header.frame_id == "camera_optical_frame"
