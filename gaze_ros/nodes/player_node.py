"""player_node: publishes a bag, video, image, directory or webcam as camera topics."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from threading import Event
from typing import NamedTuple

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher

from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.constants import CAMERA_INFO, MAX_STAMP_NS
from gaze_ros.io.messages.serialization import Message, get_stamp_ns, serialize
from gaze_ros.io.messages.topic_names import COLOR, TF, TF_STATIC
from gaze_ros.io.sources.dispatch import DEMO_BAG, SourceOptions
from gaze_ros.io.sources.playback import ScheduledMessage, schedule_messages
from gaze_ros.nodes.common.parameter_specs import PLAYER_SPECS
from gaze_ros.nodes.common.parameters import Parameters
from gaze_ros.nodes.common.runner import create_executor, run_node
from gaze_ros.nodes.common.subscriptions import MESSAGE_CLASSES, TopicEndpoint
from gaze_ros.units import NANOSECONDS_PER_SECOND

_TOPIC_SCAN_MESSAGE_COUNT = 12
"""The number of leading messages whose topics are advertised before playback."""
_DISCOVERY_DELAY_S = 0.5
_ACKNOWLEDGMENT_TIMEOUT = Duration(nanoseconds=500_000_000)
_LOOP_DELAY_S = 0.05


class PlayerSettings(NamedTuple):
    """The parameter values of player_node."""

    input: str
    rgb_topic: str
    depth_topic: str
    speed: float
    loop: bool
    restamp: bool
    wait_for_subscriber: bool
    subscribers: int


class PlayerNode(Node):
    """Publishes a recording or webcam as camera topics."""

    def __init__(self) -> None:
        super().__init__("player_node")
        self._settings = Parameters(self, PLAYER_SPECS, PlayerSettings)
        self._publisher_by_topic: dict[str, Publisher] = {}
        self._static_transforms: dict[str, Message] = {}
        self._node_executor = create_executor(self)

    def play(self, stop: Event) -> None:
        """Publish the input until it ends or `stop` is set."""
        settings = self._settings.current
        input_name = settings.input or str(DEMO_BAG)
        options = SourceOptions(settings.rgb_topic or None, settings.depth_topic or None)
        with closing(schedule_messages(input_name, options)) as schedule:
            for scheduled in islice(schedule, _TOPIC_SCAN_MESSAGE_COUNT):
                self._get_publisher(scheduled)
        if settings.wait_for_subscriber:
            self._wait_for_subscribers(stop)
        self.get_logger().info(f"playing {input_name}")
        while not stop.is_set():
            with closing(schedule_messages(input_name, options)) as schedule:
                self._play_once(schedule, stop)
            if not self._settings.current.loop:
                break
            self._spin_until(time.monotonic() + _LOOP_DELAY_S, stop)
        if stop.is_set():
            return  # Subscribers that stop on the same signal never acknowledge.
        for publisher in self._publisher_by_topic.values():
            publisher.wait_for_all_acked(_ACKNOWLEDGMENT_TIMEOUT)

    def _wait_for_subscribers(self, stop: Event) -> None:
        color_publishers = [
            publisher
            for topic, publisher in self._publisher_by_topic.items()
            if topic.startswith(COLOR)
        ]
        while color_publishers and not stop.is_set():
            count = sum(publisher.get_subscription_count() for publisher in color_publishers)
            if count >= self._settings.current.subscribers:
                break
            self._node_executor.spin_once(0.05)
        # The subscriber may still be discovering the other topics.
        self._spin_until(time.monotonic() + _DISCOVERY_DELAY_S, stop)

    def _play_once(self, schedule: Iterator[ScheduledMessage], stop: Event) -> None:
        settings = self._settings.current
        # The recording's first receive time corresponds to `monotonic_start_ns`, and its first
        # image stamp to `clock_start_ns`.
        first_time_ns: int | None = None
        first_stamp_ns: int | None = None
        monotonic_start_ns = 0
        clock_start_ns = 0

        def shift_stamp(message: Message) -> Message:
            stamp_ns = get_stamp_ns(message)
            if not (settings.restamp and stamp_ns and first_stamp_ns is not None):
                return message
            stamp_ns = clock_start_ns + round((stamp_ns - first_stamp_ns) / settings.speed)
            stamp_ns = min(max(stamp_ns, 0), MAX_STAMP_NS)
            return replace(message, header=create_header(stamp_ns, message.header.frame_id))

        for scheduled in schedule:
            if scheduled.time_ns is not None:
                if first_time_ns is None:
                    first_time_ns = scheduled.time_ns
                    monotonic_start_ns = time.monotonic_ns()
                due_ns = monotonic_start_ns + (scheduled.time_ns - first_time_ns) / settings.speed
                self._spin_until(due_ns / NANOSECONDS_PER_SECOND, stop)
            if stop.is_set():
                return
            message = scheduled.message
            if first_stamp_ns is None and hasattr(message, "data") and get_stamp_ns(message):
                first_stamp_ns = get_stamp_ns(message)
                clock_start_ns = self.get_clock().now().nanoseconds
            if scheduled.topic == TF_STATIC:
                # A late subscriber gets only the last message, so each holds every transform.
                for transform in message.transforms:
                    self._static_transforms[transform.child_frame_id] = transform
                message = replace(message, transforms=list(self._static_transforms.values()))
            elif scheduled.topic == TF:
                message = replace(message, transforms=list(map(shift_stamp, message.transforms)))
            else:
                message = shift_stamp(message)
            self._get_publisher(scheduled).publish(serialize(message))

    def _get_publisher(self, scheduled: ScheduledMessage) -> Publisher:
        topic = scheduled.topic
        if topic not in self._publisher_by_topic:
            msgtype = scheduled.message.__msgtype__
            latched = topic == TF_STATIC or msgtype == CAMERA_INFO
            qos = TopicEndpoint(topic, msgtype, latched=latched).qos
            publisher = self.create_publisher(MESSAGE_CLASSES[msgtype], topic, qos)
            self._publisher_by_topic[topic] = publisher
        return self._publisher_by_topic[topic]

    def _spin_until(self, deadline_s: float, stop: Event) -> None:
        while True:
            self._node_executor.spin_once(min(max(deadline_s - time.monotonic(), 0), 0.1))
            if stop.is_set() or time.monotonic() >= deadline_s:
                return


def main() -> int:
    """Run the node and return its exit status."""
    logging.basicConfig(format="[WARN] [player_node]: %(message)s")
    return run_node("player_node", PlayerNode, PlayerNode.play)
