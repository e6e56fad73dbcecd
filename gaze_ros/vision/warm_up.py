"""Running every kernel of the estimator once, which compiles it or loads it from the cache."""

from __future__ import annotations

import functools

import numpy as np

from gaze_ros.compiler.packing import pack
from gaze_ros.compiler.workers import compile_in_parallel, needs_compilation
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import RegisteredDepth
from gaze_ros.vision.detection.detection import DetectionMode, Detector
from gaze_ros.vision.detection.detectors import create_detector
from gaze_ros.vision.detection.verification import FaceVerifier
from gaze_ros.vision.head.boxes import HeadBox
from gaze_ros.vision.head.fit import fit_head
from gaze_ros.vision.head.model import HeadPoseModel
from gaze_ros.vision.head.model_file import load_head_pose_model
from gaze_ros.vision.observation import observe_eyes
from gaze_ros.vision.regression.cascade import run_stage
from gaze_ros.vision.regression.depth.depth_grid import EMPTY_GRID, extract_depth_grid
from gaze_ros.vision.regression.depth.depth_stage import apply_depth_stage
from gaze_ros.vision.regression.depth.face_template import load_mean_face, match_mean_face
from gaze_ros.vision.regression.face_fit import fit_face
from gaze_ros.vision.regression.inputs import EyePair, RgbdImage
from gaze_ros.vision.regression.model import Model, PackedModel
from gaze_ros.vision.regression.model_file import load_model
from gaze_ros.vision.regression.normalization import Crop
from gaze_ros.vision.tracking.embeddings import blend_embeddings

_DISTANCE_MM = 800.0
_SHAPE = (96, 128)
_GRAY = np.zeros(_SHAPE, np.uint8)
_DEPTH = RegisteredDepth(np.full(_SHAPE, _DISTANCE_MM, np.uint16), _SHAPE)
_FLOAT_DEPTH = RegisteredDepth(np.zeros(_SHAPE, np.float32), _SHAPE)
_CAMERA = Camera.guess(*_SHAPE[::-1])


def compile_missing_kernels(verifier: FaceVerifier) -> None:
    """On the first run after an installation, compile the kernels of `verifier` on all cores."""
    if needs_compilation(run_stage):
        compile_detector = functools.partial(_compile_detector, verifier.detector.name)
        compile_in_parallel(
            functools.partial(_run_face_kernels, verifier.observer.model),
            [_compile_head_kernels, compile_detector, _compile_depth_kernels],
        )


def run_all_kernels(verifier: FaceVerifier) -> None:
    """Run the models and the detector of `verifier` on a blank RGB-D image."""
    compile_missing_kernels(verifier)
    _run_face_kernels(verifier.observer.model)
    _run_depth_kernels(verifier.observer.model)
    _run_head_kernels(verifier.observer.head_model)
    _run_detector(verifier.detector)


def _run_face_kernels(model: PackedModel) -> None:
    eyes = EyePair(((60.0, 40.0), (68.0, 40.0)))
    if face_fit := fit_face(model, RgbdImage(_GRAY, None, _CAMERA), eyes, 2, 0.0):
        observe_eyes(face_fit, _CAMERA)
    embedding = np.zeros(1, np.float32)
    blend_embeddings(embedding, embedding, 1.0)


def _run_depth_kernels(model: Model | PackedModel) -> None:
    states = model.mean_shape[None].copy()
    for depth in (_DEPTH, _FLOAT_DEPTH):
        crop = Crop(_GRAY, np.eye(3), _DISTANCE_MM, np.eye(3), 1.0, 1.0)
        extract_depth_grid(depth, crop, states[0])
    match_mean_face(load_mean_face(), states[0], _DISTANCE_MM, EMPTY_GRID.astype(np.float32))
    for stage in model.depth_stages:
        apply_depth_stage(pack(stage), EMPTY_GRID, states)


def _run_head_kernels(model: HeadPoseModel) -> None:
    fit_head(model, _GRAY, _DEPTH, _CAMERA, HeadBox((64.0, 48.0), 30.0))


def _run_detector(detector: Detector) -> None:
    detector.detect(_GRAY, DetectionMode.FAST)


def _compile_head_kernels() -> None:
    _run_head_kernels(pack(load_head_pose_model()))


def _compile_depth_kernels() -> None:
    _run_depth_kernels(load_model())


def _compile_detector(name: str) -> None:
    _run_detector(create_detector(name))
