"""One serialized message of a bag."""

from typing import NamedTuple


class Record(NamedTuple):
    """A serialized message with its topic, type name and receive time in nanoseconds."""

    topic: str
    msgtype: str
    time_ns: int
    data: bytes
