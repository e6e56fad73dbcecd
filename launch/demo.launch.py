"""A recording played through the nodes: by default the bundled one, with two rendered people."""

import shutil

from launch import Action, LaunchDescription
from launch.actions import Shutdown
from launch_ros.actions import Node

from gaze_ros.io.display import has_display
from gaze_ros.nodes.common.parameter_specs import PLAYER_SPECS
from gaze_ros.nodes.launch.actions import (
    CONFIG_DIRECTORY,
    GAZE_ARGUMENTS,
    create_gaze_actions,
    get_dds_environment,
    get_string_parameters,
    resolve_namespace,
)
from gaze_ros.nodes.launch.scope import Argument, LaunchScope, create_launch_description


def create_actions(scope: LaunchScope) -> list[Action]:
    """Return the gaze nodes and player_node."""
    if not (scope.arguments["input"] or scope.arguments["targets"]):
        scope.arguments["targets"] = str(CONFIG_DIRECTORY / "demo_targets.yaml")
    player = Node(
        package="gaze_ros",
        executable="player_node",
        namespace=resolve_namespace(scope),
        parameters=[get_string_parameters(scope, "input") | {"loop": scope.get_boolean("loop")}],
        additional_env=get_dds_environment(),
        output="screen",
        on_exit=Shutdown() if scope.is_top_level else None,
    )
    return [*create_gaze_actions(scope), player]


def generate_launch_description() -> LaunchDescription:
    """Declare the launch arguments and defer to `create_actions`."""
    can_open_rviz = bool(has_display() and shutil.which("rviz2"))
    arguments = {
        "input": Argument.from_spec(PLAYER_SPECS["input"]),
        "loop": Argument("true", PLAYER_SPECS["loop"].description),
        **GAZE_ARGUMENTS,
        "rviz": GAZE_ARGUMENTS["rviz"]._replace(default=str(can_open_rviz)),
    }
    return create_launch_description(arguments, create_actions)
