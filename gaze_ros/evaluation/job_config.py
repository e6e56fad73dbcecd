"""The inputs and configuration of one evaluation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gaze_ros.calibration.profile import Profile
from gaze_ros.evaluation.config import ScoringConfig
from gaze_ros.evaluation.datasets import read_dataset
from gaze_ros.evaluation.ground_truth.bag_reader import read_image_stamps
from gaze_ros.evaluation.ground_truth.gaze_series import GazeSeries
from gaze_ros.evaluation.ground_truth.lookup import (
    get_default_csv_path,
    get_recording_name,
    load_ground_truth,
)
from gaze_ros.io.bags.reader import is_bag, open_bag
from gaze_ros.io.bags.topic_discovery import find_topics
from gaze_ros.io.sources.dispatch import SourceOptions, open_source
from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.config import EstimatorConfig


@dataclass(frozen=True)
class Job:
    """One recording or dataset to evaluate, with its configuration."""

    input: Path
    """A bag, video, image directory, dataset directory or CSV of results."""
    ground_truth: Path | str | None = None
    """A CSV path, or the name of a topic or TF frame."""
    results: Path | None = None
    """Another tracker's CSV, which is scored instead of running the estimator."""
    dataset: str | None = None
    source: SourceOptions = field(default_factory=SourceOptions)
    estimator: EstimatorConfig = field(default_factory=EstimatorConfig)
    profile: Profile | None = None
    scoring: ScoringConfig = field(default_factory=ScoringConfig)

    @property
    def name(self) -> str:
        """The name of the recording in reports."""
        return get_recording_name(self.input)

    @property
    def input_paths(self) -> list[Path]:
        """The input paths, which no output may overwrite."""
        models = filter(None, (self.estimator.model, self.estimator.head_model))
        ground_truth = self.ground_truth or get_default_csv_path(self.input)
        paths = (self.input, ground_truth, self.results, *map(Path, models))
        return [path for path in paths if isinstance(path, Path)]

    def read_ground_truth(self) -> GazeSeries:
        """Return the ground truth, with `scoring.offset` added to its stamps."""
        return load_ground_truth(
            self.input, self.ground_truth, self.source.rgb, self.scoring.offset
        )

    def read_frame_stamps(self) -> FloatArray:
        """Return the sorted, unique stamps of the color images, in seconds."""
        if not is_bag(self.input):
            return np.unique([stamp for stamp, _ in self.read_images()])
        with open_bag(self.input) as bag:
            topics = find_topics(bag, self.source.rgb, depth=False)
            return np.unique(list(read_image_stamps(bag, topics)))

    def read_images(self) -> Iterator[tuple[float, ImageArray]]:
        """Yield (stamp in seconds, image). A dataset image's stamp is its index."""
        if self.dataset:
            yield from enumerate(item.image for item in read_dataset(self.dataset, self.input))
            return
        rgb_only = replace(self.source.assembler, depth_mode="none")
        with open_source(self.input, replace(self.source, assembler=rgb_only)) as source:
            yield from ((frame.stamp, frame.image) for frame in source.frames)
