"""Textured head models fitted to the photographs of the Face Research Lab London Set.

Every subject looks at the camera, which gives the eyeball positions relative to the eyelids.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import CubicSpline, RBFInterpolator

from gaze_ros.synthesis.people.eyes import KAPPA_DEG, PUPIL_ROTATION_RADIUS_MM
from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.synthesis.people.skin_textures import Skin
from gaze_ros.synthesis.raster import rasterize
from gaze_ros.type_aliases import FloatArray, ImageArray

LONDON_DIRECTORY = "data/london"
LID_POINTS = np.array([[18, 19, 20, 21, 22, 30, 29, 28], [27, 26, 25, 24, 23, 31, 32, 33]])
"""Template points in the order of `Face.eyelids`."""
PUPIL_POINTS = np.array([0, 1])

_GROUPS = {
    "black": (25, 42, 43, 44, 61, 62, 82, 96, 99, 114, 126, 129, 137),
    "east_asian": (5, 24, 30, 34, 36, 45, 67, 87, 119, 127),
    "west_asian": (6, 8, 37, 38, 64, 66, 70, 115, 135, 142),
}
"""Subject numbers from the dataset's metadata. The other 69 subjects are white."""
_IRIS_SIDES = np.array([[4, 8], [12, 16]])
# Multi-PIE landmark: the template points whose mean matches it, and the tolerance in mm.
_CORRESPONDENCES: dict[int, tuple[tuple[int, ...], float]] = {
    0: ((109,), 6), 16: ((112,), 6), 2: ((186,), 6), 14: ((188,), 6),
    4: ((126,), 8), 12: ((132,), 8), 8: ((129,), 4),
    17: ((71,), 5), 19: ((73, 74, 83, 84), 4), 21: ((75, 76), 4),
    26: ((82,), 5), 24: ((79, 80, 85, 86), 4), 22: ((77, 78), 4),
    31: ((64,), 1.5), 33: ((55,), 1), 35: ((69,), 1.5),
    48: ((87,), 1), 51: ((90,), 1), 54: ((93,), 1), 57: ((106,), 1), 62: ((96,), 1),
}  # fmt: skip
_LID_TOLERANCE_MM = 0.6
_PIXELS_PER_MM = 2.4
_CARUNCLE_RADIUS_MM = 4.5


@dataclass(frozen=True)
class Subject:
    """A fitted head: (vertices, 3) shape, skin texture and iris radius, in millimeters."""

    shape: FloatArray
    skin: Skin
    iris_radius: float


def read_photograph(path: Path) -> tuple[ImageArray, FloatArray]:
    """Return the BGR image at `path` and its (189, 2) template points."""
    return np.asarray(cv2.imread(str(path))), read_template(path)


def read_template(photograph_path: Path) -> FloatArray:
    """Return the (189, 2) template points of a photograph, in pixels."""
    return np.loadtxt(photograph_path.with_suffix(".tem"), skiprows=1, max_rows=189)


def get_ancestry_group(path: Path) -> str:
    """Return the ancestry group of the subject photographed in `path`."""
    number = int(path.stem.partition("_")[0])
    return next((name for name, numbers in _GROUPS.items() if number in numbers), "white")


def list_photographs(directory: Path) -> list[Path]:
    """Return the sorted paths of the London photographs in the asset `directory`."""
    return sorted((directory / LONDON_DIRECTORY).glob("*.jpg"))


def fit_subjects(paths: list[Path], head: HeadModel) -> list[Subject]:
    """Fit `head` to each photograph in `paths`.

    All textures use one layout, the frontal view of the mean shape, so that they can be blended.
    """
    fitted = [_fit_subject(path, head) for path in paths]
    if not fitted:
        return []
    layout = np.mean([subject.skin.pixels for subject in fitted], axis=0)
    screen = np.column_stack([layout, head.neutral[:, 2]])
    _, triangle_indices, weights = rasterize(
        screen, head.triangles, *fitted[0].skin.texture.shape[:2]
    )
    corners = head.triangles[triangle_indices]
    weights = np.dstack([1 - weights.sum(axis=2), weights])
    identity_map = np.indices(triangle_indices.shape, np.float32)[::-1].transpose(1, 2, 0)

    def warp_to_layout(skin: Skin) -> Skin:
        source = np.einsum("yxc,yxck->yxk", weights, skin.pixels[corners])
        source = np.where(triangle_indices[..., None] < 0, identity_map, source)
        image = cv2.remap(skin.texture, source[..., 0], source[..., 1], cv2.INTER_CUBIC)
        return Skin(image, layout, True)

    return [replace(subject, skin=warp_to_layout(subject.skin)) for subject in fitted]


