"""Node processes, and a probe node that publishes their inputs and collects their outputs."""

from __future__ import annotations

import itertools
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import rclpy
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from gaze_ros.io.messages import serialization
from gaze_ros.msg import GazeArray
from gaze_ros.nodes.common.subscriptions import MESSAGE_CLASSES, TopicEndpoint

TIMEOUT_S = 120.0
"""Spans several periods of gaze_node's 30 s log throttle, on a loaded machine."""

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

# A shell's background job ignores SIGINT, and `ros2 launch` would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

_harness_indices = itertools.count()


class Process:
    """A child process with captured output. An `environment` value of None unsets a variable."""

    def __init__(self, command: list[str], **environment: str | None) -> None:
        variables = {
            name: value for name, value in (os.environ | environment).items() if value is not None
        }
        self._output = TemporaryFile("ab+")  # noqa: SIM115
        self.popen = subprocess.Popen(
            command,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            env=variables,
            start_new_session=True,
        )

    @property
    def log(self) -> str:
        return os.pread(self._output.fileno(), 2**24, 0).decode(errors="replace")

    def interrupt(self) -> int:
        """Send SIGINT and return the exit status."""
        self.popen.send_signal(signal.SIGINT)
        return self.wait_for_exit()

    def wait_for_exit(self) -> int:
        """Return the exit status. After a timeout, the process and its children are killed."""
        try:
            return self.popen.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired:
            os.killpg(self.popen.pid, signal.SIGKILL)
            raise


class NodeHarness:
    """Runs nodes in a unique namespace. Topics in `publish` and `start` are relative to it."""

    def __init__(self) -> None:
        self.namespace = f"/harness{os.getpid()}_{next(_harness_indices)}"
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self.node = rclpy.create_node("probe", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.processes: list[Process] = []
        self.reliable = True
        self._publishers: dict[str, Any] = {}
        self.gazes: list[GazeArray] = self.collect(GazeArray, "gazes")
        self._diagnostics = self.collect(DiagnosticArray, "diagnostics")

    def close(self) -> None:
        # Signal all first, so that they shut down concurrently.
        for process in self.processes:
            process.popen.send_signal(signal.SIGINT)
        with ExitStack() as stack:
            stack.callback(rclpy.shutdown, context=self._context)
            stack.callback(self.node.destroy_node)
            stack.callback(self._executor.shutdown)
            for process in self.processes:
                stack.callback(process.wait_for_exit)

    def start(
        self,
        executable: str = "gaze_node",
        remappings: Iterable[tuple[str, str]] = (),
        namespace: str = "",
        environment: dict[str, str | None] | None = None,
        **parameters: object,
    ) -> Process:
        command = [str(Path(get_package_prefix("gaze_ros"), "lib", "gaze_ros", executable))]
        command += ["--ros-args", "-r", f"__ns:={self.namespace}{namespace}"]
        global_remappings = [
            (name, name) for name in ("/tf", "/tf_static", "/diagnostics", "/clock")
        ]
        for name, topic in (*remappings, *global_remappings):
            command += ["-r", f"{name}:={self.namespace}{topic}"]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={value}"]
        return self.run([sys.executable, *command], **(environment or {}))

    def run(self, command: list[str], **environment: str | None) -> Process:
        self.processes.append(Process(command, **environment))
        return self.processes[-1]

    def collect(self, message_class: type, topic: str, raw: bool = False) -> list:
        received: list = []
        self.node.create_subscription(message_class, topic, received.append, 200, raw=raw)
        return received

    def get_publisher(self, topic: str, msgtype: str) -> Any:
        if topic not in self._publishers:
            qos = TopicEndpoint(topic, msgtype, self.reliable, latched=topic == "/tf_static").qos
            name = self.namespace + topic
            self._publishers[topic] = self.node.create_publisher(
                MESSAGE_CLASSES[msgtype], name, qos
            )
        return self._publishers[topic]

    def publish(self, messages_by_topic: dict[str, serialization.Message]) -> None:
        # Serialize first: a delay between color and depth counts toward the node's pairing timeout.
        payloads = [
            (self.get_publisher(topic, message.__msgtype__), serialization.serialize(message))
            for topic, message in messages_by_topic.items()
        ]
        for publisher, payload in payloads:
            publisher.publish(payload)

    def connect(self, messages_by_topic: dict[str, serialization.Message]) -> None:
        """Advertise the topics in `messages_by_topic`; wait for discovery in both directions."""
        publishers = [
            self.get_publisher(topic, message.__msgtype__)
            for topic, message in messages_by_topic.items()
        ]
        self.wait_until(lambda: all(publisher.get_subscription_count() for publisher in publishers))
        self._diagnostics.clear()
        self.wait_until(lambda: self._diagnostics)

    def destroy_publishers(self) -> None:
        while self._publishers:
            self.node.destroy_publisher(self._publishers.popitem()[1])

    def spin(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while True:
            self._executor.spin_once(max(deadline - time.monotonic(), 0))
            if time.monotonic() >= deadline:
                return

    def wait_until(
        self, condition: Callable[[], Any], on_poll: Callable[[], Any] | None = None
    ) -> Any:
        deadline = time.monotonic() + TIMEOUT_S
        while not (result := condition()):
            if time.monotonic() > deadline:
                logs = "\n".join(process.log for process in self.processes)
                raise TimeoutError(
                    f"condition not met within {TIMEOUT_S} s; process output:\n{logs}"
                )
            if on_poll:
                on_poll()
            self._executor.spin_once(0.02)
        return result

    def get_result(self, messages_by_topic: dict[str, serialization.Message]) -> GazeArray:
        count = len(self.gazes)
        self.publish(messages_by_topic)
        return self.wait_until(lambda: self.gazes[count:])[0]

    def get_status(self) -> dict[str, Any]:
        """Return the values, level and message of the latest diagnostics; wait for the first."""
        status = self.wait_until(lambda: self._diagnostics)[-1].status[0]
        del self._diagnostics[:-1]
        values = {entry.key: entry.value for entry in status.values}
        return values | {"level": status.level, "message": status.message}

    def call(self, service_class: Any, name: str, /, **request: object) -> Any:
        client = self.node.create_client(service_class, name)
        self.wait_until(client.service_is_ready)
        future = client.call_async(service_class.Request(**request))
        self.wait_until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def set_parameter(self, name: str, value: object, node: str = "gaze_node") -> Any:
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]
