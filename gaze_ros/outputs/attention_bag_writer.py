"""Bag output of attention_node's topics."""

from __future__ import annotations

from collections.abc import Sequence

from gaze_ros.attention.events import Event
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.tracker import Attention
from gaze_ros.io.bags.writer import BagWriter
from gaze_ros.io.messages.attention_messages import (
    create_attention_array,
    create_event_message,
    create_focus_transforms,
)
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.constants import MARKER_ARRAY
from gaze_ros.io.messages.serialization import create_message
from gaze_ros.io.messages.topic_names import TF
from gaze_ros.io.sources.frame import Frame
from gaze_ros.outputs.attention_markers import AttentionMarkers


class AttentionBagWriter:
    """Writes attention, events, focus frames and target markers to a bag."""

    def __init__(self, bag: BagWriter) -> None:
        self._bag = bag
        self._marker_builder = AttentionMarkers()
        self._frame_id = ""
        self._stamp_ns = 0

    def write_attention(
        self, frame: Frame, scene: Scene, attentions: Sequence[Attention], unplaced: Sequence[str]
    ) -> None:
        """Write `attentions` at the stamp of `frame`. `unplaced` names targets without a pose."""
        self._frame_id, self._stamp_ns = frame.frame_id, frame.stamp_ns
        header = create_header(frame.stamp_ns, frame.frame_id)
        attention_array = create_attention_array(header, attentions, unplaced)
        self._bag.write("/attention", attention_array, frame.stamp_ns)
        if (focus := create_focus_transforms(header, attentions)).transforms:
            self._bag.write(TF, focus, frame.stamp_ns)
        if markers := self._marker_builder.create_markers(header, frame.stamp, scene, attentions):
            self._bag.write("/markers", create_message(MARKER_ARRAY, markers), frame.stamp_ns)

    def write_events(self, events: Sequence[Event]) -> None:
        """Write `events` at the time of the last frame. Their headers keep their own stamps."""
        for event in events:
            message = create_event_message(event, self._frame_id)
            self._bag.write("/attention_events", message, self._stamp_ns)
