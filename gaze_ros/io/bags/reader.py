"""Reading a recording: a ROS 2 bag or one file of it, a ROS 1 bag, or a directory of those."""

from __future__ import annotations

import heapq
import logging
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from gaze_ros.errors import InputError
from gaze_ros.io.bags.realsense_viewer import (
    ViewerMetadata,
    read_viewer_metadata,
    remove_image_trailer,
)
from gaze_ros.io.bags.record import Record
from gaze_ros.io.bags.recovery import MAX_CHUNK_BYTES, ROS2_SUFFIXES
from gaze_ros.io.bags.storage import ROS1_SUFFIXES, BagStorage, UnreadableBagError
from gaze_ros.io.codecs.image_decoding import apply_depth_unit, decode_depth
from gaze_ros.io.files.decompression import ZSTD_MAGIC, decompress_frame
from gaze_ros.io.files.directories import list_files
from gaze_ros.io.files.images import IMAGE_SUFFIXES
from gaze_ros.io.messages.builders import create_image_message
from gaze_ros.io.messages.serialization import Message, deserialize, get_type_store, serialize
from gaze_ros.units import NANOSECONDS_PER_SECOND

_FILE_SUFFIXES = (".mcap", ".db3", *ROS1_SUFFIXES)

_log = logging.getLogger(__name__)


def is_bag(path: Path) -> bool:
    """Return whether `open_bag` is the reader for the file or directory `path`."""
    if path.is_dir():
        return _is_ros2_directory(path) or bool(_list_ros1_files(path))
    suffix = Path(path.name.removesuffix(".zstd")).suffix
    return suffix in _FILE_SUFFIXES or path.name == "metadata.yaml"


