"""Model-labelled head poses for the London Set's ten views and the Congress portraits.

The installed head model gives the position, size and rotation. Where both eyes are visible, the
rotation is averaged with the eye cascade's.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.synthesis.people.london_subjects import list_photographs
from gaze_ros.synthesis.people.person import is_held_out
from gaze_ros.training.dataset.portraits import CONGRESS_DIRECTORY
from gaze_ros.type_aliases import (
    FloatArray,
    ImageArray,
)
from gaze_ros.vision.estimator import GazeEstimator
from gaze_ros.vision.head.anatomy import FACE_AXES, HEAD_HEIGHT_MM
from gaze_ros.vision.head.boxes import HeadBox, project_head_box
from gaze_ros.vision.head.fit import HeadFit, fit_head
from gaze_ros.vision.head.model import HeadPoseModel

LONDON_VIEWS_DIRECTORY = "data/london_views"
_PROFILE_VIEWS = ("01", "05", "06", "10")
_FOCAL_PX = 1e4
_FIT_COUNT = 7
_MIN_PROFILE_SINE = np.sin(np.radians(60))
_MIN_AGREEMENT_TRACE = 1 + 2 * np.cos(np.radians(25))


@dataclass(frozen=True)
class LabelledPhoto:
    """A photograph with the orthographic pose of its head."""

    gray: ImageArray
    alpha: FloatArray | None
    """float32 foreground mask, or None where the background is not plain."""
    center_px: FloatArray
    px_per_mm: float
    rotation: FloatArray
    """(3, 3) from the mesh frame to the camera's."""


def list_london_photos(assets: Path, held_out: bool) -> list[list[Path]]:
    """Return the views of each London subject in the training or the `held_out` split."""
    views = assets / LONDON_VIEWS_DIRECTORY
    return [
        [frontal, *sorted(views.glob(f"{frontal.stem.partition('_')[0]}_*.jpg"))]
        for index, frontal in enumerate(list_photographs(assets))
        if is_held_out(index) == held_out
    ]


def list_congress_photos(assets: Path, held_out: bool) -> list[Path]:
    """Return the Congress portraits in the training or the `held_out` split."""
    paths = sorted((assets / CONGRESS_DIRECTORY).glob("*.jpg"))
    return [path for index, path in enumerate(paths) if is_held_out(index) == held_out]


def is_profile_view(path: Path) -> bool:
    """Return whether the London photograph at `path` is a profile."""
    return path.stem.partition("_")[2] in _PROFILE_VIEWS


def label_photo(path: Path, model: HeadPoseModel, estimator: GazeEstimator) -> LabelledPhoto | None:
    """Return the London or Congress photograph at `path` with its pose, or None if in doubt."""
    is_portrait = path.parent.name == Path(CONGRESS_DIRECTORY).name
    reduction = cv2.IMREAD_REDUCED_COLOR_2 if is_portrait else cv2.IMREAD_REDUCED_COLOR_4
    image = np.asarray(cv2.imread(str(path), reduction))
    height, width = image.shape[:2]
    camera = Camera(_FOCAL_PX, _FOCAL_PX, width / 2, height / 2)
    if is_portrait or not is_profile_view(path):
        faces = [face for face in estimator.estimate(image, None, camera) if face.eyes_seen]
        if len(faces) != 1:
            return None
        box = project_head_box(camera, faces[0].origin, faces[0].head_rotation)
    else:
        faces, box = [], HeadBox((width / 2, 0.48 * height), 0.52 * height)

    fits = _fit_repeatedly(model, image, camera, box)
    if not fits:
        return None
    rotation = np.mean([fit.rotation for fit in fits], axis=0)
    if faces:
        if np.trace(rotation.T @ faces[0].head_rotation) < _MIN_AGREEMENT_TRACE:
            return None
        rotation = rotation + faces[0].head_rotation
    elif abs(rotation[0, 0]) < _MIN_PROFILE_SINE:
        return None
    left_vectors, _, right_vectors = np.linalg.svd(rotation)
    return LabelledPhoto(
        gray=cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        alpha=None if is_portrait else _segment_foreground(image),
        center_px=np.median([fit.box.center_px for fit in fits], axis=0),
        px_per_mm=float(np.median([fit.box.size_px for fit in fits])) / HEAD_HEIGHT_MM,
        rotation=left_vectors @ right_vectors @ FACE_AXES.T,
    )


def _fit_repeatedly(
    model: HeadPoseModel, image: ImageArray, camera: Camera, box: HeadBox
) -> list[HeadFit]:
    """Return the confident fits from initial boxes on a circle about `box`."""
    fits = []
    for angle in np.linspace(0, 2 * np.pi, _FIT_COUNT, endpoint=False):
        x_px, y_px = np.add(
            box.center_px, 0.1 * box.size_px * np.array([np.cos(angle), np.sin(angle)])
        )
        size_px = box.size_px * (1 + 0.1 * np.cos(2 * angle))
        fits.append(fit_head(model, image, None, camera, HeadBox((x_px, y_px), size_px)))
    return [fit for fit in fits if fit and fit.face_confidence > 0.3]


def _segment_foreground(image: ImageArray) -> FloatArray:
    """Return the alpha of a subject before a smooth, neutral, light backdrop."""
    smooth = cv2.GaussianBlur(image, (3, 3), 0)
    chroma = cv2.absdiff(smooth[..., 2], smooth[..., 0])
    edges = cv2.morphologyEx(smooth[..., 1], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    is_backdrop = (chroma < 16) & (edges < 5) & (smooth[..., 1] > 120)
    # The white shirt is brighter than the backdrop beside it.
    shirt_row = len(image) * 5 // 6
    is_backdrop[shirt_row:] &= smooth[shirt_row:, :, 1] < 232
    labels = cv2.connectedComponents(is_backdrop.astype(np.uint8), connectivity=4)[1]
    border_labels = np.setdiff1d(labels[: len(labels) * 2 // 3, [2, -3]], 0)
    foreground = (~np.isin(labels, border_labels)).astype(np.uint8)
    foreground = cv2.morphologyEx(foreground, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    return cv2.erode(foreground, np.ones((5, 5), np.uint8)).astype(np.float32)
