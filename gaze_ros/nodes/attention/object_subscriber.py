"""Subscription to the objects that a robot's perception publishes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from gaze_ros.attention.object_map import ObjectMap, ObjectObservation
from gaze_ros.attention.targets import MAX_TARGETS, Target
from gaze_ros.errors import InputError
from gaze_ros.io.messages.constants import (
    DETECTION_3D_ARRAY,
    MARKER_ARRAY,
    MarkerAction,
    MarkerType,
)
from gaze_ros.io.messages.object_messages import (
    SOLID_MARKER_TYPES,
    get_marker_name,
    parse_detection,
    parse_marker,
)
from gaze_ros.nodes.attention.target_poses import TargetPoses
from gaze_ros.nodes.common.subscriptions import MESSAGE_CLASSES, AdaptiveSubscription

_DETECTIONS_TOPIC = "detections"
_MARKERS_TOPIC = "object_markers"
_REFRESH_PERIOD_S = 0.5
_LOG_THROTTLE_S = 10.0


class ObjectSubscriber:
    """Keeps an ObjectMap for each of `detections` and `object_markers`.

    `get_timeout_s` returns the lifetime of a detection. Call `update` for each image.
    """

    def __init__(
        self, node: Node, target_poses: TargetPoses, get_timeout_s: Callable[[], float]
    ) -> None:
        self._node = node
        self._target_poses = target_poses
        self._get_timeout_s = get_timeout_s
        self._image_stamp_s = 0.0
        self._detections = ObjectMap()
        self._markers = ObjectMap()
        self._subscriptions = [
            AdaptiveSubscription(node, _MARKERS_TOPIC, MARKER_ARRAY, self._on_markers)
        ]
        if DETECTION_3D_ARRAY in MESSAGE_CLASSES:
            self._subscriptions.append(
                AdaptiveSubscription(
                    node, _DETECTIONS_TOPIC, DETECTION_3D_ARRAY, self._on_detections
                )
            )
        node.create_timer(_REFRESH_PERIOD_S, self._refresh_subscriptions)

    @property
    def targets(self) -> dict[str, Target]:
        """The objects as targets, by name."""
        return self._markers.targets | self._detections.targets

    @property
    def errors(self) -> dict[str, str]:
        """The TF error of each object that is not among `targets`, by name."""
        return self._markers.errors | self._detections.errors

    def update(self, stamp_s: float) -> bool:
        """Update `targets` for an image at `stamp_s`, and return whether they have changed."""
        self._image_stamp_s = stamp_s
        changes = []
        for objects in (self._markers, self._detections):
            objects.resolve_pending(self._target_poses.lookup_fixed_pose)
            objects.remove_expired(stamp_s)
            changes.append(objects.pop_has_changed())
        return any(changes)

    def _refresh_subscriptions(self) -> None:
        for subscription in self._subscriptions:
            subscription.refresh()
            # TF must already be buffered at the stamp of the first object.
            if self._node.count_publishers(subscription.endpoint.topic):
                self._target_poses.subscribe()
        # Resolve markers also without images, while the TF buffer still covers their stamps.
        self._markers.resolve_pending(self._target_poses.lookup_fixed_pose)
        if DETECTION_3D_ARRAY not in MESSAGE_CLASSES and self._node.count_publishers(
            self._node.resolve_topic_name(_DETECTIONS_TOPIC)
        ):
            self._log_ignored(f"{_DETECTIONS_TOPIC} needs vision_msgs, which is not installed")

    def _on_detections(self, data: bytes) -> None:
        array = deserialize_message(data, MESSAGE_CLASSES[DETECTION_3D_ARRAY])
        timeout_s = self._get_timeout_s()
        observations = []
        for detection in self._limit_count(array.detections):
            try:
                observations.append(
                    parse_detection(detection, array, self._image_stamp_s, timeout_s)
                )
            except InputError as error:
                self._log_ignored(str(error))
        if observations and self._image_stamp_s and observations[0].is_expired(self._image_stamp_s):
            age_s = self._image_stamp_s - observations[0].start_s
            self._log_ignored(
                f"detections are stamped {age_s:.1f} s before the latest image, and object_timeout "
                f"is {timeout_s:g} s; check the detector's clock and use_sim_time"
            )
        self._target_poses.subscribe()
        self._detections.add(observations)

    def _on_markers(self, data: bytes) -> None:
        array = deserialize_message(data, MESSAGE_CLASSES[MARKER_ARRAY])
        self._target_poses.subscribe()
        observations: dict[str, ObjectObservation] = {}
        removed_names = set()
        for marker in self._limit_count(array.markers):
            name = get_marker_name(marker)
            observations.pop(name, None)
            removed_names.add(name)
            if marker.action == MarkerAction.DELETEALL:
                observations.clear()
                removed_names.update(self._markers.get_labels())
            elif marker.action == MarkerAction.ADD and marker.type in SOLID_MARKER_TYPES:
                try:
                    observations[name] = parse_marker(marker, self._image_stamp_s)
                except InputError as error:
                    self._log_ignored(str(error))
            elif marker.action == MarkerAction.ADD and marker.type != MarkerType.TEXT_VIEW_FACING:
                self._node.get_logger().warning(
                    f"marker {name!r} has type {marker.type}; only CUBE, SPHERE and CYLINDER "
                    "markers become targets",
                    once=True,
                )
        # An object that is deleted and added in one message keeps its pose until TF catches up.
        self._markers.remove(removed_names - observations.keys())
        self._markers.add(observations.values())

    def _limit_count(self, items: list[Any]) -> list[Any]:
        if len(items) > MAX_TARGETS:
            self._log_ignored(f"a message has {len(items)} objects; the limit is {MAX_TARGETS}")
        return items[:MAX_TARGETS]

    def _log_ignored(self, cause: str) -> None:
        self._node.get_logger().warning(
            f"ignoring objects: {cause}", throttle_duration_sec=_LOG_THROTTLE_S
        )
