"""The arguments and actions of fusion.launch.py."""

from __future__ import annotations

import posixpath
from dataclasses import replace
from pathlib import Path

from launch import Action
from launch.actions import LogInfo
from launch_ros.parameter_descriptions import ParameterValue

from gaze_ros.io.files.yaml_files import read_yaml
from gaze_ros.io.files.yaml_mapping import YamlMapping, prefix_errors
from gaze_ros.io.target_files import StringLoader
from gaze_ros.nodes.fusion.parameters import create_parameter_specs, validate_cameras
from gaze_ros.nodes.launch.actions import (
    GAZE_ARGUMENTS,
    NodeFactory,
    get_string_parameters,
    reserve_namespaces,
    resolve_preset,
)
from gaze_ros.nodes.launch.scope import Argument, LaunchScope

_CAMERA_FIELDS = ("camera", "driver_namespace", "rgb", "depth", "profile")
FUSION_ARGUMENTS = {
    "cameras": Argument(None, f"A YAML file that maps camera names to {', '.join(_CAMERA_FIELDS)}"),
    "frame_id": Argument.from_spec(create_parameter_specs("")["frame_id"]),
    **{name: value for name, value in GAZE_ARGUMENTS.items() if name not in _CAMERA_FIELDS},
    "namespace": Argument("", "The namespace of the fused outputs, and the prefix of ids"),
}


class _CameraLoader(StringLoader):
    entry_type = "camera"


def _read_camera_scopes(scope: LaunchScope, path: Path) -> dict[str, LaunchScope]:
    """Return a scope for each camera in the file `path`, with its fields as arguments."""
    document = read_yaml(path, _CameraLoader)
    scopes = {}
    with prefix_errors(path):
        cameras = YamlMapping(
            document, "camera names to fields, such as front: {camera: realsense}"
        )
        for name in validate_cameras(list(map(str, cameras))):
            with prefix_errors(name):
                fields = YamlMapping(cameras[name] or {}, ", ".join(_CAMERA_FIELDS))
                fields.validate_keys(_CAMERA_FIELDS, "a camera")
                values = {
                    key: fields.get_string(key) if fields.get(key) else "" for key in _CAMERA_FIELDS
                }
            scopes[name] = replace(scope, arguments=scope.arguments | values)
    return scopes


def create_fusion_actions(scope: LaunchScope) -> list[Action]:
    """Return a gaze_node per camera and the shared nodes, for a `scope` of FUSION_ARGUMENTS."""
    camera_scopes = _read_camera_scopes(scope, Path(scope.arguments["cameras"]).expanduser())
    presets = {name: resolve_preset(value) for name, value in camera_scopes.items()}
    factory = NodeFactory(scope)
    namespaces = {name: posixpath.join(factory.namespace, name) for name in presets}
    reserve_namespaces(scope, {factory.namespace, *namespaces.values()})

    hints = dict.fromkeys(preset.hint for preset in presets.values() if preset.hint)
    actions: list[Action] = [LogInfo(msg=hint) for hint in hints]
    for name, preset in presets.items():
        parameters = [
            preset.parameters,
            *factory.common_parameters,
            get_string_parameters(camera_scopes[name], "profile"),
            {"publish_tf": False, "ros4hri": False},
        ]
        # gaze_node computes surface_distance only while `attention` has a publisher.
        attention_topic = posixpath.join(factory.namespace, "attention")
        remappings = [*preset.get_remappings(), ("attention", attention_topic)]
        actions.append(
            factory.create_node(
                "gaze_node", parameters, namespace=namespaces[name], remappings=remappings
            )
        )
    parameters = [
        *factory.common_parameters,
        {"cameras": ParameterValue(",".join(presets), value_type=str)},
        get_string_parameters(scope, "frame_id"),
    ]
    actions.append(factory.create_node("fusion_node", parameters, is_required=True))
    return actions + factory.create_consumer_nodes(next(iter(presets.values())).fixed_frame)
