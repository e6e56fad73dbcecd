"""The `calibrate` service."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from gaze_ros.attention.events import CALIBRATION_PROMPT, Event
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.targets import ROBOT
from gaze_ros.calibration.fitting import RawGaze, calibrate
from gaze_ros.calibration.sample_collector import FixationInterval, SampleCollector
from gaze_ros.calibration.timing import SessionTimer
from gaze_ros.errors import InputError, validate_range
from gaze_ros.io.messages.transforms import get_rotation, get_xyz
from gaze_ros.io.profiles import save_profile, validate_new_profile_path
from gaze_ros.msg import Gaze
from gaze_ros.nodes.common.model_topic import ModelSubscriber
from gaze_ros.nodes.common.person_selection import select_person
from gaze_ros.srv import Calibrate, UseProfile

_DEFAULT_FIXATION_S = 2.0
_FIXATION_LIMITS_S = (1.0, 30.0)
_MAX_TARGET_COUNT = 25
_LOST_PERSON_TIMEOUT_S = 1.5
_USE_PROFILE_TIMEOUT_S = 5.0


@dataclass
class _Session:
    person_id: str
    collector: SampleCollector
    model_id: str
    completion: Future = field(default_factory=Future)
    """Its result is an error message, or empty on success."""
    timer: SessionTimer = field(default_factory=SessionTimer)
    elapsed_s: float = 0.0
    last_visible_s: float = 0.0
    interval: FixationInterval | None = None
    """The fixation that is being prompted."""


class CalibrationService:
    """Runs one calibration session at a time, on the targets of the scene from `get_scene`."""

    def __init__(self, node: Node, get_scene: Callable[[], Scene]) -> None:
        self._node = node
        self._get_scene = get_scene
        self._session: _Session | None = None
        self._visible_ids: list[str] = []
        self._model = ModelSubscriber(node)
        # The service awaits other callbacks, so it must not exclude them.
        group = ReentrantCallbackGroup()
        node.create_service(Calibrate, "calibrate", self._on_calibrate, callback_group=group)
        self._use_profile_client = node.create_client(UseProfile, "use_profile")

    @property
    def prompted_target(self) -> str:
        """The target that the person should fixate now, or empty."""
        return self._session.interval.target if self._session and self._session.interval else ""

    def update(self, stamp_s: float, gazes: list[Gaze]) -> list[Event]:
        """Sample `gazes` and return the prompt events. The scene's poses must be at `stamp_s`."""
        self._visible_ids = [gaze.id for gaze in gazes]
        if (session := self._session) is None:
            return []
        elapsed_s = session.timer.measure_elapsed(stamp_s)
        if elapsed_s < session.elapsed_s:
            return self._finish_session("time has jumped back")
        session.elapsed_s = elapsed_s
        if elapsed_s >= session.collector.end:
            return self._finish_session()
        if session.person_id in self._visible_ids:
            session.last_visible_s = elapsed_s
            try:
                self._add_sample(session, gazes[self._visible_ids.index(session.person_id)])
            except InputError as error:
                return self._finish_session(str(error))
        elif elapsed_s - session.last_visible_s > _LOST_PERSON_TIMEOUT_S:
            return self._finish_session(f"person {session.person_id} has left the camera's view")
        return self._set_prompt(session, session.collector.find_interval(elapsed_s))

    def interrupt(self) -> list[Event]:
        """Fail the current session because `gazes` timed out, and return its prompt's end event."""
        self._visible_ids = []
        return self._finish_session("gazes have stopped arriving")

    def _finish_session(self, error_message: str = "") -> list[Event]:
        if (session := self._session) is None:
            return []
        self._session = None
        session.completion.set_result(error_message)
        return self._set_prompt(session, None)

    def _add_sample(self, session: _Session, gaze: Gaze) -> None:
        if gaze.eyes_seen and gaze.origin.z > 0:
            raw_gaze = RawGaze(
                np.array(get_xyz(gaze.origin)),
                np.array(get_xyz(gaze.raw_direction if gaze.profile else gaze.direction)),
                get_rotation(gaze.head_orientation),
                gaze.sigma,
            )
            session.collector.add(session.elapsed_s, self._get_scene(), raw_gaze)

    def _set_prompt(self, session: _Session, interval: FixationInterval | None) -> list[Event]:
        previous = session.interval
        if interval == previous:
            return []
        session.interval = interval
        stamp_s = (session.timer.start_s or 0.0) + session.elapsed_s
        ids = (session.person_id,)
        events = []
        if previous:
            duration_s = session.elapsed_s - previous.start
            events.append(
                Event(stamp_s, CALIBRATION_PROMPT, False, ids, previous.target, duration_s)
            )
        if interval:
            self._node.get_logger().info(f"person {session.person_id}: look at {interval.target}")
            events.append(Event(stamp_s, CALIBRATION_PROMPT, True, ids, interval.target))
        return events

    def _start_session(self, request: Calibrate.Request) -> _Session:
        if self._session is not None:
            raise InputError(f"the calibration of person {self._session.person_id} is in progress")
        validate_new_profile_path(request.name, request.overwrite)
        duration_s = request.seconds or _DEFAULT_FIXATION_S
        validate_range("seconds", duration_s, *_FIXATION_LIMITS_S)
        targets = request.targets or [ROBOT]
        if len(targets) > _MAX_TARGET_COUNT:
            raise InputError(f"there are {len(targets)} targets; the limit is {_MAX_TARGET_COUNT}")
        intervals = [
            FixationInterval(target, index * duration_s, (index + 1) * duration_s)
            for index, target in enumerate(targets)
        ]
        collector = SampleCollector(intervals, self._get_scene())
        person_id = select_person(request.id, self._visible_ids)
        self._session = _Session(person_id, collector, self._model.get_model_id())
        return self._session

    async def _on_calibrate(self, request: Calibrate.Request, response: Any) -> Any:
        try:
            session = self._start_session(request)
            if error_message := await session.completion:
                raise InputError(error_message)
            model_id = self._model.get_model_id()
            if session.model_id not in ("", model_id):
                raise InputError("the model or the publisher of gazes changed during calibration")
            calibration = calibrate(session.collector.samples, model_id)
            path = save_profile(request.name, calibration, request.overwrite)
        except (InputError, OSError) as error:
            response.message = f"nothing was saved: {error}"
        else:
            assignment_status = await self._assign_profile(session.person_id, request.name)
            response.success = True
            response.message = f"{calibration.format_summary()}; saved {path}; {assignment_status}"
            if not model_id:
                response.message += "; no model is recorded: gazes/model_id does not name one"
            response.error_before = calibration.error_before
            response.error_after = calibration.error_after
        self._node.get_logger().info(response.message)
        return response

    async def _assign_profile(self, person_id: str, profile_name: str) -> str:
        """Call gaze_node's `use_profile`, and return a description of the result."""
        response = None
        if self._use_profile_client.service_is_ready():
            request = UseProfile.Request(id=person_id, name=profile_name)
            future = self._use_profile_client.call_async(request)
            timeout_timer = self._node.create_timer(
                _USE_PROFILE_TIMEOUT_S, lambda: future.done() or future.set_result(None)
            )
            response = await future
            self._node.destroy_timer(timeout_timer)
        if response and response.success:
            return response.message
        cause = response.message if response else "gaze_node does not respond"
        return f"it is not in use: {cause}"
