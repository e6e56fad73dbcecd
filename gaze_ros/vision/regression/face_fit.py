"""The fit of one face: normalization, cascade, verification, depth, encoder and voting."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.regression.border import compute_border_variance
from gaze_ros.vision.regression.cascade import apply_stage, compute_confidence
from gaze_ros.vision.regression.depth.depth_grid import EMPTY_GRID, FaceDepthGrid
from gaze_ros.vision.regression.depth.depth_stage import apply_depth_stage
from gaze_ros.vision.regression.depth.face_depth import FaceDepth, fit_face_depth
from gaze_ros.vision.regression.eye_analysis import analyze_eyes
from gaze_ros.vision.regression.inputs import EyePair, RgbdImage
from gaze_ros.vision.regression.model import PackedModel
from gaze_ros.vision.regression.normalization import (
    CROP_CENTER,
    Crop,
    normalize_face,
    transform_point,
)
from gaze_ros.vision.regression.state import (
    EYE_DISTANCE_MM,
    compute_eye_center,
    compute_face_frame,
    get_row,
    initialize_states,
    set_row,
)
from gaze_ros.vision.regression.visibility import are_eyes_seen
from gaze_ros.vision.regression.voting import vote_gaze
from gaze_ros.vision.rejections import Rejection

MAX_PERTURBATION_COUNT = 8

# Offsets in millimeters of the two initial eye positions, for each hypothesis.
PERTURBATIONS = np.array(
    [
        [[0, 0], [0, 0]], [[0, 0], [0, 0]],
        [[-2, -1], [1, 1]], [[2, 1], [-1, -1]],
        [[-1, 2], [-2, 1]], [[1, -2], [2, -1]],
        [[2, 2], [2, 0]], [[-2, -2], [-2, 0]],
    ],
    float,
)  # fmt: skip
_SELLION_PROTRUSION_MM = 18.0
_NO_DEPTH = FaceDepth()


@dataclass(slots=True)
class FaceAlignment:
    """The result of `align_face`: the hypotheses after the face stages, in crop coordinates."""

    initial_eyes: EyePair
    crop: Crop
    states: FloatArray
    confidence: float

    def compute_eyes(self) -> EyePair:
        """Return the aligned eye centers in the image."""
        return _measure_face(self.crop, compute_median_state(self.states))[0]


@dataclass(slots=True)
class FaceFit:
    """The result of `fit_face`, in crop coordinates."""

    crop: Crop
    state: FloatArray
    gaze: complex
    """x + iy of the unit gaze in the virtual camera's frame, as is `covariance`."""
    covariance: FloatArray
    eyes_seen: bool
    confidence: float
    depth: FaceDepth
    fitted_eyes: EyePair
    average_depth_mm: float
    """The sellion's depth along the crop's axis, if the face is of average size."""
    openness: FloatArray
    embedding: FloatArray | None
    """See `EyeAnalysis`."""

    @property
    def depth_grid(self) -> FaceDepthGrid | None:
        """The depth grid, or None without depth that fits a human face."""
        return self.depth.depth_grid

    @property
    def is_planar(self) -> bool:
        """Whether the depth shows a plane, such as a photograph."""
        return self.depth.rejection is Rejection.PLANAR

    @property
    def size(self) -> float | None:
        """The size of the face relative to an average adult's, or None without depth."""
        depth_grid = self.depth.depth_grid
        return depth_grid.sellion_depth_mm / self.average_depth_mm if depth_grid else None


def refine_eyes(
    model: PackedModel, rgbd_image: RgbdImage, initial_eyes: EyePair, perturbation_count: int
) -> EyePair | None:
    """Refine a detector's `initial_eyes` for `fit_face`. Return None if they are invalid."""
    if not initial_eyes.is_valid_in(rgbd_image):
        return None
    crop, states = _run_face_stages(model, rgbd_image, initial_eyes, perturbation_count, 2.0)
    return _measure_face(crop, compute_median_state(states))[0]


def align_face(
    model: PackedModel, rgbd_image: RgbdImage, initial_eyes: EyePair, perturbation_count: int
) -> FaceAlignment | None:
    """Run the face stages at `initial_eyes` from `perturbation_count` initializations.

    Return None if `initial_eyes` are invalid.
    """
    if not initial_eyes.is_valid_in(rgbd_image):
        return None
    crop, states = _run_face_stages(model, rgbd_image, initial_eyes, perturbation_count, 1.0)
    confidence = compute_confidence(model.verification_stage, crop.pixels, states)
    return FaceAlignment(initial_eyes, crop, states, confidence)


def fit_face(
    model: PackedModel,
    rgbd_image: RgbdImage,
    initial_eyes: EyePair,
    perturbation_count: int,
    min_confidence: float,
) -> FaceFit | None:
    """Fit the face at `initial_eyes` from `perturbation_count` initializations.

    Return None if `initial_eyes` are invalid or the confidence is below `min_confidence`.
    """
    alignment = align_face(model, rgbd_image, initial_eyes, perturbation_count)
    if not alignment or alignment.confidence < min_confidence:
        return None
    return complete_fit(model, rgbd_image, alignment)


