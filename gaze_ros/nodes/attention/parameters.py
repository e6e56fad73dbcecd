"""attention_node's parameters."""

from __future__ import annotations

from typing import NamedTuple

from gaze_ros.attention.targets import ROBOT_RADIUS
from gaze_ros.attention.tracker import EYE_CONTACT_THRESHOLD
from gaze_ros.nodes.common.parameter_specs import TARGETS_SPEC
from gaze_ros.nodes.common.parameters import ParameterSpec

ATTENTION_SPECS = {
    "targets": TARGETS_SPEC,
    "robot_radius": ParameterSpec(
        ROBOT_RADIUS,
        "Radius of the target `robot` around the camera, in meters; 0 disables it",
        read_only=True,
        limits=(0, 2),
    ),
    "eye_contact_threshold": ParameterSpec(
        EYE_CONTACT_THRESHOLD,
        "The probability of the target `robot` at which eye contact starts",
        limits=(0.01, 1),
    ),
    "tf_wait": ParameterSpec(
        0.1, "Maximum seconds to wait for transforms at an image's stamp", limits=(0, 2)
    ),
    "tf_tolerance": ParameterSpec(
        0.5, "Maximum age of the camera's latest pose in TF, in seconds", limits=(0, 3600)
    ),
    "object_timeout": ParameterSpec(
        2.0, "Seconds for which a detection or a target's TF frame stays valid", limits=(0, 3600)
    ),
    "fixed_frame": ParameterSpec(
        "odom", "The frame in which objects rest between updates; without it, the root of TF"
    ),
    "publish_tf": ParameterSpec(True, "Publish focus_<id> on /tf"),
    "ros4hri": ParameterSpec(
        True, "Publish /humans/interactions/gazing, if hri_msgs is installed", read_only=True
    ),
}


class AttentionSettings(NamedTuple):
    """The parameter values of attention_node."""

    targets: str
    robot_radius: float
    eye_contact_threshold: float
    tf_wait: float
    tf_tolerance: float
    object_timeout: float
    fixed_frame: str
    publish_tf: bool
    ros4hri: bool
