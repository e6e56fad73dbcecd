"""Helpers for the evaluation tests."""

import json

import numpy as np

from gaze_ros.cli.main import main
from gaze_ros.evaluation.config import ScoringConfig
from gaze_ros.evaluation.job import evaluate_job
from gaze_ros.evaluation.job_config import Job
from gaze_ros.io.bags.writer import write_bag
from gaze_ros.io.messages.builders import create_header, create_image_message
from gaze_ros.io.sources.dispatch import DEMO_BAG

DEMO_GROUND_TRUTH = DEMO_BAG.with_name("two_people_truth.csv")
ANGLES = "stamp,yaw_deg,pitch_deg"


def write_table(path, header, rows):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def score_tables(tmp_path, ground_truth, results, **scoring):
    """Score `results` against `ground_truth`. Each is a (header, rows) tuple."""
    ground_truth = write_table(tmp_path / "truth.csv", *ground_truth)
    results = write_table(tmp_path / "other.csv", *results)
    return evaluate_job(Job(results, ground_truth, scoring=ScoringConfig(**scoring)))


def run_command(*arguments):
    return main([str(argument) for argument in arguments])


def read_metrics_file(directory):
    return json.loads((directory / "metrics.json").read_text())


def generate_saccades(seconds=20, rate=20):
    """Return rows of (stamp, yaw, pitch) with two saccades per second."""
    angles = np.random.default_rng(1).uniform(-25, 25, (2 * seconds, 2)).repeat(rate // 2, axis=0)
    return np.column_stack([np.arange(len(angles)) / rate, angles])


def write_demo_excerpt(path, frames):
    with write_bag(path) as bag:
        for frame in frames:
            bag.write_frame(frame.stamp_ns / 1e9, frame.image, frame.depth, frame.camera)
    return path


def write_blank_bag(path, stamps, others=()):
    """Write an 8x8 black image per stamp, and `others` as (topic, seconds, message)."""
    image = np.zeros((8, 8), np.uint8)
    images = [
        ("/rgb/image", stamp, create_image_message(create_stamped_header(stamp), image))
        for stamp in stamps
    ]
    with write_bag(path) as bag:
        for topic, stamp, message in sorted([*images, *others], key=lambda entry: entry[1]):
            bag.write(topic, message, round(stamp * 1e9))
    return path


def create_stamped_header(stamp, frame="camera"):
    return create_header(round(stamp * 1e9), frame)
