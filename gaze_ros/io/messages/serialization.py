"""Instantiation, serialization and deserialization of ROS messages, without ROS."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from gaze_ros.errors import InputError
from gaze_ros.io.messages.constants import MAX_STAMP_NS, TF_MESSAGE
from gaze_ros.units import NANOSECONDS_PER_SECOND

Message = Any


def get_type_store(ros1: bool = False) -> Typestore:
    """Return the cached type store of ROS 2, or of ROS 1 if `ros1`."""
    return _load_type_store(ros1)


@cache
def _load_type_store(ros1: bool) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    if ros1:
        # rosbags' ROS 1 store lacks tf2_msgs.
        store.register({TF_MESSAGE: get_type_store().fielddefs[TF_MESSAGE]})
    return store


def create_message(msgtype: str, *fields: Any, **named_fields: Any) -> Message:
    """Instantiate `msgtype` from its field values."""
    return get_type_store().types[msgtype](*fields, **named_fields)


def serialize(message: Message) -> bytes:
    """Return the CDR bytes of `message`."""
    return bytes(get_type_store().serialize_cdr(message, message.__msgtype__))


def deserialize(data: bytes, msgtype: str, ros1: bool = False) -> Message:
    """Return the `msgtype` message in `data`, which is CDR, or the ROS 1 format if `ros1`.

    The message's arrays are views of `data`. Raises InputError if `data` is malformed.
    """
    store = get_type_store(ros1)
    decode = store.deserialize_ros1 if ros1 else store.deserialize_cdr
    try:
        # rosbags slices its argument, which would copy an image in `bytes`.
        message = decode(memoryview(data), msgtype)
    except (SerdeError, struct.error, ValueError, IndexError, AssertionError) as error:
        raise InputError(f"the {len(data)} bytes are not a valid {msgtype}") from error
    if hasattr(message, "header") and get_stamp_ns(message) > MAX_STAMP_NS:
        raise InputError(f"stamp {get_stamp_ns(message)} ns exceeds the range of a ROS 2 time")
    return message


def get_stamp_ns(message: Message) -> int:
    """Return the header stamp of `message` in nanoseconds."""
    return message.header.stamp.sec * NANOSECONDS_PER_SECOND + message.header.stamp.nanosec
