"""Builders of attention messages, without ROS."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
from rosbags.typesys import get_types_from_msg

from gaze_ros.attention.events import Event
from gaze_ros.attention.tracker import Attention
from gaze_ros.io.messages.builders import build_transform, create_header
from gaze_ros.io.messages.constants import TF_MESSAGE
from gaze_ros.io.messages.gaze_messages import create_geometry_message
from gaze_ros.io.messages.serialization import Message, create_message, get_type_store
from gaze_ros.units import NANOSECONDS_PER_SECOND

ATTENTION = "gaze_ros/msg/Attention"
ATTENTION_ARRAY = "gaze_ros/msg/AttentionArray"
ATTENTION_EVENT = "gaze_ros/msg/AttentionEvent"

# pip does not install msg/. A test keeps these equal to it.
DEFINITIONS = {
    ATTENTION: """
        string id
        string target
        float32 probability
        float32 dwell
        geometry_msgs/Point origin
        bool has_point
        geometry_msgs/Point point
        bool has_pixel
        float32[2] pixel
        bool eye_contact
        float32 eye_contact_probability
    """,
    ATTENTION_ARRAY: """
        std_msgs/Header header
        Attention[] attentions
        string[] unplaced
    """,
    ATTENTION_EVENT: """
        string EYE_CONTACT=eye_contact
        string FIXATION=fixation
        string BLINK=blink
        string MUTUAL_GAZE=mutual_gaze
        string JOINT_ATTENTION=joint_attention
        string CALIBRATION_PROMPT=calibration_prompt
        std_msgs/Header header
        string kind
        bool started
        string[] ids
        string target
        float32 duration
    """,
}
_IDENTITY_QUATERNION = (0.0, 0.0, 0.0, 1.0)


@cache
def register_types() -> None:
    """Register Attention, AttentionArray and AttentionEvent in the type store."""
    for name, definition in DEFINITIONS.items():
        get_type_store().register(get_types_from_msg(definition, name))


def create_attention_array(
    header: Message, attentions: Sequence[Attention], unplaced: Sequence[str] = ()
) -> Message:
    """Return an AttentionArray of `attentions`. `unplaced` names the targets without a pose."""
    register_types()
    messages = [_create_attention_message(attention) for attention in attentions]
    return create_message(ATTENTION_ARRAY, header, messages, list(unplaced))


def create_event_message(event: Event, frame_id: str) -> Message:
    """Return the AttentionEvent for `event`, with `frame_id` in its header."""
    register_types()
    return create_message(
        ATTENTION_EVENT,
        header=create_header(round(event.stamp * NANOSECONDS_PER_SECOND), frame_id),
        kind=event.kind,
        started=event.started,
        ids=list(event.ids),
        target=event.target,
        duration=event.duration,
    )


def create_focus_transforms(header: Message, attentions: Sequence[Attention]) -> Message:
    """Return a TFMessage with REP 155's focus_<id> for each of `attentions` that has a point.

    Each frame is a child of the frame in `header`, and has its orientation.
    """
    transforms = [
        build_transform(header, f"focus_{attention.id}", attention.point, _IDENTITY_QUATERNION)
        for attention in attentions
        if attention.point is not None
    ]
    return create_message(TF_MESSAGE, transforms)


def _create_attention_message(attention: Attention) -> Message:
    return create_message(
        ATTENTION,
        id=attention.id,
        target=attention.target,
        probability=attention.probability,
        dwell=attention.dwell,
        origin=create_geometry_message("Point", attention.origin),
        has_point=attention.point is not None,
        point=create_geometry_message("Point", attention.point or (0, 0, 0)),
        has_pixel=attention.pixel is not None,
        pixel=np.array(attention.pixel or (0, 0), "f4"),
        eye_contact=attention.eye_contact,
        eye_contact_probability=attention.eye_contact_probability,
    )
