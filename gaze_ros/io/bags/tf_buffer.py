"""Time-interpolated transforms between two TF frames of a bag."""

from __future__ import annotations

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.geometry.quaternions import quaternion_to_matrix
from gaze_ros.geometry.time_series import MAX_GAP_S, find_bracketing_indices
from gaze_ros.io.bags.reader import Bag
from gaze_ros.io.messages.constants import TF_MESSAGE
from gaze_ros.io.messages.serialization import Message, get_stamp_ns
from gaze_ros.io.messages.tf_tree import TfTree, is_valid_transform, iterate_links
from gaze_ros.io.messages.topic_names import TF, TF_STATIC
from gaze_ros.io.messages.transforms import get_xyz
from gaze_ros.type_aliases import FloatArray
from gaze_ros.units import NANOSECONDS_PER_SECOND

_MAX_EXTRAPOLATION_S = 0.02
"""Seconds for which a pose holds before the first message and after the last."""


_log = logging.getLogger(__name__)


class DisconnectedFramesError(InputError):
    """No chain of TF links connects two frames."""

    def __init__(self, source: str, target: str, frames: list[str]) -> None:
        self.frames = frames
        super().__init__(
            f"TF does not join {source!r} to the camera's frame {target!r}; "
            f"the bag's frames are {', '.join(frames[:30]) or 'none'}"
        )


class TfBuffer:
    """The samples of the TF links between the frames `source` and `target` of a bag."""

    def __init__(self, bag: Bag, source: str, target: str) -> None:
        tree = TfTree()
        self._source_links, self._target_links = _connect_frames(tree, bag, source, target)
        self._static_links: set[str] = set()
        self._samples: dict[str, FloatArray] = {}
        """(N, 8) for each link, sorted by time: stamp (s), translation (m) and quaternion."""
        if links := self._source_links + self._target_links:
            self._read_samples(bag, {child: tree.parents[child] for child in links})

    @property
    def span(self) -> tuple[float, float]:
        """The start and end, in seconds, of the interval that all dynamic links cover."""
        dynamic_samples = [
            samples for child, samples in self._samples.items() if child not in self._static_links
        ]
        start_s = max((samples[0, 0] for samples in dynamic_samples), default=-np.inf)
        end_s = min((samples[-1, 0] for samples in dynamic_samples), default=np.inf)
        return start_s, end_s

    def lookup_poses(self, stamps: FloatArray) -> FloatArray:
        """Return (N, 4, 4) source-to-target transforms at `stamps` (s); NaN in data gaps."""
        poses = np.tile(np.eye(4), (len(stamps), 1, 1))
        for child in self._source_links:
            poses = self._interpolate_link(child, stamps) @ poses
        for child in reversed(self._target_links):
            link_poses = self._interpolate_link(child, stamps)
            poses[:, :3, 3] -= link_poses[:, :3, 3]
            poses[:, :3] = link_poses[:, :3, :3].transpose(0, 2, 1) @ poses[:, :3]
        return poses

    def _read_samples(self, bag: Bag, expected_parents: dict[str, str]) -> None:
        buffers: dict[str, array[float]] = defaultdict(lambda: array("d"))
        for topic, child, parent, stamped in _read_transforms(bag):
            if child not in expected_parents:
                continue
            if parent != expected_parents[child]:
                raise InputError(
                    f"the TF frame {child} has two parents: {expected_parents[child]}, {parent}"
                )
            if topic == TF_STATIC:
                self._static_links.add(child)
            translation = stamped.transform.translation
            rotation = stamped.transform.rotation
            stamp_s = get_stamp_ns(stamped) / NANOSECONDS_PER_SECOND
            buffers[child].extend((stamp_s, *get_xyz(translation), *get_xyz(rotation), rotation.w))
        for child, buffer in buffers.items():
            samples = np.frombuffer(buffer).reshape(-1, 8)
            self._samples[child] = samples[np.argsort(samples[:, 0], kind="stable")]

    def _interpolate_link(self, child: str, stamps: FloatArray) -> FloatArray:
        """Return the (N, 4, 4) poses of `child` in its parent at `stamps`; NaN in data gaps."""
        sample_stamps = self._samples[child][:, 0]
        values = self._samples[child][:, 1:]
        if child in self._static_links:
            return np.broadcast_to(_build_pose_matrices(values[-1:]), (len(stamps), 4, 4))

        # Interpolate linearly, with both quaternions in the same hemisphere.
        before, after, alpha = find_bracketing_indices(sample_stamps, stamps)
        start = values[before]
        end = values[after]
        end[(start[:, 3:] * end[:, 3:]).sum(axis=1) < 0, 3:] *= -1
        poses = _build_pose_matrices(start + (end - start) * np.clip(alpha, 0, 1)[:, None])

        # Stationary frames are often published at a low rate, so their gaps are unlimited.
        gaps_s = sample_stamps[after] - sample_stamps[before]
        is_interpolated = (gaps_s <= MAX_GAP_S) | (start == end).all(axis=1)
        is_interpolated &= (sample_stamps[0] <= stamps) & (stamps <= sample_stamps[-1])
        offsets_s = np.abs(stamps - sample_stamps[np.stack([before, after])]).min(axis=0)
        poses[~(is_interpolated | (offsets_s <= _MAX_EXTRAPOLATION_S))] = np.nan
        return poses


def _build_pose_matrices(values: FloatArray) -> FloatArray:
    """Convert (N, 7) translations and quaternions to (N, 4, 4) matrices."""
    poses = np.tile(np.eye(4), (len(values), 1, 1))
    poses[:, :3, 3] = values[:, :3]
    with np.errstate(invalid="ignore", divide="ignore"):
        for pose, quaternion in zip(poses, values[:, 3:]):
            pose[:3, :3] = quaternion_to_matrix(*quaternion)
    return poses


def _read_transforms(bag: Bag) -> Iterator[tuple[str, str, str, Message]]:
    """Yield (topic, child frame, parent frame, TransformStamped) for each usable transform."""
    topics = [topic for topic in (TF, TF_STATIC) if bag.types.get(topic) == TF_MESSAGE]
    skipped_count = 0
    for record, message in bag.read_messages(topics):
        for child, parent, stamped in iterate_links(message):
            # Motion capture marks a lost body with an invalid pose on /tf, so those are kept as
            # gaps. On /tf_static, one would replace the valid pose for the entire recording.
            is_usable_pose = record.topic == TF or is_valid_transform(stamped.transform)
            if child and parent and child != parent and is_usable_pose:
                yield record.topic, child, parent, stamped
            else:
                skipped_count += 1
    if skipped_count:
        _log.warning("skipped TF transforms with an invalid frame id or pose: %d", skipped_count)


def _connect_frames(
    tree: TfTree, bag: Bag, source: str, target: str
) -> tuple[list[str], list[str]]:
    """Add the links of `bag` to `tree` until `find_links` succeeds, and return its result."""
    if source == target:
        return [], []
    for _, child, parent, _ in _read_transforms(bag):
        if child not in tree.parents:
            tree.parents[child] = parent
            if links := tree.find_links(source, target):
                return links
    raise DisconnectedFramesError(source, target, sorted({*tree.parents, *tree.parents.values()}))
