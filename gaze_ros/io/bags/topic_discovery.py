"""Selection of a camera's color, depth, CameraInfo and TF topics in a bag."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import Any

from gaze_ros.errors import InputError
from gaze_ros.io.bags.reader import Bag
from gaze_ros.io.codecs.image_decoding import decode_color, decode_depth, get_encoding
from gaze_ros.io.messages.constants import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, TF_MESSAGE
from gaze_ros.io.messages.topic_names import (
    COLOR,
    COLOR_INFO,
    DEPTH,
    DEPTH_INFO,
    TF,
    TF_STATIC,
    TRANSPORTS,
    get_camera_info_topic,
    get_camera_namespace,
    is_rectified_topic,
    remove_transport_suffix,
)
from gaze_ros.io.messages.transforms import normalize_frame_id
from gaze_ros.option_names import format_option

_INFRARED = re.compile(r"[/_](ir|infra[a-z]*)\d*([/_]|$)", re.IGNORECASE)
_DERIVED = re.compile(r"debug|annotated|overlay|to_depth|depth.*colou?ri[sz]ed", re.IGNORECASE)
_MAX_DECODE_ATTEMPTS = 3


@dataclass(frozen=True)
class _Stream:
    topic: str
    encoding: str
    frame_id: str
    is_depth: bool = False


def find_topics(
    bag: Bag, color_topic: str | None = None, depth_topic: str | None = None, depth: bool = True
) -> dict[str, str]:
    """Return the topic for each role of `topic_names` that `bag` provides.

    Args:
        bag: An open bag.
        color_topic: The color topic or its base topic; None selects one.
        depth_topic: The depth topic or its base topic; None selects one.
        depth: False omits the depth roles.

    Raises:
        InputError: If there is no color topic, a requested topic is absent, or several cameras
            rank equally.
    """
    groups = _group_transports(bag, _list_streams(bag, (IMAGE, COMPRESSED_IMAGE)))
    color_groups = [group for group in groups.values() if not group[0].is_depth]
    depth_groups = [group for group in groups.values() if group[0].is_depth]
    if color_topic:
        color = _find_named_stream(bag, groups, color_topic, is_depth=False)
    elif color_groups:
        option = format_option("rgb_topic", flag="--rgb")
        color = _select_topic(bag, color_groups, _rank_color, option)
    else:
        raise InputError(
            f"{bag.path} has no color images; its topics are {_format_list(bag.types)}"
        )
    selected_streams = {(COLOR, COLOR_INFO): color}
    if depth and depth_topic:
        selected_streams[DEPTH, DEPTH_INFO] = _find_named_stream(
            bag, groups, depth_topic, is_depth=True
        )
    elif depth and depth_groups:
        option = format_option("depth_topic", flag="--depth")
        selected_streams[DEPTH, DEPTH_INFO] = _select_topic(
            bag, depth_groups, lambda stream: _rank_depth(bag, stream, color), option
        )

    info_streams = _list_streams(bag, (CAMERA_INFO,))
    topics = {topic: topic for topic in (TF, TF_STATIC) if bag.types.get(topic) == TF_MESSAGE}
    for (role, info_role), stream in selected_streams.items():
        topics[role] = stream.topic
        if info := _find_camera_info(stream, info_streams):
            topics[info_role] = info
    return topics


def _list_streams(bag: Bag, msgtypes: Collection[str]) -> list[_Stream]:
    streams = []
    for topic, msgtype in sorted(bag.types.items()):
        if msgtype in msgtypes and (message := bag.read_first_message(topic)) is not None:
            encoding = "" if msgtype == CAMERA_INFO else get_encoding(message)
            streams.append(_Stream(topic, encoding, normalize_frame_id(message.header.frame_id)))
    return streams


def _group_transports(bag: Bag, streams: list[_Stream]) -> dict[str, list[_Stream]]:
    """Group `streams` by base topic, and set `is_depth` per group."""
    base_topics = {remove_transport_suffix(stream.topic) for stream in streams}
    groups = defaultdict(list)
    for stream in streams:
        base_topic = remove_transport_suffix(stream.topic)
        parent_topic = stream.topic.rpartition("/")[0]
        # Plugins that are not in TRANSPORTS also publish directly under the base topic.
        if bag.types[stream.topic] == COMPRESSED_IMAGE and parent_topic in base_topics:
            base_topic = parent_topic
        groups[base_topic].append(stream)
    return {
        base_topic: [replace(stream, is_depth=_is_depth(base_topic, group)) for stream in group]
        for base_topic, group in groups.items()
    }


def _is_depth(base_topic: str, transports: list[_Stream]) -> bool:
    encodings = {stream.encoding for stream in transports}
    # image_transport advertises compressedDepth for color too, so it decides only when alone.
    if encodings & {"16UC1", "32FC1"} or all(
        stream.topic.endswith("/compressedDepth") for stream in transports
    ):
        return not _INFRARED.search(base_topic)
    has_ambiguous_encoding = bool(encodings & {"mono16", "png", "tiff"})
    return (
        has_ambiguous_encoding and "depth" in base_topic.lower() and not _DERIVED.search(base_topic)
    )


def _is_decodable(bag: Bag, stream: _Stream) -> bool:
    decode = decode_depth if stream.is_depth else decode_color
    for record in islice(bag.read_records([stream.topic]), _MAX_DECODE_ATTEMPTS):
        with suppress(InputError):
            decode(bag.deserialize(record))
            return True
    return False


def _select_stream(bag: Bag, streams: list[_Stream]) -> _Stream:
    """Select among variants of an image: decodable, then complete, then raw, then lossless."""
    if len(streams) > 1:
        streams = [stream for stream in streams if _is_decodable(bag, stream)] or streams
    max_count = max(bag.counts[stream.topic] for stream in streams)
    return max(
        streams,
        key=lambda stream: (
            bag.counts[stream.topic] > 0.9 * max_count,
            bag.types[stream.topic] == IMAGE,
            is_rectified_topic(stream.topic),
            [stream.topic.endswith(suffix) for suffix in TRANSPORTS],
        ),
    )


def _format_list(topics: Collection[str]) -> str:
    return ", ".join(sorted(topics)) or "none"


def _find_named_stream(
    bag: Bag, groups: dict[str, list[_Stream]], name: str, is_depth: bool
) -> _Stream:
    """Return the stream for `name`, a recorded topic or the base topic of recorded transports."""
    for base_topic, group in groups.items():
        streams = [stream for stream in group if stream.topic.strip("/") == name.strip("/")]
        if not streams and base_topic.strip("/") == name.strip("/"):
            streams = group
        if streams:
            return _select_stream(bag, [replace(stream, is_depth=is_depth) for stream in streams])
    topic_list = _format_list([stream.topic for group in groups.values() for stream in group])
    raise InputError(f"{bag.path} has no images on {name}; its image topics are {topic_list}")


def _select_topic(
    bag: Bag, groups: list[list[_Stream]], rank: Callable[[_Stream], Any], option: str
) -> _Stream:
    """Return the stream of highest `rank`. Ties within a namespace are variants of one image."""
    streams = [_select_stream(bag, group) for group in groups]
    if len(streams) == 1:
        return streams[0]
    ranks = [rank(stream) for stream in streams]
    best_streams = [
        stream for stream, stream_rank in zip(streams, ranks) if stream_rank == max(ranks)
    ]
    if len({get_camera_namespace(stream.topic) for stream in best_streams}) > 1:
        topic_list = _format_list([stream.topic for stream in best_streams])
        raise InputError(f"{bag.path} has several cameras; choose with {option}: {topic_list}")
    return _select_stream(bag, best_streams)


def _rank_color(stream: _Stream) -> tuple[bool, ...]:
    return (
        not _DERIVED.search(stream.topic),
        not _INFRARED.search(stream.topic),
        not stream.encoding.startswith(("mono", "8UC1")),
    )


def _count_common_components(first: str, second: str) -> int:
    """Return the number of leading path components that two topics have in common."""
    pairs = zip(first.strip("/").split("/"), second.strip("/").split("/"))
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _rank_depth(bag: Bag, depth: _Stream, color: _Stream) -> tuple[int, bool, bool]:
    return (
        _count_common_components(depth.topic, color.topic),
        _is_decodable(bag, depth),
        depth.frame_id == color.frame_id,
    )


def _find_camera_info(image: _Stream, info_streams: list[_Stream]) -> str | None:
    """Return the CameraInfo topic beside `image`, or else the only nearby one in its frame."""
    sibling_topic = get_camera_info_topic(image.topic)
    if any(info.topic == sibling_topic for info in info_streams):
        return sibling_topic
    min_common_length = max(get_camera_namespace(image.topic).count("/") - 1, 0)
    topics = [
        info.topic
        for info in info_streams
        if info.frame_id == image.frame_id
        and _count_common_components(info.topic, image.topic) >= min_common_length
    ]
    return topics[0] if len(topics) == 1 else None
