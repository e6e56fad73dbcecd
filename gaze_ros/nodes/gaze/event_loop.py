"""An event loop that delivers raw messages without an iteration of rclpy's executor.

The executor rebuilds a wait set of all entities and creates a task for every message, which costs
about as much CPU time as tracking a face.
"""

from __future__ import annotations

from threading import Event

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription

from gaze_ros.nodes.common.runner import POLL_PERIOD_S, create_executor
from gaze_ros.nodes.common.subscriptions import take_raw_message
from gaze_ros.units import NANOSECONDS_PER_SECOND

_TIMEOUT_NS = round(POLL_PERIOD_S * NANOSECONDS_PER_SECOND)


class _WaitSet:
    """Waits on the subscriptions, timers and services that a node has at construction."""

    def __init__(self, node: Node) -> None:
        self._subscriptions = [
            subscription
            for subscription in node.subscriptions
            if subscription.callback_group.can_execute(subscription)
        ]
        self._timers = [timer.handle for timer in node.timers]
        self._services = [service.handle for service in node.services]
        self._handle = rclpy_implementation.WaitSet(
            len(self._subscriptions),
            0,
            len(self._timers),
            0,
            len(self._services),
            0,
            node.context.handle,
        )

    def wait(self) -> tuple[list[Subscription], bool]:
        """Return the ready raw subscriptions, and whether the executor must run."""
        handle = self._handle
        handle.clear_entities()
        for subscription in self._subscriptions:
            handle.add_subscription(subscription.handle)
        for timer in self._timers:
            handle.add_timer(timer)
        for service in self._services:
            handle.add_service(service)
        handle.wait(_TIMEOUT_NS)
        ready_pointers = handle.get_ready_entities("subscription")
        raw_subscriptions = [
            subscription
            for subscription in self._subscriptions
            if subscription.raw and subscription.handle.pointer in ready_pointers
        ]
        needs_executor = (
            not raw_subscriptions
            or len(raw_subscriptions) < len(ready_pointers)
            or bool(handle.get_ready_entities("timer") or handle.get_ready_entities("service"))
        )
        return raw_subscriptions, needs_executor


def spin_with_direct_delivery(node: Node, stop: Event) -> None:
    """Run the callbacks of `node` until `stop` is set.

    The callback of a raw subscription must not create or destroy a subscription, timer or service.
    """
    executor = create_executor(node)
    wait_set = _WaitSet(node)
    while not stop.is_set():
        subscriptions, needs_executor = wait_set.wait()
        for subscription in subscriptions:
            if (data := take_raw_message(subscription)) is not None:
                subscription.callback(data)
                del data  # Otherwise the image would stay allocated while the next one is taken.
        if needs_executor:
            executor.spin_once(0)
            wait_set = _WaitSet(node)
