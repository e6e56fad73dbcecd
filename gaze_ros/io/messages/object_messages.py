"""Conversion of vision_msgs/Detection3D and visualization_msgs/Marker to gaze targets."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.attention.object_map import ObjectObservation
from gaze_ros.attention.targets import PERSON_PREFIX, ROBOT, Target
from gaze_ros.errors import InputError
from gaze_ros.io.messages.constants import MarkerType
from gaze_ros.io.messages.serialization import Message, get_stamp_ns
from gaze_ros.io.messages.transforms import get_rotation, get_xyz, normalize_frame_id
from gaze_ros.units import NANOSECONDS_PER_SECOND

SOLID_MARKER_TYPES = (MarkerType.CUBE, MarkerType.SPHERE, MarkerType.CYLINDER)

_DEFAULT_LABEL = "object"
_DEFAULT_SIZE_M = (0.05, 0.05, 0.05)
"""The size of a detection without a bounding box."""
_MIN_SIZE_M = 0.001
_MAX_SIZE_M = 20.0
_MAX_DISTANCE_M = 1e7


def parse_detection(
    detection: Message, array: Message, image_stamp_s: float, timeout_s: float
) -> ObjectObservation:
    """Return the observation for a Detection3D, or raise InputError if its geometry is invalid.

    Args:
        detection: Its `id` names the target or, if that is empty, its most probable class.
        array: The Detection3DArray, whose header fills in an empty frame or stamp.
        image_stamp_s: The latest image's stamp, which starts the lifetime if both stamps are 0.
        timeout_s: The lifetime.
    """
    best_result = max(detection.results, key=lambda result: result.hypothesis.score, default=None)
    label = _escape_reserved_name(
        detection.id or (best_result and best_result.hypothesis.class_id) or _DEFAULT_LABEL
    )
    frame_id = detection.header.frame_id or array.header.frame_id
    pose = detection.bbox.center
    size_m = get_xyz(detection.bbox.size)
    if not any(size_m):
        size_m = _DEFAULT_SIZE_M
        if best_result and not any(get_xyz(pose.position)):
            pose = best_result.pose.pose
        if not any(get_xyz(pose.position)):
            raise InputError(f"object {label!r} has neither a bounding box nor a position")
    stamp_ns = get_stamp_ns(detection) or get_stamp_ns(array)
    return ObjectObservation(
        label,
        _create_target(label, "box", size_m, pose, frame_id),
        stamp_ns,
        stamp_ns / NANOSECONDS_PER_SECOND or image_stamp_s,
        timeout_s,
        is_anonymous=not detection.id,
    )


def get_marker_name(marker: Message) -> str:
    """Return the target name of `marker`: `<ns>_<id>`."""
    return _escape_reserved_name(f"{marker.ns or _DEFAULT_LABEL}_{marker.id}")


def parse_marker(marker: Message, image_stamp_s: float) -> ObjectObservation:
    """Return the observation for a Marker of SOLID_MARKER_TYPES, or raise InputError.

    A cylinder or an ellipsoid becomes its bounding box. As in RViz, the lifetime starts on receipt:
    at `image_stamp_s`, the latest image's stamp, unless the marker's stamp is later.
    """
    name = get_marker_name(marker)
    size_m = get_xyz(marker.scale)
    is_sphere = marker.type == MarkerType.SPHERE and math.isclose(min(size_m), max(size_m))
    shape = "sphere" if is_sphere else "box"
    stamp_ns = get_stamp_ns(marker)
    lifetime_s = marker.lifetime.sec + marker.lifetime.nanosec / NANOSECONDS_PER_SECOND
    return ObjectObservation(
        name,
        _create_target(name, shape, size_m, marker.pose, marker.header.frame_id),
        None if marker.frame_locked else stamp_ns,
        max(stamp_ns / NANOSECONDS_PER_SECOND, image_stamp_s),
        lifetime_s or math.inf,
    )


def _escape_reserved_name(name: str) -> str:
    # The second object of the class `person` would be `person_2`.
    is_reserved = name == ROBOT or f"{name}_".startswith(PERSON_PREFIX)
    return f"{_DEFAULT_LABEL}_{name}" if is_reserved else name


def _create_target(
    name: str, shape: str, size_m: tuple[float, float, float], pose: Message, frame_id: str
) -> Target:
    position_m = get_xyz(pose.position)
    if not (frame := normalize_frame_id(frame_id)):
        raise InputError(f"object {name!r} has no header.frame_id")
    if not (any(size_m) and all(0 <= length_m <= _MAX_SIZE_M for length_m in size_m)):
        raise InputError(
            f"object {name!r} has size {size_m}; it must be positive, up to {_MAX_SIZE_M:g} m"
        )
    if not math.hypot(*position_m) < _MAX_DISTANCE_M:
        raise InputError(f"object {name!r} has the invalid position {position_m}")
    matrix = np.eye(4)
    matrix[:3, :3] = get_rotation(pose.orientation)
    matrix[:3, 3] = position_m
    size_x, size_y, size_z = (max(length_m, _MIN_SIZE_M) for length_m in size_m)
    return Target(shape, (size_x, size_y, size_z), matrix, frame)
