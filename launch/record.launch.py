"""A guided recording from a camera whose driver runs separately."""

from launch import Action, LaunchDescription
from launch_ros.actions import Node

from gaze_ros.nodes.common.parameter_specs import RECORD_SPECS
from gaze_ros.nodes.launch.actions import (
    CAMERA_ARGUMENTS,
    get_float_parameters,
    get_string_parameters,
    resolve_preset,
)
from gaze_ros.nodes.launch.scope import Argument, LaunchScope, create_launch_description

FLOAT_ARGUMENTS = {
    name: Argument.from_spec(spec) for name, spec in RECORD_SPECS.items() if name != "out"
}
ARGUMENTS = {
    "out": Argument.from_spec(RECORD_SPECS["out"], required=True),
    **CAMERA_ARGUMENTS,
    "camera": CAMERA_ARGUMENTS["camera"]._replace(default=None),
    **FLOAT_ARGUMENTS,
}


def create_actions(scope: LaunchScope) -> list[Action]:
    """Return the actions that record a bag."""
    parameters = get_string_parameters(scope, "out") | get_float_parameters(scope, *FLOAT_ARGUMENTS)
    recorder = Node(
        package="gaze_ros",
        executable="record_node",
        remappings=resolve_preset(scope).get_remappings(),
        parameters=[parameters],
        output="screen",
    )
    return [recorder]


def generate_launch_description() -> LaunchDescription:
    """Declare the launch arguments and actions."""
    return create_launch_description(ARGUMENTS, create_actions)
