"""Gaze estimation for each person in a color or RGB-D image."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gaze_ros.analysis.notebook import (
        analyze_recording,
        draw_faces,
        iterate_recording,
        read_tables,
    )
    from gaze_ros.errors import InputError
    from gaze_ros.geometry.camera import Camera
    from gaze_ros.vision.config import EstimatorConfig
    from gaze_ros.vision.estimator import GazeEstimator
    from gaze_ros.vision.face import Face

# colcon generates gaze_ros.msg in its install directory, which may not be this one.
__path__ = extend_path(__path__, __name__)

__all__ = [
    "Camera",
    "EstimatorConfig",
    "Face",
    "GazeEstimator",
    "InputError",
    "analyze_recording",
    "draw_faces",
    "iterate_recording",
    "read_tables",
]

_MODULES = {
    "Camera": "geometry.camera",
    "EstimatorConfig": "vision.config",
    "Face": "vision.face",
    "GazeEstimator": "vision.estimator",
    "InputError": "errors",
    "analyze_recording": "analysis.notebook",
    "draw_faces": "analysis.notebook",
    "iterate_recording": "analysis.notebook",
    "read_tables": "analysis.notebook",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that reading messages or asking for help does not load numba."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
