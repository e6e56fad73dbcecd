"""The head model's file: an `.npz` like the gaze model's, with a format version of its own."""

from __future__ import annotations

import functools
from pathlib import Path

import numpy as np

from gaze_ros.geometry.histograms import CELL_SIZE
from gaze_ros.paths import PACKAGE_DIRECTORY
from gaze_ros.trees.forest import Forest
from gaze_ros.vision.head.features import DEPTH_FEATURE_COUNT, WindowSpec, count_gray_features
from gaze_ros.vision.head.model import HeadPoseModel
from gaze_ros.vision.head.refinement import OUTPUT_COUNT, RefinementStage
from gaze_ros.vision.head.voting import CONTEXT_START, SUMMARY_COUNT, HeadVotingForests
from gaze_ros.vision.regression.model_file import create_file_format, read_component
from gaze_ros.vision.regression.model_validation import (
    GAUSSIAN_PARAMETER_COUNT,
    validate_array,
    validate_forest,
)

SHIPPED_HEAD_MODEL = PACKAGE_DIRECTORY / "models" / "head.npz"

_WINDOW_SIDES_PX = range(4 * CELL_SIZE, 129, CELL_SIZE)
_WINDOW_EXTENTS = (0.5, 4.0)


HEAD_FORMAT = create_file_format(
    "head",
    version=1,
    stored_keys={
        HeadPoseModel: ("coarse", "fine", "voting"),
        RefinementStage: (
            *("window", "input_weights", "input_scale", "input_bias"),
            *("hidden_weights", "hidden_bias", "output_weights", "output_bias"),
        ),
        WindowSpec: ("side_px", "extent"),
        HeadVotingForests: ("direction", "roll_and_scale", "center", "variance_scale"),
        Forest: ("tests", "leaves", "leaf_scale"),
    },
)


def load_head_pose_model(path: Path | str | None = None) -> HeadPoseModel:
    """Load and validate the head model at `path`, or the shipped one. Raises `InputError`."""
    if path is None:
        return _load_shipped_model()
    return read_component(HeadPoseModel, Path(path), HEAD_FORMAT, _validate_model)


@functools.cache
def _load_shipped_model() -> HeadPoseModel:
    return load_head_pose_model(SHIPPED_HEAD_MODEL)


def _validate_model(model: HeadPoseModel) -> None:
    """The kernels do no bounds checking, so every shape and index is checked here."""
    _validate_stage("coarse", model.coarse)
    _validate_stage("fine", model.fine)
    feature_count = CONTEXT_START + SUMMARY_COUNT + len(model.fine.hidden_bias)
    direction, roll_and_scale, center, variance_scale = model.voting
    forests = {"direction": direction, "roll_and_scale": roll_and_scale, "center": center}
    for key, forest in forests.items():
        validate_forest(f"voting/{key}", forest, feature_count, GAUSSIAN_PARAMETER_COUNT)
    if variance_scale <= 0:
        raise ValueError(f"voting/variance_scale is {variance_scale}; expected a positive value")


def _validate_stage(key: str, stage: RefinementStage) -> None:
    side_px, extent = stage.window
    if side_px not in _WINDOW_SIDES_PX:
        raise ValueError(
            f"{key}/window/side_px is {side_px}; expected a multiple of {CELL_SIZE} "
            f"from {_WINDOW_SIDES_PX[0]} to {_WINDOW_SIDES_PX[-1]}"
        )
    if not _WINDOW_EXTENTS[0] <= extent <= _WINDOW_EXTENTS[1]:
        raise ValueError(f"{key}/window/extent is {extent}; expected within {_WINDOW_EXTENTS}")
    feature_count = count_gray_features(stage.window) + DEPTH_FEATURE_COUNT
    validate_array(f"{key}/input_weights", stage.input_weights, np.int8, None, feature_count)
    first_count = len(stage.input_weights)
    validate_array(f"{key}/input_scale", stage.input_scale, np.float32, first_count)
    validate_array(f"{key}/input_bias", stage.input_bias, np.float32, 2, first_count)
    validate_array(f"{key}/hidden_weights", stage.hidden_weights, np.float32, None, first_count)
    second_count = len(stage.hidden_weights)
    validate_array(f"{key}/hidden_bias", stage.hidden_bias, np.float32, second_count)
    validate_array(
        f"{key}/output_weights", stage.output_weights, np.float32, OUTPUT_COUNT, second_count
    )
    validate_array(f"{key}/output_bias", stage.output_bias, np.float32, OUTPUT_COUNT)
