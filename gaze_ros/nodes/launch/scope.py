"""Launch files whose arguments are local to each include.

launch keeps every argument in one dictionary that an includer shares with all of its includes.
Names such as `namespace`, `params_file`, `depth` and `rviz` are common in a robot's launch files,
so a value in that dictionary may be meant for another file.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.logging import get_logger
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

from gaze_ros.errors import InputError
from gaze_ros.nodes.common.parameters import ParameterSpec

_INHERITED_ARGUMENTS = {"use_sim_time"}
"""These have one value for the entire robot, so the includer's value applies."""


class Argument(NamedTuple):
    """The declaration of a launch argument."""

    default: str | None
    """None for a required argument."""
    description: str

    @classmethod
    def from_spec(cls, spec: ParameterSpec, required: bool = False) -> Argument:
        """Return the argument for the node parameter `spec`. A NaN default makes it `required`."""
        default = str(spec.default)
        return cls(None if required or default == "nan" else default, spec.description)


@dataclass(frozen=True)
class LaunchScope:
    """One execution of a launch file."""

    context: LaunchContext
    arguments: dict[str, str]
    is_top_level: bool
    """True for the file that `ros2 launch` was given, which may shut the launch down."""

    def get_boolean(self, name: str) -> bool:
        """Return the argument `name`, which must be true, false, 1 or 0."""
        value = self.arguments[name]
        if value.lower() not in ("true", "false", "1", "0"):
            raise InputError(f"{name} is {value!r}; it must be true or false")
        return value.lower() in ("true", "1")


def _get_caller_arguments(function_name: str, parameter: str) -> Iterator[Any]:
    """Yield `parameter` of each active call of `function_name`, innermost first.

    launch has no interface that tells a file which action includes it, or which file is the root.
    """
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == function_name and parameter in frame.f_locals:
            yield frame.f_locals[parameter]
        frame = frame.f_back


def _find_include(description: LaunchDescription, context: LaunchContext) -> Any:
    """Return the IncludeLaunchDescription that is running `description`, or None."""
    for entity in _get_caller_arguments("visit_all_entities_and_collect_futures", "entity"):
        if (
            isinstance(entity, IncludeLaunchDescription)
            and entity.launch_description_source.get_launch_description(context) is description
        ):
            return entity
    return None


def _is_top_level(include: IncludeLaunchDescription) -> bool:
    """Return whether `include` loads the file that `ros2 launch` was given."""
    root_paths = _get_caller_arguments("launch_a_launch_file", "launch_file_path")
    return include.launch_description_source.location in map(str, root_paths)


def _get_passed_names(include: IncludeLaunchDescription, context: LaunchContext) -> set[str]:
    return {
        perform_substitutions(context, normalize_to_list_of_substitutions(name))
        for name, _ in include.launch_arguments
    }


def create_launch_description(
    arguments: Mapping[str, Argument], create_actions: Callable[[LaunchScope], list[Action]]
) -> LaunchDescription:
    """Declare `arguments`, and run the result of `create_actions` in a separate scope.

    An included file reads only the arguments that its include passes, and leaves the includer's
    launch configurations unchanged. An InputError or OSError from `create_actions` fails a
    top-level launch; in an included file it is logged, and the includer keeps running.
    """
    # An include loads the file before it overwrites the includer's values with its arguments.
    loading_context = next(_get_caller_arguments("get_launch_description", "context"), None)
    snapshots = [dict(loading_context.launch_configurations)] if loading_context else []
    defaults = {name: argument.default or "" for name, argument in arguments.items()}

    def open_scope(context: LaunchContext) -> list[Action]:
        configurations = context.launch_configurations
        values = {name: configurations[name] for name in arguments if name in configurations}
        if include := _find_include(description, context):
            passed_names = _get_passed_names(include, context) & arguments.keys()
            for name in sorted(values.keys() - passed_names - _INHERITED_ARGUMENTS):
                if (value := values.pop(name)) != defaults[name]:
                    get_logger("gaze_ros").info(
                        f"{name}:={value} is not used, because the include does not pass it"
                    )
            # A source that several includes share loads the file only for the first.
            if snapshots:
                includer_values = snapshots.pop()
                for name in passed_names:
                    del configurations[name]
                    if name in includer_values:
                        configurations[name] = includer_values[name]
        scope = LaunchScope(context, defaults | values, bool(include) and _is_top_level(include))
        try:
            return [GroupAction(create_actions(scope))]
        except (InputError, OSError) as error:
            if scope.is_top_level:
                raise
            get_logger("gaze_ros").error(f"the included nodes were not started: {error}")
            return []

    # The declarations serve `--show-args` and the check for required arguments.
    declarations = [
        DeclareLaunchArgument(
            name, default_value=argument.default, description=argument.description
        )
        for name, argument in arguments.items()
    ]
    description = LaunchDescription(
        [GroupAction(declarations), OpaqueFunction(function=open_scope)]
    )
    return description