class Bag:
    """An open bag; see `open_bag`. A damaged one yields what is readable, and logs that.

    A RealSense Viewer recording is presented as a ROS driver's: with frame ids, CameraInfo
    topics beside the images, and `/tf_static`.
    """

    def __init__(self, path: Path, storages: list[BagStorage]) -> None:
        self.path = path
        self.ros1 = storages[0].is_ros1
        self.types: dict[str, str] = {}
        """The message type of each topic that has messages."""
        self.counts: Counter[str] = Counter()
        """The message count of each topic."""
        for storage in storages:
            self.types.update(storage.types)
            self.counts.update(storage.counts)
        self._start_ns = min(storage.start_ns for storage in storages)
        end_ns = max(storage.end_ns for storage in storages)
        self.duration = max(end_ns - self._start_ns, 0) / NANOSECONDS_PER_SECOND
        """Seconds from the first message to the last."""
        self._storage_groups = _group_overlapping(storages)
        self._reported_topics: set[str] = set()

        # Reading the metadata uses `read_first_message`, which needs the attribute to exist.
        self._viewer = ViewerMetadata()
        self._viewer = read_viewer_metadata(self.types, self.read_first_message)
        for topic, message in self._viewer.static_messages.items():
            self.types[topic] = message.__msgtype__
            self.counts[topic] += 1

    def get_depth_unit(self, topic: str) -> float:
        """Return the meters per raw unit recorded for `topic`; 0 if its encoding's unit applies."""
        return self._viewer.depth_units.get(topic, 0.0)

    def read_records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the serialized messages on `topics`, in recording order."""
        for topic, message in self._viewer.static_messages.items():
            if topic in topics:
                data = serialize(message)
                if self.ros1:
                    data = bytes(get_type_store().cdr_to_ros1(data, message.__msgtype__))
                yield Record(topic, message.__msgtype__, self._start_ns, data)
        for group in self._storage_groups:
            streams = [storage.read_records(topics) for storage in group]
            yield from heapq.merge(*streams, key=lambda record: record.time_ns)

    def deserialize(self, record: Record) -> Message:
        """Deserialize `record`. Raises InputError if it is malformed."""
        return self._deserialize(record, convert_to_ros2=False)

    def deserialize_as_ros2(self, record: Record) -> Message:
        """Deserialize `record` for publishing, with ROS 2 field names and standard depth units."""
        message = self._deserialize(record, convert_to_ros2=True)
        if depth_unit := self.get_depth_unit(record.topic):
            depth_m = apply_depth_unit(decode_depth(message), depth_unit)
            return create_image_message(message.header, depth_m)
        return message

    def read_messages(self, topics: Collection[str]) -> Iterator[tuple[Record, Message]]:
        """Yield the valid messages on `topics`. Malformed ones are counted and logged once."""
        skipped_counts: Counter[str] = Counter()
        first_errors: dict[str, str] = {}
        for record in self.read_records(topics):
            try:
                message = self.deserialize(record)
            except InputError as error:
                skipped_counts[record.topic] += 1
                first_errors.setdefault(record.topic, str(error))
                continue
            yield record, message
        for topic in sorted(skipped_counts.keys() - self._reported_topics):
            _log.warning(
                "skipped messages on %s: %d in all; the first because %s",
                topic,
                skipped_counts[topic],
                first_errors[topic],
            )
            self._reported_topics.add(topic)

    def read_first_message(self, topic: str) -> Message | None:
        """Return the first well-formed message on `topic`, or None."""
        return next((message for _, message in self.read_messages([topic])), None)

    def _deserialize(self, record: Record, convert_to_ros2: bool) -> Message:
        data = record.data
        frame_id = self._viewer.frame_ids.get(record.topic)
        if self.ros1 and frame_id:
            data = remove_image_trailer(data)
        elif not self.ros1 and data.startswith(ZSTD_MAGIC):
            # Only metadata.yaml declares compression by message, and a single file lacks it.
            data = decompress_frame(data, MAX_CHUNK_BYTES)
        message = deserialize(data, record.msgtype, self.ros1)
        if self.ros1 and convert_to_ros2:
            data = bytes(get_type_store().ros1_to_cdr(data, record.msgtype))
            message = deserialize(data, record.msgtype)
        if frame_id:
            message.header.frame_id = frame_id
        return message


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a `path` for which `is_bag` is true. Raises InputError if no message is readable."""
    path = path.parent if path.name == "metadata.yaml" else path
    is_ros1_directory = path.is_dir() and not _is_ros2_directory(path)
    storage_paths = (_list_ros1_files(path) if is_ros1_directory else []) or [path]
    with ExitStack() as resources:
        storages = []
        errors = []
        for storage_path in storage_paths:
            try:
                storages.append(resources.enter_context(closing(BagStorage(storage_path))))
            except UnreadableBagError as error:
                errors.append(error)
        if not storages:
            raise errors[0]
        for skipped_error in errors:
            _log.warning("skipped a file: %s", skipped_error)
        yield Bag(path, storages)


def _is_ros2_directory(directory: Path) -> bool:
    return (directory / "metadata.yaml").exists() or bool(list_files(directory, ROS2_SUFFIXES))


def _list_ros1_files(directory: Path) -> list[Path]:
    """Return the ROS 1 bags in `directory`, or none if it mostly holds image files."""
    files = list_files(directory, ROS1_SUFFIXES)
    # `rosbag reindex` and `rosbag compress` keep the original as NAME.orig.bag.
    backups = {file.with_suffix(f".orig{file.suffix}") for file in files}
    files = [file for file in files if file not in backups]
    return files if files and len(files) >= len(list_files(directory, IMAGE_SUFFIXES)) else []


def _group_overlapping(storages: list[BagStorage]) -> list[list[BagStorage]]:
    """Sort `storages` by time, grouping those that overlap and therefore need merging."""
    groups: list[list[BagStorage]] = []
    end_ns = 0
    for storage in sorted(storages, key=lambda storage: storage.start_ns):
        if not groups or storage.start_ns >= end_ns:
            groups.append([])
        groups[-1].append(storage)
        end_ns = max(end_ns, storage.end_ns)
    return groups
