"""REP 155's /humans/faces. Import it only where hri_msgs is installed."""

from __future__ import annotations

import time
from typing import Any

from hri_msgs.msg import (
    FacialLandmarks,
    NormalizedPointOfInterest2D,
    NormalizedRegionOfInterest2D,
)
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import create_image_message
from gaze_ros.io.sources.frame import Frame
from gaze_ros.nodes.gaze.hri_tracked_faces import TrackedFaces
from gaze_ros.outputs import hri_face
from gaze_ros.vision.face import Face

_FACES_NAMESPACE = "/humans/faces"
_IMAGE_TIMEOUT_S = 2.5
_SUBTOPICS = {
    "roi": NormalizedRegionOfInterest2D,
    "landmarks": FacialLandmarks,
    "cropped": Image,
    "aligned": Image,
}


class HriFaces:
    """Publishes the per-face topics, building each message only if it has a subscriber."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._tracked_faces = TrackedFaces(node, f"{_FACES_NAMESPACE}/tracked")
        self._last_image_s = 0.0
        self._publishers: dict[str, dict[str, Any]] = {}

    def publish(self, frame: Frame, faces: dict[str, Face]) -> None:
        """Publish the ROS4HRI topics of the `faces` in `frame`, which are keyed by person id."""
        # hri_msgs differs between releases, so its messages are built with the installed classes.
        header = Header(stamp=Time(nanoseconds=frame.stamp_ns).to_msg(), frame_id=frame.frame_id)
        self._remove_lost_faces(faces)
        for person_id, face in faces.items():
            if person_id not in self._publishers:
                self._publishers[person_id] = {
                    topic: self._node.create_publisher(
                        message_class, f"{_FACES_NAMESPACE}/{person_id}/{topic}", 1
                    )
                    for topic, message_class in _SUBTOPICS.items()
                }
            for topic, publisher in self._publishers[person_id].items():
                if publisher.get_subscription_count():
                    publisher.publish(_create_face_message(topic, header, frame, face))
        self._tracked_faces.update(list(faces), header)
        self._last_image_s = time.monotonic()

    def send_heartbeat(self) -> None:
        """Remove all faces if images have timed out, and notify peers. Call it at about 5 Hz."""
        if self._publishers and time.monotonic() - self._last_image_s > _IMAGE_TIMEOUT_S:
            self._remove_lost_faces({})
            self._tracked_faces.update([])
        self._tracked_faces.send_heartbeat()

    def clear(self) -> None:
        """Remove all faces of this node."""
        self._remove_lost_faces({})
        self._tracked_faces.leave()

    def _remove_lost_faces(self, faces: dict[str, Face]) -> None:
        for lost_id in self._publishers.keys() - faces.keys():
            for publisher in self._publishers.pop(lost_id).values():
                self._node.destroy_publisher(publisher)


def _create_face_message(topic: str, header: Header, frame: Frame, face: Face) -> Any:
    if topic == "roi":
        edges = dict(zip(("xmin", "ymin", "xmax", "ymax"), hri_face.compute_roi(frame, face)))
        return NormalizedRegionOfInterest2D(header=header, c=float(face.confidence), **edges)
    if topic == "landmarks":
        rows = hri_face.compute_landmarks(frame, face).tolist()
        points = [NormalizedPointOfInterest2D(x=x, y=y, c=c) for x, y, c in rows]
        height, width = frame.image.shape[:2]
        return FacialLandmarks(header=header, landmarks=points, height=height, width=width)
    crop = hri_face.crop_face(frame, face, aligned=topic == "aligned")
    return serialization.serialize(create_image_message(header, crop))
