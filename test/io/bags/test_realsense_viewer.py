"""Recordings made by RealSense Viewer."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from gaze_ros import Camera
from gaze_ros.geometry.quaternions import quaternion_to_matrix
from gaze_ros.io.bags.reader import open_bag
from gaze_ros.io.bags.topic_discovery import find_topics
from gaze_ros.io.codecs.image_decoding import decode_depth
from gaze_ros.io.files.decompression import zstd
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import (
    create_camera_info_message,
    create_header,
    create_image_message,
)
from gaze_ros.io.messages.constants import DEFAULT_FRAME_ID
from gaze_ros.io.messages.tf_tree import Extrinsics
from gaze_ros.io.sources.assembler import AssemblerConfig
from gaze_ros.io.sources.dispatch import SourceOptions, open_source
from support.bag_files import (
    NOISE_FRAMES,
    assert_images_match,
    build_tf,
    read_frames,
    write_records,
)

VIEWER_CAMERA = Camera(60.0, 60.0, 31.5, 23.5, (-0.05, 0.06, 0.0, 0.0, -0.02))
VIEWER_DEPTH_CAMERA = Camera(40.0, 40.0, 31.5, 23.5)
DEPTH_TO_COLOR_TRANSLATION = (0.015, 0.002, 0.1)
DEPTH_TO_COLOR_ROTATION = (0.0, float(np.sin(0.02)), 0.0, float(np.cos(0.02)))
VIEWER_DEPTH_TOPIC = "/device_0/sensor_0/Depth_0/image/data"


def write_viewer_recording(directory, variant, depth_unit):
    """Record a wall 1 m from the depth camera, as librealsense's writers format it."""

    def build_string(**fields):
        items = (f"{key}={','.join(map(str, np.ravel(value)))}" for key, value in fields.items())
        return serialization.create_message("std_msgs/msg/String", ";".join(items))

    is_db3 = variant == "db3"
    edit = {
        "bag": bytes,
        "bag_with_trailer": lambda data: data + struct.pack("<f", depth_unit),
        "db3": zstd.compress,
    }[variant]
    if is_db3:
        unit = serialization.create_message("std_msgs/msg/String", f"{depth_unit:f}")
        records = [("/device_0/sensor_0/option/Depth_Units/value", 1, unit)]
    else:
        unit = serialization.create_message("std_msgs/msg/Float32", depth_unit)
        records = [("/device_0/sensor_0/option/Depth Units/value", 1, unit)]
    streams = {
        "/device_0/sensor_0/Depth_0": (VIEWER_DEPTH_CAMERA, (0, 0, 0), (0, 0, 0, 1)),
        "/device_0/sensor_1/Color_0": (
            VIEWER_CAMERA,
            DEPTH_TO_COLOR_TRANSLATION,
            DEPTH_TO_COLOR_ROTATION,
        ),
    }
    model = "Inverse Brown Conrady"
    for prefix, (camera, translation, rotation) in streams.items():
        info = create_camera_info_message(create_header(0, ""), camera, (48, 64))
        if is_db3:
            intrinsics = {"fx": camera.fx, "ppx": camera.cx, "fy": camera.fy, "ppy": camera.cy}
            info = build_string(width=64, height=48, **intrinsics, model=model, coeffs=info.d)
            pose = build_string(rotation=quaternion_to_matrix(*rotation).T, translation=translation)
            records += [(f"{prefix}/camera_info", 1, info), (f"{prefix}/tf/ref_0", 1, pose)]
        else:
            info = replace(info, distortion_model=model)
            pose = build_tf(0, "", "", translation, rotation).transforms[0].transform
            records += [(f"{prefix}/info/camera_info", 1, info), (f"{prefix}/tf/0", 1, pose)]
    depth = np.full((48, 64), round(1 / depth_unit), np.uint16)
    for recorded in NOISE_FRAMES:
        header = create_header(recorded.stamp_ns, "0" if variant == "bag" else "1")
        images = [(depth, "mono16"), (recorded.image, "bgr8")]
        for prefix, image in zip(streams, images):
            message = create_image_message(header, *image)
            records.append((f"{prefix}/image/data", recorded.stamp_ns, message, edit))
    if is_db3:
        return write_records(directory / "viewer", records) / "viewer.db3"
    return write_records(directory / "viewer.bag", records)


@pytest.mark.parametrize("depth_unit", [0.001, 0.00025])
@pytest.mark.parametrize("variant", ["bag", "bag_with_trailer", "db3"])
def test_viewer_recording_has_extrinsics_and_depth_unit(tmp_path, caplog, variant, depth_unit):
    path = write_viewer_recording(tmp_path, variant, depth_unit)
    frames = read_frames(path)
    assert_images_match(
        frames, [recorded._replace(camera=VIEWER_CAMERA) for recorded in NOISE_FRAMES]
    )
    assert len(frames) == len(NOISE_FRAMES) and "WARNING" not in caplog.text
    pixels = np.array([[12.0, 24.0], [52.0, 24.0]])
    normal = quaternion_to_matrix(*DEPTH_TO_COLOR_ROTATION)[:, 2]
    expected_z = (1 + normal @ DEPTH_TO_COLOR_TRANSLATION) / (
        VIEWER_CAMERA.unproject(pixels) @ normal
    )
    for frame in frames:
        assert frame.frame_id == DEFAULT_FRAME_ID
        np.testing.assert_allclose(frame.depth.sample(pixels), expected_z, atol=0.002)


def test_viewer_recording_is_republished_in_meters_with_tf(tmp_path):
    with open_bag(write_viewer_recording(tmp_path, "bag_with_trailer", 0.00025)) as bag:
        topics = find_topics(bag)
        first_messages = {
            role: bag.deserialize_as_ros2(next(bag.read_records([topics[role]]))) for role in topics
        }
    np.testing.assert_allclose(decode_depth(first_messages["depth/image"]), 1.0, rtol=1e-6)
    extrinsics = Extrinsics()
    extrinsics.add(first_messages["/tf_static"])
    frame_ids = (first_messages[role].header.frame_id for role in ("depth/image", "rgb/image"))
    np.testing.assert_allclose(
        extrinsics.lookup_transform(*frame_ids)[:3, 3], DEPTH_TO_COLOR_TRANSLATION
    )


def test_explicit_depth_unit_overrides_recorded_unit(tmp_path):
    options = SourceOptions(assembler=AssemblerConfig(depth_mode="registered", depth_unit=0.0005))
    with open_source(write_viewer_recording(tmp_path, "bag", 0.00025), options) as source:
        np.testing.assert_allclose(next(source.frames).depth, 2.0, rtol=1e-6)


def test_real_viewer_recording_has_registered_depth(data):
    # Its only color image is 0.1 s older than the nearest depth image.
    options = SourceOptions(assembler=AssemblerConfig(max_skew=0.2))
    with open_source(data("bags/realsense_ros1.bag"), options) as source:
        (frame,) = source.frames
    pixels = np.mgrid[20:640:40, 20:480:40].reshape(2, -1).T.astype(float)
    assert np.isfinite(frame.depth.sample(pixels)).mean() > 0.5


def test_real_ros1_bag_has_intrinsics_and_reports_skew(data):
    (frame,) = read_frames(data("bags/realsense_ros1.bag"))
    assert frame.image.shape == (480, 640, 3)
    assert frame.camera.fx == pytest.approx(613.2037)
    assert frame.depth is None and "stamps are too far apart" in frame.depth_error
