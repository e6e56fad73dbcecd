"""fusion_node: fuses the gazes of several cameras into one estimate per person."""

from __future__ import annotations

import gc
import math
import time
from functools import partial
from importlib.util import find_spec

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from gaze_ros.errors import InputError
from gaze_ros.fusion.fuser import GazeFuser
from gaze_ros.fusion.synchronizer import CameraSynchronizer, ViewSet
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.fusion_messages import create_fused_gaze_array, create_observations
from gaze_ros.io.messages.gaze_messages import GAZE_ARRAY, create_gaze_transforms, register_types
from gaze_ros.io.messages.person_ids import PersonIdPool
from gaze_ros.io.messages.serialization import deserialize, get_stamp_ns
from gaze_ros.io.messages.topic_names import TF
from gaze_ros.io.messages.transforms import normalize_frame_id
from gaze_ros.msg import GazeArray
from gaze_ros.nodes.common.parameters import Parameters
from gaze_ros.nodes.common.publisher import MessagePublisher
from gaze_ros.nodes.common.runner import run_node
from gaze_ros.nodes.fusion.camera_poses import CameraPoses
from gaze_ros.nodes.fusion.diagnostics import FusionDiagnostics
from gaze_ros.nodes.fusion.parameters import FusionSettings, create_parameter_specs
from gaze_ros.units import NANOSECONDS_PER_SECOND

_POLL_PERIOD_S = 0.005
_HEARTBEAT_PERIOD_S = 0.2
_DIAGNOSTICS_PERIOD_S = 1.0
_INPUT_TIMEOUT_S = 2.5


class FusionNode(Node):
    """Subscribes to `<camera>/gazes` for each of `cameras`, and publishes `gazes` and TF."""

    def __init__(self) -> None:
        super().__init__("fusion_node")
        specs = create_parameter_specs(self.get_namespace())
        self._settings = Parameters(self, specs, FusionSettings)
        settings = self._settings.current
        self._validate_topics(settings.cameras)
        register_types()
        self._frame_id = normalize_frame_id(settings.frame_id)
        self._synchronizer = CameraSynchronizer()
        self._fuser = GazeFuser()
        self._id_pool = PersonIdPool(settings.id_prefix, settings.id_pool_size)
        self._camera_poses = CameraPoses(self)
        self._diagnostics = FusionDiagnostics(self, settings.cameras)
        self._gazes = MessagePublisher(self, GazeArray, "gazes", 10)
        self._tf = MessagePublisher(self, TFMessage, TF, 100)
        self._stamps_ns: dict[str, int] = {}
        self._is_calibrated: dict[str, bool] = {}
        self._output_time_s = -math.inf

        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._poll_timer = self.create_timer(_POLL_PERIOD_S, self._poll, clock=steady_clock)
        self._poll_timer.cancel()
        self.create_timer(
            _DIAGNOSTICS_PERIOD_S, self._diagnostics.publish_status, clock=steady_clock
        )
        self._tracked_faces = None
        if settings.ros4hri and find_spec("hri_msgs"):
            from gaze_ros.nodes.gaze.hri_tracked_faces import TrackedFaces

            self._tracked_faces = TrackedFaces(self, "/humans/faces/tracked")
            self.create_timer(_HEARTBEAT_PERIOD_S, self._send_heartbeat, clock=steady_clock)
        for camera in settings.cameras:
            callback = partial(self._on_gazes, camera)
            self.create_subscription(GazeArray, f"{camera}/gazes", callback, 5, raw=True)
        # A full garbage collection of the objects from startup would stall a frame.
        gc.freeze()

    def destroy_node(self) -> None:
        """Remove this node's faces from /humans/faces/tracked, then destroy the node."""
        # From Kilted on, rclpy also destroys a node whose constructor has raised.
        if tracked_faces := getattr(self, "_tracked_faces", None):
            tracked_faces.leave()
        super().destroy_node()

    def _validate_topics(self, cameras: list[str]) -> None:
        topics = [self.resolve_topic_name("gazes")]
        for camera in cameras:
            if (topic := self.resolve_topic_name(f"{camera}/gazes")) in topics:
                raise InputError(f"camera {camera!r} has the topic {topic}, which is already used")
            topics.append(topic)

    def _on_gazes(self, camera: str, data: bytes) -> None:
        settings = self._settings.current
        try:
            message = deserialize(data, GAZE_ARRAY)
            stamp_ns = get_stamp_ns(message)
            if stamp_ns < self._stamps_ns.get(camera, 0) - NANOSECONDS_PER_SECOND:
                self._camera_poses.clear()
            self._stamps_ns[camera] = stamp_ns
            camera_frame = normalize_frame_id(message.header.frame_id)
            pose = self._camera_poses.lookup_pose(
                self._get_output_frame(camera, camera_frame),
                camera_frame,
                stamp_ns,
                settings.tf_tolerance,
            )
        except InputError as error:
            self._diagnostics.count_frame(camera, str(error))
            return
        self._diagnostics.count_frame(camera)
        self._is_calibrated[camera] = message.calibrated
        observations = create_observations(camera, message, pose)
        self._synchronizer.max_age_s = settings.max_age
        now_s = time.monotonic()
        for view_set in self._synchronizer.add_frame(camera, stamp_ns, observations, now_s):
            self._publish_views(view_set)
        self._poll()

    def _get_output_frame(self, camera: str, camera_frame: str) -> str:
        """Return the output frame, which never changes: attention_node puts the robot there."""
        first_camera = self._settings.current.cameras[0]
        if not self._frame_id and camera == first_camera:
            self._frame_id = camera_frame
        if not self._frame_id:
            raise InputError(f"the output frame is unknown until {first_camera} runs; set frame_id")
        return self._frame_id

    def _poll(self) -> None:
        for view_set in self._synchronizer.poll(time.monotonic()):
            self._publish_views(view_set)
        if self._synchronizer.deadline_s == math.inf:
            self._poll_timer.cancel()
        else:
            self._poll_timer.reset()

    def _publish_views(self, view_set: ViewSet) -> None:
        stamp_ns, views = view_set
        gazes = self._fuser.fuse_views(stamp_ns / NANOSECONDS_PER_SECOND, views)
        self._output_time_s = time.monotonic()
        track_ids = [gaze.track_id for gaze in gazes]
        person_ids = self._id_pool.assign_ids(track_ids, self._output_time_s)
        is_calibrated = all(self._is_calibrated[camera] for camera in views)
        header = create_header(stamp_ns, self._frame_id)
        message = create_fused_gaze_array(header, gazes, person_ids, is_calibrated)
        self._gazes.publish(message)
        if gazes and self._settings.current.publish_tf:
            self._tf.publish(create_gaze_transforms(message))
        if self._tracked_faces:
            self._tracked_faces.update(person_ids)
        self._diagnostics.count_result(views)

    def _send_heartbeat(self) -> None:
        if self._tracked_faces:
            if time.monotonic() - self._output_time_s > _INPUT_TIMEOUT_S:
                self._tracked_faces.update([])
            self._tracked_faces.send_heartbeat()


def main() -> int:
    """Run the node and return its exit status."""
    return run_node("fusion_node", FusionNode)
