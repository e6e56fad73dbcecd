"""TF lookups of the targets' frames at an image's stamp."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from gaze_ros.errors import InputError
from gaze_ros.io.messages.serialization import get_stamp_ns
from gaze_ros.io.messages.tf_tree import TfTree
from gaze_ros.io.messages.transforms import get_pose, normalize_frame_id
from gaze_ros.nodes.attention.parameters import AttentionSettings
from gaze_ros.type_aliases import FloatArray
from gaze_ros.units import NANOSECONDS_PER_SECOND

try:
    import tf2_ros
except ImportError:
    tf2_ros = None

_TF_LINK_PATTERN = re.compile(r"^Frame (.+) exists with parent (.+)\.$", re.MULTILINE)
"""A line of `all_frames_as_string`. tf2 has no Python call for a frame's parent."""
_TREE_REFRESH_PERIOD_S = 1.0


class TransformLookup(NamedTuple):
    """The result of looking up target frames for one image."""

    poses: dict[str, FloatArray]
    """The (4, 4) pose of each resolved frame in the optical frame."""
    errors: dict[str, str]
    """The lookup error of each other frame."""
    is_early: bool
    """Whether transforms at the image's stamp are probably about to arrive."""


class TargetPoses:
    """Looks up target frames in the camera's frame.

    tf2 evaluates an entire chain at one time, so an object's late transform would select an old
    camera pose. Such a chain is split at a fixed frame: the object keeps its latest pose in that
    frame, and the camera has its pose at the image's stamp.
    """

    def __init__(self, node: Node, get_settings: Callable[[], AttentionSettings]) -> None:
        self._node = node
        self._get_settings = get_settings
        self._buffer: Any = None
        self._last_stamp_ns = 0
        self._tree = TfTree()
        self._tree_time_s = -math.inf

    def subscribe(self) -> None:
        """Start listening to TF. `/tf` has a high rate, so this waits until a target needs it."""
        if tf2_ros and self._buffer is None:
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, self._node)

    def lookup_poses(self, frames: Iterable[str], header: Header) -> TransformLookup:
        """Return the pose of each of `frames` at the stamp and in the frame of `header`."""
        camera_frame = normalize_frame_id(header.frame_id)
        stamp = Time.from_msg(header.stamp)
        has_time_jumped_back = stamp.nanoseconds < self._last_stamp_ns - NANOSECONDS_PER_SECOND
        if self._buffer is not None and has_time_jumped_back:
            self._buffer.clear()
        self._last_stamp_ns = stamp.nanoseconds

        poses: dict[str, FloatArray] = {}
        errors = {}
        is_early = False
        for frame in frames:
            if frame == camera_frame:
                poses[frame] = np.eye(4)
            elif tf2_ros is None:
                errors[frame] = (
                    f"frame {frame!r} is not the camera's ({camera_frame!r}), and following it "
                    "needs tf2_ros, which is not installed; install it, or omit `frame` and give "
                    "the position in the camera's frame"
                )
            else:
                try:
                    poses[frame], is_frame_early = self._lookup_pose(camera_frame, frame, stamp)
                except tf2_ros.TransformException as error:
                    errors[frame] = f"TF cannot place frame {frame!r} in {camera_frame!r}: {error}"
                else:
                    is_early |= is_frame_early
        return TransformLookup(poses, errors, is_early)

    def lookup_fixed_pose(self, frame: str, stamp_ns: int) -> tuple[str, FloatArray]:
        """Return the fixed frame above `frame`, and the (4, 4) pose of `frame` in it at `stamp_ns`.

        A frame without a parent is its own fixed frame. Raises InputError if the lookup fails.
        """
        if (fixed_frame := self._find_fixed_frame(frame)) == frame:
            return frame, np.eye(4)
        try:
            stamped = self._buffer.lookup_transform(fixed_frame, frame, Time(nanoseconds=stamp_ns))
        except tf2_ros.TransformException as error:
            raise InputError(
                f"TF cannot place frame {frame!r} in {fixed_frame!r}: {error}"
            ) from error
        return fixed_frame, get_pose(stamped.transform)

    def _lookup_pose(self, camera_frame: str, frame: str, stamp: Time) -> tuple[FloatArray, bool]:
        """Return the pose of `frame` in `camera_frame`, and whether to wait for a newer one."""
        try:
            stamped = self._buffer.lookup_transform(camera_frame, frame, stamp)
            return get_pose(stamped.transform), False
        except tf2_ros.ExtrapolationException:
            pass
        settings = self._get_settings()
        fixed_frame = self._find_fixed_frame(camera_frame)
        camera_from_fixed, camera_age_s = self._lookup_nearest(
            camera_frame, fixed_frame, stamp, settings.tf_tolerance
        )
        fixed_from_frame, frame_age_s = self._lookup_nearest(
            fixed_frame, frame, stamp, max(settings.tf_tolerance, settings.object_timeout)
        )
        # Waiting for a slow or late publisher would delay every result by `tf_wait`.
        is_early = camera_age_s > 0 or 0 < frame_age_s < 2 * settings.tf_wait
        return camera_from_fixed @ fixed_from_frame, is_early

    def _lookup_nearest(
        self, target_frame: str, source_frame: str, stamp: Time, max_age_s: float
    ) -> tuple[FloatArray, float]:
        """Return the transform at `stamp`, or else the latest, and its age in seconds."""
        if target_frame == source_frame:
            return np.eye(4), 0.0
        try:
            stamped = self._buffer.lookup_transform(target_frame, source_frame, stamp)
            age_s = 0.0
        except tf2_ros.ExtrapolationException:
            stamped = self._buffer.lookup_transform(target_frame, source_frame, Time())
            age_s = (stamp.nanoseconds - get_stamp_ns(stamped)) / NANOSECONDS_PER_SECOND
            if abs(age_s) > max_age_s:
                raise
        return get_pose(stamped.transform), age_s

    def _find_fixed_frame(self, frame: str) -> str:
        """Return `fixed_frame`, with any prefix, if it is above `frame`, or else the root."""
        if self._buffer is None:
            return frame
        if time.monotonic() - self._tree_time_s > _TREE_REFRESH_PERIOD_S or not self._tree.parents:
            self._tree_time_s = time.monotonic()
            links = _TF_LINK_PATTERN.findall(self._buffer.all_frames_as_string())
            self._tree.parents = {child: parent for child, parent in links if parent != "NO_PARENT"}
        ancestors = self._tree.list_ancestors(frame)
        suffix = "/" + normalize_frame_id(self._get_settings().fixed_frame)
        return next((name for name in ancestors if f"/{name}".endswith(suffix)), ancestors[-1])
