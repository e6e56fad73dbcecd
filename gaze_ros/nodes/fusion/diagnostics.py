"""The diagnostic status of fusion_node."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header


class FusionDiagnostics:
    """Counts frames, and reports each of `cameras` that does not contribute to the output."""

    def __init__(self, node: Node, cameras: Sequence[str]) -> None:
        self._node = node
        self._cameras = cameras
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged_cameras: Collection[str] = ()
        self._start_window()

    def count_frame(self, camera: str, error_message: str = "") -> None:
        """Count an input frame, which was rejected if there is an `error_message`."""
        self._frame_counts[camera] += 1
        if error_message:
            self._error_messages[camera] = error_message

    def count_result(self, cameras: Collection[str]) -> None:
        """Count an output to which `cameras` contributed."""
        self._result_count += 1
        self._fused_cameras.update(cameras)

    def publish_status(self) -> None:
        """Publish the status since the last call, and log the faults that are new."""
        faults = {
            camera: f"{camera}: {self._diagnose_camera(camera)}"
            for camera in self._cameras
            if camera not in self._fused_cameras
        }
        for camera, fault in faults.items():
            if camera not in self._logged_cameras and self._frame_counts:
                self._node.get_logger().warning(fault)
        self._logged_cameras = faults if self._frame_counts else ()
        duration_s = time.monotonic() - self._window_start_s
        counts = {"result": self._result_count}
        counts |= {f"{camera} input": self._frame_counts[camera] for camera in self._cameras}
        level = DiagnosticStatus.WARN if faults else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=level if self._result_count else DiagnosticStatus.ERROR,
            name=f"{self._node.get_namespace()}/{self._node.get_name()}".lstrip("/"),
            message="; ".join(faults.values()) or "ok",
            values=[
                KeyValue(key=f"{name} rate (Hz)", value=f"{count / duration_s:.1f}")
                for name, count in counts.items()
            ],
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=[status]))
        self._start_window()

    def _diagnose_camera(self, camera: str) -> str:
        if not self._frame_counts[camera]:
            return f"no messages on {self._node.resolve_topic_name(f'{camera}/gazes')}"
        return self._error_messages.get(
            camera, "its stamps lag by more than max_age; synchronize the cameras' clocks"
        )

    def _start_window(self) -> None:
        self._window_start_s = time.monotonic()
        self._frame_counts: Counter[str] = Counter()
        self._error_messages: dict[str, str] = {}
        self._fused_cameras: set[str] = set()
        self._result_count = 0
