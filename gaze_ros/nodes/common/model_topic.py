"""The latched topic `gazes/model_id`, which names the model that produces `gazes`."""

from __future__ import annotations

from rclpy.node import Node
from std_msgs.msg import String

from gaze_ros.io.messages.serialization import create_message
from gaze_ros.nodes.common.publisher import LATCHED_QOS, MessagePublisher


def _get_topic_name(node: Node) -> str:
    """Return a name below the resolved `gazes`, so that it follows a remapping of `gazes`."""
    return f"{node.resolve_topic_name('gazes')}/model_id"


class ModelPublisher:
    """Announces the id of the model behind the `gazes` that `node` publishes."""

    def __init__(self, node: Node) -> None:
        self._publisher = MessagePublisher(node, String, _get_topic_name(node), LATCHED_QOS)

    def publish(self, model_id: str) -> None:
        """Publish `model_id`, which is empty while no model is loaded."""
        self._publisher.publish(create_message("std_msgs/msg/String", model_id))


class ModelSubscriber:
    """Receives the id of the model behind the `gazes` that `node` subscribes to."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._model_id = ""
        node.create_subscription(String, _get_topic_name(node), self._on_model_id, LATCHED_QOS)

    def get_model_id(self) -> str:
        """Return the id; empty unless `gazes` has one publisher, which announces its model."""
        topics = (self._node.resolve_topic_name("gazes"), _get_topic_name(self._node))
        is_unambiguous = all(self._node.count_publishers(topic) == 1 for topic in topics)
        return self._model_id if is_unambiguous else ""

    def _on_model_id(self, message: String) -> None:
        self._model_id = message.data
