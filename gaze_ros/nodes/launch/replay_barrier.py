"""A process that exits once gaze_node and score_node have subscribed, so that a bag can start."""

from __future__ import annotations

import sys
from threading import Event

from gaze_ros.nodes.common.signals import exit_on_stop_signal

if __name__ == "__main__":
    exit_on_stop_signal()

from rclpy.node import Node

from gaze_ros.io.messages.topic_names import COLOR, TRANSPORTS
from gaze_ros.nodes.common.runner import create_executor, run_node

_POLL_PERIOD_S = 0.05


def _has_subscriber(node: Node, topic: str, node_name: str) -> bool:
    return any(info.node_name == node_name for info in node.get_subscriptions_info_by_topic(topic))


def _wait_for_subscribers(node: Node, stop: Event) -> None:
    executor = create_executor(node)
    image_topics = [node.resolve_topic_name(COLOR) + suffix for suffix in ("", *TRANSPORTS)]
    while not stop.is_set():
        if _has_subscriber(node, node.resolve_topic_name("gazes"), "score_node") and any(
            _has_subscriber(node, topic, "gaze_node") for topic in image_topics
        ):
            return
        executor.spin_once(_POLL_PERIOD_S)


if __name__ == "__main__":
    sys.exit(run_node("replay_barrier", lambda: Node("replay_barrier"), _wait_for_subscribers))
