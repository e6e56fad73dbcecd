"""Validation of the shapes, dtypes and indices of a loaded model.

The kernels do no bounds checking, so every index is checked here. Each `key` is the array's key
in the model file.
"""

from __future__ import annotations

import numpy as np

from gaze_ros.trees.forest import Forest
from gaze_ros.type_aliases import FloatArray, IntArray
from gaze_ros.vision.regression.cascade import Stage
from gaze_ros.vision.regression.depth.depth_grid import GRID_SIDE
from gaze_ros.vision.regression.encoder import EYE_OUTPUT_COUNT, GAZE_OUTPUT_COUNT, Branch, Encoder
from gaze_ros.vision.regression.eye_analysis import count_encoder_features
from gaze_ros.vision.regression.features import (
    ANCHORS,
    CELL_SIZE,
    FROM_PATCH_CENTER,
    PIXEL_FEATURES_START,
    PatchSpec,
    count_features,
)
from gaze_ros.vision.regression.layers import CHANNEL_BLOCK, Dense
from gaze_ros.vision.regression.model import Model
from gaze_ros.vision.regression.state import STATE_ROWS
from gaze_ros.vision.regression.voting import count_voting_features

_MAX_PATCH_SIDE_PX = 256
GAUSSIAN_PARAMETER_COUNT = 5


def validate_model(model: Model) -> None:
    """Raise `ValueError` for the first invalid array, with its key and the expected value."""
    validate_array("mean_shape", model.mean_shape, np.float32, STATE_ROWS, 2)
    for index, stage in enumerate(model.face_stages):
        _validate_stage(f"face_stages/{index}", stage)
    _validate_stage("check", model.verification_stage)
    for index, stage in enumerate(model.eye_stages):
        _validate_stage(f"eye_stages/{index}", stage)
    for index, stage in enumerate(model.depth_stages):
        _validate_stage(f"depth_stages/{index}", stage, PIXEL_FEATURES_START + GRID_SIDE**2)
    voting = model.voting_forest
    if model.eye_quality_stage:
        _validate_stage("eye_quality", model.eye_quality_stage)
    elif not model.encoder:
        raise ValueError("it has neither eye_quality nor encoder; expected at least one")
    if model.encoder:
        _validate_encoder("encoder", model.encoder)
    encoder_feature_count = count_encoder_features(model.encoder)
    if voting.encoder_feature_count != encoder_feature_count:
        raise ValueError(
            f"voter/encoder_feature_count is {voting.encoder_feature_count}; "
            f"expected {encoder_feature_count}"
        )
    _validate_patch("voter/patch", voting.patch)
    validate_array("voter/depth_probes", voting.depth_sample_points, np.float32, None, 2)
    validate_array("voter/placements", voting.patch_offsets, np.float32, None, 4)
    feature_count = count_voting_features(voting)
    has_slopes = voting.forest.leaves.shape[-1:] == (GAUSSIAN_PARAMETER_COUNT + 1,)
    output_count = GAUSSIAN_PARAMETER_COUNT + has_slopes
    validate_forest("voter/forest", voting.forest, feature_count, output_count)


def validate_array(key: str, array: FloatArray | IntArray, dtype: type, *shape: int | None) -> None:
    """Raise `ValueError` unless `array` has `dtype` and `shape`, where None is any length."""
    if array.dtype != dtype:
        raise ValueError(f"{key} has dtype {array.dtype}; expected {np.dtype(dtype)}")
    if array.ndim != len(shape) or not all(
        actual > 0 if expected is None else actual == expected
        for actual, expected in zip(array.shape, shape, strict=True)
    ):
        expected_shape = str(shape).replace("None", "N")
        raise ValueError(f"{key} has shape {array.shape}; expected {expected_shape}")


def _validate_indices(key: str, indices: FloatArray | IntArray, start: int, end: int) -> None:
    invalid = indices[(indices < start) | (indices >= end)]
    if invalid.size:
        raise ValueError(f"{key} has index {invalid[0]}; expected {start} to {end - 1}")


def _validate_patch(key: str, spec: PatchSpec) -> None:
    for name, side in (("width", spec.width), ("height", spec.height)):
        if not 0 < side <= _MAX_PATCH_SIDE_PX or side % CELL_SIZE:
            raise ValueError(
                f"{key}/{name} is {side}; expected a multiple of {CELL_SIZE} "
                f"from {CELL_SIZE} to {_MAX_PATCH_SIDE_PX}"
            )
    if spec.anchor not in ANCHORS:
        raise ValueError(f"{key}/centre is {spec.anchor}; expected one of {list(ANCHORS)}")
    if spec.pixel_size_mm <= 0:
        raise ValueError(f"{key}/pixel_size is {spec.pixel_size_mm}; expected a positive value")
    validate_array(f"{key}/mean_state", spec.mean_state, np.float32, STATE_ROWS, 2)
    validate_array(f"{key}/probes", spec.sample_points, np.float32, None, 3)
    _validate_indices(f"{key}/probes", spec.sample_points[:, 0], FROM_PATCH_CENTER, STATE_ROWS)