def blend_subjects(subjects: Sequence[Subject], weights: Sequence[float]) -> Subject:
    """Return the linear combination of `subjects` with `weights`, which sum to 1."""
    shape = sum(
        np.float32(weight) * subject.shape
        for subject, weight in zip(subjects, weights, strict=True)
    )
    texture = np.zeros(subjects[0].skin.texture.shape, np.int16)
    for subject, weight in zip(subjects, weights, strict=True):
        cv2.addWeighted(texture, 1, subject.skin.texture, 16 * weight, 0, texture, cv2.CV_16S)
    skin = Skin(cv2.convertScaleAbs(texture, alpha=1 / 16), subjects[0].skin.pixels, True)
    iris_radius = float(np.dot(weights, [subject.iris_radius for subject in subjects]))
    return Subject(np.asarray(shape), skin, iris_radius)


def compute_mean_subject(subjects: Sequence[Subject]) -> Subject:
    """Return the mean shape, texture and iris radius of `subjects`."""
    return blend_subjects(subjects, [1 / len(subjects)] * len(subjects))


def _fit_subject(path: Path, head: HeadModel) -> Subject:
    image, points = read_photograph(path)
    to_mm = _compute_alignment(points, head)
    points = points @ to_mm[:, :2].T + to_mm[:, 2]
    landmarks: dict[int, tuple[FloatArray, float]] = {
        index: (points[list(match)].mean(axis=0), tolerance_mm)
        for index, (match, tolerance_mm) in _CORRESPONDENCES.items()
    }
    shape = fit_mesh(head, np.eye(3), landmarks, points[LID_POINTS], points[PUPIL_POINTS])
    iris_radius = np.abs(np.diff(points[_IRIS_SIDES, 0])).mean() / 2
    return Subject(shape, _create_skin(image, to_mm, shape, head), float(iris_radius))


def fit_mesh(
    head: HeadModel,
    rotation: FloatArray,
    landmarks: dict[int, tuple[FloatArray, float]],
    eyelids: FloatArray,
    pupils: FloatArray,
) -> FloatArray:
    """Deform the head to match a photograph of a person who looks at the camera.

    Args:
        head: The morphable model.
        rotation: (3, 3) rotation from the head frame to the camera frame.
        landmarks: For each Multi-PIE index, its (2,) position and its tolerance, in mm.
        eyelids: (2, 8, 2) positions in mm, in the order of `Face.eyelids`.
        pupils: (2, 2) positions in mm.

    Returns:
        (vertices, 3) positions in mm, rotated into the camera frame.
    """
    rotation = rotation.astype(np.float32)
    neutral = head.neutral @ rotation.T
    margins = head.upper_lids + head.lower_lids
    vertices = np.concatenate([head.landmarks[list(landmarks)], *margins])
    targets = np.concatenate(
        [[position for position, _ in landmarks.values()]]
        + [_compute_margin_targets(neutral[margin], eyelids, i) for i, margin in enumerate(margins)]
    )
    tolerance = np.full(len(vertices), _LID_TOLERANCE_MM * 3)
    tolerance[: len(landmarks)] = [tolerance_mm for _, tolerance_mm in landmarks.values()]

    modes = head.identity[:, vertices] @ rotation[:2].T / tolerance[:, None]
    modes = modes.reshape(len(head.identity), -1)
    residuals = ((targets - neutral[vertices, :2]) / tolerance[:, None]).ravel()
    weights = np.linalg.solve(modes @ modes.T + np.eye(len(modes)), modes @ residuals)
    shape = neutral + np.tensordot(weights.astype(np.float32), head.identity, 1) @ rotation.T

    tolerance[len(landmarks) :] = _LID_TOLERANCE_MM
    warp_residuals = targets - shape[vertices, :2]
    warp = RBFInterpolator(
        shape[vertices, :2], warp_residuals, kernel="linear", degree=0, smoothing=tolerance**2
    )
    shape[:, :2] += warp(shape[:, :2])
    temporal_offset = PUPIL_ROTATION_RADIUS_MM * np.sin(np.radians(KAPPA_DEG))
    shape[-2:, :2] = pupils + [[temporal_offset, 0], [-temporal_offset, 0]]
    return shape


