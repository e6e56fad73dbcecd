"""The serialized messages of one ROS 2 bag (MCAP, sqlite3) or ROS 1 file, complete or damaged."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags import rosbag1, rosbag2

from gaze_ros.errors import InputError
from gaze_ros.io.bags.record import Record
from gaze_ros.io.bags.recovery import (
    DAMAGE_ERRORS,
    MAX_CHUNK_BYTES,
    ROS2_SUFFIXES,
    decompress_file,
    raise_if_system_error,
    read_ros1_chunk_size,
    recover_records,
)
from gaze_ros.io.files.directories import list_files

ROS1_SUFFIXES = (".bag", ".active")
# rosbags allocates the size in a corrupt length field. The recovery limits its reads, so a
# real shortage of memory is raised from there.
_INDEX_ERRORS = (*DAMAGE_ERRORS, MemoryError)

_log = logging.getLogger(__name__)


class UnreadableBagError(InputError):
    """No message can be read from the file or directory."""


class BagStorage:
    """Reads through the bag's index if that is valid, and otherwise recovers what is readable."""

    def __init__(self, path: Path) -> None:
        """`path` is a ROS 2 bag directory, or a .mcap, .db3 or .bag file, or a .zstd of one."""
        self.path = path
        self.types: dict[str, str] = {}
        """The message type of each topic that has messages."""
        self.counts: Counter[str] = Counter()
        self.start_ns = 0
        self.end_ns = 0
        self._reader: Any = None
        self._is_damage_logged = False
        with ExitStack() as resources:
            self._data_path = path
            if path.is_file() and path.suffix == ".zstd":
                directory = resources.enter_context(TemporaryDirectory())
                self._data_path = decompress_file(path, Path(directory))
            self.is_ros1 = path.is_file() and self._data_path.suffix in ROS1_SUFFIXES
            resources.callback(self._close_reader)
            if index_error := self._open_index():
                self._scan_messages(index_error)
            self._resources = resources.pop_all()

    def close(self) -> None:
        """Close the files, and delete any decompressed copy."""
        self._resources.close()

    def read_records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the messages on `topics`, in recording order."""
        last_ns = -1
        count_at_last_ns = 0
        if self._reader is not None:
            connections = [
                connection for connection in self._reader.connections if connection.topic in topics
            ]
            if not connections:
                return  # To rosbags, an empty list selects all connections.
            try:
                for connection, time_ns, data in self._reader.messages(connections):
                    count_at_last_ns = count_at_last_ns + 1 if time_ns == last_ns else 1
                    last_ns = time_ns
                    yield Record(connection.topic, connection.msgtype, int(time_ns), bytes(data))
                return
            except _INDEX_ERRORS as error:
                raise_if_system_error(error)
                if not self._is_damage_logged:
                    _log.warning("%s is damaged (%s); recovering its messages", self.path, error)
                self._is_damage_logged = True

        # Recovery restarts at the first message, so skip those that the index already yielded.
        for record in self._recover_records():
            if record.topic in topics and record.time_ns >= last_ns:
                count_at_last_ns -= record.time_ns == last_ns
                if record.time_ns > last_ns or count_at_last_ns < 0:
                    yield record

    def _close_reader(self) -> None:
        if self._reader is not None:
            self._reader.close()
            self._reader = None

    def _open_index(self) -> str:
        """Return why the index is unusable, or an empty string once it is open."""
        if self.path.is_dir() and not (self.path / "metadata.yaml").exists():
            return "it has no metadata.yaml"
        try:
            reader: Any = (rosbag1 if self.is_ros1 else rosbag2).Reader(self._data_path)
            reader.open()
            self._reader = reader
            max_chunk_bytes = max(self._read_chunk_sizes(), default=0)
            self.start_ns = reader.start_time
            self.end_ns = reader.end_time
        except _INDEX_ERRORS as error:
            raise_if_system_error(error)
            self._close_reader()
            return str(error).rstrip(".")[:200] or type(error).__name__
        if max_chunk_bytes > MAX_CHUNK_BYTES:
            raise InputError(
                f"{self.path} has a chunk of {max_chunk_bytes} bytes; "
                f"the limit is {MAX_CHUNK_BYTES}"
            )
        for connection in reader.connections:
            if connection.msgcount:
                self.types[connection.topic] = connection.msgtype
                self.counts[connection.topic] += connection.msgcount
        return ""

    def _read_chunk_sizes(self) -> list[int]:
        if self.is_ros1:
            return [
                read_ros1_chunk_size(self._reader.bio, offset) for offset in self._reader.chunks
            ]
        files = getattr(self._reader.storage, "storages", [self._reader.storage])
        return [chunk.uncompressed_size for file in files for chunk in getattr(file, "chunks", ())]

    def _recover_records(self) -> Iterator[Record]:
        path = self._data_path
        files = list_files(path, ROS2_SUFFIXES) if path.is_dir() else [path]
        for file in files:
            # A recorder that is killed while it compresses a file leaves both.
            if not (file.suffix == ".zstd" and file.with_suffix("") in files):
                yield from recover_records(file)

    def _scan_messages(self, index_error: str) -> None:
        for record in self._recover_records():
            if not self.counts:
                self.start_ns = record.time_ns
            self.end_ns = record.time_ns
            self.types[record.topic] = record.msgtype
            self.counts[record.topic] += 1
        if not self.counts:
            raise UnreadableBagError(f"{self.path} is not a readable bag: {index_error}")
        _log.warning(
            "%s is incomplete (%s); reading the %d messages that are readable",
            self.path,
            index_error,
            self.counts.total(),
        )
