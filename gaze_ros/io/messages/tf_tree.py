"""The TF tree: parent links and transforms between frames."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gaze_ros.io.messages.serialization import Message
from gaze_ros.io.messages.transforms import get_pose, get_xyz, is_rotation, normalize_frame_id
from gaze_ros.type_aliases import FloatArray

_MAX_FRAME_COUNT = 2000
_MAX_TRANSLATION_M = 1e9


def iterate_links(tf_message: Message) -> Iterator[tuple[str, str, Message]]:
    """Yield (child frame, parent frame, TransformStamped) for each transform of `tf_message`."""
    for stamped in tf_message.transforms:
        child = normalize_frame_id(stamped.child_frame_id)
        parent = normalize_frame_id(stamped.header.frame_id)
        yield child, parent, stamped


def is_valid_transform(transform: Message) -> bool:
    """Return whether a Transform message has a unit quaternion and a plausible translation."""
    distance_m = math.hypot(*get_xyz(transform.translation))
    return is_rotation(transform.rotation) and distance_m < _MAX_TRANSLATION_M


class TfTree:
    """The topology of TF frames. A link is identified by its child frame."""

    def __init__(self) -> None:
        self.parents: dict[str, str] = {}
        """The parent of each frame that has one."""

    def list_ancestors(self, frame: str) -> list[str]:
        """Return `frame` and its ancestors, nearest first, stopping before a cycle."""
        frames = [frame]
        while (parent := self.parents.get(frames[-1])) is not None and parent not in frames:
            frames.append(parent)
        return frames

    def find_links(self, source: str, target: str) -> tuple[list[str], list[str]] | None:
        """Return the links from `source` and from `target` up to their nearest common ancestor.

        Returns None if the frames are disconnected.
        """
        source_ancestors = self.list_ancestors(source)
        target_ancestors = self.list_ancestors(target)
        for index, frame in enumerate(source_ancestors):
            if frame in target_ancestors:
                return source_ancestors[:index], target_ancestors[: target_ancestors.index(frame)]
        return None


class Extrinsics(TfTree):
    """A TF tree with the latest pose of each link. Stamps are ignored, as a camera is rigid."""

    def __init__(self) -> None:
        super().__init__()
        self._poses: dict[str, FloatArray] = {}

    def add(self, tf_message: Message) -> None:
        """Store the valid transforms of `tf_message`, evicting the oldest frames when full."""
        for child, parent, stamped in iterate_links(tf_message):
            if not is_valid_transform(stamped.transform):
                continue
            # Reinsertion keeps `parents` ordered by the time of the last update.
            self.parents.pop(child, None)
            self.parents[child] = parent
            self._poses[child] = get_pose(stamped.transform)
            if len(self.parents) > _MAX_FRAME_COUNT:
                oldest_frame = next(iter(self.parents))
                del self.parents[oldest_frame], self._poses[oldest_frame]

    def lookup_transform(self, source: str, target: str) -> FloatArray | None:
        """Return the (4, 4) transform from `source` to `target`, or None if disconnected."""
        if (links := self.find_links(source, target)) is None:
            return None
        source_links, target_links = links
        return np.linalg.solve(self._compose_links(target_links), self._compose_links(source_links))

    def get_poses_in_ancestors(self, frame: str) -> dict[str, FloatArray]:
        """Return the (4, 4) pose of `frame` in itself and in each ancestor, nearest first."""
        ancestors = self.list_ancestors(frame)
        return {
            ancestor: self._compose_links(ancestors[:index])
            for index, ancestor in enumerate(ancestors)
        }

    def _compose_links(self, links: list[str]) -> FloatArray:
        pose: FloatArray = np.eye(4)
        for child in links:
            pose = self._poses[child] @ pose
        return pose
