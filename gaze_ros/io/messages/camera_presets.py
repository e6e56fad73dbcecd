"""Camera presets: a driver's topics, as remappings and parameters for gaze_node."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from gaze_ros.errors import InputError
from gaze_ros.io.files.yaml_files import read_yaml
from gaze_ros.io.files.yaml_mapping import YamlMapping, prefix_errors
from gaze_ros.io.messages.topic_names import (
    COLOR,
    COLOR_INFO,
    DEPTH,
    DEPTH_INFO,
    get_camera_info_topic,
)


@dataclass(frozen=True)
class Preset:
    """The topics and node parameters of one camera driver."""

    rgb: str
    depth: str = ""
    driver_namespace: str = "/"
    parameters: dict[str, Any] = field(default_factory=dict)
    fixed_frame: str = "camera_optical_frame"
    hint: str = ""

    def get_remappings(self) -> list[tuple[str, str]]:
        """Return (node topic, driver topic) pairs."""
        remappings = []
        for role, info_role, relative_topic in (
            (COLOR, COLOR_INFO, self.rgb),
            (DEPTH, DEPTH_INFO, self.depth),
        ):
            if relative_topic:
                topic = posixpath.join("/", self.driver_namespace, relative_topic)
                remappings += [(role, topic), (info_role, get_camera_info_topic(topic))]
        return remappings


def read_preset(path: Path, name: str) -> Preset:
    """Read and validate the preset `name` from the YAML file `path`."""
    document = read_yaml(path)
    with prefix_errors(path):
        presets = YamlMapping(document, "camera names to presets")
        if name not in presets:
            raise InputError(f"no camera {name!r}; choose from {', '.join(map(str, presets))}")
        with prefix_errors(name):
            return _parse_preset(YamlMapping(presets[name], "preset fields, such as rgb"))


def _parse_preset(mapping: YamlMapping) -> Preset:
    """Convert `mapping`, whose keys are the fields of `Preset`. Null selects the default."""
    mapping.get_required("rgb")
    mapping.validate_keys([preset_field.name for preset_field in fields(Preset)], "a preset")
    values = {key: value for key, value in mapping.items() if value is not None}
    for key, value in values.items():
        if key == "parameters":
            values[key] = dict(YamlMapping(value, "names to values under parameters"))
        elif value != "":
            values[key] = mapping.get_string(key)
    return Preset(**values)
