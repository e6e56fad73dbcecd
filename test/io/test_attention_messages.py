"""The ROS-free attention messages."""

import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg

from gaze_ros.attention.events import EYE_CONTACT, Event
from gaze_ros.attention.tracker import Attention
from gaze_ros.io.messages import attention_messages
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.serialization import deserialize, get_stamp_ns, serialize
from gaze_ros.io.messages.transforms import get_xyz
from support.paths import REPOSITORY_ROOT

HEADER = create_header(5, "camera")
ATTENTIONS = [
    Attention("a", "screen", 0.5, 2.0, np.array([0.0, 0, 1]), (1.0, 2.0, 3.0), (4, 5), 0.25, True),
    Attention("b", "", 1.0, 0.0, np.array([1.0, 0, 1]), None, None, 0.0),
]


def round_trip(message):
    return deserialize(serialize(message), message.__msgtype__)


@pytest.mark.parametrize("msgtype", attention_messages.DEFINITIONS)
def test_definition_equals_msg_file(msgtype):
    text = (REPOSITORY_ROOT / f"{msgtype.removeprefix('gaze_ros/')}.msg").read_text()
    definition = attention_messages.DEFINITIONS[msgtype]
    assert get_types_from_msg(definition, msgtype) == get_types_from_msg(text, msgtype)


def test_attention_array_flags_missing_point_and_pixel():
    message = round_trip(attention_messages.create_attention_array(HEADER, ATTENTIONS, ["cup"]))
    first, second = message.attentions
    assert message.unplaced == ["cup"]
    assert (first.target, get_xyz(first.point), list(first.pixel)) == ("screen", (1, 2, 3), [4, 5])
    assert first.has_point and first.has_pixel and first.eye_contact
    assert not (second.has_point or second.has_pixel or second.eye_contact)


def test_only_attention_with_point_has_focus_frame():
    (focus,) = round_trip(attention_messages.create_focus_transforms(HEADER, ATTENTIONS)).transforms
    assert (focus.child_frame_id, get_xyz(focus.transform.translation)) == ("focus_a", (1, 2, 3))


def test_event_message_has_stamp_of_event():
    event = Event(1.5, EYE_CONTACT, False, ("a",), "robot", 0.5)
    message = round_trip(attention_messages.create_event_message(event, "camera"))
    assert get_stamp_ns(message) == 1_500_000_000
    assert (message.kind, message.ids, message.duration) == (message.EYE_CONTACT, ["a"], 0.5)
