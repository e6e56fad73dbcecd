"""Bag output for RViz and Foxglove, with the same topics as the live nodes."""

from __future__ import annotations

from gaze_ros.io.bags.writer import BagWriter
from gaze_ros.io.messages.builders import (
    create_camera_info_message,
    create_header,
    create_jpeg_message,
)
from gaze_ros.io.messages.defaults import create_with_defaults
from gaze_ros.io.messages.gaze_messages import create_gaze_array, create_gaze_transforms
from gaze_ros.io.messages.person_ids import format_person_id
from gaze_ros.io.messages.serialization import Message
from gaze_ros.io.messages.topic_names import TF
from gaze_ros.io.sources.frame import Frame
from gaze_ros.outputs import markers
from gaze_ros.outputs.overlay import draw_overlay
from gaze_ros.vision.face import Face

_JPEG_QUALITY = 90


class ResultsBagWriter:
    """Writes gazes, transforms, markers and overlays to a bag."""

    def __init__(self, bag: BagWriter) -> None:
        self._bag = bag
        self._previous_person_ids: set[str] = set()

    def write(self, frame: Frame, faces: list[Face]) -> None:
        """Write the messages for `faces` at the stamp of `frame`."""
        header = create_header(frame.stamp_ns, frame.frame_id)
        person_ids = [format_person_id(face.id) for face in faces]
        gazes = create_gaze_array(header, faces, person_ids, frame.calibrated)
        marker_array = self._create_marker_array(header, gazes)
        overlay = draw_overlay(frame, faces, person_ids)
        messages_by_topic = {
            TF: create_gaze_transforms(gazes),
            "/gazes": gazes,
            "/markers": marker_array,
            "/debug_image/compressed": create_jpeg_message(header, overlay, _JPEG_QUALITY),
        }
        if frame.calibrated:
            messages_by_topic["/camera_info"] = create_camera_info_message(
                header, frame.camera, overlay.shape
            )
        for topic, message in messages_by_topic.items():
            self._bag.write(topic, message, frame.stamp_ns)

    def _create_marker_array(self, header: Message, gazes: Message) -> Message:
        """Return markers for the GazeArray `gazes`, and deletions for people no longer in it."""
        person_ids = {gaze.id for gaze in gazes.gazes}
        removed_ids = sorted(self._previous_person_ids - person_ids)
        self._previous_person_ids = person_ids
        marker_list = markers.create_delete_markers(create_with_defaults, header, removed_ids)
        lifetime = create_with_defaults(
            "builtin_interfaces/msg/Duration", sec=round(markers.LIFETIME)
        )
        for gaze in gazes.gazes:
            marker_list += markers.create_person_markers(
                create_with_defaults, gaze, markers.RAY_LENGTH, header=header, lifetime=lifetime
            )
        return create_with_defaults("visualization_msgs/msg/MarkerArray", markers=marker_list)
