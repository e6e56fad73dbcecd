"""The per-frame outputs of gaze_node."""

from __future__ import annotations

import time
from importlib.util import find_spec

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from tf2_msgs.msg import TFMessage

from gaze_ros.io.messages.builders import (
    create_cloud_message,
    create_header,
    create_image_message,
    create_jpeg_message,
)
from gaze_ros.io.messages.gaze_messages import create_gaze_array, create_gaze_transforms
from gaze_ros.io.messages.person_ids import PersonIdPool
from gaze_ros.io.messages.topic_names import TF
from gaze_ros.io.sources.frame import Frame
from gaze_ros.msg import GazeArray
from gaze_ros.nodes.common.model_topic import ModelPublisher
from gaze_ros.nodes.common.publisher import MessagePublisher
from gaze_ros.nodes.gaze.parameters import GazeSettings
from gaze_ros.nodes.gaze.profile_service import ProfileService
from gaze_ros.outputs.overlay import draw_overlay
from gaze_ros.outputs.point_cloud import create_point_cloud
from gaze_ros.outputs.postprocessing import postprocess_faces
from gaze_ros.vision.face import Face

_JPEG_QUALITY = 80


class GazePublishers:
    """Publishes `gazes` for every frame, and the other outputs only to subscribers."""

    def __init__(self, node: Node, settings: GazeSettings) -> None:
        self._node = node
        self._gazes = MessagePublisher(node, GazeArray, "gazes", 10)
        self._model = ModelPublisher(node)
        self._tf = MessagePublisher(node, TFMessage, TF, 100)
        self._debug_image = MessagePublisher(node, Image, "debug_image", 2)
        # image_transport expects this name below the resolved topic.
        jpeg_topic = f"{node.resolve_topic_name('debug_image')}/compressed"
        self._debug_jpeg = MessagePublisher(node, CompressedImage, jpeg_topic, 2)
        self._points = MessagePublisher(node, PointCloud2, "points", 2)
        self._profiles = ProfileService(node)
        self._id_pool = PersonIdPool(
            settings.id_prefix, settings.id_pool_size, on_reuse=self._profiles.remove_assignment
        )
        self._attention_topic = node.resolve_topic_name("attention")
        self._needs_surface_distance = False
        self._hri_faces = None
        if settings.ros4hri and find_spec("hri_msgs"):
            from gaze_ros.nodes.gaze.hri_faces import HriFaces

            self._hri_faces = HriFaces(node)

    def set_model(self, model_id: str, settings: GazeSettings) -> None:
        """Announce the model of a new estimator; `model_id` is empty for none.

        Raises `InputError` if `settings.profile` was calibrated with another model.
        """
        self._id_pool.end_tracks()  # The new estimator numbers its faces from 0.
        self._profiles.set_model(model_id, settings.profile)
        self._model.publish(model_id)

    def refresh_connections(self) -> None:
        """Update the outputs that depend on other nodes in the ROS graph."""
        self._needs_surface_distance = self._node.count_publishers(self._attention_topic) > 0
        if self._hri_faces:
            self._hri_faces.send_heartbeat()

    def clear_tracked_faces(self) -> None:
        """Clear the profile assignments and the ROS4HRI faces."""
        self._profiles.clear_assignments()
        if self._hri_faces:
            self._hri_faces.clear()

    def publish(self, frame: Frame, raw_faces: list[Face], settings: GazeSettings) -> None:
        """Apply the profiles to `raw_faces` and publish the outputs for `frame`."""
        person_ids = self._id_pool.assign_ids([face.id for face in raw_faces], time.monotonic())
        profiles = self._profiles.get_profiles(person_ids, settings.profile)
        faces = postprocess_faces(frame, raw_faces, profiles, self._needs_surface_distance)
        header = create_header(frame.stamp_ns, frame.frame_id)
        gazes = create_gaze_array(header, faces, person_ids, frame.calibrated)
        self._gazes.publish(gazes)
        if faces and settings.publish_tf and self._tf.has_subscribers:
            self._tf.publish(create_gaze_transforms(gazes))
        if self._hri_faces:
            self._hri_faces.publish(frame, dict(zip(person_ids, faces)))
        if self._debug_image.has_subscribers or self._debug_jpeg.has_subscribers:
            overlay = draw_overlay(frame, faces, person_ids)
            if self._debug_image.has_subscribers:
                self._debug_image.publish(create_image_message(header, overlay))
            if self._debug_jpeg.has_subscribers:
                self._debug_jpeg.publish(create_jpeg_message(header, overlay, _JPEG_QUALITY))
        if frame.depth is not None and self._points.has_subscribers:
            self._points.publish(create_cloud_message(header, *create_point_cloud(frame)))
