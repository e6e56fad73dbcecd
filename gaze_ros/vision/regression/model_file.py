"""The model file: a NumPy `.npz` of plain arrays, with a format version."""

from __future__ import annotations

import functools
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from io import BytesIO
from pathlib import Path
from types import UnionType
from typing import IO, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.paths import PACKAGE_DIRECTORY
from gaze_ros.trees.forest import Forest, Regressor
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.regression.cascade import Stage
from gaze_ros.vision.regression.encoder import LANDMARK_COUNT, Branch, Encoder
from gaze_ros.vision.regression.eye_analysis import LANDMARK_FEATURE_COUNT
from gaze_ros.vision.regression.features import (
    ANCHOR_BOTH_EYES,
    ANCHOR_EYE,
    PatchSpec,
)
from gaze_ros.vision.regression.layers import Convolution, Dense
from gaze_ros.vision.regression.model import Model
from gaze_ros.vision.regression.model_validation import validate_model
from gaze_ros.vision.regression.voting import VotingForest

FORMAT_VERSION = 4
SHIPPED_MODEL = PACKAGE_DIRECTORY / "models" / "gaze.npz"
MAX_MODEL_BYTES = 2**30
"""The limit on the uncompressed size."""
_READ_ERRORS = (
    *(OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error),  # as an archive
    *(ValueError, TypeError, KeyError),  # as a model
)


_STORED_KEYS: dict[type, tuple[str, ...]] = {
    Model: (
        "mean_shape",
        "face_stages",
        "check",
        "eye_stages",
        "depth_stages",
        "eye_quality",
        "encoder",
        "voter",
    ),
    Stage: ("patch", "rows", "regressor"),
    PatchSpec: ("centre", "width", "height", "pixel_size", "drop", "probes", "mean_state"),
    Regressor: ("gates", "weights", "weight_scale", "bias", "forest"),
    Forest: ("tests", "leaves", "leaf_scale"),
    VotingForest: (
        *("patch", "depth_probes", "placements", "forest", "spread_scale"),
        *("encoder_feature_count", "encoder_weight"),
    ),
    Encoder: ("eye_branch", "face_branch", "eye_head", "fusion", "gaze_head", "landmark_weight"),
    Branch: ("patch", "convolutions", "projection"),
    Convolution: ("weights", "bias", "stride"),
    Dense: ("weights", "bias"),
}
"""The key of each field in a model file, in field order. Changing one changes the format."""


class FileFormat(NamedTuple):
    """How one type of model is stored."""

    version_key: str
    version: int
    stored_keys: Mapping[type, tuple[str, ...]]
    migrate: Callable[[dict[str, FloatArray]], dict[str, FloatArray]]
    """Returns a file's arrays in the current version, or raises `ValueError`."""


def create_file_format(
    name: str, version: int, stored_keys: Mapping[type, tuple[str, ...]]
) -> FileFormat:
    """Return the format, without earlier versions, of what `gaze-ros train --<name>` writes."""
    version_key = f"{name}_format_version"

    def validate_version(arrays: dict[str, FloatArray]) -> dict[str, FloatArray]:
        if version_key not in arrays:
            raise ValueError(
                f"it has no {version_key}, so it is not from `gaze-ros train --{name}`"
            )
        if (stored_version := int(arrays[version_key])) != version:
            raise ValueError(f"its {name} format is {stored_version}; this release reads {version}")
        return arrays

    return FileFormat(version_key, version, stored_keys, validate_version)


