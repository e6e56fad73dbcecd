"""Locating and loading the ground truth of a recording."""

from __future__ import annotations

from pathlib import Path

from gaze_ros.errors import InputError
from gaze_ros.evaluation.ground_truth.bag_reader import read_bag_ground_truth, read_image_stamps
from gaze_ros.evaluation.ground_truth.csv_reader import read_gaze_csv
from gaze_ros.evaluation.ground_truth.gaze_series import GazeSeries
from gaze_ros.evaluation.ground_truth.time_alignment import shift_stamps, validate_overlap
from gaze_ros.io.bags.reader import is_bag, open_bag
from gaze_ros.io.bags.topic_discovery import find_topics
from gaze_ros.io.messages.gaze_messages import GROUND_TRUTH_TOPIC
from gaze_ros.option_names import format_option


def get_recording_name(path: Path) -> str:
    """Return the directory name or file stem that identifies the recording at `path`."""
    path = path.resolve()
    if path.name == "metadata.yaml":
        return path.parent.name
    return path.name if path.is_dir() else path.stem


def get_default_csv_path(recording_path: Path) -> Path:
    """Return the path of NAME_truth.csv next to the recording."""
    root = recording_path.parent if recording_path.name == "metadata.yaml" else recording_path
    return root.parent / f"{get_recording_name(recording_path)}_truth.csv"


def load_ground_truth(
    recording_path: Path, source: Path | str | None, rgb_topic: str | None, offset_s: float
) -> GazeSeries:
    """Load a recording's ground truth. For a bag, raise if it overlaps no image stamp.

    Args:
        recording_path: The bag, video, image directory or CSV of results.
        source: A CSV path, or a topic or TF frame of the bag. None selects
            `GROUND_TRUTH_TOPIC` if the bag has it, and otherwise NAME_truth.csv.
        rgb_topic: The bag's color topic, or None to discover it.
        offset_s: Added to the ground-truth stamps.
    """
    if not recording_path.exists():
        raise InputError(f"{recording_path} does not exist")
    default_path = get_default_csv_path(recording_path)
    if not is_bag(recording_path):
        return shift_stamps(_read_csv(source or default_path), offset_s)
    with open_bag(recording_path) as bag:
        topics = find_topics(bag, rgb_topic, depth=False)
        source = source or (GROUND_TRUTH_TOPIC if GROUND_TRUTH_TOPIC in bag.types else default_path)
        if isinstance(source, Path):
            series = _read_csv(source)
        else:
            series = read_bag_ground_truth(bag, topics, source, offset_s)
        series = shift_stamps(series, offset_s)
        name = get_recording_name(recording_path)
        validate_overlap(series.source, series.span, name, read_image_stamps(bag, topics))
        return series


def _read_csv(path: Path | str) -> GazeSeries:
    if not Path(path).is_file():
        raise InputError(
            f"there is no file {path}; {format_option('truth')} accepts a CSV, "
            "or a bag's topic or TF frame"
        )
    return read_gaze_csv(Path(path))
