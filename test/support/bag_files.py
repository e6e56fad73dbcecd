"""Writing test bags in each storage format, and comparing the frames read from them."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from rosbags import rosbag1, rosbag2

from gaze_ros import Camera
from gaze_ros.io.bags.writer import write_bag
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import (
    build_transform,
    create_header,
)
from gaze_ros.io.messages.constants import TF_MESSAGE
from gaze_ros.io.sources.dispatch import open_source
from support.demo_recording import RecordedFrame
from support.driver_formats import (
    Messages,
    create_registered_messages,
)


def write_frames_to_bag(
    path: Path,
    create_messages: Callable[[RecordedFrame], Messages],
    frames: Iterable[RecordedFrame],
    **options: object,
) -> Path:
    """Write the messages of each of `frames` to a new bag, and return `path`."""
    with write_bag(path, **options) as bag:
        for frame in frames:
            for topic, message in create_messages(frame).items():
                bag.write(topic, message, frame.stamp_ns)
    return path


def generate_noise_frames(count, shape=(48, 64)):
    """Yield `count` seeded random frames of (height, width) `shape`, 33 ms apart."""
    rng = np.random.default_rng(0)
    camera = Camera.guess(*shape[::-1])
    for index in range(count):
        image = rng.integers(0, 256, (*shape, 3), np.uint8)
        yield RecordedFrame(10**9 + index * 33_000_000, image, image[..., 0].astype("u2"), camera)


NOISE_FRAMES = list(generate_noise_frames(6))


def list_records(recorded_frames):
    return [
        (topic, recorded.stamp_ns, message)
        for recorded in recorded_frames
        for topic, message in create_registered_messages(recorded).items()
    ]


def write_records(path, records):
    """Write (topic, time_ns, message[, function that edits its bytes]) as ROS 1 or sqlite3."""
    writer = rosbag1.Writer(path) if path.suffix == ".bag" else rosbag2.Writer(path, version=9)
    _write_with(writer, records)
    return path


def write_storage(directory, storage_format, frames):
    """Write a bag in `storage_format`, "storage[+compression]". Return its path and data file."""
    storage, _, compression = storage_format.partition("+")
    is_ros1 = storage == "bag"
    if is_ros1:
        path = directory / "recording.bag"
        file = path
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        path = directory / "recording"
        file = path / f"recording.{storage}{'.zstd' if compression == 'FILE' else ''}"
        plugin = rosbag2.StoragePlugin["MCAP" if storage == "mcap" else "SQLITE3"]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    _write_with(writer, list_records(frames))
    return path, file


def _write_with(writer, records):
    is_ros1 = isinstance(writer, rosbag1.Writer)
    store = serialization.get_type_store(is_ros1)
    connections = {}
    with writer:
        for topic, time_ns, message, *edits in records:
            msgtype = message.__msgtype__
            data = serialization.serialize(message)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, msgtype, typestore=store)
            if is_ros1:
                data = bytes(serialization.get_type_store().cdr_to_ros1(data, msgtype))
            writer.write(connections[topic], time_ns, edits[0](data) if edits else data)


def read_frames(path):
    with open_source(path) as source:
        return list(source.frames)


def assert_images_match(frames, recorded_frames):
    by_stamp = {recorded.stamp_ns: recorded for recorded in recorded_frames}
    assert len({frame.stamp_ns for frame in frames}) == len(frames)
    for frame in frames:
        np.testing.assert_array_equal(frame.image, by_stamp[frame.stamp_ns].image)
        assert frame.camera == recorded_frames[0].camera and frame.calibrated


def assert_all_frames(frames, recorded_frames=NOISE_FRAMES):
    assert [frame.stamp_ns for frame in frames] == [
        recorded.stamp_ns for recorded in recorded_frames
    ]
    assert_images_match(frames, recorded_frames)
    np.testing.assert_array_equal(
        [frame.depth for frame in frames], [recorded.depth for recorded in recorded_frames]
    )


def build_tf(stamp_ns, parent, child, translation, rotation=(0, 0, 0, 1)):
    stamped = build_transform(create_header(stamp_ns, parent), child, translation, rotation)
    return serialization.create_message(TF_MESSAGE, [stamped])
