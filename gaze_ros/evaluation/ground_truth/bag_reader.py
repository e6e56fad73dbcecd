"""Ground truth from a bag: a topic, or the TF frame of the gaze target."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.evaluation.ground_truth.gaze_series import (
    GazeSeries,
    GazeSeriesBuilder,
    NameIndex,
    create_empty_rows,
)
from gaze_ros.evaluation.ground_truth.time_alignment import validate_overlap
from gaze_ros.io.bags.reader import Bag
from gaze_ros.io.bags.tf_buffer import DisconnectedFramesError, TfBuffer
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.constants import DEFAULT_FRAME_ID
from gaze_ros.io.messages.gaze_messages import GAZE_ARRAY, POINT_STAMPED, register_types
from gaze_ros.io.messages.serialization import Message
from gaze_ros.io.messages.tf_tree import Extrinsics
from gaze_ros.io.messages.topic_names import COLOR, COLOR_INFO, TF, TF_STATIC
from gaze_ros.io.messages.transforms import get_xyz, normalize_frame_id
from gaze_ros.io.sources.optical_frames import TF_SEARCH_S, find_optical_frame
from gaze_ros.units import NANOSECONDS_PER_SECOND

# For each single-person message type: the `GAZE_ROW` field that it fills, and its accessor.
_READERS: dict[str, tuple[str, Callable[[Message], Message]]] = {
    POINT_STAMPED: ("target", lambda message: message.point),
    "geometry_msgs/msg/PoseStamped": ("target", lambda message: message.pose.position),
    "geometry_msgs/msg/TransformStamped": ("target", lambda message: message.transform.translation),
    "geometry_msgs/msg/Vector3Stamped": ("gaze", lambda message: message.vector),
}
_SUPPORTED_TYPES = (*_READERS, GAZE_ARRAY)


def read_stamped_messages(bag: Bag, topic: str) -> Iterator[tuple[float, Message]]:
    """Yield (stamp in seconds, message). The record time replaces a zero header stamp."""
    for record, message in bag.read_messages([topic]):
        yield (
            (serialization.get_stamp_ns(message) or record.time_ns) / NANOSECONDS_PER_SECOND,
            message,
        )


def read_image_stamps(bag: Bag, topics: dict[str, str]) -> Iterator[float]:
    """Yield the stamps in seconds of the color topic in `topics`."""
    return (stamp for stamp, _ in read_stamped_messages(bag, topics[COLOR]))


def read_bag_ground_truth(
    bag: Bag, topics: dict[str, str], name: str, offset_s: float
) -> GazeSeries:
    """Read the topic or TF frame `name`, transformed into the camera's optical frame.

    `topics` maps roles to the camera's topics. The caller adds `offset_s` to the returned stamps.
    """
    camera_frame = _find_camera_frame(bag, topics)
    for topic in (name, f"/{name}"):
        if topic in bag.types:
            return _read_topic(bag, topic, camera_frame)
    try:
        tf_buffer = TfBuffer(bag, normalize_frame_id(name), camera_frame)
    except DisconnectedFramesError as error:
        if normalize_frame_id(name) in error.frames:
            raise
        supported_topics = sorted(
            topic for topic, message_type in bag.types.items() if message_type in _SUPPORTED_TYPES
        )
        raise InputError(
            f"ground truth {name!r} is not a file, nor a topic or TF frame of {bag.path}. "
            f"Supported topics: {', '.join(supported_topics) or 'none'}. TF frames: "
            f"{', '.join(error.frames[:30]) or 'none'}"
        ) from error
    stamps = np.unique(list(read_image_stamps(bag, topics)))
    source = f"TF frame {name}"
    validate_overlap(
        source, (tf_buffer.span[0] + offset_s, tf_buffer.span[1] + offset_s), str(bag.path), stamps
    )
    rows = create_empty_rows(len(stamps))
    rows["stamp"] = stamps - offset_s
    rows["target"] = tf_buffer.lookup_poses(stamps - offset_s)[:, :3, 3]
    return GazeSeries(rows, [""], source)


def _find_camera_frame(bag: Bag, topics: dict[str, str]) -> str:
    """Return the optical frame of the color images. Raise if TF shows that they have none."""
    first_messages = (
        bag.read_first_message(topics[role]) for role in (COLOR, COLOR_INFO) if role in topics
    )
    frames = (normalize_frame_id(message.header.frame_id) for message in first_messages if message)
    frame_id = next(filter(None, frames), DEFAULT_FRAME_ID)
    extrinsics = Extrinsics()
    for topic in (topics[role] for role in (TF, TF_STATIC) if role in topics):
        end_ns = math.inf
        for record in bag.read_records([topic]):
            end_ns = min(end_ns, record.time_ns + TF_SEARCH_S * NANOSECONDS_PER_SECOND)
            if topic == TF and record.time_ns > end_ns:
                break
            with suppress(InputError):
                extrinsics.add(bag.deserialize(record))
    optical_frame = find_optical_frame(frame_id, extrinsics)
    if optical_frame.error_message:
        raise InputError(f"{bag.path}: {optical_frame.error_message}")
    return optical_frame.frame_id


def _read_topic(bag: Bag, topic: str, camera_frame: str) -> GazeSeries:
    if (message_type := bag.types[topic]) not in _SUPPORTED_TYPES:
        type_names = ", ".join(type_name.rpartition("/")[2] for type_name in _SUPPORTED_TYPES)
        raise InputError(
            f"{topic} has type {message_type}; ground truth must be one of {type_names}"
        )
    register_types()
    builder = GazeSeriesBuilder(topic)
    frames = NameIndex()
    frame_indices = array("i")
    for stamp, message in read_stamped_messages(bag, topic):
        if message_type == GAZE_ARRAY:
            builder.add_messages(stamp, message.gazes)
        else:
            field, get_vector = _READERS[message_type]
            builder.add(stamp, "", **{field: get_xyz(get_vector(message))})
        index = frames[normalize_frame_id(message.header.frame_id) or camera_frame]
        frame_indices.extend([index] * (len(builder.rows) - len(frame_indices)))
    if not len(rows := builder.rows):
        raise InputError(f"{topic} has no readable message with a person in it")
    for frame, index in frames.items():
        if frame != camera_frame:
            mask = np.equal(frame_indices, index)
            poses = TfBuffer(bag, frame, camera_frame).lookup_poses(rows["stamp"][mask])
            for field, is_point in (("gaze", 0), ("head", 0), ("target", 1), ("origin", 1)):
                rotated = np.einsum("nij,nj->ni", poses[:, :3, :3], rows[field][mask])
                rows[field][mask] = rotated + is_point * poses[:, :3, 3]
    return builder.build()
