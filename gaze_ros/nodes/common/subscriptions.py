"""Subscriptions that adapt to the QoS and image transport of their publishers."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from importlib.util import find_spec
from typing import NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from gaze_ros.io.messages.constants import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DETECTION_3D_ARRAY,
    IMAGE,
    MARKER_ARRAY,
    TF_MESSAGE,
)
from gaze_ros.io.messages.topic_names import COLOR, DEPTH, DEPTH_INFO, TRANSPORTS

MESSAGE_CLASSES = {
    IMAGE: Image,
    COMPRESSED_IMAGE: CompressedImage,
    CAMERA_INFO: CameraInfo,
    TF_MESSAGE: TFMessage,
    MARKER_ARRAY: MarkerArray,
}
if find_spec("vision_msgs"):
    from vision_msgs.msg import Detection3DArray

    MESSAGE_CLASSES[DETECTION_3D_ARRAY] = Detection3DArray
_QUEUE_DEPTHS = {
    IMAGE: 3,
    COMPRESSED_IMAGE: 3,
    CAMERA_INFO: 1,
    TF_MESSAGE: 100,
    MARKER_ARRAY: 10,
    DETECTION_3D_ARRAY: 10,
}
_COLOR_TRANSPORTS = ("/compressed", "/zstd")
"""In order of bandwidth. Drivers also advertise compressedDepth for color, but never send it."""
_DEPTH_TOPIC_PATTERN = re.compile(r"(?<!to_)depth(?!_?cam|ai)[^/]*(/[^/]+){0,2}$")
"""Matches depth/image_raw and image_depth_rect, but not rgb_to_depth or depth_camera."""
_STREAMING_REFRESH_PERIOD_S = 2.0
"""Querying the publishers is slow, and less urgent while messages arrive."""


def take_raw_message(subscription: Subscription) -> bytes | None:
    """Return the CDR bytes of the oldest message in the queue of `subscription`, or None."""
    with subscription.handle:
        message_and_info = subscription.handle.take_message(subscription.msg_type, True)
    return None if message_and_info is None else message_and_info[0]


class TopicEndpoint(NamedTuple):
    """The topic, message type and QoS settings of a subscription."""

    topic: str
    msgtype: str
    reliable: bool = True
    latched: bool = False

    @property
    def qos(self) -> QoSProfile:
        """The QoS profile for a subscription to this endpoint."""
        return QoSProfile(
            depth=_QUEUE_DEPTHS[self.msgtype],
            reliability=ReliabilityPolicy.RELIABLE
            if self.reliable
            else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL
            if self.latched
            else DurabilityPolicy.VOLATILE,
        )


class _PollingCallbackGroup(ReentrantCallbackGroup):
    """Keeps its subscriptions out of the executor's wait set."""

    def can_execute(self, entity: object) -> bool:
        return False


