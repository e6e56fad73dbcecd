"""The statistics and faults of gaze_node, for /diagnostics and the log."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from rclpy.node import Node

from gaze_ros.io.messages.serialization import Message, create_message
from gaze_ros.io.messages.topic_names import COLOR, COLOR_INFO, DEPTH
from gaze_ros.io.sources.frame import Frame
from gaze_ros.option_names import format_option
from gaze_ros.vision.face import Face

_TOPIC_TIMEOUT_S = 2.5
_LOG_THROTTLE_S = 30.0
_REPORTS_BEFORE_WARNING = 2
# The `level` values of diagnostic_msgs/DiagnosticStatus.
_LEVEL_OK = 0
_LEVEL_WARN = 1
_LEVEL_ERROR = 2
# The fault categories, which docs/troubleshooting.md lists.
_NO_IMAGES = "no images"
_BAD_MESSAGE = "skipping bad messages"
_NO_CAMERA = "guessing the field of view"
_NO_DEPTH = "working from colour alone"
_NO_OPTICAL_FRAME = "no optical frame"


@dataclass
class _Window:
    """The statistics since the last report."""

    start_s: float = field(default_factory=time.monotonic)
    message_counts: Counter[str] = field(default_factory=Counter)
    latencies_ms: list[float] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    faulty_frame_counts: Counter[str] = field(default_factory=Counter)


class Diagnostics:
    """Collects the statistics of gaze_node for /diagnostics."""

    def __init__(self, node: Node, detector_name: str) -> None:
        self.dropped_count = 0
        self.out_of_order_count = 0
        self.invalid_depth_count = 0
        self._node = node
        self._detector_name = detector_name
        self._frame_count = 0
        self._invalid_message_count = 0
        self._face_count = 0
        self._camera_frame = ""
        self._window = _Window()
        self._start_s = self._window.start_s
        self._last_received_s: dict[str, float] = {}
        self._faulty_report_counts: Counter[str] = Counter()
        self._last_warning_s: dict[str, float] = {}
        self._logged_estimator_warnings: set[str] = set()

    def count_message(self, role: str) -> None:
        """Record that a message arrived for the input `role`."""
        self._window.message_counts[role] += 1
        self._last_received_s[role] = time.monotonic()

    def count_invalid_message(self, topic: str, error: Exception) -> None:
        """Record that a message on `topic` was rejected with `error`."""
        self._invalid_message_count += 1
        self._window.faults[_BAD_MESSAGE] = f"{topic}: {error}"

    def count_frame(self, frame: Frame, faces: list[Face]) -> None:
        """Record the latency and face count of a processed `frame`."""
        window = self._window
        self._frame_count += 1
        self._face_count = len(faces)
        self._camera_frame = frame.frame_id
        window.latencies_ms.append(
            (self._node.get_clock().now().nanoseconds - frame.stamp_ns) / 1e6
        )
        depth_error = frame.depth_error
        if frame.depth is not None and faces and not any(face.depth_used for face in faces):
            depth_error = (
                "depth is missing at the faces or does not fit them; check their distance against "
                "the camera's range, and the depth's registration and units"
            )
        for category, fault in (
            (_NO_CAMERA, frame.camera_error),
            (_NO_DEPTH, depth_error),
            (_NO_OPTICAL_FRAME, frame.frame_id_error),
        ):
            if fault:
                window.faults[category] = fault
                window.faulty_frame_counts[category] += 1

    def create_status(
        self,
        diagnose_timeout: Callable[[str], str],
        is_depth_enabled: bool,
        estimator_warnings: dict[str, str],
    ) -> Message:
        """Return the DiagnosticStatus since the last call, and log new faults and recoveries.

        Args:
            diagnose_timeout: Returns the probable cause of missing messages for an input role.
            is_depth_enabled: False if `depth_mode` is `none`.
            estimator_warnings: Messages by cause. Each message is logged only once.
        """
        window = self._window
        self._window = _Window()
        faults = self._collect_faults(window, diagnose_timeout)
        self._log_faults(faults, bool(window.latencies_ms))
        if _NO_IMAGES not in faults:
            self._log_estimator_warnings(estimator_warnings)
            faults |= estimator_warnings
        duration_s = self._window.start_s - window.start_s
        depth_state = faults.get(_NO_DEPTH, "in use" if window.latencies_ms else "no frames")
        values = {
            "colour rate (Hz)": f"{window.message_counts[COLOR] / duration_s:.1f}",
            "depth rate (Hz)": f"{window.message_counts[DEPTH] / duration_s:.1f}",
            "result rate (Hz)": f"{len(window.latencies_ms) / duration_s:.1f}",
            "median delay (ms)": f"{median(window.latencies_ms):.1f}"
            if window.latencies_ms
            else "",
            "longest delay (ms)": f"{max(window.latencies_ms):.1f}" if window.latencies_ms else "",
            "frames": self._frame_count,
            "dropped frames": self.dropped_count + self.out_of_order_count,
            "bad messages": self._invalid_message_count + self.invalid_depth_count,
            "faces": self._face_count if window.latencies_ms else 0,
            "detector": self._detector_name,
            "depth": depth_state if is_depth_enabled else "off",
        }
        level = _LEVEL_WARN if faults else _LEVEL_OK
        is_error = _NO_IMAGES in faults or _NO_OPTICAL_FRAME in faults
        return create_message(
            "diagnostic_msgs/msg/DiagnosticStatus",
            level=_LEVEL_ERROR if is_error else level,
            name=f"{self._node.get_namespace().rstrip('/')}/{self._node.get_name()}"[1:],
            message="; ".join(f"{category}: {text}" for category, text in faults.items()) or "ok",
            hardware_id=self._camera_frame,
            values=[
                create_message("diagnostic_msgs/msg/KeyValue", key, str(value))
                for key, value in values.items()
            ],
        )

    def _collect_faults(
        self, window: _Window, diagnose_timeout: Callable[[str], str]
    ) -> dict[str, str]:
        def has_timed_out(role: str) -> bool:
            return (
                time.monotonic() - self._last_received_s.get(role, self._start_s) > _TOPIC_TIMEOUT_S
            )

        if has_timed_out(COLOR):
            return {_NO_IMAGES: diagnose_timeout(COLOR)}
        faults = {
            category: text
            for category, text in window.faults.items()
            if category == _BAD_MESSAGE
            or window.faulty_frame_counts[category] > len(window.latencies_ms) / 4
        }
        if _NO_CAMERA in faults and COLOR_INFO not in self._last_received_s:
            faults[_NO_CAMERA] = f"no CameraInfo: {diagnose_timeout(COLOR_INFO)}"
        if _NO_DEPTH in faults and not window.message_counts[DEPTH]:
            cause = diagnose_timeout(DEPTH)
            option = format_option("depth_mode", "none")
            faults[_NO_DEPTH] = f"{cause}. Without a depth camera, use {option}"
        return faults

    def _log_estimator_warnings(self, warnings: dict[str, str]) -> None:
        for cause, message in warnings.items():
            if message not in self._logged_estimator_warnings:
                self._logged_estimator_warnings.add(message)
                self._node.get_logger().warning(f"{cause}: {message}")

    def _log_faults(self, faults: dict[str, str], had_frames: bool) -> None:
        now_s = time.monotonic()
        logger = self._node.get_logger()
        for category, text in faults.items():
            self._faulty_report_counts[category] += 1
            # Topics do not start simultaneously, so only a persistent fault is logged.
            is_persistent = self._faulty_report_counts[category] >= _REPORTS_BEFORE_WARNING
            is_due = now_s - self._last_warning_s.get(category, -_LOG_THROTTLE_S) >= _LOG_THROTTLE_S
            if is_due and (is_persistent or category in (_NO_IMAGES, _BAD_MESSAGE)):
                self._last_warning_s[category] = now_s
                # rclpy rejects two severities from one call site.
                if category == _NO_OPTICAL_FRAME:
                    logger.error(f"{category}: {text}")
                else:
                    logger.warning(f"{category}: {text}")
        for category in set(self._faulty_report_counts) - set(faults) if had_frames else ():
            del self._faulty_report_counts[category]
            if category != _BAD_MESSAGE and self._last_warning_s.pop(category, None) is not None:
                logger.info(f"recovered from: {category}")
