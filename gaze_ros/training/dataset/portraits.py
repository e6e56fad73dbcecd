"""Aligned and labeled photographs of subjects who look at the camera."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import cv2
import numpy as np

from gaze_ros.paths import PACKAGE_DIRECTORY
from gaze_ros.synthesis.people.london_subjects import (
    LID_POINTS,
    LONDON_DIRECTORY,
    PUPIL_POINTS,
    read_template,
)
from gaze_ros.synthesis.people.person import is_held_out
from gaze_ros.training.dataset.samples import IMAGE_CENTER, IMAGE_SHAPE
from gaze_ros.type_aliases import FloatArray, ImageArray
from gaze_ros.vision.regression import state

CONGRESS_DIRECTORY = "data/congress"
PIXELS_PER_MM = 2

LABELS_FILE = PACKAGE_DIRECTORY / "training" / "dataset" / "portrait_labels.npz"
"""File stems (`names`) and model-labelled states in image pixels (`states`).

Portraits with a head yaw over 22° or an estimated gaze yaw over 12° are not listed.
"""


@dataclass(frozen=True)
class Portrait:
    """An aligned photograph and its labels."""

    image: ImageArray
    """Gray, with the field of view of a sample image, at `PIXELS_PER_MM`."""
    state: FloatArray
    """(STATE_ROWS, 2) in sample pixels."""


class PortraitSplit(Enum):
    """A partition of the portraits by subject."""

    TRAINING = auto()
    """For the cascade stages and the encoder."""
    VALIDATION = auto()
    """For the voting forest, which fits the test errors of both."""
    CALIBRATION = auto()
    """For the covariance scale."""


def list_portraits(asset_directory: Path, split: PortraitSplit) -> list[Path]:
    """Return the paths of the photographs in `split`."""
    return [
        path
        for directory in (LONDON_DIRECTORY, CONGRESS_DIRECTORY)
        for index, path in enumerate(sorted((asset_directory / directory).glob("*.jpg")))
        if _get_split(directory, index) is split
    ]


def _get_split(directory: str, index: int) -> PortraitSplit:
    if directory == LONDON_DIRECTORY:
        return PortraitSplit.CALIBRATION if is_held_out(index) else PortraitSplit.TRAINING
    if is_held_out(index):
        return PortraitSplit.VALIDATION
    return PortraitSplit.CALIBRATION if index % 16 == 5 else PortraitSplit.TRAINING


def load_portraits(asset_directory: Path, split: PortraitSplit) -> list[Portrait]:
    """Load the portraits in `split` that `LABELS_FILE` lists.

    A photograph's template file, if any, overrides its eye landmarks.
    """
    with np.load(LABELS_FILE) as file:
        labels = dict(zip(file["names"].tolist(), file["states"], strict=True))
    paths = [path for path in list_portraits(asset_directory, split) if path.stem in labels]
    return [_load_portrait(path, labels[path.stem]) for path in paths]


def _load_portrait(path: Path, labels: FloatArray) -> Portrait:
    if path.with_suffix(".tem").exists():
        template = read_template(path)
        labels[state.EYELIDS] = template[LID_POINTS]
        labels[state.PUPILS] = template[PUPIL_POINTS]
    return _align_portrait(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY), labels)


def _align_portrait(gray: ImageArray, labels: FloatArray) -> Portrait:
    origin, axis = state.compute_face_frame(labels)
    aligned_state = state.transform_to_patch(labels, origin, axis, False)
    aligned_state[state.IS_POINT] += IMAGE_CENTER
    aligned_state[~state.IS_POINT] /= state.DIRECTION_LENGTH_MM
    step = axis / PIXELS_PER_MM
    corner = origin - axis * complex(*np.add(IMAGE_CENTER, 0.5)) + step * (0.5 + 0.5j)
    image = cv2.warpAffine(
        cv2.GaussianBlur(gray, (0, 0), 0.35 * abs(step)) if abs(step) > 1 else gray,
        np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]]),
        np.multiply(IMAGE_SHAPE[::-1], PIXELS_PER_MM).tolist(),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return Portrait(image, aligned_state)
