"""The calibration in a RealSense Viewer recording, converted to standard ROS messages.

librealsense records each stream under /device_N/sensor_N/NAME, without usable frame ids. Its
.bag files hold intrinsics, extrinsics and options as typed messages; its .db3 files hold them
as strings of the form "key=value;key=value".
"""

from __future__ import annotations

import logging
import math
import re
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.quaternions import matrix_to_quaternion
from gaze_ros.io.messages.builders import build_transform, create_camera_info_message, create_header
from gaze_ros.io.messages.constants import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DEFAULT_FRAME_ID,
    IMAGE,
    TF_MESSAGE,
)
from gaze_ros.io.messages.serialization import Message, create_message
from gaze_ros.io.messages.topic_names import (
    TF_STATIC,
    get_camera_info_topic,
    remove_transport_suffix,
)
from gaze_ros.io.messages.transforms import get_pose, is_rotation
from gaze_ros.type_aliases import FloatArray

_IMAGE_TOPIC = re.compile(r"/(device_\d+)/(sensor_\d+)/(\w+)/image/data")
_STRING = "std_msgs/msg/String"
_METADATA_TYPES = (
    _STRING,
    "std_msgs/msg/Float32",
    "geometry_msgs/msg/Transform",
    CAMERA_INFO,
)
_PARSE_ERRORS = (KeyError, ValueError, AttributeError)
_UINT32 = struct.Struct("<I")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ViewerMetadata:
    """Stream metadata read from a RealSense Viewer recording."""

    frame_ids: dict[str, str] = field(default_factory=dict)
    """The optical frame of each image topic."""
    static_messages: dict[str, Message] = field(default_factory=dict)
    """By topic: each stream's CameraInfo, and `/tf_static`."""
    depth_units: dict[str, float] = field(default_factory=dict)
    """Meters per raw unit, for each depth topic that is not in millimeters."""


def read_viewer_metadata(
    types: Mapping[str, str], read_first_message: Callable[[str], Message | None]
) -> ViewerMetadata:
    """Return the metadata of a bag's librealsense streams; it is empty for any other bag.

    `types` maps each topic to its message type. `read_first_message` takes a topic.
    """

    def read_matching_topics(pattern: str) -> dict[str, Message]:
        topics = [
            topic
            for topic, msgtype in types.items()
            if msgtype in _METADATA_TYPES and re.fullmatch(pattern, topic)
        ]
        return {topic: message for topic in topics if (message := read_first_message(topic))}

    metadata = ViewerMetadata()
    transforms = []
    for image_topic, image_type in types.items():
        match = _IMAGE_TOPIC.fullmatch(remove_transport_suffix(image_topic))
        if not match or image_type not in (IMAGE, COMPRESSED_IMAGE):
            continue
        device, sensor, stream = match.groups()
        prefix = f"/{device}/{sensor}"
        try:
            if stream.startswith("Depth"):
                for message in read_matching_topics(
                    f"{prefix}/option/Depth[ _]Units/value"
                ).values():
                    depth_unit = _parse_depth_unit(message)
                    if not math.isclose(depth_unit, 0.001, rel_tol=1e-6):
                        metadata.depth_units[image_topic] = depth_unit

            # The latest recorders add the standard CameraInfo and TF messages themselves.
            info_topic = get_camera_info_topic(image_topic)
            if info_topic in types:
                continue
            frame_id = f"{device}_{stream.lower()}_optical_frame"
            if (device, stream) == ("device_0", "Color_0"):
                frame_id = DEFAULT_FRAME_ID
            metadata.frame_ids[image_topic] = frame_id
            for message in read_matching_topics(f"{prefix}/{stream}/(info/)?camera_info").values():
                metadata.static_messages[info_topic] = _convert_intrinsics(message, frame_id)
            for topic, message in read_matching_topics(rf"{prefix}/{stream}/tf/(ref_)?\d+").items():
                reference_index = topic.rpartition("/")[2].removeprefix("ref_")
                reference_frame = f"{device}_reference_{reference_index}_optical_frame"
                pose = np.linalg.inv(_parse_extrinsics(message))
                transforms.append(_build_transform(reference_frame, frame_id, pose))
        except _PARSE_ERRORS as error:
            _log.warning("the calibration of %s is malformed: %r", image_topic, error)
    if transforms:
        metadata.static_messages[TF_STATIC] = create_message(TF_MESSAGE, transforms)
    return metadata


def remove_image_trailer(data: bytes) -> bytes:
    """Return a serialized ROS 1 Image without the float32 that librealsense may append to it."""
    try:
        # Skip each array (frame_id, encoding, data) and the fixed-size fields before it.
        offset = 0
        for fixed_bytes in (12, 8, 5):
            offset += fixed_bytes
            offset += _UINT32.size + _UINT32.unpack_from(data, offset)[0]
    except struct.error:
        return data
    return data[:offset] if len(data) == offset + 4 else data


def _parse_fields(message: Message) -> dict[str, str]:
    return dict(item.split("=", 1) for item in message.data.split(";") if item)


def _parse_numbers(text: str) -> FloatArray:
    return np.array([float(number) for number in text.split(",")])


def _parse_depth_unit(message: Message) -> float:
    depth_unit = float(message.data)
    if not 0 < depth_unit <= 1:
        raise ValueError(f"Depth Units is {depth_unit}")
    return depth_unit


def _parse_extrinsics(message: Message) -> FloatArray:
    """Return the 4x4 that transforms points from the reference stream to this stream."""
    if message.__msgtype__ != _STRING:
        if not is_rotation(message.rotation):
            raise ValueError("the extrinsic rotation is not a unit quaternion")
        return get_pose(message)
    fields = _parse_fields(message)
    pose = np.eye(4)
    pose[:3, :3] = _parse_numbers(fields["rotation"]).reshape(3, 3, order="F")
    pose[:3, 3] = _parse_numbers(fields["translation"])
    return pose


def _convert_intrinsics(message: Message, frame_id: str) -> Message:
    if message.__msgtype__ == _STRING:
        fields = _parse_fields(message)
        fx, fy, cx, cy = (float(fields[key]) for key in ("fx", "fy", "ppx", "ppy"))
        shape = (int(fields["height"]), int(fields["width"]))
        model = fields["model"]
        coefficients = _parse_numbers(fields["coeffs"])
    else:
        # ROS 1 has upper-case field names.
        is_ros1 = hasattr(message, "K")
        camera_matrix = message.K if is_ros1 else message.k
        coefficients = message.D if is_ros1 else message.d
        fx, fy, cx, cy = camera_matrix[[0, 4, 2, 5]].tolist()
        shape = (message.height, message.width)
        model = message.distortion_model
    if not all(0 <= size < 2**32 for size in shape):
        raise ValueError(f"the image shape is {shape}")
    # librealsense projects with every Brown-Conrady variant, "Inverse" too, as a forward model.
    if model.endswith("Brown Conrady"):
        model = "plumb_bob"
    elif model == "Kannala Brandt4":
        model = "equidistant"
        coefficients = coefficients[:4]
    info = create_camera_info_message(create_header(0, frame_id), Camera(fx, fy, cx, cy), shape)
    return replace(info, distortion_model=model, d=coefficients)


def _build_transform(parent: str, child: str, pose: FloatArray) -> Message:
    translation = pose[:3, 3].tolist()
    rotation = matrix_to_quaternion(pose[:3, :3])
    return build_transform(create_header(0, parent), child, translation, rotation)
