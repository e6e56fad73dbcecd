"""Landmark fits from inaccurate initial positions."""

import numpy as np

from gaze_ros.compiler.packing import pack
from gaze_ros.vision.head.model_file import load_head_pose_model
from gaze_ros.vision.observer import STILL_RUN_COUNT, Observer
from gaze_ros.vision.regression.inputs import EyePair, RgbdImage
from gaze_ros.vision.regression.model import pack_model
from gaze_ros.vision.regression.model_file import load_model
from support.demo_recording import load_demo_frames, load_demo_ground_truth


def test_distant_starts_converge_to_the_same_eyes():
    observer = Observer(pack_model(load_model(None)), pack(load_head_pose_model()))
    frame, rng, errors = load_demo_frames()[20], np.random.default_rng(0), []
    image = RgbdImage(frame.image, None, frame.camera)
    for sellion in load_demo_ground_truth()[0][20]:
        initial_eyes = EyePair(frame.camera.project(sellion + [[-0.03, 0, 0], [0.03, 0, 0]]))
        expected = observer.observe_given_eyes(image, initial_eyes).face_fit.fitted_eyes
        for _ in range(100):
            offsets = expected.size * (rng.normal(0, 0.25, 2) + rng.normal(0, 0.12, (2, 2)))
            start = EyePair(expected.eyes + offsets)
            face_fit = observer.fit_eyes(image, start, STILL_RUN_COUNT, 0.35)
            if face_fit and (face_fit := observer.observe_from_eyes(image, face_fit).face_fit):
                errors.append(
                    np.abs(face_fit.fitted_eyes.eyes - expected.eyes).max() / expected.size
                )
    assert len(errors) > 120
    assert np.mean(np.array(errors) > 0.1) < 0.025
