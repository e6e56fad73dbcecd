"""Plays a bag through gaze_node, and scores what it publishes.

Every topic, including TF, is in the namespace, so a robot on the same network receives none.
"""

import posixpath
import sys
from pathlib import Path

from launch import Action, LaunchDescription
from launch.actions import ExecuteProcess, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from gaze_ros.errors import InputError
from gaze_ros.io.bags.reader import open_bag
from gaze_ros.io.bags.topic_discovery import find_topics
from gaze_ros.io.messages.topic_names import TF, TF_STATIC, TRANSPORTS
from gaze_ros.nodes.common.parameter_specs import PLAYER_SPECS, SCORE_SPECS
from gaze_ros.nodes.launch.actions import (
    get_dds_environment,
    get_float_parameters,
    get_parameter_files,
    get_string_parameters,
    resolve_namespace,
)
from gaze_ros.nodes.launch.scope import Argument, LaunchScope, create_launch_description

ARGUMENTS = {
    **{
        name: Argument.from_spec(spec, required=name in ("bag", "out"))
        for name, spec in SCORE_SPECS.items()
    },
    **{name: Argument.from_spec(PLAYER_SPECS[name]) for name in ("speed", "depth_topic")},
    "player": Argument("player_node", "player_node, or rosbag2 for `ros2 bag play`"),
    "params_file": Argument("", "A ROS 2 parameter file for gaze_node"),
    "namespace": Argument("replay", "The namespace of every node and topic"),
}
DISCOVERY_DELAY_S = "3"
REPORT_TIMEOUT_S = "120"


def shut_down_on_failure(event: ProcessExited, _: object) -> Action | None:
    """Return a Shutdown action if the process of `event` exited with an error."""
    return Shutdown() if event.returncode else None


def create_rosbag2_player(
    arguments: dict[str, str], namespace: str
) -> tuple[Action, list[tuple[str, str]]]:
    """Return the player, and the remappings from the nodes' inputs to its topics."""
    path = Path(arguments["bag"]).expanduser()
    with open_bag(path) as bag:
        topic_by_role = find_topics(
            bag, arguments["rgb_topic"] or None, arguments["depth_topic"] or None
        )
    topics = {
        topic: posixpath.join(namespace, topic.lstrip("/")) for topic in topic_by_role.values()
    }
    command = ["ros2", "bag", "play", str(path), "--rate", arguments["speed"]]
    command += ["--delay", DISCOVERY_DELAY_S, "--topics", *topics]
    command += ["--remap", *(f"{topic}:={name}" for topic, name in topics.items())]
    for suffix in TRANSPORTS:
        topics = {topic: name.removesuffix(suffix) for topic, name in topics.items()}
    player = ExecuteProcess(
        cmd=command,
        output="screen",
        additional_env=get_dds_environment(),
        on_exit=shut_down_on_failure,
    )
    return player, [(role, topics[topic]) for role, topic in topic_by_role.items()]


def create_actions(scope: LaunchScope) -> list[Action]:
    """Return the actions that replay and score a bag."""
    arguments = scope.arguments
    namespace = resolve_namespace(scope)
    global_topics = (TF, TF_STATIC, "/diagnostics")
    remappings = [(topic, namespace.rstrip("/") + topic) for topic in global_topics]

    def create_node(executable: str, package: str | None = "gaze_ros", **options: object) -> Node:
        return Node(
            package=package,
            executable=executable,
            namespace=namespace,
            remappings=remappings,
            additional_env=get_dds_environment(),
            output="screen",
            **options,
        )

    if arguments["player"] == "rosbag2":
        player, input_remappings = create_rosbag2_player(arguments, namespace)
        remappings += input_remappings
    elif arguments["player"] == "player_node":
        parameters = get_string_parameters(scope, "bag", "rgb_topic", "depth_topic")
        parameters["input"] = parameters.pop("bag", "")
        parameters |= get_float_parameters(scope, "speed") | {"restamp": False, "subscribers": 2}
        player = create_node("player_node", parameters=[parameters], on_exit=shut_down_on_failure)
    else:
        raise InputError(f"player is {arguments['player']!r}; choose from player_node, rosbag2")
    names = ("bag", "out", "truth", "rgb_topic", "between_rows", "face")
    score_parameters = get_string_parameters(scope, *names) | get_float_parameters(scope, "offset")
    # ROS4HRI's topics are absolute, so the namespace would not isolate them.
    gaze_parameters = [*get_parameter_files(scope), {"ros4hri": False}]
    return [
        create_node("gaze_node", parameters=gaze_parameters, on_exit=Shutdown()),
        create_node(
            "score_node",
            parameters=[score_parameters],
            sigterm_timeout=REPORT_TIMEOUT_S,
            on_exit=Shutdown(),
        ),
        create_node(
            sys.executable,
            package=None,
            exec_name="replay_barrier",
            arguments=["-m", "gaze_ros.nodes.launch.replay_barrier"],
            on_exit=lambda event, context: shut_down_on_failure(event, context) or player,
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    """Declare the launch arguments and actions."""
    return create_launch_description(ARGUMENTS, create_actions)
