"""The labelled image type, and helpers for the dataset readers."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gaze_ros.errors import InputError
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import DepthSource
from gaze_ros.io.files.images import read_image
from gaze_ros.type_aliases import DepthArray, FloatArray, ImageArray

LABELS_FILE = "labels.csv"


@dataclass(frozen=True)
class LabelledImage:
    """An image with ground truth, in the units and frames of the `Face` fields."""

    name: str
    image: ImageArray
    camera: Camera | None = None
    depth: DepthArray | DepthSource | None = None
    eyes: FloatArray | None = None
    """Approximate (2, 2) eye positions in pixels, for crops in which detection fails."""
    gaze: FloatArray | None = None
    pupils: FloatArray | None = None
    person: str = ""
    head_yaw: float = 0.0
    head: FloatArray | None = None
    """The head's forward direction."""
    origin: FloatArray | None = None
    pixel: FloatArray | None = None
    """An image point near the labelled person's eyes, for association."""

    @property
    def labels(self) -> dict[str, FloatArray | None]:
        """The ground truth, keyed by `GAZE_ROW` field."""
        labels = {name: getattr(self, name) for name in ("gaze", "head", "origin", "pixel")}
        return labels | {"pupils": None if self.pupils is None else self.pupils.ravel()}


def read_unconverted_image(path: Path) -> NDArray[Any]:
    """Read a gray, BGR or depth image, keeping the file's channels and bit depth."""
    return read_image(path, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)


def read_numbers(path: Path, count: int, text: str | None = None) -> FloatArray:
    """Return the first `count` numbers of `path`, or of its excerpt `text`, skipping headers."""
    lines = (path.read_text("latin-1") if text is None else text).replace(";", " ").splitlines()
    tokens = [token for line in lines if line[:1] not in "#[" for token in line.split()]
    try:
        return np.array(tokens[:count], float).reshape(count)
    except ValueError as error:
        raise InputError(
            f"{path}: expected {count} numbers in {' '.join(tokens)[:80]!r}"
        ) from error


def create_camera_from_matrix(
    matrix: FloatArray, distortion: FloatArray | tuple[()] = ()
) -> Camera:
    """Return a camera from a row-major 3x3 intrinsic `matrix` and OpenCV `distortion`."""
    fx, _, cx, _, fy, cy = matrix.ravel()[:6].tolist()
    return Camera(fx, fy, cx, cy, tuple(np.ravel(distortion)))
