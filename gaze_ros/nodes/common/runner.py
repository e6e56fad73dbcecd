"""The life cycle of a node process."""

from __future__ import annotations

from collections.abc import Callable
from threading import Event

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from gaze_ros.errors import InputError
from gaze_ros.nodes.common.signals import StopEvent, ignore_stop_signals

POLL_PERIOD_S = 0.1


def create_executor(node: Node) -> SingleThreadedExecutor:
    """Return a single-threaded executor that contains `node`."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    return executor


def spin(node: Node, stop: Event) -> None:
    """Run the callbacks of `node` until `stop` is set."""
    executor = create_executor(node)
    while not stop.is_set():
        executor.spin_once(POLL_PERIOD_S)


def run_node(
    name: str, create_node: Callable[[], Node], run: Callable[[Node, Event], None] = spin
) -> int:
    """Initialize rclpy, call `run` with the node and a stop event, and shut down.

    Returns the exit status: 0 after a stop signal or the return of `run`, and 1 after an InputError
    or OSError, which the logger `name` reports.
    """
    stop = StopEvent()
    node = None
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # A malformed argument or parameter file, named in the text.
        get_logger(name).fatal(str(error))
        return 1
    try:
        node = create_node()
        stop.finish_startup()
        if not stop.is_set():
            run(node, stop)
    except (InputError, OSError) as error:
        get_logger(name).fatal(str(error))
        return 1
    finally:
        # Under `ros2 launch`, Ctrl-C arrives twice: from the terminal, and then from launch.
        ignore_stop_signals()
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()
    return 0
