"""Columbia Gaze (Smith, Yin, Feiner & Nayar 2013): as published, or as strips with labels."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from gaze_ros.evaluation.datasets.labelled_image import (
    LABELS_FILE,
    LabelledImage,
    read_unconverted_image,
)
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.rotations import angles_to_direction
from gaze_ros.io.files.csv_table import CsvTable
from gaze_ros.type_aliases import FloatArray, ImageArray

_FILE_NAME_PATTERN = re.compile(r"0*(\d+)_2m_(-?\d+)P_(-?\d+)V_(-?\d+)H")
# The set has no calibration. At 2 m, any long focal length gives nearly the same directions.
_STRIP_FOCAL_LENGTH_PX = 4000.0
_FOCAL_LENGTH_PER_WIDTH = 3.5
_STRIP_COLUMNS = "head_yaw gaze_x gaze_y gaze_z eye0_x eye0_y eye1_x eye1_y".split()  # noqa: SIM905


def read_columbia(directory: Path, eye_distance_px: float | None = None) -> Iterator[LabelledImage]:
    """Yield the images in `directory`. Strips are resized to `eye_distance_px`, if it is set."""
    if (directory / LABELS_FILE).exists():
        yield from (_resize_strip(strip, eye_distance_px) for strip in _read_strips(directory))
        return
    for path in sorted(directory.rglob("*.jpg")):
        if match := _FILE_NAME_PATTERN.fullmatch(path.stem):
            head_yaw, pitch, yaw = map(float, match.groups()[1:])
            image = read_unconverted_image(path)
            camera = _create_centered_camera(image, _FOCAL_LENGTH_PER_WIDTH * image.shape[1])
            yield _create_labelled_image(
                path, image, camera, match[1], head_yaw, angles_to_direction(yaw, pitch)
            )


def _read_strips(directory: Path) -> Iterator[LabelledImage]:
    table = CsvTable(directory / LABELS_FILE, ["file"])
    for _, values, (file, person) in table.read_rows(_STRIP_COLUMNS, ("file", "subject")):
        image = read_unconverted_image(directory / file)
        gaze = np.array(values[1:4])
        strip = _create_labelled_image(
            Path(file),
            image,
            _create_centered_camera(image, _STRIP_FOCAL_LENGTH_PX),
            person,
            values[0],
            gaze,
        )
        yield replace(strip, eyes=np.reshape(values[4:], (2, 2)))


def _create_centered_camera(image: ImageArray, focal_length_px: float) -> Camera:
    return Camera(
        focal_length_px, focal_length_px, (image.shape[1] - 1) / 2, (image.shape[0] - 1) / 2
    )


def _create_labelled_image(
    path: Path, image: ImageArray, camera: Camera, person: str, head_yaw: float, gaze: FloatArray
) -> LabelledImage:
    head = angles_to_direction(head_yaw, 0)
    return LabelledImage(
        path.name, image, camera, gaze=gaze, person=person, head_yaw=head_yaw, head=head
    )


def _resize_strip(strip: LabelledImage, eye_distance_px: float | None) -> LabelledImage:
    if not eye_distance_px or strip.eyes is None or strip.camera is None:
        return strip
    scale = eye_distance_px / float(np.linalg.norm(strip.eyes[1] - strip.eyes[0]))
    image = cv2.resize(strip.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    eyes = (strip.eyes + 0.5) * scale - 0.5
    camera = strip.camera.resize(scale, scale)
    return replace(strip, image=image, eyes=eyes, camera=camera)
