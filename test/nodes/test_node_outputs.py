"""The nodes' outputs, with every sign checked against the demo recording's ground truth."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.io.codecs.image_decoding import decode_color
from gaze_ros.io.files.video import VideoReader
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.constants import IMAGE
from support.demo_recording import load_demo_ground_truth
from support.driver_formats import create_registered_messages
from support.live_nodes import (
    FRAMES,
    request_gazes,
    sort_left_to_right,
    start_gaze_node,
    to_rotation_matrix,
    to_xyz,
)

RIGHT, DOWN, FORWARD = np.eye(3)


def test_gazes_tf_markers_and_debug_image_match_ground_truth(harness):
    from sensor_msgs.msg import Image
    from tf2_msgs.msg import TFMessage
    from visualization_msgs.msg import Marker, MarkerArray

    transforms = harness.collect(TFMessage, "tf")
    markers = harness.collect(MarkerArray, "markers")
    harness.start("marker_node")
    harness.wait_until(lambda: harness.node.count_subscribers("gazes") == 2)
    start_gaze_node(harness)
    results = [request_gazes(harness, frame) for frame in FRAMES]
    harness.wait_until(lambda: markers and markers[-1].markers[0].header == results[-1].header)
    harness.wait_until(lambda: transforms[-1].transforms[0].header == results[-1].header)

    # For gazes at least 12° from the camera, the sign matches the ground truth.
    origins, truth = load_demo_ground_truth()
    indices = [index for index, result in enumerate(results) if len(result.gazes) == 2]
    assert len(indices) > 110
    gazes = np.array(
        [
            [to_xyz(gaze.direction) for gaze in sort_left_to_right(results[index])]
            for index in indices
        ]
    )
    estimated_origins = np.array(
        [[to_xyz(gaze.origin) for gaze in sort_left_to_right(results[index])] for index in indices]
    )
    to_camera = -origins[indices] / np.linalg.norm(origins[indices], axis=2, keepdims=True)
    for side in (RIGHT, -RIGHT, DOWN, -DOWN):
        is_averted = (truth[indices] - to_camera) @ side > 0.2
        assert is_averted.sum() > 10 and np.median(((gazes - to_camera) @ side)[is_averted]) > 0.1
    at_camera = compute_angle(truth[indices], to_camera) < 2
    assert np.median(compute_angle(gazes, to_camera)[at_camera]) < 8
    assert (
        np.median(gazes[at_camera[:, 0], 0, 0])
        > 0.1
        > -0.1
        > np.median(gazes[at_camera[:, 1], 1, 0])
    )
    assert np.abs(estimated_origins - origins[indices]).max() < 0.02

    # TF and markers agree with the messages.
    frames = {stamped.child_frame_id: stamped for stamped in transforms[-1].transforms}
    assert len(frames) == 4 and results[-1].header.frame_id == "optical"
    for gaze in results[-1].gazes:
        face, gaze_frame = (frames[f"{prefix}_{gaze.id}"].transform for prefix in ("face", "gaze"))
        assert face.translation == gaze_frame.translation
        np.testing.assert_allclose(to_xyz(face.translation), to_xyz(gaze.origin))
        np.testing.assert_allclose(
            to_rotation_matrix(gaze_frame.rotation)[:, 2], to_xyz(gaze.direction), atol=1e-5
        )
        # Someone who faces the camera has their right on the image's left.
        assert (
            compute_angle(to_rotation_matrix(face.rotation).T, [-FORWARD, RIGHT, -DOWN]).max() < 35
        )
        assert (
            compute_angle(to_rotation_matrix(gaze_frame.rotation).T, [-RIGHT, DOWN, -FORWARD]).max()
            < 35
        )
        head, ray, label = (
            marker for marker in markers[-1].markers if marker.ns == f"person_{gaze.id}"
        )
        np.testing.assert_allclose(
            [to_xyz(point) for point in ray.points],
            to_xyz(gaze.origin) + np.outer([0, 0.6], to_xyz(gaze.direction)),
        )
        (cone,) = (marker for marker in markers[-1].markers if marker.ns == f"cone_{gaze.id}")
        rim = np.array([to_xyz(point) for point in cone.points[1::3]]) - to_xyz(gaze.origin)
        half_angle_deg = np.sqrt(np.mean(compute_angle(rim, to_xyz(gaze.direction)) ** 2))
        assert half_angle_deg == pytest.approx(gaze.sigma, rel=0.05)
        assert head.pose.position.z > gaze.origin.z + 0.05
        assert label.text == gaze.id and label.pose.position.y < gaze.origin.y - 0.1

    # A lost face's markers are deleted at once; the debug image starts with its first subscriber.
    images = harness.collect(Image, "debug_image", raw=True)
    transform_count = len(transforms)
    marker_count = len(markers)
    empty = FRAMES[-1]._replace(
        image=np.full_like(FRAMES[0].image, 90), depth=np.full_like(FRAMES[0].depth, 3000)
    )
    stamps = iter(range(empty.stamp_ns + 10**8, 10**12, 10**8))
    harness.wait_until(
        lambda: images and markers[marker_count:],
        lambda: harness.get_result(
            create_registered_messages(empty._replace(stamp_ns=next(stamps)))
        ),
    )
    assert not any(result.gazes for result in harness.gazes[len(FRAMES) :])
    assert len(transforms) == transform_count
    assert [marker.action for marker in markers[marker_count].markers] == [Marker.DELETE] * 8
    np.testing.assert_array_equal(
        decode_color(serialization.deserialize(images[0], IMAGE)), empty.image
    )


@pytest.mark.parametrize("input_type", ["image", "ros1 bag"])
def test_player_loops_with_current_increasing_stamps(harness, tmp_path, data, input_type):
    from sensor_msgs.msg import Image

    path = tmp_path / "photo.png" if input_type == "image" else data("bags/realsense_ros1.bag")
    cv2.imwrite(str(tmp_path / "photo.png"), FRAMES[0].image)
    images = harness.collect(Image, "rgb/image", raw=True)
    player = harness.start("player_node", input=path, loop=True, speed=4)
    harness.wait_until(lambda: len(images) > 12)
    received = [serialization.deserialize(image, IMAGE) for image in images]
    stamps = [serialization.get_stamp_ns(image) for image in received]
    assert stamps == sorted(set(stamps))
    assert abs(stamps[-1] - harness.node.get_clock().now().nanoseconds) < 30e9
    assert decode_color(received[0]).shape == (480, 640, 3)
    assert player.interrupt() == 0


def test_player_exits_on_missing_file(harness):
    player = harness.start("player_node", input="nowhere.mp4")
    assert player.wait_for_exit() == 1
    assert "'nowhere.mp4' does not exist" in player.log


@pytest.mark.realtime
def test_demo_prints_targets_and_saves_video(harness, tmp_path):
    command = [sys.executable, "-m", "gaze_ros.nodes.demo", "--no-rviz"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, result.stderr
    for expected_text in (
        "at the camera",
        "person a looks at the cup",
        "at the monitor",
        "mutual gaze: person a and person b",
        "Saved demo.mp4",
    ):
        assert expected_text in result.stdout
    assert VideoReader(Path(tmp_path, "demo.mp4")).frame_count > 60
