"""Opening any input as a frame source: a bag, video, image, image directory or webcam."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from gaze_ros.errors import InputError
from gaze_ros.io.bags.reader import Bag, is_bag, open_bag
from gaze_ros.io.bags.topic_discovery import find_topics
from gaze_ros.io.files.video import DEFAULT_FRAME_RATE
from gaze_ros.io.messages.serialization import get_stamp_ns
from gaze_ros.io.messages.topic_names import COLOR, DEPTH
from gaze_ros.io.sources.assembler import FrameAssembler
from gaze_ros.io.sources.bag_frames import read_bag_frames
from gaze_ros.io.sources.file_sources import open_file_source
from gaze_ros.io.sources.source import Source, SourceOptions
from gaze_ros.paths import PACKAGE_DIRECTORY

__all__ = ["DEMO_BAG", "Source", "SourceOptions", "open_source"]

DEMO_BAG = PACKAGE_DIRECTORY / "demo" / "two_people"
_RATE_SAMPLE_COUNT = 30
_MIN_RATE_HZ = 1
_MAX_RATE_HZ = 240

_log = logging.getLogger(__name__)


@contextmanager
def open_source(name: str | Path, options: SourceOptions | None = None) -> Iterator[Source]:
    """Open `name`, a path or webcam index, as a frame source."""
    options = options or SourceOptions()
    path = Path(name).expanduser()
    is_webcam = str(name).isdecimal() and not path.exists()
    if not str(name) or not (is_webcam or path.exists()):
        raise InputError(f"{str(name)!r} does not exist")
    if not is_webcam and is_bag(path):
        with open_bag(path) as bag:
            yield _create_bag_source(bag, options)
    else:
        with open_file_source(name, path, is_webcam, options) as source:
            yield source


def _create_bag_source(bag: Bag, options: SourceOptions) -> Source:
    topics = find_topics(bag, options.rgb, options.depth, options.assembler.depth_mode != "none")
    _log.info("color from %s, depth from %s", topics[COLOR], topics.get(DEPTH, "no topic"))
    depth_unit = options.assembler.depth_unit or bag.get_depth_unit(topics.get(DEPTH, ""))
    config = replace(options.assembler, depth_unit=depth_unit)
    assembler = FrameAssembler(config, topics, options.get_camera, options.defer_depth)
    frame_count = bag.counts[topics[COLOR]]
    rate_hz = DEFAULT_FRAME_RATE
    if bag.duration > 1e-3:
        rate_hz = min(max((frame_count - 1) / bag.duration, _MIN_RATE_HZ), _MAX_RATE_HZ)
    files = [bag.path, *(bag.path.iterdir() if bag.path.is_dir() else ())]
    read_stamps = partial(_read_first_stamps, bag, topics[COLOR])
    return Source(
        read_bag_frames(bag, assembler), frame_count, rate_hz, files, read_stamps=read_stamps
    )


def _read_first_stamps(bag: Bag, topic: str) -> list[int]:
    """Return the first stamps on `topic` in nanoseconds; the recording time replaces a zero."""
    first_messages = islice(bag.read_messages([topic]), _RATE_SAMPLE_COUNT)
    return [get_stamp_ns(message) or record.time_ns for record, message in first_messages]
