"""The head stage's trained model."""

from __future__ import annotations

from typing import NamedTuple

from gaze_ros.vision.head.refinement import RefinementStage
from gaze_ros.vision.head.voting import HeadVotingForests


class HeadPoseModel(NamedTuple):
    """Two refinement stages, and the forests that vote for the final pose."""

    coarse: RefinementStage
    fine: RefinementStage
    voting: HeadVotingForests
