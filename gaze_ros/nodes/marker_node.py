"""marker_node: converts gazes to RViz markers."""

from __future__ import annotations

from typing import NamedTuple

from rclpy.node import Node
from visualization_msgs.msg import MarkerArray

from gaze_ros.io.messages.builders import create_duration
from gaze_ros.io.messages.constants import MARKER, MARKER_ARRAY, MarkerAction
from gaze_ros.io.messages.defaults import create_with_defaults
from gaze_ros.io.messages.serialization import create_message, get_type_store
from gaze_ros.io.messages.transforms import is_rotation
from gaze_ros.msg import GazeArray
from gaze_ros.nodes.attention.gaze_rays import create_gaze_rays
from gaze_ros.nodes.common.parameters import Parameters, ParameterSpec
from gaze_ros.nodes.common.publisher import MessagePublisher
from gaze_ros.nodes.common.runner import run_node
from gaze_ros.outputs.markers import (
    LIFETIME,
    RAY_LENGTH,
    create_cone_marker,
    create_delete_markers,
    create_person_markers,
)

_SPECS = {
    "ray_length": ParameterSpec(RAY_LENGTH, "Length of a gaze ray, in meters", limits=(0, 1000)),
    "lifetime": ParameterSpec(
        LIFETIME, "Marker lifetime in seconds; 0 is unlimited", limits=(0, 1000)
    ),
}


class MarkerSettings(NamedTuple):
    """The parameter values of marker_node."""

    ray_length: float
    lifetime: float


class MarkerNode(Node):
    """Publishes a head, a ray, a label and an uncertainty cone for each person in `gazes`."""

    def __init__(self) -> None:
        super().__init__("marker_node")
        self._settings = Parameters(self, _SPECS, MarkerSettings)
        self._previous_ids: set[str] = set()
        get_type_store()  # Loading it would delay the first markers.
        self._publisher = MessagePublisher(self, MarkerArray, "markers", 10)
        self.create_subscription(GazeArray, "gazes", self._on_gazes, 10)

    def _on_gazes(self, message: GazeArray) -> None:
        if not self._publisher.has_subscribers:
            return
        header = message.header
        gazes = {gaze.id: gaze for gaze in message.gazes if is_rotation(gaze.head_orientation)}
        gaze_rays = {ray.id: ray for ray in create_gaze_rays(message) if ray.id in gazes}
        lost_ids = self._previous_ids - gaze_rays.keys()
        self._previous_ids = set(gaze_rays)

        markers = create_delete_markers(create_with_defaults, header, lost_ids)
        markers += [
            create_with_defaults(
                MARKER, header=header, ns=f"cone_{person_id}", action=MarkerAction.DELETE
            )
            for person_id in lost_ids
        ]
        settings = self._settings.current
        fields = {"header": header, "lifetime": create_duration(settings.lifetime)}
        for person_id, gaze_ray in gaze_rays.items():
            gaze = gazes[person_id]
            rim = gaze_ray.compute_cone_rim(settings.ray_length)
            markers += create_person_markers(
                create_with_defaults, gaze, settings.ray_length, **fields
            )
            markers.append(create_cone_marker(create_with_defaults, gaze, rim, **fields))
        if markers:
            self._publisher.publish(create_message(MARKER_ARRAY, markers))


def main() -> int:
    """Run the node and return its exit status."""
    return run_node("marker_node", MarkerNode)
