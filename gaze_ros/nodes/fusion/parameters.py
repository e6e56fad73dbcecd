"""fusion_node's parameters."""

from __future__ import annotations

import re
from typing import NamedTuple

from gaze_ros.errors import InputError
from gaze_ros.fusion.synchronizer import DEFAULT_MAX_AGE_S
from gaze_ros.nodes.common.parameters import ParameterSpec
from gaze_ros.nodes.common.person_id_specs import create_person_id_specs

MAX_CAMERA_COUNT = 16
_NAMESPACE_PATTERN = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def validate_cameras(cameras: list[str]) -> list[str]:
    """Return `cameras`; raise InputError unless they are distinct, valid namespaces."""
    if not 0 < len(cameras) <= MAX_CAMERA_COUNT:
        raise InputError(
            f"cameras has {len(cameras)} namespaces; it needs 1 to {MAX_CAMERA_COUNT}, "
            "such as front,side"
        )
    for camera in cameras:
        if not _NAMESPACE_PATTERN.fullmatch(camera):
            raise InputError(f"cameras contains {camera!r}, which is not a valid namespace")
        if cameras.count(camera) > 1:
            raise InputError(f"cameras contains {camera!r} more than once")
    return cameras


class FusionSettings(NamedTuple):
    """The parameter values of fusion_node."""

    cameras: list[str]
    frame_id: str
    max_age: float
    tf_tolerance: float
    id_prefix: str
    id_pool_size: int
    publish_tf: bool
    ros4hri: bool


def create_parameter_specs(namespace: str) -> dict[str, ParameterSpec]:
    """Return fusion_node's parameters; `namespace` determines the default id prefix."""
    return {
        "cameras": ParameterSpec(
            "",
            "The namespaces of the gaze_nodes, separated by commas",
            read_only=True,
            load=lambda text: validate_cameras(text.replace(",", " ").split()),
        ),
        "frame_id": ParameterSpec(
            "",
            "The frame of all outputs; empty for the first camera's optical frame",
            read_only=True,
        ),
        "max_age": ParameterSpec(
            DEFAULT_MAX_AGE_S, "Seconds for which a camera's last frame is used", limits=(0.01, 2)
        ),
        "tf_tolerance": ParameterSpec(
            0.5, "Maximum age of the latest transform, in seconds", limits=(0, 3600)
        ),
        **create_person_id_specs(namespace),
        "publish_tf": ParameterSpec(True, "Publish face_<id> and gaze_<id> on /tf"),
        "ros4hri": ParameterSpec(
            True, "Publish /humans/faces/tracked, if hri_msgs is installed", read_only=True
        ),
    }
