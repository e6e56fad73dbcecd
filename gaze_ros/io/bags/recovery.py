"""Sequential parsers for bag files whose index or metadata is lost.

rosbags reads only complete bags. These parsers stop at a truncation and skip corrupt chunks.
"""

from __future__ import annotations

import errno
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from io import SEEK_END, BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import apsw
from rosbags import rosbag1, rosbag2

from gaze_ros.errors import InputError
from gaze_ros.io.bags.record import Record
from gaze_ros.io.files.decompression import create_decompressor, zstd
from gaze_ros.units import NANOSECONDS_PER_SECOND

MAX_CHUNK_BYTES = 2**29
ROS2_SUFFIXES = (".mcap", ".db3", ".zstd")

_MCAP_MAGIC = b"\x89MCAP0\r\n"
_MCAP_SCHEMA = 3
_MCAP_CHANNEL = 4
_MCAP_MESSAGE = 5
_MCAP_CHUNK = 6
_ROS1_MAGIC = b"#ROSBAG V2.0\n"
_ROS1_MESSAGE = b"\x02"
_ROS1_CHUNK = b"\x05"
_ROS1_CONNECTION = b"\x07"
_COPY_BLOCK_BYTES = 2**17

DAMAGE_ERRORS = (
    rosbag1.ReaderError,
    rosbag2.ReaderError,
    apsw.Error,
    sqlite3.Error,
    struct.error,
    zstd.ZstdError,
    EOFError,
    # Parsers raise these for invalid lengths, offsets, identifiers and column types.
    AssertionError,
    LookupError,
    OverflowError,
    TypeError,
    ValueError,
    # lz4 and bz2 raise these for invalid data.
    RuntimeError,
    OSError,
)
"""The exceptions that a damaged file causes. Pass a caught one to `raise_if_system_error`."""


def raise_if_system_error(error: BaseException) -> None:
    """Raise the OSError behind `error` if the system failed, as with a full disk or no access."""
    cause = error if isinstance(error, OSError) else error.__cause__ or error.__context__
    # Invalid bz2 data has no errno, and an invalid offset gives EINVAL.
    if isinstance(cause, OSError) and cause.errno not in (None, errno.EINVAL):
        raise cause from None


@contextmanager
def _suppress_damage() -> Iterator[None]:
    try:
        yield
    except DAMAGE_ERRORS as error:
        raise_if_system_error(error)


def decompress_file(path: Path, directory: Path) -> Path:
    """Write the readable part of the .zstd file `path` into `directory`; return the new path."""
    output_path = directory / path.stem
    with zstd.open(path) as source, output_path.open("wb") as output, _suppress_damage():
        while block := source.read1(_COPY_BLOCK_BYTES):
            output.write(block)
    return output_path


def recover_records(path: Path) -> Iterator[Record]:
    """Yield the readable messages of a .mcap, .db3 or .bag file, optionally zstd-compressed."""
    if path.suffix == ".zstd":
        with TemporaryDirectory() as directory:
            yield from recover_records(decompress_file(path, Path(directory)))
        return
    if path.suffix == ".db3":
        yield from _read_sqlite_records(path)
        return
    is_mcap = path.suffix == ".mcap"
    magic = _MCAP_MAGIC if is_mcap else _ROS1_MAGIC
    with path.open("rb") as stream:
        if stream.read(len(magic)) != magic:
            return
        with _suppress_damage():
            yield from _parse_mcap(stream, {}, {}) if is_mcap else _parse_ros1(stream, {})


def read_ros1_chunk_size(stream: BinaryIO, offset: int) -> int:
    """Return the decompressed bytes of the chunk at `offset`, a field that rosbags ignores."""
    stream.seek(offset)
    return int.from_bytes(_parse_ros1_fields(_read_block(stream))[b"size"], "little")


def _read_integer(stream: BinaryIO, struct_format: str) -> int:
    return struct.unpack(struct_format, stream.read(struct.calcsize(struct_format)))[0]


def _read_block(
    stream: BinaryIO, length_format: str = "<I", allow_truncated: bool = False
) -> bytes:
    """Read a length-prefixed block. Raise EOFError if it is oversized or, by default, truncated."""
    block_size = _read_integer(stream, length_format)
    start_offset = stream.tell()
    readable_size = min(block_size, stream.seek(0, SEEK_END) - start_offset)
    if readable_size > MAX_CHUNK_BYTES or (readable_size < block_size and not allow_truncated):
        raise EOFError
    stream.seek(start_offset)
    return stream.read(readable_size)


