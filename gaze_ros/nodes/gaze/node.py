"""gaze_node: estimates the gaze of each person from a camera's topics."""

from __future__ import annotations

import gc
from collections.abc import Callable
from dataclasses import replace

import cv2
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from gaze_ros.allocator import retain_free_memory
from gaze_ros.calibration import profile
from gaze_ros.errors import InputError
from gaze_ros.io.codecs import png_rows
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.sources.depth_alignment import apply_depth_scale
from gaze_ros.io.sources.frame import Frame
from gaze_ros.nodes.common.parameters import Parameters
from gaze_ros.nodes.common.publisher import MessagePublisher
from gaze_ros.nodes.common.runner import run_node
from gaze_ros.nodes.gaze.camera_subscriber import CameraSubscriber
from gaze_ros.nodes.gaze.diagnostics import Diagnostics
from gaze_ros.nodes.gaze.event_loop import spin_with_direct_delivery
from gaze_ros.nodes.gaze.parameters import GazeSettings, create_parameter_specs
from gaze_ros.nodes.gaze.publishers import GazePublishers
from gaze_ros.vision.estimator import GazeEstimator
from gaze_ros.vision.face import Face

_REFRESH_PERIOD_S = 0.2
_DIAGNOSTICS_PERIOD_S = 1.0


class GazeNode(LifecycleNode):
    """A lifecycle node that loads the model when configured, and subscribes while active."""

    def __init__(self) -> None:
        super().__init__("gaze_node")
        specs = create_parameter_specs(self.get_namespace())
        self._settings = Parameters(self, specs, GazeSettings.from_values)
        self._gaze_publishers = GazePublishers(self, self._settings.current)
        self._diagnostics_publisher = MessagePublisher(self, DiagnosticArray, "/diagnostics", 10)
        self._subscriber: CameraSubscriber | None = None
        transitions = (self.trigger_configure, self.trigger_activate)
        for transition in transitions if self._settings.current.autostart else ():
            if transition() != TransitionCallbackReturn.SUCCESS:
                raise InputError("gaze_node cannot start; the cause is above")

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Load the estimator."""
        return self._run_transition(self._load_estimator)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Subscribe to the camera topics."""
        return self._run_transition(self._subscribe)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Unsubscribe from the camera topics."""
        if self._subscriber is not None:
            self._subscriber.close()
            self._subscriber = None
            self._gaze_publishers.clear_tracked_faces()
            for timer in self._active_timers:
                self.destroy_timer(timer)
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Release the estimator and clear the model id."""
        del self._estimator
        self._gaze_publishers.set_model("", self._settings.current)
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Deactivate the node."""
        return self.on_deactivate(state)

    def destroy_node(self) -> None:
        """Remove this node's faces from /humans/faces/tracked, then destroy the node."""
        # From Kilted on, rclpy also destroys a node whose constructor has raised.
        if hasattr(self, "_gaze_publishers"):
            self._gaze_publishers.clear_tracked_faces()
        super().destroy_node()

    def _run_transition(self, transition: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            transition()
        except Exception as error:  # rclpy would discard it without logging it.
            self.get_logger().error(str(error) if isinstance(error, InputError) else repr(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _load_estimator(self) -> None:
        self._estimator = GazeEstimator(self._settings.current.estimator)
        self._gaze_publishers.set_model(self._estimator.model_id, self._settings.current)
        self._estimator.warm_up()
        profile.warm_up()
        png_rows.warm_up()
        serialization.get_type_store()  # Images would queue while it loads.
        # A full garbage collection of the objects from startup would stall a frame.
        gc.freeze()
        self.get_logger().info(f"finding faces with {self._estimator.detector_name}")

    def _subscribe(self) -> None:
        self._estimator.reset()
        self._diagnostics = Diagnostics(self, self._estimator.detector_name)
        self._subscriber = CameraSubscriber(
            self, self._settings.current.assembler, self._diagnostics, self._on_frame
        )
        # Input timeouts must also be reported while simulated time is paused.
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._active_timers = [
            self.create_timer(_REFRESH_PERIOD_S, self._refresh_connections, clock=steady_clock),
            self.create_timer(_DIAGNOSTICS_PERIOD_S, self._publish_diagnostics, clock=steady_clock),
        ]

    def _on_frame(self, frame: Frame) -> None:
        settings = self._settings.current
        if settings.frame_id:
            frame = replace(frame, frame_id=settings.frame_id, frame_id_error="")
        if self._estimator.config is not settings.estimator:
            self._estimator.config = settings.estimator

        def publish_faces(faces: list[Face]) -> None:
            scaled_frame = apply_depth_scale(frame, self._estimator.depth_scale)
            self._gaze_publishers.publish(scaled_frame, faces, settings)
            self._diagnostics.count_frame(frame, faces)

        self._estimator.track(frame.image, frame.depth, frame.camera, frame.stamp, publish_faces)

    def _refresh_connections(self) -> None:
        self._gaze_publishers.refresh_connections()
        if self._subscriber is not None:
            self._subscriber.refresh_subscriptions(self._settings.current.assembler)

    def _publish_diagnostics(self) -> None:
        if self._subscriber is not None:
            is_depth_enabled = self._settings.current.assembler.depth_mode != "none"
            warnings = self._estimator.get_warnings()
            status = self._diagnostics.create_status(
                self._subscriber.diagnose_timeout, is_depth_enabled, warnings
            )
            header = create_header(self.get_clock().now().nanoseconds, "")
            self._diagnostics_publisher.publish(
                serialization.create_message(
                    "diagnostic_msgs/msg/DiagnosticArray", header, [status]
                )
            )


def main() -> int:
    """Run the node and return its exit status."""
    # At these sizes OpenCV's thread pool costs more CPU than it saves time.
    cv2.setNumThreads(1)
    retain_free_memory()
    return run_node("gaze_node", GazeNode, spin_with_direct_delivery)