def _compute_alignment(points: FloatArray, head: HeadModel) -> FloatArray:
    """Return the (2, 3) similarity from pixels to the head frame that aligns the eye centers."""
    corners = points[LID_POINTS[:, [0, 4]]].mean(axis=1)
    model = head.neutral[head.lid_points[:, [0, 4]], :2].mean(axis=1)
    eye_axis = corners[1] - corners[0]
    scale = (model[1, 0] - model[0, 0]) / (eye_axis @ eye_axis)
    linear = scale * np.array([[eye_axis[0], eye_axis[1]], [-eye_axis[1], eye_axis[0]]])
    return np.column_stack([linear, model.mean(axis=0) - linear @ corners.mean(axis=0)])


def _compute_margin_targets(margin: FloatArray, eyelids: FloatArray, index: int) -> FloatArray:
    """Return positions for an eyelid's vertices on the spline through its five template points."""
    lower, eye = divmod(index, 2)
    curve = eyelids[eye, [0, 7, 6, 5, 4] if lower else [0, 1, 2, 3, 4]]
    knots = (curve[:, 0] - curve[0, 0]) / (curve[-1, 0] - curve[0, 0])
    query_positions = (margin[:, 0] - margin[0, 0]) / (margin[-1, 0] - margin[0, 0])
    return CubicSpline(knots, curve, bc_type="natural")(query_positions)


def _create_skin(image: ImageArray, to_mm: FloatArray, shape: FloatArray, head: HeadModel) -> Skin:
    corner = np.array([-100.0, -110.0])
    to_skin = np.column_stack([to_mm[:, :2], to_mm[:, 2] - corner]) * _PIXELS_PER_MM
    size = (int(200 * _PIXELS_PER_MM), int(260 * _PIXELS_PER_MM))
    aligned = cv2.warpAffine(image, to_skin, size, flags=cv2.INTER_CUBIC)
    pixels = ((shape[:, :2] - corner) * _PIXELS_PER_MM).astype(np.float32)
    return create_photograph_skin(aligned, pixels, _PIXELS_PER_MM, head)


def create_photograph_skin(
    image: ImageArray, pixels: FloatArray, pixels_per_mm: float, head: HeadModel
) -> Skin:
    """Return the BGR `image` as a skin, with the eyeballs inpainted except for the caruncles.

    `pixels` is the (vertices, 2) position of each vertex of `head` in `image`.
    """
    eyeball_mask = np.zeros(image.shape[:2], np.uint8)
    for upper, lower in zip(head.upper_lids, head.lower_lids, strict=True):
        outline = pixels[np.r_[upper, lower[::-1]]]
        cv2.fillPoly(eyeball_mask, [np.rint(outline).astype(np.int32)], (255,))
        inner_corner = tuple(np.rint(pixels[upper[-1]]).astype(int).tolist())
        cv2.circle(
            eyeball_mask, inner_corner, int((_CARUNCLE_RADIUS_MM + 1) * pixels_per_mm), (0,), -1
        )
    inpaint_mask = cv2.dilate(eyeball_mask, np.ones((2, 2), np.uint8))
    return Skin(cv2.inpaint(image, inpaint_mask, 2, cv2.INPAINT_TELEA), pixels, True)
