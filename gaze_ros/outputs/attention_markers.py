"""RViz markers for targets and focus points."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gaze_ros.attention.scene import Scene
from gaze_ros.attention.targets import Target
from gaze_ros.attention.tracker import Attention
from gaze_ros.geometry.quaternions import matrix_to_quaternion
from gaze_ros.io.messages.builders import create_duration
from gaze_ros.io.messages.constants import MARKER, MarkerAction, MarkerType
from gaze_ros.io.messages.defaults import create_with_defaults
from gaze_ros.io.messages.gaze_messages import create_geometry_message
from gaze_ros.io.messages.serialization import Message, create_message
from gaze_ros.outputs.colors import get_person_color
from gaze_ros.outputs.markers import LIFETIME
from gaze_ros.type_aliases import FloatArray

_Rgba = tuple[float, ...]

_REFRESH_PERIOD_S = 0.1
_DEFAULT_COLOR = (0.7, 0.7, 0.7, 0.4)
_PROMPT_COLOR = (1.0, 0.9, 0.0, 1.0)
_LABEL_COLOR = (1.0, 1.0, 1.0, 0.9)
_MIN_THICKNESS_M = 0.004
_FOCUS_DIAMETER_M = 0.03
_LABEL_HEIGHT_M = 0.04
_SHAPE_ID = 0
_LABEL_ID = 1


class _TargetMarkers(NamedTuple):
    """The pose-independent fields of a target's markers. Those of a mesh are costly to build."""

    target: Target
    shape: Message
    label: Message


class AttentionMarkers:
    """Builds each frame's markers, and deletes those of earlier frames that no longer apply.

    There may be 1,000 targets, so they are included at 10 Hz, and whenever a highlight changes.
    """

    def __init__(self) -> None:
        self._target_markers: dict[str, _TargetMarkers] = {}
        self._focus_ids: set[str] = set()
        self._highlights: dict[str, _Rgba] = {}
        self._refresh_stamp_s = 0.0

    def create_markers(
        self,
        header: Message,
        stamp_s: float,
        scene: Scene,
        attentions: Sequence[Attention],
        prompt: str = "",
    ) -> list[Message]:
        """Return the Marker messages of one frame.

        Args:
            header: The header of every marker, in the optical frame.
            stamp_s: The frame's stamp in seconds.
            scene: The targets, with their poses updated for this frame.
            attentions: Each highlights its target in the person's color.
            prompt: The target that a calibration highlights, or empty.
        """
        markers = list(self._create_focus_markers(header, attentions))
        highlights: dict[str, tuple[float, ...]] = {
            attention.target: (*get_person_color(attention.id), 0.9) for attention in attentions
        }
        highlights[prompt] = _PROMPT_COLOR
        is_recent = 0 <= stamp_s - self._refresh_stamp_s < _REFRESH_PERIOD_S
        if highlights != self._highlights or not is_recent:
            self._highlights = highlights
            self._refresh_stamp_s = stamp_s
            markers += self._create_target_markers(header, scene)
        return markers

    def _create_focus_markers(
        self, header: Message, attentions: Sequence[Attention]
    ) -> Iterator[Message]:
        points = {
            attention.id: attention.point for attention in attentions if attention.point is not None
        }
        for person_id in self._focus_ids - points.keys():
            yield _create_marker(f"focus_{person_id}", header=header, action=MarkerAction.DELETE)
        self._focus_ids = set(points)
        for person_id, point in points.items():
            yield _create_marker(
                f"focus_{person_id}",
                header=header,
                type=MarkerType.SPHERE,
                pose=_create_pose(point),
                scale=create_geometry_message("Vector3", [_FOCUS_DIAMETER_M] * 3),
                color=_create_color((*get_person_color(person_id), 1.0)),
            )

    def _create_target_markers(self, header: Message, scene: Scene) -> Iterator[Message]:
        previous_markers = self._target_markers
        self._target_markers = {}
        for name, target in scene.targets.items():
            if (pose := scene.get_pose(name)) is None:
                continue
            markers = previous_markers.get(name)
            if markers is None or markers.target is not target:
                markers = _build_target_markers(name, target)
            self._target_markers[name] = markers
            center = pose[:3, 3]
            yield replace(
                markers.shape,
                header=header,
                pose=_create_pose(center, matrix_to_quaternion(pose[:3, :3])),
                color=_create_color(self._highlights.get(name, _DEFAULT_COLOR)),
            )
            label_offset_m = abs(pose[1, :3]) @ target.size / 2 + _LABEL_HEIGHT_M
            label_pose = _create_pose(center - np.array([0, label_offset_m, 0]))
            yield replace(markers.label, header=header, pose=label_pose)
        for name in previous_markers.keys() - self._target_markers.keys():
            for marker_id in (_SHAPE_ID, _LABEL_ID):
                yield _create_marker(
                    f"target_{name}", header=header, id=marker_id, action=MarkerAction.DELETE
                )


def _create_marker(namespace: str, **fields: Any) -> Message:
    return create_with_defaults(MARKER, ns=namespace, lifetime=create_duration(LIFETIME), **fields)


def _create_color(rgba: _Rgba) -> Message:
    return create_message("std_msgs/msg/ColorRGBA", *rgba)


def _create_pose(
    position: FloatArray | Sequence[float], quaternion: Sequence[float] = (0, 0, 0, 1)
) -> Message:
    return create_message(
        "geometry_msgs/msg/Pose",
        create_geometry_message("Point", position),
        create_geometry_message("Quaternion", quaternion),
    )


def _build_target_markers(name: str, target: Target) -> _TargetMarkers:
    if target.triangles is None:
        marker_type = MarkerType.SPHERE if target.shape == "sphere" else MarkerType.CUBE
        scale = [max(length_m, _MIN_THICKNESS_M) for length_m in target.size]
        points = []
    else:
        marker_type = MarkerType.TRIANGLE_LIST
        scale = [1.0, 1.0, 1.0]
        vertices = target.triangles.reshape(-1, 3)
        points = [create_geometry_message("Point", vertex) for vertex in vertices]
    shape = _create_marker(
        f"target_{name}",
        id=_SHAPE_ID,
        type=marker_type,
        scale=create_geometry_message("Vector3", scale),
        points=points,
    )
    label = _create_marker(
        f"target_{name}",
        id=_LABEL_ID,
        type=MarkerType.TEXT_VIEW_FACING,
        scale=create_geometry_message("Vector3", (0, 0, _LABEL_HEIGHT_M)),
        color=_create_color(_LABEL_COLOR),
        text=name,
    )
    return _TargetMarkers(target, shape, label)
