"""The frames of a bag, assembled as gaze_node assembles live ones."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from gaze_ros.errors import InputError
from gaze_ros.io.bags.reader import Bag
from gaze_ros.io.messages.camera_info import strip_stamp
from gaze_ros.io.messages.constants import CAMERA_INFO
from gaze_ros.io.messages.topic_names import COLOR, COLOR_INFO, DEPTH_INFO, TF, TF_STATIC
from gaze_ros.io.sources.assembler import FrameAssembler
from gaze_ros.io.sources.frame import Frame
from gaze_ros.units import NANOSECONDS_PER_SECOND

_log = logging.getLogger(__name__)


class _WarningCounter:
    """Logs the first error of each category immediately, and the totals on request."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add_error(self, category: str, error: object) -> None:
        if error:
            if category not in self._counts:
                _log.warning("%s: %s", category, error)
            self._counts[category] += 1

    def log_totals(self) -> None:
        for category, count in self._counts.items():
            _log.warning("%s: %d in all", category, count)


def read_bag_frames(bag: Bag, assembler: FrameAssembler) -> Iterator[Frame]:
    """Yield the frames that `assembler` builds from `bag`."""
    warning_counter = _WarningCounter()
    frame_count = 0
    for time_s in _add_messages(bag, assembler, warning_counter):
        for pair in assembler.pop_ready(time_s):
            try:
                frame = assembler.assemble_frame(pair)
            except InputError as error:
                warning_counter.add_error(f"skipped messages on {assembler.topics[COLOR]}", error)
                continue
            warning_counter.add_error("frames with a guessed field of view", frame.camera_error)
            warning_counter.add_error("frames without depth", frame.depth_error)
            warning_counter.add_error("frames without an optical frame", frame.frame_id_error)
            frame_count += 1
            yield frame
    warning_counter.log_totals()
    if out_of_order_count := assembler.synchronizer.out_of_order_count:
        _log.warning("skipped out-of-order images: %d in all", out_of_order_count)
    if not frame_count:
        raise InputError(f"{bag.path} has no usable image on {assembler.topics[COLOR]}")


def _add_messages(
    bag: Bag, assembler: FrameAssembler, warning_counter: _WarningCounter
) -> Iterator[float]:
    """Add the messages of `bag` to `assembler`, yielding each one's receive time in seconds."""
    # A recorder may have subscribed to these topics later than to the images.
    for role in (COLOR_INFO, DEPTH_INFO):
        if role in assembler.topics and (info := bag.read_first_message(assembler.topics[role])):
            assembler.add_message(role, info, 0, 0.0)
    topics = set(assembler.topics.values())
    # Each publisher of static transforms has its own message. Malformed ones are counted below.
    for record in bag.read_records(topics & {TF_STATIC}):
        with suppress(InputError):
            assembler.add_message(TF_STATIC, bag.deserialize(record), 0, 0.0)
    last_info_bodies: dict[str, bytes] = {}
    for record in bag.read_records(topics):
        if record.topic == TF and not assembler.needs_transform:
            continue
        time_s = record.time_ns / NANOSECONDS_PER_SECOND
        is_camera_info = record.msgtype == CAMERA_INFO
        if is_camera_info and strip_stamp(record.data) == last_info_bodies.get(record.topic):
            yield time_s
            continue
        try:
            message = bag.deserialize(record)
        except InputError as error:
            warning_counter.add_error(f"skipped messages on {record.topic}", error)
            continue
        if is_camera_info:
            last_info_bodies[record.topic] = strip_stamp(record.data)
        for role, topic in assembler.topics.items():
            if topic == record.topic:
                assembler.add_message(role, message, record.time_ns, time_s)
        yield time_s
    yield math.inf
