"""RViz markers for a person, built with either rclpy or rosbags message classes."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from gaze_ros.io.messages.serialization import Message
from gaze_ros.io.messages.transforms import get_rotation, get_xyz
from gaze_ros.outputs.colors import get_person_color
from gaze_ros.type_aliases import FloatArray

MessageFactory = Callable[..., Message]
"""Creates a message from its type name and the keyword arguments for its non-default fields."""

RAY_LENGTH = 0.6
"""Default length of a gaze ray, in meters."""
LIFETIME = 1.0
"""Marker lifetime, in seconds."""
HEAD_ONLY_SUFFIX = " (head)"
"""Ends the label of a person whose gaze is only the head direction."""
# In the face frame: x forward, z up.
_HEAD_SIZE_M = (0.19, 0.15, 0.22)
_HEAD_CENTER_M = (-0.095, 0.0, 0.0)
_LABEL_POSITION_M = (-0.095, 0.0, 0.17)
_HEAD_ID = 0
_RAY_ID = 1
_LABEL_ID = 2
_MARKER_IDS = (_HEAD_ID, _RAY_ID, _LABEL_ID)
_MARKER_TYPE_NAME = "visualization_msgs/msg/Marker"
# Constants of visualization_msgs/Marker.
_ARROW = 0
_SPHERE = 2
_TEXT_VIEW_FACING = 9
_TRIANGLE_LIST = 11
_DELETE = 2


def create_delete_markers(
    create_message: MessageFactory, header: Message, person_ids: Collection[str]
) -> list[Message]:
    """Return the markers that delete the head, ray and label of each of the `person_ids`."""
    return [
        create_message(
            _MARKER_TYPE_NAME, header=header, ns=f"person_{person_id}", id=marker_id, action=_DELETE
        )
        for person_id in person_ids
        for marker_id in _MARKER_IDS
    ]


def create_person_markers(
    create_message: MessageFactory, gaze: Message, ray_length: float, **common_fields: Any
) -> list[Message]:
    """Return head, ray and label markers for the Gaze message `gaze`.

    `ray_length` is in meters. If it is only the head direction, the ray is translucent and the
    label says so. `common_fields` are set on every marker.
    """
    orientation = gaze.head_orientation
    origin = np.array(get_xyz(gaze.origin))
    head_rotation = get_rotation(orientation)

    def create_vector(type_name: str, values: FloatArray | tuple[float, ...]) -> Message:
        return create_message(
            f"geometry_msgs/msg/{type_name}", **dict(zip("xyz", map(float, values)))
        )

    def create_pose(offset: tuple[float, ...], **fields: Any) -> Message:
        position = create_vector("Point", origin + head_rotation @ offset)
        return create_message("geometry_msgs/msg/Pose", position=position, **fields)

    def create_marker(
        marker_id: int, marker_type: int, size: tuple[float, ...], alpha: float, **fields: Any
    ) -> Message:
        color = create_message(
            "std_msgs/msg/ColorRGBA", **dict(zip("rgb", get_person_color(gaze.id))), a=alpha
        )
        fields |= {
            "ns": f"person_{gaze.id}",
            "scale": create_vector("Vector3", size),
            "color": color,
        }
        return create_message(
            _MARKER_TYPE_NAME, id=marker_id, type=marker_type, **fields, **common_fields
        )

    ray_end = origin + ray_length * np.array(get_xyz(gaze.direction))
    ray_points = [gaze.origin, create_vector("Point", ray_end)]
    return [
        create_marker(
            _HEAD_ID,
            _SPHERE,
            _HEAD_SIZE_M,
            0.5,
            pose=create_pose(_HEAD_CENTER_M, orientation=orientation),
        ),
        create_marker(
            _RAY_ID, _ARROW, (0.012, 0.03, 0.05), 1.0 if gaze.eyes_seen else 0.3, points=ray_points
        ),
        create_marker(
            _LABEL_ID,
            _TEXT_VIEW_FACING,
            (0, 0, 0.06),
            1.0,
            text=gaze.id if gaze.eyes_seen else gaze.id + HEAD_ONLY_SUFFIX,
            pose=create_pose(_LABEL_POSITION_M),
        ),
    ]


def create_cone_marker(
    create_message: MessageFactory, gaze: Message, rim: FloatArray, **common_fields: Any
) -> Message:
    """Return the uncertainty cone from the origin of `gaze` to the (N, 3) `rim`, in meters."""
    points = [create_message("geometry_msgs/msg/Point", x=x, y=y, z=z) for x, y, z in rim.tolist()]
    triangles = [(gaze.origin, points[index - 1], point) for index, point in enumerate(points)]
    color = dict(zip("rgb", get_person_color(gaze.id)), a=0.25 if gaze.eyes_seen else 0.08)
    return create_message(
        _MARKER_TYPE_NAME,
        ns=f"cone_{gaze.id}",
        type=_TRIANGLE_LIST,
        points=[vertex for triangle in triangles for vertex in triangle],
        scale=create_message("geometry_msgs/msg/Vector3", x=1.0, y=1.0, z=1.0),
        color=create_message("std_msgs/msg/ColorRGBA", **color),
        **common_fields,
    )
