"""attention_node: assigns each person's gaze to a target, and publishes attention events."""

from __future__ import annotations

import gc
import time
from collections import deque
from pathlib import Path

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from gaze_ros.attention.scene import Scene
from gaze_ros.attention.targets import MAX_TARGETS, Target
from gaze_ros.attention.tracker import AttentionTracker, warm_up
from gaze_ros.errors import InputError
from gaze_ros.io.messages.serialization import get_stamp_ns
from gaze_ros.io.target_files import parse_targets, read_targets
from gaze_ros.msg import GazeArray
from gaze_ros.nodes.attention.calibration_service import CalibrationService
from gaze_ros.nodes.attention.gaze_rays import create_gaze_rays
from gaze_ros.nodes.attention.object_subscriber import ObjectSubscriber
from gaze_ros.nodes.attention.parameters import ATTENTION_SPECS, AttentionSettings
from gaze_ros.nodes.attention.publishers import AttentionPublishers
from gaze_ros.nodes.attention.target_poses import TargetPoses, TransformLookup
from gaze_ros.nodes.common.parameters import Parameters
from gaze_ros.nodes.common.runner import run_node
from gaze_ros.nodes.common.services import create_command_service
from gaze_ros.srv import AddTargets, RemoveTargets
from gaze_ros.units import NANOSECONDS_PER_SECOND
from gaze_ros.vision.config import MAX_FACES

_TF_RETRY_PERIOD_S = 0.005
_INPUT_TIMEOUT_S = 2.0
_LOG_THROTTLE_S = 10.0


class AttentionNode(Node):
    """Publishes the target of each person's gaze, and attention events."""

    def __init__(self) -> None:
        super().__init__("attention_node")
        self._settings = Parameters(self, ATTENTION_SPECS, AttentionSettings)
        settings = self._settings.current
        self._target_poses = TargetPoses(self, lambda: self._settings.current)
        self._objects = ObjectSubscriber(
            self, self._target_poses, lambda: self._settings.current.object_timeout
        )
        self._tracker = AttentionTracker(Scene({}))
        self._set_declared_targets(
            read_targets(Path(settings.targets).expanduser()) if settings.targets else {}
        )
        warm_up()
        self._outputs = AttentionPublishers(self, settings.ros4hri)
        # A full garbage collection of the objects from startup would stall a frame.
        gc.freeze()
        self._calibration = CalibrationService(self, lambda: self._tracker.scene)
        create_command_service(self, AddTargets, "add_targets", self._add_targets)
        create_command_service(self, RemoveTargets, "remove_targets", self._remove_targets)

        self._pending_gazes: deque[tuple[float, GazeArray]] = deque()
        """The messages that wait for TF, each with its monotonic receive time."""
        self._has_received_gazes = False
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._retry_timer = self.create_timer(
            _TF_RETRY_PERIOD_S, self._process_pending_gazes, clock=steady_clock
        )
        self._retry_timer.cancel()
        self.create_timer(_INPUT_TIMEOUT_S, self._check_input_timeout)
        self.create_subscription(GazeArray, "gazes", self._on_gazes, 10)

    def _create_scene(self, declared_targets: dict[str, Target]) -> Scene:
        """Return a scene of `declared_targets`, and as many of the other objects as fit."""
        objects = [
            item for item in self._objects.targets.items() if item[0] not in declared_targets
        ]
        if (excess_count := len(objects) + len(declared_targets) - MAX_TARGETS) > 0 and objects:
            self.get_logger().warning(
                f"ignoring {excess_count} objects: the limit is {MAX_TARGETS} targets",
                throttle_duration_sec=_LOG_THROTTLE_S,
            )
            objects = objects[excess_count:]
        return Scene(declared_targets | dict(objects), self._settings.current.robot_radius)

    def _set_declared_targets(self, targets: dict[str, Target]) -> str:
        self._tracker.scene = self._create_scene(targets)
        self._declared_targets = targets
        if self._tracker.scene.frames:
            self._target_poses.subscribe()
        return f"the targets are now: {', '.join(targets) or 'none'}"

    def _add_targets(self, request: AddTargets.Request) -> str:
        if not (targets := parse_targets(request.yaml)):
            raise InputError("yaml contains no target")
        return self._set_declared_targets(self._declared_targets | targets)

    def _remove_targets(self, request: RemoveTargets.Request) -> str:
        targets = self._declared_targets
        if unknown_names := [name for name in request.names if name not in targets]:
            names = ", ".join(targets) or "none"
            raise InputError(f"there is no target {unknown_names[0]!r}; the targets are: {names}")
        return self._set_declared_targets(
            {name: target for name, target in targets.items() if name not in request.names}
        )

    def _on_gazes(self, message: GazeArray) -> None:
        self._has_received_gazes = True
        self._pending_gazes.append((time.monotonic(), message))
        self._process_pending_gazes()

    def _process_pending_gazes(self) -> None:
        settings = self._settings.current
        while self._pending_gazes:
            receive_time_s, message = self._pending_gazes[0]
            if self._objects.update(get_stamp_ns(message) / NANOSECONDS_PER_SECOND):
                self._tracker.scene = self._create_scene(self._declared_targets)
            lookup = self._target_poses.lookup_poses(self._tracker.scene.frames, message.header)
            if lookup.is_early and time.monotonic() - receive_time_s < settings.tf_wait:
                self._retry_timer.reset()
                return
            self._pending_gazes.popleft()
            self._process_gazes(message, lookup)
        self._retry_timer.cancel()

    def _process_gazes(self, message: GazeArray, lookup: TransformLookup) -> None:
        settings = self._settings.current
        stamp_s = get_stamp_ns(message) / NANOSECONDS_PER_SECOND
        self._tracker.eye_contact_threshold = settings.eye_contact_threshold
        gaze_rays = create_gaze_rays(message)[:MAX_FACES]
        attentions, events = self._tracker.update(stamp_s, gaze_rays, lookup.poses)

        unplaced = self._report_unplaced_targets(lookup.errors)
        self._outputs.publish_attention(message.header, attentions, unplaced, settings.publish_tf)
        self._outputs.publish_events(events + self._calibration.update(stamp_s, message.gazes))
        prompt = self._calibration.prompted_target
        self._outputs.publish_markers(
            message.header, stamp_s, self._tracker.scene, attentions, prompt
        )

    def _report_unplaced_targets(self, error_by_frame: dict[str, str]) -> list[str]:
        """Return the names of the targets without a pose, and log the first for each error."""
        if not (error_by_frame or self._objects.errors):
            return []
        error_by_name = self._objects.errors | {
            name: error_by_frame[target.frame]
            for name, target in self._tracker.scene.targets.items()
            if target.frame in error_by_frame
        }
        name_by_error = {error: name for name, error in reversed(error_by_name.items())}
        lines = (f"target {name!r} is left out: {error}" for error, name in name_by_error.items())
        self.get_logger().error("\n".join(lines), throttle_duration_sec=_LOG_THROTTLE_S)
        return list(error_by_name)

    def _check_input_timeout(self) -> None:
        if not self._has_received_gazes:
            self._outputs.publish_events(self._tracker.reset() + self._calibration.interrupt())
        self._has_received_gazes = False


def main() -> int:
    """Run the node and return its exit status."""
    return run_node("attention_node", AttentionNode)
