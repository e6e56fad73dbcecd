"""Checks for dependencies that only some features need."""

from importlib.util import find_spec

from gaze_ros.errors import InputError


def require_scipy(feature: str) -> None:
    """Raise InputError unless SciPy is installed. `feature` is the subject of the message."""
    if find_spec("scipy") is None:
        raise InputError(f"{feature} needs SciPy: pip install scipy, or apt install python3-scipy")
