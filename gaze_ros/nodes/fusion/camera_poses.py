"""TF lookups of the cameras' poses in the output frame."""

from __future__ import annotations

from rclpy.node import Node
from rclpy.time import Time

from gaze_ros.errors import InputError
from gaze_ros.io.messages.fusion_messages import CameraPose, get_quaternion
from gaze_ros.io.messages.serialization import get_stamp_ns
from gaze_ros.io.messages.transforms import get_xyz
from gaze_ros.units import NANOSECONDS_PER_SECOND

try:
    import tf2_ros
except ImportError:
    tf2_ros = None


class CameraPoses:
    """Listens to TF on `node`."""

    def __init__(self, node: Node) -> None:
        if tf2_ros:
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)

    def clear(self) -> None:
        """Delete the non-static transforms, after a backward jump in time."""
        if tf2_ros:
            self._buffer.clear()

    def lookup_pose(
        self, output_frame: str, camera_frame: str, stamp_ns: int, tolerance_s: float
    ) -> CameraPose:
        """Return the pose at `stamp_ns`, or else the latest one if it is within `tolerance_s`.

        Raises InputError if there is none.
        """
        if camera_frame == output_frame:
            return CameraPose()
        description = f"no transform from {camera_frame!r} to {output_frame!r}"
        if tf2_ros is None:
            raise InputError(f"{description}: tf2_ros is not installed")
        frames = (output_frame, camera_frame)
        try:
            stamped = self._buffer.lookup_transform(*frames, Time())
            latest_ns = get_stamp_ns(stamped)
            # A static chain has the stamp 0.
            if latest_ns and not 0 <= stamp_ns - latest_ns <= tolerance_s * NANOSECONDS_PER_SECOND:
                stamped = self._buffer.lookup_transform(*frames, Time(nanoseconds=stamp_ns))
        except tf2_ros.TransformException as error:
            raise InputError(f"{description}: {error}") from error
        transform = stamped.transform
        return CameraPose(get_xyz(transform.translation), get_quaternion(transform.rotation))
