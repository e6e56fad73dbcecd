"""gaze_node, attention_node and marker_node for one camera, whose driver runs separately."""

from launch import LaunchDescription

from gaze_ros.nodes.launch.actions import GAZE_ARGUMENTS, create_gaze_actions
from gaze_ros.nodes.launch.scope import create_launch_description


def generate_launch_description() -> LaunchDescription:
    """Declare the launch arguments and actions."""
    return create_launch_description(GAZE_ARGUMENTS, create_gaze_actions)
