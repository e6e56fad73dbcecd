"""record_node: shows targets on the screen, and records a camera with ground truth."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from rclpy.node import Node

from gaze_ros.errors import InputError
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.constants import CAMERA_INFO, IMAGE, TF_MESSAGE
from gaze_ros.io.messages.topic_names import COLOR, COLOR_INFO, DEPTH, DEPTH_INFO, TF, TF_STATIC
from gaze_ros.nodes.common.parameter_specs import RECORD_SPECS, SCREEN_SPECS
from gaze_ros.nodes.common.parameters import Parameters
from gaze_ros.nodes.common.runner import create_executor, run_node
from gaze_ros.nodes.common.signals import allow_empty_output
from gaze_ros.nodes.common.subscriptions import AdaptiveSubscription
from gaze_ros.recording.screen import Screen
from gaze_ros.recording.session import RecordingSession, open_recording_session

_ROLES_BY_MSGTYPE = {
    CAMERA_INFO: (COLOR_INFO, DEPTH_INFO),
    TF_MESSAGE: (TF, TF_STATIC),
    IMAGE: (DEPTH, COLOR),
}
_REFRESH_PERIOD_S = 0.2
_IMAGE_TIMEOUT_S = 5.0


class RecordSettings(NamedTuple):
    """The parameter values of record_node."""

    output_path: Path
    screen: Screen
    target_duration_s: float

    @classmethod
    def from_values(cls, **values: Any) -> RecordSettings:
        """Validate the parameter `values` and return them as settings."""
        if missing := [name for name, value in values.items() if str(value) in ("", "nan")]:
            raise InputError(f"set the parameters {', '.join(missing)}")
        screen = Screen(*(values[name] for name in SCREEN_SPECS))
        return cls(Path(values["out"]).expanduser(), screen, values["seconds"])


class RecordNode(Node):
    """Records camera topics and ground truth to a bag."""

    def __init__(self) -> None:
        super().__init__("record_node")
        self._settings = Parameters(self, RECORD_SPECS, RecordSettings.from_values).current
        self._subscription_by_role: dict[str, AdaptiveSubscription] = {}
        self._last_image_s = time.monotonic()
        self._has_ground_truth = False

    def record(self, stop: Event) -> None:
        """Record until the session ends or `stop` is set."""
        with allow_empty_output(stop, lambda: not self._has_ground_truth):
            self._record_bag(stop)

    def _record_bag(self, stop: Event) -> None:
        executor = create_executor(self)
        with open_recording_session(*self._settings) as session:
            for msgtype, roles in _ROLES_BY_MSGTYPE.items():
                for role in roles:
                    callback = partial(self._on_message, session, role)
                    self._subscription_by_role[role] = AdaptiveSubscription(
                        self, role, msgtype, callback
                    )
            self.create_timer(_REFRESH_PERIOD_S, partial(self._refresh_inputs, session, stop))
            while not (session.finished or stop.is_set()):
                executor.spin_once(_REFRESH_PERIOD_S)
        self.get_logger().info(
            f"saved {self._settings.output_path}, "
            f"with truth for {session.labelled_frame_count} frames"
        )

    def _refresh_inputs(self, session: RecordingSession, stop: Event) -> None:
        session.wait()
        for subscription in self._subscription_by_role.values():
            subscription.refresh()
        if time.monotonic() - self._last_image_s > _IMAGE_TIMEOUT_S:
            self.get_logger().warning(self._subscription_by_role[COLOR].diagnose_timeout())
            self._last_image_s = time.monotonic()
            if session.started:
                stop.set()

    def _on_message(self, session: RecordingSession, role: str, data: bytes) -> None:
        endpoint = self._subscription_by_role[role].endpoint
        time_ns = self.get_clock().now().nanoseconds
        try:
            message = serialization.deserialize(data, endpoint.msgtype)
        except InputError as error:
            self.get_logger().warning(f"skipped a message on {endpoint.topic}: {error}", once=True)
            return
        session.bag.write(role if role in (TF, TF_STATIC) else endpoint.topic, message, time_ns)
        if role == COLOR:
            self._last_image_s = time.monotonic()
            session.on_frame(message.header, time_ns, self._last_image_s)
            if session.labelled_frame_count:
                self._has_ground_truth = True
                self.get_logger().info("recording targets", once=True)


def main() -> int:
    """Run the node and return its exit status."""
    return run_node("record_node", RecordNode, RecordNode.record)
