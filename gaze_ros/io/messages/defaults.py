"""Messages whose omitted fields have ROS's default values, which rosbags does not provide."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from gaze_ros.io.messages.serialization import Message, create_message, get_type_store


def create_with_defaults(msgtype: str, **fields: Any) -> Message:
    """Instantiate `msgtype`. The defaults of omitted `fields` are shared: do not mutate them."""
    return create_message(msgtype, **(_get_default_fields(msgtype) | fields))


@cache
def _get_default_fields(msgtype: str) -> dict[str, Any]:
    definitions = get_type_store().fielddefs[msgtype][1]
    fields = {name: _create_default_value(*field_type) for name, field_type in definitions}
    return fields | {"w": 1.0} if msgtype.endswith("/Quaternion") else fields


def _create_default_value(node_type: Nodetype, type_details: Any) -> Any:
    """Return the default for a rosbags field type: a message, a primitive or a sequence."""
    if node_type == Nodetype.NAME:
        return create_with_defaults(type_details)
    if node_type == Nodetype.BASE:
        return "" if type_details[0] == "string" else 0
    element_type, element_details = type_details[0]
    return np.empty(0, element_details[0]) if element_type == Nodetype.BASE else []
