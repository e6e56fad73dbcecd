"""A node that receives and discards gaze_node's inputs: the baseline cost of rclpy and DDS."""

import sys

from rclpy.node import Node

from gaze_ros.io.messages.constants import CAMERA_INFO, IMAGE
from gaze_ros.nodes.common.runner import run_node
from gaze_ros.nodes.common.subscriptions import MESSAGE_CLASSES, TopicEndpoint


def create_node() -> Node:
    """Create a node that only subscribes to the camera topics."""
    node = Node("baseline_node")
    for camera in ("rgb", "depth"):
        for name, msgtype in (("image", IMAGE), ("camera_info", CAMERA_INFO)):
            endpoint = TopicEndpoint(f"{camera}/{name}", msgtype)
            node.create_subscription(
                MESSAGE_CLASSES[msgtype], endpoint.topic, len, endpoint.qos, raw=True
            )
    return node


if __name__ == "__main__":
    sys.exit(run_node("baseline_node", create_node))
