"""The configuration of one recording's analysis."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gaze_ros.analysis.participants import Seat
from gaze_ros.attention.targets import Target
from gaze_ros.calibration.profile import Profile
from gaze_ros.evaluation.fingerprint import compute_fingerprint
from gaze_ros.evaluation.job_config import Job
from gaze_ros.io.image_regions import ImageRegion
from gaze_ros.io.sources.source import SourceOptions
from gaze_ros.vision.config import EstimatorConfig


@dataclass(frozen=True)
class AnalysisJob:
    """One recording to analyze, with its configuration."""

    input: Path
    name: str
    """The value of the `recording` column, and the name of the output subdirectory."""
    targets: Mapping[str, Target | ImageRegion] = field(default_factory=dict)
    seats: Mapping[str, Seat] = field(default_factory=dict)
    source: SourceOptions = field(default_factory=SourceOptions)
    estimator: EstimatorConfig = field(default_factory=EstimatorConfig)
    profile: Profile | None = None
    """Corrects each face whose seat has no profile."""
    show_faces: bool = False
    """Include an annotated frame in the report."""
    write_video: bool = False
    """Write an annotated video, which is the linked media of a bag's ELAN file."""

    def compute_fingerprint(self) -> str:
        """Hash the state of the input files, code and models, and this configuration."""
        file_fingerprint = compute_fingerprint(Job(self.input, estimator=self.estimator))
        # Unlike repr, pickle does not elide or round the arrays of targets and profiles.
        return hashlib.sha256(file_fingerprint.encode() + pickle.dumps(self)).hexdigest()
