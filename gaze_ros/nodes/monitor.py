"""monitor: shows people, targets, events, rates and warnings in the terminal."""

from __future__ import annotations

import time
from collections.abc import Callable
from threading import Event

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rich.console import Console
from rich.live import Live

from gaze_ros.io.messages.serialization import Message
from gaze_ros.msg import AttentionArray, AttentionEvent, GazeArray
from gaze_ros.nodes.common.runner import create_executor, run_node
from gaze_ros.outputs.monitor_view import MonitorView

_TERMINAL_PERIOD_S = 0.25
_PIPE_PERIOD_S = 1.0
_QOS = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
"""A reliable subscription behind a stalled terminal could block the publishers."""


class MonitorNode(Node):
    """Passes the outputs of the nodes in its namespace to `view`."""

    def __init__(self) -> None:
        super().__init__("gaze_monitor")
        self.view = MonitorView(self.resolve_topic_name("gazes"))
        self._subscribe(GazeArray, "gazes", self.view.add_gazes)
        self._subscribe(AttentionArray, "attention", self.view.add_attention)
        self._subscribe(AttentionEvent, "attention_events", self.view.add_event)
        self._subscribe(DiagnosticArray, "/diagnostics", self.view.add_diagnostics)

    def _subscribe(
        self, message_class: type, topic: str, callback: Callable[[Message, float], None]
    ) -> None:
        self.create_subscription(
            message_class, topic, lambda message: callback(message, time.monotonic()), _QOS
        )


def _run_monitor(node: MonitorNode, stop: Event) -> None:
    """Redraw the view in a terminal, or else print it periodically, until `stop` is set."""
    executor = create_executor(node)
    console = Console()
    period_s = _TERMINAL_PERIOD_S if console.is_terminal else _PIPE_PERIOD_S
    with Live(console=console, auto_refresh=False, screen=console.is_terminal) as live:
        while not stop.is_set():
            deadline_s = time.monotonic() + period_s
            while (timeout_s := deadline_s - time.monotonic()) > 0:
                executor.spin_once(timeout_s)
            if console.is_terminal:
                live.update(node.view.render(time.monotonic()), refresh=True)
            else:
                console.print(node.view.render(time.monotonic()), "")


def main() -> int:
    """Run the monitor and return its exit status."""
    return run_node("gaze_monitor", MonitorNode, _run_monitor)
