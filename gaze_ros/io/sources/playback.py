"""Conversion of any input to the messages that a camera driver would publish."""

from __future__ import annotations

import logging
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.io.bags.reader import Bag, is_bag, open_bag
from gaze_ros.io.bags.topic_discovery import find_topics
from gaze_ros.io.codecs.zstd_transport import is_zstd_message
from gaze_ros.io.messages.builders import create_frame_messages, create_header
from gaze_ros.io.messages.constants import COMPRESSED_IMAGE
from gaze_ros.io.messages.serialization import Message
from gaze_ros.io.messages.topic_names import (
    COLOR,
    COLOR_INFO,
    DEPTH,
    DEPTH_INFO,
    is_rectified_topic,
)
from gaze_ros.io.sources.dispatch import Source, SourceOptions, open_source
from gaze_ros.units import NANOSECONDS_PER_SECOND

STILL_IMAGE_REPEAT_COUNT = 10
"""The number of times that a still image is published, over one second."""
_IMAGE_ROLE_BY_INFO_ROLE = {COLOR_INFO: COLOR, DEPTH_INFO: DEPTH}

_log = logging.getLogger(__name__)


class ScheduledMessage(NamedTuple):
    """A message with its topic and publication time."""

    time_ns: int | None
    """The publication time on the recording's clock; None to publish immediately."""
    topic: str
    """Relative to the player's namespace, except for the TF topics."""
    message: Message


def schedule_messages(name: str, options: SourceOptions) -> Generator[ScheduledMessage, None, None]:
    """Yield the messages for the input `name` in playback order."""
    path = Path(name).expanduser()
    if name and path.exists() and is_bag(path):
        with open_bag(path) as bag:
            yield from _schedule_bag_messages(bag, find_topics(bag, options.rgb, options.depth))
    else:
        with open_source(name, options) as source:
            yield from _schedule_frame_messages(source)


def _schedule_frame_messages(source: Source) -> Iterator[ScheduledMessage]:
    for frame in source.frames:
        camera = frame.camera if frame.calibrated else None
        depth = frame.depth if isinstance(frame.depth, np.ndarray) else None
        for index in range(STILL_IMAGE_REPEAT_COUNT if source.stills else 1):
            time_ns = frame.stamp_ns + index * NANOSECONDS_PER_SECOND // STILL_IMAGE_REPEAT_COUNT
            # Subscribers treat a zero stamp as unset.
            header = create_header(time_ns or 1, frame.frame_id)
            messages = create_frame_messages(header, frame.image, depth, camera)
            # Color is last, so that it never waits. Registered depth needs no CameraInfo.
            for topic in (COLOR_INFO, DEPTH, COLOR):
                if topic in messages:
                    yield ScheduledMessage(None if source.live else time_ns, topic, messages[topic])


def _schedule_bag_messages(bag: Bag, topics: dict[str, str]) -> Iterator[ScheduledMessage]:
    # The first CameraInfo is sent ahead, as a recorder may have subscribed to it after the images.
    info_topics = [topics[role] for role in (COLOR_INFO, DEPTH_INFO) if role in topics]
    info_records = [
        record for topic in info_topics for record in islice(bag.read_records([topic]), 1)
    ]
    for index, record in enumerate(chain(info_records, bag.read_records(set(topics.values())))):
        try:
            message = bag.deserialize_as_ros2(record)
        except InputError as error:
            _log.warning("skipped a message on %s: %s", record.topic, error)
            continue
        time_ns = None if index < len(info_records) else record.time_ns
        for role in (role for role, topic in topics.items() if topic == record.topic):
            if role in _IMAGE_ROLE_BY_INFO_ROLE and is_rectified_topic(
                topics[_IMAGE_ROLE_BY_INFO_ROLE[role]]
            ):
                yield ScheduledMessage(time_ns, role, _remove_distortion(message))
            elif record.msgtype == COMPRESSED_IMAGE:
                yield ScheduledMessage(time_ns, f"{role}/{_get_transport_name(message)}", message)
            else:
                yield ScheduledMessage(time_ns, role, message)


def _get_transport_name(message: Message) -> str:
    """Return the image_transport plugin that decodes the CompressedImage `message`."""
    if is_zstd_message(message):
        return "zstd"
    return "compressedDepth" if "compressedDepth" in message.format else "compressed"


def _remove_distortion(info: Message) -> Message:
    """Return the CameraInfo of the rectified image, as the player's topic names lack "rect"."""
    camera_matrix = info.p.reshape(3, 4)[:, :3].ravel() if info.p[0] else info.k
    return replace(info, k=camera_matrix, d=np.zeros(5), distortion_model="plumb_bob")
