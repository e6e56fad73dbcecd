"""gaze_node's parameters."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gaze_ros.calibration.profile import Profile
from gaze_ros.io.sources.assembler import AssemblerConfig
from gaze_ros.nodes.common.parameter_specs import PROFILE_SPEC
from gaze_ros.nodes.common.parameters import ParameterSpec
from gaze_ros.nodes.common.person_id_specs import create_person_id_specs
from gaze_ros.nodes.gaze.profile_service import load_optional_profile
from gaze_ros.vision.config import MAX_FACES, EstimatorConfig


@dataclass(frozen=True)
class GazeSettings:
    """The parameter values of gaze_node."""

    estimator: EstimatorConfig
    assembler: AssemblerConfig
    id_prefix: str
    id_pool_size: int
    frame_id: str
    publish_tf: bool
    autostart: bool
    profile: Profile | None
    ros4hri: bool

    @classmethod
    def from_values(cls, **values: Any) -> GazeSettings:
        """Validate the parameter `values` and return them as settings."""
        estimator = EstimatorConfig(
            detector=values["detector"],
            model=Path(values["model"]).expanduser() if values["model"] else None,
            head_model=Path(values["head_model"]).expanduser() if values["head_model"] else None,
            max_faces=values["max_faces"],
            search_period=values["search_period"],
            memory=values["memory"],
            smoothing=values["smoothing"],
        )
        assembler = AssemblerConfig(
            depth_mode=values["depth_mode"],
            lens=values["lens"],
            max_skew=values["max_skew"],
            depth_unit=values["depth_unit"],
        )
        return cls(
            estimator,
            assembler,
            id_prefix=values["id_prefix"],
            id_pool_size=values["id_pool_size"],
            frame_id=values["frame_id"],
            publish_tf=values["publish_tf"],
            autostart=values["autostart"],
            profile=values["profile"],
            ros4hri=values["ros4hri"],
        )


def create_parameter_specs(namespace: str) -> dict[str, ParameterSpec]:
    """Return gaze_node's parameters; `namespace` determines the default id prefix."""
    estimator = EstimatorConfig()
    assembler = AssemblerConfig()
    return {
        "detector": ParameterSpec(
            estimator.detector, "auto (YuNet if fetched), yunet, builtin or haar", read_only=True
        ),
        "model": ParameterSpec(
            "", "A gaze model from `gaze-ros train`; empty for the shipped one", read_only=True
        ),
        "head_model": ParameterSpec(
            "", "A head model from `gaze-ros train`; empty for the shipped one", read_only=True
        ),
        "max_faces": ParameterSpec(
            estimator.max_faces, "Maximum face count; the largest are kept", limits=(1, MAX_FACES)
        ),
        "search_period": ParameterSpec(
            estimator.search_period, "Seconds between searches for new faces", limits=(0, 60)
        ),
        "memory": ParameterSpec(
            estimator.memory, "Seconds for which a lost track keeps its id", limits=(0, 60)
        ),
        "smoothing": ParameterSpec(estimator.smoothing, "Filter gaze during fixations"),
        "depth_mode": ParameterSpec(
            assembler.depth_mode, "auto (by frame ids, CameraInfo and TF), registered or none"
        ),
        "lens": ParameterSpec(assembler.lens, "auto (by the topic's name), raw or rectified"),
        "max_skew": ParameterSpec(
            assembler.max_skew, "Maximum seconds between color and depth stamps", limits=(0, 1)
        ),
        "depth_unit": ParameterSpec(
            assembler.depth_unit, "Meters per raw depth unit; 0 selects by encoding", limits=(0, 1)
        ),
        **create_person_id_specs(namespace),
        "frame_id": ParameterSpec("", "The frame of all outputs; empty for the image's frame"),
        "publish_tf": ParameterSpec(True, "Publish face_<id> and gaze_<id> on /tf"),
        "profile": PROFILE_SPEC._replace(load=load_optional_profile),
        "ros4hri": ParameterSpec(
            True, "Publish /humans/faces, if hri_msgs is installed", read_only=True
        ),
        "autostart": ParameterSpec(
            True, "Configure and activate without a lifecycle manager", read_only=True
        ),
    }
