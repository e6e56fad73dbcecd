"""Targets that a robot's perception reports, held in a fixed frame until they expire."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np

from gaze_ros.attention.targets import MAX_TARGETS, Target
from gaze_ros.errors import InputError
from gaze_ros.geometry.assignment import solve_assignment
from gaze_ros.type_aliases import FloatArray

FixedPoseLookup = Callable[[str, int], tuple[str, FloatArray]]
"""Maps a frame and a stamp in ns to its fixed frame and (4, 4) pose in it, or raises InputError."""

_MAX_ASSOCIATION_DISTANCE_M = 0.5
_MAX_LEAD_S = 2.0
"""An object stamped later than this after an image is from another clock or playback loop."""
_PENDING_DEPTH = 4
"""The number of messages that may wait for TF, for each label."""


class ObjectObservation(NamedTuple):
    """One object in one message."""

    label: str
    """The target's name or, if `is_anonymous`, its class."""
    target: Target
    stamp_ns: int | None
    """When `target.pose` was measured; 0 for the latest transform. None moves with its frame."""
    start_s: float
    """The start of `lifetime_s`, on the clock of the images."""
    lifetime_s: float = math.inf
    is_anonymous: bool = False
    """Whether it has no id, and is associated with earlier objects by class and position."""

    def is_expired(self, stamp_s: float) -> bool:
        """Return whether the object does not apply to an image at `stamp_s`."""
        is_current = -_MAX_LEAD_S <= stamp_s - self.start_s <= self.lifetime_s
        return self.lifetime_s < math.inf and not is_current


class ObjectMap:
    """The current objects. An observation takes effect once its frame's pose is available."""

    def __init__(self) -> None:
        self.errors: dict[str, str] = {}
        """The lookup error of each label that has observations, but no object."""
        self._objects: dict[str, ObjectObservation] = {}
        self._pending: dict[str, deque[list[ObjectObservation]]] = {}
        self._has_changed = False

    @property
    def targets(self) -> dict[str, Target]:
        """The objects by name, least recently updated first."""
        return {name: observation.target for name, observation in self._objects.items()}

    def get_labels(self) -> set[str]:
        """Return the labels of all objects and queued observations."""
        return {observation.label for observation in self._objects.values()} | self._pending.keys()

    def add(self, observations: Iterable[ObjectObservation]) -> None:
        """Queue the `observations` of one message. Beyond MAX_TARGETS, the oldest are dropped."""
        groups: dict[str, list[ObjectObservation]] = {}
        for observation in observations:
            groups.setdefault(observation.label, []).append(observation)
        for label, group in groups.items():
            self._pending.setdefault(label, deque(maxlen=_PENDING_DEPTH)).append(group)
        for label in list(self._pending)[:-MAX_TARGETS]:
            del self._pending[label]

    def remove(self, names: Iterable[str]) -> None:
        """Remove the objects `names`, and their queued observations."""
        for name in names:
            self._pending.pop(name, None)
            self.errors.pop(name, None)
            self._has_changed |= self._objects.pop(name, None) is not None

    def remove_expired(self, stamp_s: float) -> None:
        """Remove the objects and observations that do not apply to an image at `stamp_s`."""
        for name, observation in list(self._objects.items()):
            if observation.is_expired(stamp_s):
                del self._objects[name]
                self._has_changed = True
        for label, groups in list(self._pending.items()):
            if groups[-1][0].is_expired(stamp_s):
                del self._pending[label]

    def resolve_pending(self, lookup_fixed_pose: FixedPoseLookup) -> None:
        """Apply the newest queued observations of each label that `lookup_fixed_pose` resolves."""
        self.errors = {}
        if not self._pending:
            return
        lookup_fixed_pose = cache(lookup_fixed_pose)
        for label, groups in list(self._pending.items()):
            for index in reversed(range(len(groups))):
                try:
                    group = [_to_fixed_frame(item, lookup_fixed_pose) for item in groups[index]]
                except InputError as error:
                    self.errors.setdefault(label, str(error))
                    continue
                self._store(group)
                for _ in range(index + 1):
                    groups.popleft()
                break
            if not groups:
                del self._pending[label]
        for observation in self._objects.values() if self.errors else ():
            self.errors.pop(observation.label, None)

    def pop_has_changed(self) -> bool:
        """Return whether `targets` has changed since the last call."""
        has_changed = self._has_changed
        self._has_changed = False
        return has_changed

    def _store(self, group: list[ObjectObservation]) -> None:
        anonymous = [observation for observation in group if observation.is_anonymous]
        named = {item.label: item for item in group if not item.is_anonymous}
        for name, observation in (self._associate(anonymous) | named).items():
            # Reinsertion keeps the objects ordered by their last update.
            self._objects.pop(name, None)
            self._objects[name] = observation
        while len(self._objects) > MAX_TARGETS:
            del self._objects[next(iter(self._objects))]
        self._has_changed = True

    def _associate(self, group: Sequence[ObjectObservation]) -> dict[str, ObjectObservation]:
        """Name each of `group` after a nearby object of its class, or `cup`, `cup_2`, ..."""
        if not group:
            return {}
        label = group[0].label
        previous = {
            name: item.target
            for name, item in self._objects.items()
            if item.is_anonymous and item.label == label
        }
        costs = [
            [_compute_distance(item.target, target) for target in previous.values()]
            for item in group
        ]
        columns = solve_assignment(costs, _MAX_ASSOCIATION_DISTANCE_M)
        previous_names = list(previous)
        candidates = (label if number == 1 else f"{label}_{number}" for number in count(1))
        unused_names = (name for name in candidates if name not in self._objects)
        return {
            previous_names[columns[row]] if row in columns else next(unused_names): observation
            for row, observation in enumerate(group)
        }


def _compute_distance(first: Target, second: Target) -> float:
    if first.frame != second.frame:
        # The fixed frame changes only when the TF tree does, as at startup. Keep the names.
        return 0.99 * _MAX_ASSOCIATION_DISTANCE_M
    return float(np.linalg.norm(first.pose[:3, 3] - second.pose[:3, 3]))


def _to_fixed_frame(
    observation: ObjectObservation, lookup_fixed_pose: FixedPoseLookup
) -> ObjectObservation:
    if observation.stamp_ns is None:
        return observation
    target = observation.target
    fixed_frame, pose = lookup_fixed_pose(target.frame, observation.stamp_ns)
    return observation._replace(target=replace(target, frame=fixed_frame, pose=pose @ target.pose))
