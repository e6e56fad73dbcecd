"""Finding the optical frame (REP 103: z forward) of images whose frame_id is x-forward."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

import numpy as np

from gaze_ros.io.messages.tf_tree import Extrinsics

TF_SEARCH_S = 5.0
"""Duration for which `/tf` is read to verify a frame whose name does not mark it as optical."""
_OPTICAL_AXES = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
"""The rotation of an optical frame in its x-forward frame."""
_AXIS_TOLERANCE = math.sin(math.radians(5))
_MAX_NAMED_OFFSET_M = 0.1
_MAX_UNNAMED_OFFSET_M = 0.001
_MIN_Z_AXIS_HEIGHT = math.cos(math.radians(45))
_Z_UP_FRAME = re.compile(r"(^|[/_])(base_link|base_footprint|odom|map|world)$")
"""REP 105's frames, whose z axis points up."""


class OpticalFrame(NamedTuple):
    """The result of an optical frame search."""

    frame_id: str
    """The frame in which results are expressed."""
    is_verified: bool = True
    """False: neither the name nor TF determines whether `frame_id` is optical."""
    error_message: str = ""
    """Set if the image's frame is x-forward and TF has no optical frame for it."""


def find_optical_frame(frame_id: str, extrinsics: Extrinsics) -> OpticalFrame:
    """Return the optical frame for images labeled `frame_id`, given the TF tree `extrinsics`.

    An x-forward frame without an optical frame gives `<frame_id>_optical`, which is not in TF:
    lookups then fail until it is published, instead of returning poses rotated by 120 degrees.
    """
    if not frame_id or _is_named_optical(frame_id):
        return OpticalFrame(frame_id)
    if optical_frame_id := _find_rotated_frame(frame_id, extrinsics):
        return OpticalFrame(optical_frame_id)
    for ancestor, pose in extrinsics.get_poses_in_ancestors(frame_id).items():
        if not _Z_UP_FRAME.search(ancestor):
            continue
        # An optical frame that is pitched upwards keeps x horizontal; an x-forward frame keeps y.
        if abs(pose[2, 1]) > _AXIS_TOLERANCE or pose[2, 2] < _MIN_Z_AXIS_HEIGHT:
            return OpticalFrame(frame_id)
        optical_frame_id = f"{frame_id}_optical"
        error_message = (
            f"the images' frame {frame_id!r} is x-forward (its z axis points up in {ancestor!r}), "
            f"and TF has no optical frame for it. Results are labeled {optical_frame_id!r}; "
            f"publish that frame as a child of {frame_id!r} with roll -1.5708 and yaw -1.5708"
        )
        return OpticalFrame(optical_frame_id, error_message=error_message)
    return OpticalFrame(frame_id, is_verified=False)


def _is_named_optical(frame_id: str) -> bool:
    return "optical" in frame_id.lower()


def _find_rotated_frame(frame_id: str, extrinsics: Extrinsics) -> str:
    """Return the nearest frame that has optical axes if `frame_id` is x-forward, or ""."""
    candidates = []
    for candidate, parent in extrinsics.parents.items():
        is_named = _is_named_optical(candidate)
        if not is_named and parent != frame_id:
            continue
        pose = extrinsics.lookup_transform(candidate, frame_id)
        if pose is None or np.abs(pose[:3, :3] - _OPTICAL_AXES).max() > _AXIS_TOLERANCE:
            continue
        offset_m = math.hypot(*pose[:3, 3])
        if offset_m <= (_MAX_NAMED_OFFSET_M if is_named else _MAX_UNNAMED_OFFSET_M):
            candidates.append((round(offset_m, 4), parent != frame_id, candidate))
    return min(candidates)[-1] if candidates else ""
