"""A gaze_node per camera, and one fusion_node, attention_node and marker_node."""

from launch import LaunchDescription

from gaze_ros.nodes.launch.fusion_actions import FUSION_ARGUMENTS, create_fusion_actions
from gaze_ros.nodes.launch.scope import create_launch_description


def generate_launch_description() -> LaunchDescription:
    """Declare the launch arguments and actions."""
    return create_launch_description(FUSION_ARGUMENTS, create_fusion_actions)
