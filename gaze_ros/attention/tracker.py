"""Per-frame assignment of each person's gaze to a target, and the resulting events."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gaze_ros.attention import events
from gaze_ros.attention.conversation import apply_conversation_prior
from gaze_ros.attention.events import Condition, Event, EventDebouncer
from gaze_ros.attention.person_state import PersonState
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.sight import Sight
from gaze_ros.attention.targets import NOTHING, PERSON_PREFIX, Target
from gaze_ros.type_aliases import FloatArray

EYE_CONTACT_THRESHOLD = 0.75
"""The robot's probability at which eye contact starts. It ends below half of this."""
_SWITCH_RATIO = 1.5
"""The probability ratio to the current target at which another target replaces it."""
_MAX_FRAME_GAP_S = 2.0
"""A longer interval between frames resets all state."""


class Attention(NamedTuple):
    """One person's target in one frame.

    `dwell` is in seconds. `origin` and `point` are meters in the optical frame; `point` is None
    without a target or a depth surface. `pixel` is set for a screen with a resolution.
    """

    id: str
    target: str
    probability: float
    dwell: float
    origin: FloatArray
    point: Sequence[float] | None
    pixel: tuple[float, float] | None
    eye_contact_probability: float
    eye_contact: bool = False


class AttentionTracker:
    """Tracks gaze targets. `scene` and `eye_contact_threshold` may be replaced between updates."""

    def __init__(self, scene: Scene, eye_contact_threshold: float = EYE_CONTACT_THRESHOLD) -> None:
        self.scene = scene
        self.eye_contact_threshold = eye_contact_threshold
        self._debouncer = EventDebouncer()
        self._person_states: dict[str, PersonState] = {}
        self._stamp = -math.inf

    def reset(self) -> list[Event]:
        """Clear all per-person state, and return an end event for each started condition."""
        self._person_states = {}
        return self._debouncer.end_all()

    def update(
        self, stamp: float, sights: Sequence[Sight], frames: Mapping[str, FloatArray] | None = None
    ) -> tuple[list[Attention], list[Event]]:
        """Return the attention of each of `sights`, and the events at `stamp` seconds.

        `frames` is as for `Scene.update_poses`.
        """
        self.scene.update_poses(sights, frames or {})
        new_events = [] if 0 <= stamp - self._stamp <= _MAX_FRAME_GAP_S else self.reset()
        active_conditions: list[Condition] = []
        gaze_rays = [self._update_blink_state(stamp, gaze_ray) for gaze_ray in sights]
        attentions = [
            self._update_person(gaze_ray, probabilities, active_conditions)
            for gaze_ray, probabilities in zip(gaze_rays, self._compute_probabilities(gaze_rays))
        ]
        # A head direction cannot tell the robot from what is around it.
        active_conditions += _find_pair_conditions(
            [
                attention
                for attention, gaze_ray in zip(attentions, gaze_rays)
                if not (attention.target == self.scene.robot and gaze_ray.is_head_only)
            ]
        )
        new_events += self._create_partial_blink_events(stamp, sights)
        new_events += self._debouncer.update(stamp, dict.fromkeys(active_conditions))
        self._stamp = stamp
        if len(self._person_states) > len(sights):
            states = self._person_states.items()
            self._person_states = {
                name: state for name, state in states if stamp - state.stamp <= events.DEBOUNCE_S
            }
        return [
            attention._replace(eye_contact=True) if self._has_contact(attention.id) else attention
            for attention in attentions
        ], new_events

    def _create_contact_condition(self, person_id: str) -> Condition:
        return Condition(events.EYE_CONTACT, (person_id,), self.scene.robot)

    def _has_contact(self, person_id: str) -> bool:
        return self._debouncer.has_started(self._create_contact_condition(person_id))

    def _create_partial_blink_events(
        self, stamp: float, gaze_rays: Sequence[Sight]
    ) -> Iterator[Event]:
        """Yield the start and the end of each blink that was recognized only as it ended."""
        for gaze_ray in gaze_rays:
            start_stamp = self._person_states[gaze_ray.id].blink_detector.partial_blink_stamp
            if start_stamp is not None:
                ids = (gaze_ray.id,)
                yield Event(start_stamp, events.BLINK, True, ids)
                yield Event(stamp, events.BLINK, False, ids, duration=stamp - start_stamp)

    def _update_blink_state(self, stamp: float, gaze_ray: Sight) -> Sight:
        if not (state := self._person_states.get(gaze_ray.id)):
            state = self._person_states[gaze_ray.id] = PersonState(stamp)
        return state.update_blink_state(stamp, gaze_ray)

    def _compute_probabilities(self, gaze_rays: list[Sight]) -> list[FloatArray]:
        probabilities = [self.scene.compute_probabilities(gaze_ray) for gaze_ray in gaze_rays]
        if len(gaze_rays) < 2:
            return probabilities
        return list(apply_conversation_prior(np.array(probabilities), gaze_rays))

    def _update_person(
        self, gaze_ray: Sight, probabilities: FloatArray, active_conditions: list[Condition]
    ) -> Attention:
        scene = self.scene
        person_id = gaze_ray.id
        state = self._person_states[person_id]
        row = int(probabilities.argmax())
        current_row = scene.get_index(state.target)
        if (
            state.target
            and current_row is not None
            and probabilities[row] < _SWITCH_RATIO * probabilities[current_row]
        ):
            row = current_row
        target = scene.names[row]
        robot_row = scene.get_index(scene.robot)
        dwell = state.update_dwell(target)

        direction = gaze_ray.axes[:, 2]
        point = None
        pixel = None
        if (pose := scene.get_pose(target)) is not None:
            point, pixel = scene.compute_focus(gaze_ray, row)
            center_offset = pose[:3, 3] - gaze_ray.origin
            direction = direction - center_offset / (math.hypot(*center_offset.tolist()) or 1.0)
        elif gaze_ray.surface_distance > 0:
            point = tuple((gaze_ray.origin + gaze_ray.surface_distance * direction).tolist())

        contact_probability = 0.0 if robot_row is None else float(probabilities[robot_row])
        contact_threshold = self.eye_contact_threshold / (2 if self._has_contact(person_id) else 1)
        if contact_probability >= contact_threshold and not gaze_ray.is_head_only:
            active_conditions.append(self._create_contact_condition(person_id))
        if state.blink_detector.is_closed:
            active_conditions.append(Condition(events.BLINK, (person_id,)))
        if not gaze_ray.is_head_only:
            serial = state.update_fixation(direction.tolist(), gaze_ray.sigma)
            active_conditions.append(Condition(events.FIXATION, (person_id,), target, serial))
        return Attention(
            person_id,
            target,
            float(probabilities[row]),
            dwell,
            gaze_ray.origin,
            point,
            pixel,
            contact_probability,
        )


def _find_pair_conditions(attentions: list[Attention]) -> Iterator[Condition]:
    targets_by_id = sorted(
        (attention.id, attention.target) for attention in attentions if attention.target != NOTHING
    )
    for (first_id, first_target), (second_id, second_target) in combinations(targets_by_id, 2):
        if first_target == second_target:
            yield Condition(events.JOINT_ATTENTION, (first_id, second_id), first_target)
        elif (
            first_target == PERSON_PREFIX + second_id and second_target == PERSON_PREFIX + first_id
        ):
            yield Condition(events.MUTUAL_GAZE, (first_id, second_id))


def warm_up() -> None:
    """Compile or load the kernels, so that the first update is not delayed."""
    scene = Scene({"sphere": Target.create_sphere((0, 0, 2), 0.1)})
    AttentionTracker(scene).update(0.0, [Sight("", np.array([0.0, 0, 1]), np.eye(3), np.eye(2))])
