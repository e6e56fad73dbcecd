"""Subscription to a live camera's topics, and their assembly into frames."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from rclpy.node import Node

from gaze_ros.errors import InputError
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.camera_info import strip_stamp
from gaze_ros.io.messages.constants import CAMERA_INFO, IMAGE, TF_MESSAGE
from gaze_ros.io.messages.topic_names import COLOR, COLOR_INFO, DEPTH, DEPTH_INFO, TF, TF_STATIC
from gaze_ros.io.sources.assembler import AssemblerConfig, FrameAssembler
from gaze_ros.io.sources.frame import Frame
from gaze_ros.nodes.common.subscriptions import AdaptiveSubscription
from gaze_ros.nodes.gaze.diagnostics import Diagnostics
from gaze_ros.nodes.gaze.load_shedding import HeapTrimmer, LoadShedder

_MSGTYPE_BY_ROLE = {
    COLOR_INFO: CAMERA_INFO,
    DEPTH_INFO: CAMERA_INFO,
    TF: TF_MESSAGE,
    TF_STATIC: TF_MESSAGE,
    DEPTH: IMAGE,
    COLOR: IMAGE,
}
_POLLED_ROLES = (COLOR_INFO, DEPTH_INFO)
"""Camera info is only needed when an image arrives."""


class CameraSubscriber:
    """Calls `on_frame` for each frame. Call `refresh_subscriptions` a few times a second."""

    def __init__(
        self,
        node: Node,
        config: AssemblerConfig,
        diagnostics: Diagnostics,
        on_frame: Callable[[Frame], None],
    ) -> None:
        self._node = node
        self._diagnostics = diagnostics
        self._on_frame = on_frame
        self._assembler = FrameAssembler(config, {}, defer_depth=True)
        self._last_info_bodies: dict[str, bytes] = {}
        self._subscriptions: dict[str, AdaptiveSubscription] = {}
        self._load_shedder = LoadShedder()
        self._heap_trimmer = HeapTrimmer()
        self.refresh_subscriptions(config)

    def close(self) -> None:
        """Destroy all subscriptions."""
        for subscription in self._subscriptions.values():
            subscription.close()

    def diagnose_timeout(self, role: str) -> str:
        """Return the probable cause of missing messages for `role`, or an empty string."""
        subscription = self._subscriptions.get(role)
        return subscription.diagnose_timeout() if subscription else ""

    def refresh_subscriptions(self, config: AssemblerConfig) -> None:
        """Apply `config` and publisher changes, and process frames whose pairing timed out."""
        self._assembler.config = config
        unused_roles = {DEPTH, DEPTH_INFO} if config.depth_mode == "none" else set()
        if not self._assembler.needs_transform:
            unused_roles.add(TF)
        for role, msgtype in _MSGTYPE_BY_ROLE.items():
            if role in unused_roles:
                if role in self._subscriptions:
                    self._subscriptions.pop(role).close()
            elif role in self._subscriptions:
                self._subscriptions[role].refresh()
            else:
                callback = partial(self._on_message, role)
                self._subscriptions[role] = AdaptiveSubscription(
                    self._node, role, msgtype, callback, polled=role in _POLLED_ROLES
                )
        self._assembler.topics = {
            role: subscription.endpoint.topic for role, subscription in self._subscriptions.items()
        }
        self._process_ready_frames()
        self._heap_trimmer.trim_if_due()

    def _on_message(self, role: str, data: bytes) -> None:
        self._add_message(role, data)
        if role in (COLOR, DEPTH):
            self._process_ready_frames()

    def _add_message(self, role: str, data: bytes) -> None:
        endpoint = self._subscriptions[role].endpoint
        self._diagnostics.count_message(role)
        if role in _POLLED_ROLES and strip_stamp(data) == self._last_info_bodies.get(role):
            return
        try:
            message = serialization.deserialize(data, endpoint.msgtype)
        except InputError as error:
            self._diagnostics.count_invalid_message(endpoint.topic, error)
            return
        if role in _POLLED_ROLES:
            self._last_info_bodies[role] = strip_stamp(data)
        self._assembler.add_message(
            role, message, self._node.get_clock().now().nanoseconds, time.monotonic()
        )

    def _process_ready_frames(self) -> None:
        for role, subscription in self._subscriptions.items():
            for data in subscription.take_queued():
                self._add_message(role, data)
        pairs = self._assembler.pop_ready(time.monotonic())
        batch_size = self._load_shedder.get_batch_size()
        self._diagnostics.dropped_count += len(pairs[:-batch_size])
        self._diagnostics.out_of_order_count = self._assembler.synchronizer.out_of_order_count
        for pair in pairs[-batch_size:]:
            start_s = time.monotonic()
            try:
                frame = self._assembler.assemble_frame(pair)
                self._on_frame(frame)
            except InputError as error:
                self._diagnostics.count_invalid_message(self._assembler.topics[COLOR], error)
            else:
                self._diagnostics.invalid_depth_count = self._assembler.invalid_depth_count
            duration_s = time.monotonic() - start_s
            self._load_shedder.record_duration(duration_s)
            self._heap_trimmer.schedule_if_stalled(start_s, duration_s, len(pairs))