def _migrate_arrays(arrays: dict[str, FloatArray]) -> dict[str, FloatArray]:
    version = int(arrays["format_version"])
    if not 1 <= version <= FORMAT_VERSION:
        raise ValueError(f"its format is {version}; this release reads 1 to {FORMAT_VERSION}")
    if version == 1:
        for key in [key for key in arrays if key.endswith("/one_eye")]:
            anchor = np.where(arrays.pop(key), ANCHOR_EYE, ANCHOR_BOTH_EYES)
            arrays[key.replace("one_eye", "centre")] = anchor
    if version <= 2:
        arrays = {key.replace("voter/doubt/", "eye_quality/"): arrays[key] for key in arrays}
        arrays["voter/encoder_feature_count"] = np.zeros(())
        arrays["voter/encoder_weight"] = np.zeros(())
    if version == 3 and "encoder/eye_head/weights" in arrays:
        arrays["encoder/landmark_weight"] = np.zeros(())
        if "voter/encoder_feature_count" in arrays:
            arrays["voter/encoder_feature_count"] += LANDMARK_FEATURE_COUNT
        for key in ("encoder/eye_head/weights", "encoder/eye_head/bias"):
            zeros = np.zeros((2 * LANDMARK_COUNT, *arrays[key].shape[1:]), np.float32)
            arrays[key] = np.concatenate([arrays[key], zeros])
    return arrays


GAZE_FORMAT = FileFormat("format_version", FORMAT_VERSION, _STORED_KEYS, _migrate_arrays)


def write_component(
    component: tuple[Any, ...], file: IO[bytes], file_format: FileFormat = GAZE_FORMAT
) -> None:
    """Write `component`, a model or one of its stages, to `file`."""
    arrays: dict[str, Any] = {file_format.version_key: file_format.version}
    arrays.update(_flatten(component, "", file_format))
    np.savez_compressed(file, **arrays)


def read_component(
    component_type: Any,
    path: Path,
    file_format: FileFormat = GAZE_FORMAT,
    validate: Callable[[Any], None] = lambda component: None,
) -> Any:
    """Read a `component_type` from `path`. Raises `InputError`, also for `validate`'s errors."""
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(entry.file_size for entry in archive.infolist())) > MAX_MODEL_BYTES:
                raise ValueError(f"it unpacks to {size} bytes; the limit is {MAX_MODEL_BYTES}")
            # Read each entry completely: NumPy trusts its header, and may skip the checksum.
            contents = ((name, archive.read(name)) for name in archive.namelist())
            arrays = {
                name.removesuffix(".npy"): np.load(BytesIO(content), allow_pickle=False)
                for name, content in contents
                if name.endswith(".npy")
            }
        component = _unflatten(component_type, file_format.migrate(arrays), "", file_format)
        validate(component)
        return component
    except _READ_ERRORS as error:
        raise InputError(f"cannot use the model {path}: {error}") from error


def load_model(path: Path | str | None = None) -> Model:
    """Load and validate the model at `path`, or the shipped model. Raises `InputError`."""
    if path is None:
        return _load_shipped_model()
    return read_component(Model, Path(path), validate=validate_model)


@functools.cache
def _load_shipped_model() -> Model:
    return load_model(SHIPPED_MODEL)


def _flatten(value: Any, key: str, file_format: FileFormat) -> Iterator[tuple[str, Any]]:
    if value is None:
        return
    if not isinstance(value, tuple):
        yield key, value
        return
    names = file_format.stored_keys.get(type(value))
    if names is None:
        yield f"{key}/count", len(value)
    for name, item in zip(names or range(len(value)), value, strict=True):
        yield from _flatten(item, f"{key}/{name}".lstrip("/"), file_format)


def _unflatten(
    component_type: Any, arrays: Mapping[str, FloatArray], key: str, file_format: FileFormat
) -> Any:
    if isinstance(component_type, UnionType):  # An optional component
        if not any(name.startswith(f"{key}/") for name in arrays):
            return None
        component_type = get_args(component_type)[0]
    if get_origin(component_type) is tuple:
        count = int(arrays[f"{key}/count"])
        return tuple(
            _unflatten(get_args(component_type)[0], arrays, f"{key}/{i}", file_format)
            for i in range(count)
        )
    if component_type in file_format.stored_keys:
        fields = zip(
            file_format.stored_keys[component_type],
            get_type_hints(component_type).values(),
            strict=True,
        )
        return component_type(
            *(
                _unflatten(field_type, arrays, f"{key}/{name}".lstrip("/"), file_format)
                for name, field_type in fields
            )
        )
    value = arrays[key]
    if not np.isfinite(value).all():
        raise ValueError(f"{key} is not finite")
    if component_type in (int, float):
        return component_type(value)
    return np.asarray(value, order="C")  # The convolution kernel requires C order.
