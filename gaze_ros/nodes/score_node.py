"""score_node: scores the accuracy, drops and latency of gaze_node while a bag plays."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from threading import Event
from typing import Any

from rclpy.node import Node

from gaze_ros.errors import InputError
from gaze_ros.evaluation.config import READY_LOG_MESSAGE, ScoringConfig
from gaze_ros.evaluation.job import parse_ground_truth_argument, score_run
from gaze_ros.evaluation.job_config import Job
from gaze_ros.evaluation.replay import ReplayCollector
from gaze_ros.evaluation.report.output_directory import (
    REPORT_FILE,
    save_evaluation,
    validate_output_directory,
)
from gaze_ros.evaluation.summary import format_summary
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.constants import IMAGE
from gaze_ros.io.messages.topic_names import COLOR, TRANSPORTS
from gaze_ros.io.sources.dispatch import SourceOptions
from gaze_ros.msg import GazeArray
from gaze_ros.nodes.common.parameter_specs import SCORE_SPECS
from gaze_ros.nodes.common.parameters import Parameters
from gaze_ros.nodes.common.runner import create_executor, run_node
from gaze_ros.nodes.common.signals import allow_empty_output
from gaze_ros.nodes.common.subscriptions import AdaptiveSubscription

_POLL_PERIOD_S = 0.05
_LAST_RESULT_TIMEOUT_S = 2.0
_QUEUE_DEPTH = 1000


def _create_job(**values: Any) -> tuple[Job, Path]:
    """Return the evaluation job and its output directory for the parameter `values`."""
    if not (values["bag"] and values["out"]):
        raise InputError("set the parameters bag and out")
    job = Job(
        Path(values["bag"]).expanduser().absolute(),
        parse_ground_truth_argument(values["truth"]) if values["truth"] else None,
        source=SourceOptions(rgb=values["rgb_topic"] or None),
        scoring=ScoringConfig(values["offset"], values["between_rows"], values["face"] or None),
    )
    return job, Path(values["out"]).expanduser()


class ScoreNode(Node):
    """Scores the gazes of a replayed bag against its ground truth."""

    def __init__(self) -> None:
        super().__init__("score_node")
        self._job, self._output_directory = Parameters(self, SCORE_SPECS, _create_job).current
        validate_output_directory(self._output_directory, self._job.input_paths)
        self._ground_truth = self._job.read_ground_truth()
        self._collector = ReplayCollector(self._job)
        self._image_topics = [
            self.resolve_topic_name(COLOR) + suffix for suffix in ("", *TRANSPORTS)
        ]
        self._node_executor = create_executor(self)
        self._has_results = False
        self.create_subscription(GazeArray, "gazes", self._on_gazes, _QUEUE_DEPTH)

    def score(self, stop: Event) -> None:
        """Collect results until the replay ends or `stop` is set, and save the report."""

        def spin_until(condition: Callable[[], Any]) -> None:
            while not (stop.is_set() or self._collector.is_complete or condition()):
                deadline_s = time.monotonic() + _POLL_PERIOD_S
                while (remaining_s := deadline_s - time.monotonic()) > 0:
                    self._node_executor.spin_once(remaining_s)

        spin_until(lambda: any(map(self.count_subscribers, self._image_topics)))
        self.get_logger().info(READY_LOG_MESSAGE)
        # player_node starts for its first subscriber, which must be gaze_node.
        spin_until(lambda: any(map(self._is_connected, self._image_topics)))
        self._image_subscription = AdaptiveSubscription(self, COLOR, IMAGE, self._on_image)
        spin_until(lambda: not any(map(self.count_publishers, self._image_topics)))
        end_s = time.monotonic() + _LAST_RESULT_TIMEOUT_S
        spin_until(lambda: time.monotonic() > end_s)

        with allow_empty_output(stop, lambda: not self._has_results):
            self._save_report(is_interrupted=stop.is_set())

    def _save_report(self, is_interrupted: bool) -> None:
        result = score_run(
            self._job, self._collector.finish(is_interrupted=is_interrupted), self._ground_truth
        )
        save_evaluation(result, self._output_directory)
        for warning in result.metrics["warnings"]:
            self.get_logger().warning(warning)
        self.get_logger().info(
            f"{format_summary(result.metrics)}. "
            f"The report is {self._output_directory / REPORT_FILE}"
        )

    def _is_connected(self, topic: str) -> bool:
        return bool(self.count_publishers(topic) and self.count_subscribers(topic))

    def _on_image(self, data: bytes) -> None:
        receive_time_s = time.monotonic()
        try:
            image = serialization.deserialize(data, self._image_subscription.endpoint.msgtype)
        except InputError:
            return
        self._collector.add_image(serialization.get_stamp_ns(image), receive_time_s)

    def _on_gazes(self, message: GazeArray) -> None:
        self._has_results = True
        self._collector.add_result(
            serialization.get_stamp_ns(message), message.gazes, time.monotonic()
        )


def main() -> int:
    """Run the node and return its exit status."""
    return run_node("score_node", ScoreNode, ScoreNode.score)