class AdaptiveSubscription:
    """A raw subscription with the QoS and image transport that the topic's publishers offer.

    Best effort would match every publisher, but would lose most large images.

    Args:
        node: The subscribing node.
        name: The topic, before remapping.
        msgtype: A key of MESSAGE_CLASSES. IMAGE also accepts the compressed transports.
        callback: Receives each message as CDR bytes.
        polled: Deliver only through `take_queued`, which saves an executor iteration per message.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        msgtype: str,
        callback: Callable[[bytes], None],
        polled: bool = False,
    ) -> None:
        self._node = node
        self._callback = callback
        self._has_received = False
        self._last_query_s = time.monotonic()
        self._callback_group = _PollingCallbackGroup() if polled else None
        self._is_depth = name in (DEPTH, DEPTH_INFO)
        self._topic = node.resolve_topic_name(name)
        self._msgtypes = (IMAGE, COMPRESSED_IMAGE) if msgtype == IMAGE else (msgtype,)
        # Many drivers publish only while someone subscribes, so do not wait for a publisher.
        self._subscribe(self._select_endpoint() or TopicEndpoint(self._topic, msgtype))

    def close(self) -> None:
        """Destroy the subscription."""
        self._node.destroy_subscription(self._subscription)

    def refresh(self) -> None:
        """Resubscribe if the QoS or transport of the publishers has changed."""
        now_s = time.monotonic()
        is_streaming, self._has_received = self._has_received, False
        if is_streaming and now_s - self._last_query_s < _STREAMING_REFRESH_PERIOD_S:
            return
        self._last_query_s = now_s
        endpoint = self._select_endpoint()
        if endpoint is not None and endpoint != self.endpoint:
            self.close()
            self._subscribe(endpoint)

    def take_queued(self) -> Iterator[bytes]:
        """Yield the queued messages, of which the executor would deliver one per iteration."""
        for _ in range(_QUEUE_DEPTHS[self.endpoint.msgtype]):
            if (data := take_raw_message(self._subscription)) is None:
                return
            self._has_received = True
            yield data

    def diagnose_timeout(self) -> str:
        """Return the probable cause of missing messages, and its remedy."""
        topic = self.endpoint.topic
        publisher_types = {
            info.topic_type for info in self._node.get_publishers_info_by_topic(topic)
        }
        if publisher_types.intersection(self._msgtypes):
            return (
                f"{topic} has a publisher, but nothing arrives; check that the camera is streaming "
                "and, for large images, give its driver gaze_ros's config/fastdds.xml"
            )
        if publisher_types:
            type_names = ", ".join(sorted(publisher_types))
            return f"{topic} carries {type_names}, not {self._msgtypes[0]}; remap it"
        candidates = [
            name
            for name, msgtypes in self._node.get_topic_names_and_types()
            if set(msgtypes).intersection(self._msgtypes)
            and self._matches_role(name)
            and self._node.count_publishers(name)
        ]
        if nearest := get_close_matches(topic, candidates, n=1, cutoff=0):
            return (
                f"{topic} has no publisher; the nearest topic that has one is {nearest[0]}: remap "
                "to it, or give the launch file a preset with camera:=NAME"
            )
        if self._is_depth:
            return f"{topic} has no publisher, nor has any depth topic; enable the driver's depth"
        return (
            f"{topic} has no publisher, nor has any topic of its type; start the camera's driver, "
            "with the same ROS_DOMAIN_ID"
        )

    def _matches_role(self, topic: str) -> bool:
        """Return whether the name `topic` suggests this subscription's role: depth or color."""
        if topic.endswith(("/debug_image", "/debug_image/compressed")):
            return False
        color_topic = self._node.resolve_topic_name(COLOR)
        is_color_input = f"{topic}/".startswith(f"{color_topic}/")
        return self._is_depth == (bool(_DEPTH_TOPIC_PATTERN.search(topic)) and not is_color_input)

    def _on_message(self, data: bytes) -> None:
        self._has_received = True
        self._callback(data)

    def _subscribe(self, endpoint: TopicEndpoint) -> None:
        self.endpoint = endpoint
        # rclpy would warn of a QoS mismatch that `refresh` is about to correct.
        event_callbacks = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscription = self._node.create_subscription(
            MESSAGE_CLASSES[endpoint.msgtype],
            endpoint.topic,
            self._on_message,
            endpoint.qos,
            callback_group=self._callback_group,
            raw=True,
            event_callbacks=event_callbacks,
        )

    def _select_endpoint(self) -> TopicEndpoint | None:
        """Return the preferred endpoint that has a publisher, or None."""
        is_image = IMAGE in self._msgtypes
        transports = TRANSPORTS if self._is_depth else _COLOR_TRANSPORTS
        for suffix in ("", *transports) if is_image else ("",):
            topic = self._topic + suffix
            publishers = self._node.get_publishers_info_by_topic(topic)
            for msgtype in self._msgtypes:
                profiles = [info.qos_profile for info in publishers if info.topic_type == msgtype]
                if profiles:
                    reliable = all(
                        qos.reliability == ReliabilityPolicy.RELIABLE for qos in profiles
                    )
                    latched = all(
                        qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in profiles
                    )
                    return TopicEndpoint(topic, msgtype, reliable, latched and not is_image)
        return None