def complete_fit(model: PackedModel, rgbd_image: RgbdImage, alignment: FaceAlignment) -> FaceFit:
    """Run the remaining stages on `alignment`, whose states are updated in place."""
    crop, states, confidence = alignment.crop, alignment.states, alignment.confidence
    for stage in model.eye_stages:
        apply_stage(stage, crop.pixels, states)
    depth = _NO_DEPTH
    if rgbd_image.depth:
        median_state = compute_median_state(states)
        expected_mm = _measure_face(crop, median_state)[1]
        depth = fit_face_depth(
            rgbd_image.depth, rgbd_image.depth_scale, crop, median_state, expected_mm
        )
    depth_grid = depth.depth_grid
    grid = depth_grid.cells if depth_grid else EMPTY_GRID
    for stage in model.depth_stages if depth_grid else ():
        apply_depth_stage(stage, grid, states)
    eyes = analyze_eyes(model.eye_analyzer, crop.pixels, states, compute_median_state(states))
    gaze, covariance = vote_gaze(
        model.voting_forest, crop.pixels, crop.source_scale, grid, states, eyes.quality,
        eyes.encoder_gaze, eyes.encoder_features,
    )  # fmt: skip
    eyes_seen = are_eyes_seen(
        eyes.openness, confidence, eyes.quality, crop.source_scale, covariance
    )
    fitted_eyes, average_depth_mm = _measure_face(crop, eyes.state)
    if model.eye_analyzer.quality_stage:
        # Unlike the encoder, this stage is not trained on eyes that the border cuts.
        covariance += compute_border_variance(fitted_eyes, rgbd_image.image.shape) * np.eye(2)
    return FaceFit(
        crop, eyes.state, gaze, covariance, eyes_seen, confidence, depth, fitted_eyes,
        average_depth_mm, eyes.openness, eyes.embedding,
    )  # fmt: skip


def _run_face_stages(
    model: PackedModel,
    rgbd_image: RgbdImage,
    initial_eyes: EyePair,
    perturbation_count: int,
    perturbation_scale: float,
) -> tuple[Crop, FloatArray]:
    """Return the crop at `initial_eyes`, and its hypotheses after the face stages."""
    crop = normalize_face(
        rgbd_image.image, rgbd_image.camera, initial_eyes.points, initial_eyes.foreshortening
    )
    states = _initialize_hypotheses(
        model.mean_shape, float(crop.foreshortening), perturbation_count, perturbation_scale
    )
    for stage in model.face_stages:
        apply_stage(stage, crop.pixels, states)
    return crop, states


def compute_median_state(states: FloatArray) -> FloatArray:
    """Return the (STATE_ROWS, 2) median of (hypotheses, STATE_ROWS, 2) `states`."""
    if len(states) == 1:
        return states[0]
    ordered = np.sort(states, axis=0)
    return (ordered[(len(states) - 1) // 2] + ordered[len(states) // 2]) / 2


def _measure_face(crop: Crop, face_state: FloatArray) -> tuple[EyePair, float]:
    """Return the eye centers in the image, and `FaceFit.average_depth_mm`."""
    points, foreshortening, pixels_per_mm = _project_eye_centers(face_state, crop.to_image)
    average_depth_mm = crop.focal_length / pixels_per_mm - _SELLION_PROTRUSION_MM
    return EyePair(points, foreshortening), average_depth_mm


@kernel
def _initialize_hypotheses(
    mean_shape: FloatArray, foreshortening: float, count: int, perturbation_scale: float
) -> FloatArray:
    eyes = np.empty((min(count, MAX_PERTURBATION_COUNT), 2, 2))
    for row in range(2 * len(eyes)):
        x = CROP_CENTER[0] + ((row & 1) - 0.5) * EYE_DISTANCE_MM * foreshortening
        offset = get_row(PERTURBATIONS, row) * perturbation_scale
        set_row(eyes, row, complex(x, CROP_CENTER[1]) + offset)
    return initialize_states(mean_shape, eyes)


@kernel
def _project_eye_centers(
    face_state: FloatArray, to_image: FloatArray
) -> tuple[tuple[tuple[float, float], ...], float, float]:
    """Return the eye centers in the image, their foreshortening, and crop pixels per millimeter."""
    left, right = compute_eye_center(face_state, 0), compute_eye_center(face_state, 1)
    pixels_per_mm = abs(compute_face_frame(face_state)[1])
    foreshortening = (abs(right - left) + 1e-6) / (EYE_DISTANCE_MM * pixels_per_mm)
    left, right = transform_point(to_image, left), transform_point(to_image, right)
    return ((left.real, left.imag), (right.real, right.imag)), foreshortening, pixels_per_mm
