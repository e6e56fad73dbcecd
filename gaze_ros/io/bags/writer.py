"""Writing ROS 2 bags."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from gaze_ros.errors import InputError
from gaze_ros.geometry.camera import Camera
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.io.messages.builders import create_frame_messages, create_header
from gaze_ros.io.messages.constants import DEFAULT_FRAME_ID
from gaze_ros.io.messages.serialization import Message, get_type_store, serialize
from gaze_ros.type_aliases import DepthArray, ImageArray
from gaze_ros.units import NANOSECONDS_PER_SECOND


class BagWriter:
    """An open bag; see `write_bag`."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, message: Message, time_ns: int) -> None:
        """Write `message` to `topic` with the receive time `time_ns`."""
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, message.__msgtype__, typestore=get_type_store()
            )
        self._writer.write(self._connections[topic], time_ns, serialize(message))

    def write_camera_messages(self, messages: dict[str, Message], time_ns: int) -> None:
        """Write the result of `create_frame_messages` under /camera, received at `time_ns`."""
        for topic, message in messages.items():
            self.write(f"/camera/{topic}", message, time_ns)

    def write_frame(
        self,
        stamp: float,
        image: ImageArray,
        depth: DepthArray | None,
        camera: Camera,
        jpeg_quality: int | None = None,
    ) -> None:
        """Write a frame at `stamp` seconds, above 0. See `create_frame_messages` for the rest."""
        time_ns = round(stamp * NANOSECONDS_PER_SECOND)
        header = create_header(time_ns, DEFAULT_FRAME_ID)
        messages = create_frame_messages(header, image, depth, camera, jpeg_quality)
        self.write_camera_messages(messages, time_ns)


@contextmanager
def write_bag(path: Path, storage: StoragePlugin = StoragePlugin.MCAP) -> Iterator[BagWriter]:
    """Create a bag directory, which appears at `path` when the block exits without an error."""
    if path.is_file():
        raise InputError(f"{path} exists; choose another name for the bag")
    with (
        write_atomically(path) as temporary_path,
        Writer(temporary_path, version=8, storage_plugin=storage) as writer,
    ):
        yield BagWriter(writer)
