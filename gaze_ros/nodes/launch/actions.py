"""The arguments and actions that several launch files share."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ament_index_python.packages import (
    PackageNotFoundError,
    get_package_prefix,
    get_package_share_directory,
)
from launch import Action
from launch.actions import LogInfo, Shutdown
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.utilities import evaluate_parameters, normalize_parameters
from rclpy.exceptions import InvalidNamespaceException
from rclpy.validate_namespace import validate_namespace

from gaze_ros.errors import InputError
from gaze_ros.io.files.yaml_files import read_yaml
from gaze_ros.io.messages.camera_presets import Preset, read_preset
from gaze_ros.nodes.common.parameter_specs import PROFILE_SPEC, TARGETS_SPEC
from gaze_ros.nodes.launch.scope import Argument, LaunchScope

CONFIG_DIRECTORY = Path(get_package_share_directory("gaze_ros"), "config")
CAMERA_ARGUMENTS = {
    "camera": Argument("", f"A preset: {', '.join(read_yaml(CONFIG_DIRECTORY / 'cameras.yaml'))}"),
    "presets": Argument(str(CONFIG_DIRECTORY / "cameras.yaml"), "The file of presets"),
    "driver_namespace": Argument("", "The driver's namespace, if it is not the preset's"),
    "rgb": Argument("", "The color topic, if it is not the preset's"),
    "depth": Argument("", "The depth topic, if it is not the preset's"),
}
GAZE_ARGUMENTS = CAMERA_ARGUMENTS | {
    "namespace": Argument("", "The namespace of the nodes and the prefix of ids; one per camera"),
    "targets": Argument.from_spec(TARGETS_SPEC),
    "profile": Argument.from_spec(PROFILE_SPEC),
    "params_file": Argument("", "A ROS 2 parameter file for the nodes"),
    "use_sim_time": Argument("", "true to follow /clock; by default the includer's, or false"),
    "rviz": Argument("false", "Open RViz"),
    "fixed_frame": Argument("", "RViz's fixed frame, if it is not the preset's"),
}
_DDS_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
"""Fast DDS 3 reads the first, and Fast DDS 2 the second."""
_NAMESPACES_KEY = "gaze_ros_namespaces"


def get_dds_environment(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return both Fast DDS profile variables: the file in `environment`, or the shipped one."""
    paths = filter(None, map(environment.get, _DDS_PROFILE_VARIABLES))
    default_path = next(paths, str(CONFIG_DIRECTORY / "fastdds.xml"))
    return {name: environment.get(name) or default_path for name in _DDS_PROFILE_VARIABLES}


def get_string_parameters(scope: LaunchScope, *names: str) -> dict[str, Any]:
    """Return the non-empty arguments among `names` as string parameters."""
    values = {name: scope.arguments[name] for name in names}
    return {name: ParameterValue(value, value_type=str) for name, value in values.items() if value}


def get_float_parameters(scope: LaunchScope, *names: str) -> dict[str, float]:
    """Return the arguments `names` as floating-point parameters."""
    parameters = {}
    for name in names:
        try:
            parameters[name] = float(scope.arguments[name])
        except ValueError:
            raise InputError(f"{name} is {scope.arguments[name]!r}; it must be a number") from None
    return parameters


def get_parameter_files(scope: LaunchScope) -> list[Path]:
    """Return the validated path in the argument `params_file`, or an empty list."""
    if not scope.arguments["params_file"]:
        return []
    path = Path(scope.arguments["params_file"]).expanduser().absolute()
    if not isinstance(read_yaml(path), dict):
        raise InputError(f"{path} is not a ROS 2 parameter file")
    return [path]


def resolve_namespace(scope: LaunchScope) -> str:
    """Return the argument `namespace` as an absolute name, below any that the includer pushed."""
    parent = scope.context.launch_configurations.get("ros_namespace", "")
    namespace = posixpath.join("/", parent, scope.arguments["namespace"]).rstrip("/") or "/"
    try:
        validate_namespace(namespace)
    except InvalidNamespaceException as error:
        raise InputError(str(error)) from error
    return namespace