def _decompress_chunk(data: bytes, compression: bytes, size: int) -> bytes:
    if compression in (b"", b"none"):
        return data
    if size > MAX_CHUNK_BYTES:
        raise InputError(f"a chunk of {size} bytes is over the limit of {MAX_CHUNK_BYTES}")
    return create_decompressor(compression.decode()).decompress(data, max_length=size)


def _parse_mcap(
    stream: BinaryIO,
    schemas: dict[int, str],
    channels: dict[int, tuple[str, str]],
    is_in_chunk: bool = False,
) -> Iterator[Record]:
    """Yield messages, filling `schemas` (id to type) and `channels` (id to topic and type)."""
    while opcode_byte := stream.read(1):
        opcode = opcode_byte[0]
        body = BytesIO(_read_block(stream, "<Q", allow_truncated=opcode == _MCAP_CHUNK))
        if opcode == _MCAP_SCHEMA:
            schema_id = _read_integer(body, "<H")
            schemas[schema_id] = _read_block(body).decode()
        elif opcode == _MCAP_CHANNEL:
            channel_id, schema_id = struct.unpack("<HH", body.read(4))
            channels[channel_id] = (_read_block(body).decode(), schemas.get(schema_id, ""))
        elif opcode == _MCAP_MESSAGE:
            channel_id, _, time_ns, _ = struct.unpack("<HIQQ", body.read(22))
            if channel_id in channels:
                yield Record(*channels[channel_id], time_ns, body.read())
        elif opcode == _MCAP_CHUNK and not is_in_chunk:
            with _suppress_damage():
                _, _, size, _ = struct.unpack("<QQQI", body.read(28))
                compression = _read_block(body)
                data = _read_block(body, "<Q", allow_truncated=True)
                chunk = BytesIO(_decompress_chunk(data, compression, size))
                yield from _parse_mcap(chunk, schemas, channels, is_in_chunk=True)


def _parse_ros1_fields(header: bytes) -> dict[bytes, bytes]:
    stream = BytesIO(header)
    fields = {}
    while stream.tell() < len(header):
        name, _, value = _read_block(stream).partition(b"=")
        fields[name] = value
    return fields


def _parse_ros1(
    stream: BinaryIO, connections: dict[bytes, tuple[str, str]], is_in_chunk: bool = False
) -> Iterator[Record]:
    """Yield messages, filling `connections` (id to topic and type). Raises at the end of data."""
    while True:
        fields = _parse_ros1_fields(_read_block(stream))
        body = _read_block(stream, allow_truncated=fields[b"op"] == _ROS1_CHUNK)
        if fields[b"op"] == _ROS1_CONNECTION:
            msgtype = _parse_ros1_fields(body)[b"type"].decode().replace("/", "/msg/")
            connections[fields[b"conn"]] = (fields[b"topic"].decode(), msgtype)
        elif fields[b"op"] == _ROS1_MESSAGE and fields[b"conn"] in connections:
            seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
            topic, msgtype = connections[fields[b"conn"]]
            yield Record(topic, msgtype, seconds * NANOSECONDS_PER_SECOND + nanoseconds, body)
        elif fields[b"op"] == _ROS1_CHUNK and not is_in_chunk:
            with _suppress_damage():
                (size,) = struct.unpack("<I", fields[b"size"])
                chunk = _decompress_chunk(body, fields[b"compression"], size)
                yield from _parse_ros1(BytesIO(chunk), connections, is_in_chunk=True)


def _read_sqlite_records(path: Path) -> Iterator[Record]:
    # A recorder that was killed leaves its last messages in a write-ahead log.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    with (
        _suppress_damage(),
        closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database,
    ):
        # Without this, SQLite rejects a file that is shorter than the size in its header.
        database.execute("PRAGMA writable_schema = ON")
        rows = database.execute("SELECT id, name, type FROM topics")
        topics = {topic_id: (topic, msgtype) for topic_id, topic, msgtype in rows}
        for topic_id, time_ns, data in database.execute(
            "SELECT topic_id, timestamp, data FROM messages"
        ):
            yield Record(*topics[topic_id], int(time_ns), bytes(data))
