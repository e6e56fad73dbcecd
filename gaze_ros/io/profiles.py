"""Storage of calibration profiles, as one YAML file per person. It contains no images."""

from __future__ import annotations

import logging
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from gaze_ros.calibration.fitting import Calibration
from gaze_ros.calibration.profile import FeatureCorrection, Profile
from gaze_ros.errors import InputError
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.io.files.yaml_files import read_yaml
from gaze_ros.io.files.yaml_mapping import YamlMapping, prefix_errors

_logger = logging.getLogger(__name__)

VERSION = 3
"""Version 2 has no `sigma_before`, `sigma_after` or `features`; version 1 also no `model_id`."""
_FILE_TYPE = "gaze_ros profile"
_SUFFIX = ".yaml"
_ARRAY_FIELDS = {"offset": ((2,), 180), "slopes": ((2, 4), 10), "limits": ((2, 4), 360)}
"""The shape and maximum absolute value of each array."""
_SIGMA_FIELDS = ("sigma_before", "sigma_after")
_MAX_FEATURE_COUNT = 4096
_MAX_FEATURE_COEFFICIENT = 1e6


def get_profile_directory() -> Path:
    """Return `GAZE_ROS_PROFILES`, or a user data directory, since a cache may be cleared."""
    data_directory = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    directory = os.environ.get("GAZE_ROS_PROFILES") or data_directory / "gaze_ros/profiles"
    return Path(directory).expanduser()


def get_profile_path(name: str) -> Path:
    """Return the file for the profile `name`; raise `InputError` if `name` is invalid."""
    if not re.fullmatch(r"\w[\w .-]{0,59}", name):
        raise InputError(
            f"the profile name is {name!r}; use up to 60 letters, digits, spaces, _, - and ., "
            "starting with a letter or digit"
        )
    return get_profile_directory() / (name.removesuffix(_SUFFIX) + _SUFFIX)


def validate_new_profile_path(name: str, overwrite: bool) -> Path:
    """Return the file for the profile `name`; raise if it exists, unless `overwrite` is set."""
    path = get_profile_path(name)
    if path.exists() and not overwrite:
        raise InputError(f"the profile {name!r} exists; choose another name, or set overwrite")
    return path


def save_profile(name: str, calibration: Calibration, overwrite: bool = False) -> Path:
    """Write `calibration` as the profile `name`, and return its path."""
    path = validate_new_profile_path(name, overwrite)
    profile = calibration.profile
    content = {
        "kind": _FILE_TYPE,
        "version": VERSION,
        "model_id": profile.model_id,
        **{field: getattr(profile, field).round(5).tolist() for field in _ARRAY_FIELDS},
        **{field: round(getattr(profile, field), 2) for field in _SIGMA_FIELDS},
        "error_before": round(calibration.error_before, 2),
        "error_after": round(calibration.error_after, 2),
        "targets": calibration.targets,
        "samples": calibration.samples,
        "features": profile.features and _serialize_features(profile.features),
    }
    with write_atomically(path) as staging_path:
        staging_path.write_text(yaml.safe_dump(content, sort_keys=False, default_flow_style=None))
    return path


def load_profile(name: str | os.PathLike[str]) -> Profile:
    """Return the profile saved as `name`, or at that path if `name` has a slash or is a `Path`.

    Logs a warning if the profile does not record its model, as in version 1.
    """
    profile = read_profile(name)
    if warning := profile.get_warning():
        _logger.warning("%s", warning)
    return profile


def read_profile(name: str | os.PathLike[str]) -> Profile:
    """Load a profile as `load_profile` does, but leave `Profile.get_warning` to the caller."""
    is_saved_name = isinstance(name, str) and "/" not in name
    name = os.fspath(name)
    path = get_profile_path(name) if is_saved_name else Path(name).expanduser()
    if not path.is_file():
        saved_names = ", ".join(sorted(file.stem for file in path.parent.glob(f"*{_SUFFIX}")))
        raise InputError(
            f"there is no profile {name!r} in {path.parent}, which has {saved_names or 'none'}"
        )
    content = read_yaml(path)
    if not isinstance(content, dict) or content.get("kind") != _FILE_TYPE:
        raise InputError(f"{path} is not a profile: it lacks `kind: {_FILE_TYPE}`")
    fields = YamlMapping(content, "profile fields")
    version = str(fields.get("version"))
    if version not in map(str, range(1, VERSION + 1)):
        raise InputError(
            f"{path} has version {fields.get('version')!r}, and this gaze_ros reads versions "
            f"1 to {VERSION}; update gaze_ros"
        )
    with prefix_errors(path):
        is_model_unknown = version == "1" or fields.get("model_id") == ""
        model_id = "" if is_model_unknown else fields.get_string("model_id")
        arrays = {
            field: fields.get_array(field, shape, -limit, limit)
            for field, (shape, limit) in _ARRAY_FIELDS.items()
        }
        profile = Profile(
            arrays["offset"], arrays["slopes"], arrays["limits"], model_id=model_id, name=name
        )
        if int(version) < 3:
            return profile
        sigma_before, sigma_after = (
            fields.get_number(field, 0.01, 180, "degrees") for field in _SIGMA_FIELDS
        )
        if "features" not in fields:
            raise InputError("features is missing; it is null in an angle-only profile")
        features = None if fields["features"] is None else _parse_features(fields["features"])
    return replace(profile, features=features, sigma_before=sigma_before, sigma_after=sigma_after)


def _serialize_features(features: FeatureCorrection) -> dict[str, Any]:
    return {
        "count": features.weights.shape[1],
        "offset": features.offset.round(5).tolist(),
        "slopes": features.slopes.round(5).tolist(),
        "weights": features.weights.round(7).tolist(),
        "max_angle": round(features.max_angle, 2),
    }


def _parse_features(content: Any) -> FeatureCorrection:
    with prefix_errors("features"):
        fields = YamlMapping(content, "count, offset, slopes, weights and max_angle")
        feature_count = int(fields.get_number("count", 1, _MAX_FEATURE_COUNT))
        offset, slopes, weights = (
            fields.get_array(field, shape, -_MAX_FEATURE_COEFFICIENT, _MAX_FEATURE_COEFFICIENT)
            for field, shape in (
                ("offset", (2,)),
                ("slopes", (2, 4)),
                ("weights", (2, feature_count)),
            )
        )
        max_angle = fields.get_number("max_angle", 0.01, 180, "degrees")
    return FeatureCorrection(offset, slopes, weights, max_angle)
