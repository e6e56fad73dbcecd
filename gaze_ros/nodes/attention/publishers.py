"""The outputs of attention_node."""

from __future__ import annotations

import time
from importlib.util import find_spec

from rclpy.node import Node
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from gaze_ros.attention.events import Event
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.tracker import Attention
from gaze_ros.io.messages.attention_messages import (
    create_attention_array,
    create_event_message,
    register_types,
)
from gaze_ros.io.messages.constants import MARKER_ARRAY
from gaze_ros.io.messages.serialization import create_message
from gaze_ros.io.messages.topic_names import TF
from gaze_ros.msg import AttentionArray, AttentionEvent
from gaze_ros.nodes.attention.focus_frames import FocusFrames
from gaze_ros.nodes.common.publisher import MessagePublisher
from gaze_ros.outputs.attention_markers import AttentionMarkers


class AttentionPublishers:
    """Publishes attention, events, focus frames, markers and, if `ros4hri`, REP 155's gazing."""

    def __init__(self, node: Node, ros4hri: bool) -> None:
        register_types()  # Loading the type store would delay the first result.
        self._attention = MessagePublisher(node, AttentionArray, "attention", 10)
        self._events = MessagePublisher(node, AttentionEvent, "attention_events", 100)
        self._tf = MessagePublisher(node, TFMessage, TF, 100)
        self._markers = MessagePublisher(node, MarkerArray, "markers", 10)
        self._marker_builder = AttentionMarkers()
        self._focus_frames = FocusFrames()
        self._frame_id = ""
        self._hri_gazing = None
        if ros4hri and find_spec("hri_msgs"):
            from gaze_ros.nodes.attention.hri_gazing import HriGazing

            self._hri_gazing = HriGazing(node)

    def publish_attention(
        self, header: Header, attentions: list[Attention], unplaced: list[str], publish_tf: bool
    ) -> None:
        """Publish one image's `attentions`. `unplaced` names the targets without a pose."""
        self._frame_id = header.frame_id
        self._attention.publish(create_attention_array(header, attentions, unplaced))
        focus = self._focus_frames.create_transforms(header, attentions, time.monotonic())
        if publish_tf and focus.transforms:
            self._tf.publish(focus)
        if self._hri_gazing:
            self._hri_gazing.publish(header, attentions)

    def publish_events(self, events: list[Event]) -> None:
        """Publish `events` in the frame of the last image."""
        for event in events:
            self._events.publish(create_event_message(event, self._frame_id))

    def publish_markers(
        self, header: Header, stamp_s: float, scene: Scene, attentions: list[Attention], prompt: str
    ) -> None:
        """Publish the result of `AttentionMarkers.create_markers`, if there is a subscriber."""
        if self._markers.has_subscribers and (
            markers := self._marker_builder.create_markers(
                header, stamp_s, scene, attentions, prompt
            )
        ):
            self._markers.publish(create_message(MARKER_ARRAY, markers))