def _validate_stage(key: str, stage: Stage, feature_count: int | None = None) -> None:
    """`feature_count` defaults to that of the stage's patch."""
    _validate_patch(f"{key}/patch", stage.patch)
    validate_array(f"{key}/rows", stage.rows, np.int64, None)
    _validate_indices(f"{key}/rows", stage.rows, 0, STATE_ROWS)
    feature_count = feature_count or count_features(stage.patch)
    output_count = 2 * stage.rows.size
    regressor = stage.regressor
    weights = regressor.weights
    key += "/regressor"
    validate_array(f"{key}/weights", weights, np.int8, None, None, output_count, feature_count)
    _validate_splits(f"{key}/gates", regressor.gates, weights.shape, feature_count)
    validate_array(f"{key}/weight_scale", regressor.weight_scale, np.float32, *weights.shape[:3])
    validate_array(f"{key}/bias", regressor.bias, np.float32, *weights.shape[:3])
    validate_forest(f"{key}/forest", regressor.forest, feature_count, output_count)


def _validate_encoder(key: str, encoder: Encoder) -> None:
    eye_size = _validate_branch(f"{key}/eye_branch", encoder.eye_branch)
    size = 2 * eye_size + _validate_branch(f"{key}/face_branch", encoder.face_branch)
    _validate_dense(f"{key}/eye_head", encoder.eye_head, eye_size, EYE_OUTPUT_COUNT)
    if not encoder.fusion:
        raise ValueError(f"{key}/fusion/count is 0; expected at least 1")
    for index, layer in enumerate(encoder.fusion):
        size = _validate_dense(f"{key}/fusion/{index}", layer, size)
    _validate_dense(f"{key}/gaze_head", encoder.gaze_head, size, GAZE_OUTPUT_COUNT)
    if not 0 <= encoder.landmark_weight <= 1:
        raise ValueError(f"{key}/landmark_weight is {encoder.landmark_weight}; expected 0 to 1")


def _validate_branch(key: str, branch: Branch) -> int:
    """Return the size of the branch's embedding."""
    _validate_patch(f"{key}/patch", branch.patch)
    if not branch.convolutions:
        raise ValueError(f"{key}/convolutions/count is 0; expected at least 1")
    shape = np.array([branch.patch.height, branch.patch.width])
    channel_count = 1
    for index, (weights, bias, stride) in enumerate(branch.convolutions):
        layer_key = f"{key}/convolutions/{index}"
        validate_array(f"{layer_key}/weights", weights, np.float32, None, None, channel_count, None)
        channel_count = weights.shape[3]
        validate_array(f"{layer_key}/bias", bias, np.float32, channel_count)
        if not 1 <= stride <= _MAX_PATCH_SIDE_PX:
            raise ValueError(f"{layer_key}/stride is {stride}; expected 1 to {_MAX_PATCH_SIDE_PX}")
        if channel_count % CHANNEL_BLOCK or (weights.shape[:2] > shape + 2).any():
            raise ValueError(
                f"{layer_key}/weights has shape {weights.shape}; expected a kernel within "
                f"{(shape + 2).tolist()} and a multiple of {CHANNEL_BLOCK} output channels"
            )
        shape = (shape + 2 - weights.shape[:2]) // stride + 1
    return _validate_dense(
        f"{key}/projection", branch.projection, int(shape.prod()) * channel_count
    )


def _validate_dense(
    key: str, layer: Dense, input_count: int, output_count: int | None = None
) -> int:
    """Return the layer's output count."""
    validate_array(f"{key}/weights", layer.weights, np.float32, output_count, input_count)
    validate_array(f"{key}/bias", layer.bias, np.float32, len(layer.weights))
    return len(layer.weights)


def validate_forest(key: str, forest: Forest, feature_count: int, output_count: int) -> None:
    """Raise `ValueError` unless `forest` maps `feature_count` inputs to `output_count` outputs."""
    validate_array(f"{key}/leaves", forest.leaves, np.int8, None, None, output_count)
    _validate_splits(f"{key}/tests", forest.splits, forest.leaves.shape, feature_count)
    validate_array(f"{key}/leaf_scale", forest.leaf_scale, np.float32, output_count)


def _validate_splits(
    key: str, splits: IntArray, leaves_shape: tuple[int, ...], feature_count: int
) -> None:
    tree_count, leaf_count = leaves_shape[:2]
    if leaf_count.bit_count() != 1:
        raise ValueError(f"{key} belongs to trees of {leaf_count} leaves; expected a power of two")
    validate_array(key, splits, np.int16, tree_count, leaf_count - 1, 3)
    _validate_indices(key, splits[..., :2], 0, feature_count)
