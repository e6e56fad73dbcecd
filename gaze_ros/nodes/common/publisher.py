"""Publication of the messages that `gaze_ros.io.messages` builds."""

from __future__ import annotations

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from gaze_ros.io.messages.serialization import Message, serialize

LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class MessagePublisher:
    """Serializes a ROS-free message once, and publishes the bytes as `message_class`."""

    def __init__(self, node: Node, message_class: type, topic: str, qos: QoSProfile | int) -> None:
        self._publisher = node.create_publisher(message_class, topic, qos)

    @property
    def has_subscribers(self) -> bool:
        """Whether any subscription is matched, so that building a message is worthwhile."""
        return bool(self._publisher.get_subscription_count())

    def publish(self, message: Message) -> None:
        """Publish `message`."""
        self._publisher.publish(serialize(message))
