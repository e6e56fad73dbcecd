"""MPIIFaceGaze (Zhang, Sugano, Fritz & Bulling 2017), in its original, unnormalized form."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2

from gaze_ros.dependencies import require_scipy
from gaze_ros.errors import InputError
from gaze_ros.evaluation.datasets.labelled_image import (
    LabelledImage,
    create_camera_from_matrix,
    read_numbers,
    read_unconverted_image,
)
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.rotations import normalize_vectors

# The numbers after a line's file name. Lengths are millimeters in the camera's frame.
_EYE_CORNERS = slice(2, 10)
_HEAD_ROTATION = slice(14, 17)
_FACE_CENTER = slice(20, 23)
_TARGET = slice(23, 26)


def read_mpiifacegaze(directory: Path) -> Iterator[LabelledImage]:
    """Yield the images in `directory`: the dataset root, or one participant's directory."""
    for path in sorted([*directory.glob("p[0-9][0-9].txt"), *directory.glob("p*/p[0-9][0-9].txt")]):
        camera = _read_camera(path.parent / "Calibration" / "Camera.mat")
        for line in filter(str.strip, path.read_text("latin-1").splitlines()):
            file, _, annotation = line.partition(" ")
            values = read_numbers(path, _TARGET.stop, annotation)
            yield LabelledImage(
                f"{path.stem}/{file}",
                read_unconverted_image(path.parent / file),
                camera,
                gaze=normalize_vectors(values[_TARGET] - values[_FACE_CENTER]),
                person=path.stem,
                head=-cv2.Rodrigues(values[_HEAD_ROTATION])[0][:, 2],
                pixel=values[_EYE_CORNERS].reshape(4, 2).mean(axis=0),
            )


def _read_camera(path: Path) -> Camera:
    require_scipy("reading MPIIFaceGaze")
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        calibration = loadmat(str(path))
        return create_camera_from_matrix(calibration["cameraMatrix"], calibration["distCoeffs"])
    except (KeyError, ValueError, IndexError, MatReadError) as error:
        raise InputError(f"{path} has no readable cameraMatrix and distCoeffs") from error