def resolve_preset(scope: LaunchScope) -> Preset:
    """Return the preset that the argument `camera` names, with the arguments that override it."""
    arguments = scope.arguments
    preset = Preset(rgb="")
    if arguments["camera"]:
        preset = read_preset(Path(arguments["presets"]).expanduser(), arguments["camera"])
    try:
        evaluate_parameters(scope.context, normalize_parameters([preset.parameters]))
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"the preset {arguments['camera']} has a bad parameter: {error}"
        ) from error
    names = ("driver_namespace", "rgb", "depth", "fixed_frame")
    overrides: dict[str, Any] = {name: arguments[name] for name in names if arguments.get(name)}
    return replace(preset, **overrides)


def reserve_namespaces(scope: LaunchScope, namespaces: set[str]) -> None:
    """Reserve all of the absolute `namespaces`, or raise InputError and reserve none."""
    reserved = scope.context.get_locals_as_dict().get(_NAMESPACES_KEY, frozenset())
    if namespace := min(namespaces & reserved, default=""):
        raise InputError(
            f"another include already runs gaze_node in the namespace {namespace}, so node names, "
            "topics and ids would collide; pass a different `namespace` to each include"
        )
    scope.context.extend_globals({_NAMESPACES_KEY: reserved | namespaces})


def _is_rviz_installed() -> bool:
    try:
        get_package_prefix("rviz2")
    except PackageNotFoundError:
        get_logger("gaze_ros").error("rviz is true, but the package rviz2 is not installed")
        return False
    return True


class NodeFactory:
    """Creates the nodes of a `scope` that has the shared arguments of GAZE_ARGUMENTS."""

    def __init__(self, scope: LaunchScope) -> None:
        self._scope = scope
        self.namespace = resolve_namespace(scope)
        self.common_parameters: list[Any] = []
        # An explicit false would override the includer's SetParameter or SetUseSimTime.
        if scope.arguments["use_sim_time"]:
            self.common_parameters.append({"use_sim_time": scope.get_boolean("use_sim_time")})
        self.common_parameters += get_parameter_files(scope)
        self._has_rviz = scope.get_boolean("rviz") and _is_rviz_installed()

    def create_node(
        self, executable: str, parameters: list[Any], is_required: bool = False, **options: Any
    ) -> Node:
        """Return a node. If it `is_required`, its exit shuts down a top-level launch."""
        return Node(
            package=options.pop("package", "gaze_ros"),
            executable=executable,
            namespace=options.pop("namespace", self.namespace),
            parameters=list(filter(None, parameters)),
            output="screen",
            on_exit=Shutdown() if is_required and self._scope.is_top_level else None,
            **options,
        )

    def create_consumer_nodes(self, fixed_frame: str) -> list[Action]:
        """Return attention_node, marker_node and, if requested, RViz with `fixed_frame`."""
        parameters = self.common_parameters
        targets = get_string_parameters(self._scope, "targets")
        actions = [
            self.create_node("attention_node", [*parameters, targets], is_required=True),
            self.create_node("marker_node", parameters),
        ]
        if self._has_rviz:
            options = ["-d", str(CONFIG_DIRECTORY / "gaze.rviz"), "-f", fixed_frame]
            actions.append(
                self.create_node("rviz2", parameters, package="rviz2", arguments=options)
            )
        return actions


def create_gaze_actions(scope: LaunchScope) -> list[Action]:
    """Return gaze_node, attention_node, marker_node and RViz, for a `scope` of GAZE_ARGUMENTS."""
    preset = resolve_preset(scope)
    factory = NodeFactory(scope)
    reserve_namespaces(scope, {factory.namespace})
    profile = get_string_parameters(scope, "profile")
    gaze_node = factory.create_node(
        "gaze_node",
        [preset.parameters, *factory.common_parameters, profile],
        is_required=True,
        remappings=preset.get_remappings(),
    )
    actions = [gaze_node, *factory.create_consumer_nodes(preset.fixed_frame)]
    return [LogInfo(msg=preset.hint), *actions] if preset.hint else actions
