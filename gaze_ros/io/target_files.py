"""Parsing of attention targets from YAML."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from gaze_ros.attention.targets import MAX_TARGETS, PERSON_PREFIX, SHAPES, Target
from gaze_ros.errors import InputError
from gaze_ros.geometry.quaternions import quaternion_to_matrix
from gaze_ros.io.files.meshes import read_triangles
from gaze_ros.io.files.yaml_files import parse_yaml, read_yaml
from gaze_ros.io.files.yaml_mapping import YamlMapping, prefix_errors
from gaze_ros.io.image_regions import ImageRegion, create_mesh_target, parse_region
from gaze_ros.io.messages.transforms import is_unit_quaternion
from gaze_ros.type_aliases import FloatArray

_COMMON_FIELDS = ("shape", "frame", "position", "rpy", "orientation")
_FIELDS_BY_SHAPE = {
    "sphere": ("radius",),
    "box": ("size",),
    "screen": ("size", "pixels"),
    "mesh": ("file", "scale"),
}
_MAX_COORDINATE_M = 1e7
_MIN_SIZE_M = 1e-4
_MAX_SIZE_M = 20.0
"""A larger size is probably in millimeters or pixels."""


class StringLoader(yaml.SafeLoader):
    """Loads scalars as strings, so that `007` and `no` are names, and rejects duplicate keys."""

    yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}
    entry_type = "target"
    """What error messages call a top-level key."""

    def construct_document(self, node: yaml.Node) -> Any:
        """Return the document at `node`; raise `InputError` for a duplicate entry or field."""
        for name_node, fields_node in _validate_unique_keys(node, self.entry_type):
            _validate_unique_keys(fields_node, f"{self.entry_type} {name_node.value!r}: field")
        return super().construct_document(node)


def _validate_unique_keys(node: yaml.Node, description: str) -> list[tuple[yaml.Node, yaml.Node]]:
    """Return the (key, value) nodes of `node`. `description` names a key in error messages."""
    entries = node.value if isinstance(node, yaml.MappingNode) else []
    keys = set()
    for key, _ in entries:
        line_number = key.start_mark.line + 1
        if not key.tag.endswith((":str", ":merge")):
            raise InputError(f"{description} name on line {line_number} is not a string")
        if key.value in keys:
            raise InputError(f"{description} {key.value!r} is duplicated on line {line_number}")
        keys.add(key.value)
    return entries


def read_targets(path: str | os.PathLike[str]) -> dict[str, Target]:
    """Return the 3D targets in the YAML file `path`, by name; raise `InputError` if invalid."""
    targets = read_recording_targets(path)
    with prefix_errors(path):
        return _reject_polygons(targets)


def read_recording_targets(path: str | os.PathLike[str]) -> dict[str, Target | ImageRegion]:
    """Read `path` as `read_targets` does, but also accept polygons in the image."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"the targets file {path} does not exist")
    content = read_yaml(path, StringLoader)
    with prefix_errors(path):
        return _create_targets(content, path.parent)


def parse_targets(text: str) -> dict[str, Target]:
    """Return the targets in the YAML `text`. Mesh paths are relative to the working directory."""
    return _reject_polygons(_create_targets(parse_yaml(text, "the text", StringLoader), Path()))


def _reject_polygons(targets: dict[str, Target | ImageRegion]) -> dict[str, Target]:
    shapes = {}
    for name, target in targets.items():
        if isinstance(target, ImageRegion):
            raise InputError(
                f"target {name!r}: shape is polygon, which is for `gaze-ros analyze`; "
                f"choose from {', '.join(SHAPES)}"
            )
        shapes[name] = target
    return shapes


def _create_targets(content: Any, mesh_directory: Path) -> dict[str, Target | ImageRegion]:
    entries = YamlMapping(content, "names to targets, such as `cup: {shape: sphere, ...}`")
    if len(entries) > MAX_TARGETS:
        raise InputError(f"there are {len(entries)} targets; the limit is {MAX_TARGETS}")
    targets = {}
    for name, entry in entries.items():
        with prefix_errors(f"target {name!r}"):
            if not name.strip() or not name.isprintable() or name.startswith(PERSON_PREFIX):
                raise InputError(
                    f"the name must be printable, not be blank and not start with {PERSON_PREFIX}"
                )
            fields = YamlMapping(entry, "fields, such as `{shape: sphere, radius: 0.05}`")
            targets[name] = _create_target(fields, mesh_directory)
    return targets


def _create_target(fields: YamlMapping, mesh_directory: Path) -> Target | ImageRegion:
    shape = fields.get_choice("shape", (*SHAPES, "polygon"))
    if shape == "polygon":
        fields.validate_keys(("shape", "region", "distance"), "a polygon")
        if "distance" not in fields:
            return parse_region(fields)
        return parse_region(fields, fields.get_number("distance", 0.05, _MAX_SIZE_M, "meters"))
    fields.validate_keys(_COMMON_FIELDS + _FIELDS_BY_SHAPE[shape], f"a {shape}")
    frame_id = fields.get_string("frame").lstrip("/") if "frame" in fields else ""
    pose = np.eye(4)
    pose[:3, :3] = _parse_rotation(fields)
    if "position" in fields or not frame_id:
        pose[:3, 3] = fields.get_array(
            "position", (3,), -_MAX_COORDINATE_M, _MAX_COORDINATE_M, "meters"
        )
    if shape == "mesh":
        return _read_mesh_target(fields, mesh_directory, pose, frame_id)
    if shape == "sphere":
        diameter_m = 2 * fields.get_number("radius", _MIN_SIZE_M, _MAX_SIZE_M, "meters")
        return Target(shape, (diameter_m,) * 3, pose, frame_id)
    if shape == "box":
        size_m = fields.get_array("size", (3,), _MIN_SIZE_M, _MAX_SIZE_M, "meters")
        return Target(shape, tuple(size_m.tolist()), pose, frame_id)
    return _create_screen_target(fields, pose, frame_id)


def _create_screen_target(fields: YamlMapping, pose: FloatArray, frame_id: str) -> Target:
    width_m, height_m = fields.get_array("size", (2,), _MIN_SIZE_M, _MAX_SIZE_M, "meters").tolist()
    width_px, height_px = fields.get_array("pixels", (2,), 1, 1e6, "integers")
    if width_px % 1 or height_px % 1:
        raise InputError(f"pixels is {width_px:g} by {height_px:g}; both must be integers")
    resolution = (int(width_px), int(height_px))
    return Target("screen", (width_m, height_m, 0.0), pose, frame_id, resolution)


def _read_mesh_target(
    fields: YamlMapping, mesh_directory: Path, pose: FloatArray, frame_id: str
) -> Target:
    """Load the mesh, and move the origin of `pose` to the center of its bounding box."""
    scale = fields.get_number("scale", 1e-9, 1e9, "a factor") if "scale" in fields else 1.0
    path = mesh_directory / Path(fields.get_string("file")).expanduser()
    with prefix_errors("file"):
        triangles = scale * read_triangles(path)
    target = create_mesh_target(triangles, pose, frame_id)
    if max(target.size) > _MAX_SIZE_M:
        raise InputError(
            f"scale is {scale:g}, so the mesh is {max(target.size):.0f} m long; the limit is "
            f"{_MAX_SIZE_M:g} m. A file in millimeters needs `scale: 0.001`"
        )
    return target


def _parse_rotation(fields: YamlMapping) -> FloatArray:
    """Return the (3, 3) rotation from `rpy` (fixed axes, as in URDF) or `orientation`."""
    if "rpy" in fields and "orientation" in fields:
        raise InputError("rpy and orientation are mutually exclusive; remove one")
    if "rpy" in fields:
        rotation_vectors = np.diag(fields.get_array("rpy", (3,), -6.3, 6.3, "radians"))
        roll, pitch, yaw = (cv2.Rodrigues(vector)[0] for vector in rotation_vectors)
        return yaw @ pitch @ roll
    if "orientation" in fields:
        quaternion = fields.get_array("orientation", (4,), -1.1, 1.1, "x, y, z and w").tolist()
        if not is_unit_quaternion(*quaternion):
            raise InputError(f"orientation is {quaternion}; a quaternion's length must be 1")
        return quaternion_to_matrix(*quaternion)
    return np.eye(3)
