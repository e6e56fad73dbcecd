"""The encoder's corrections of the cascade: alignment and openness."""

import numpy as np
import pytest

from gaze_ros.vision.regression import state
from gaze_ros.vision.regression.eye_analysis import analyze_eyes
from gaze_ros.vision.regression.face_fit import fit_face
from gaze_ros.vision.regression.inputs import EyePair
from gaze_ros.vision.regression.model import pack_model
from gaze_ros.vision.regression.model_file import load_model
from gaze_ros.vision.regression.visibility import correct_openness
from gaze_ros.vision.validation import validate_rgbd_image
from support.demo_recording import load_demo_frames


@pytest.mark.parametrize("offset_mm", [-6, 6])
def test_encoder_recovers_from_misaligned_landmarks(offset_mm):
    model, frame = pack_model(load_model()), load_demo_frames()[10]
    image = validate_rgbd_image(frame.image, None, frame.camera)
    fit = fit_face(model, image, EyePair(np.array([[177.0, 226.0], [221.0, 229.0]])), 1, 0.0)
    shifted = fit.state.copy()
    shifted[state.IS_POINT, 1] += offset_mm
    expected, actual = (
        analyze_eyes(model.eye_analyzer, fit.crop.pixels, landmarks[None], landmarks)
        for landmarks in (fit.state, shifted)
    )
    assert actual.state[state.PUPILS] == pytest.approx(fit.state[state.PUPILS], abs=1.5)
    assert abs(actual.encoder_gaze - expected.encoder_gaze) < np.radians(4)


@pytest.mark.parametrize(
    ("openness", "open_probability", "expected"),
    [
        pytest.param(0.8, 0.95, 0.8, id="open"),
        pytest.param(0.5, 0.21, 0.15, id="closed with dark lashes"),
        pytest.param(0.2, 0.95, 0.45, id="steep look down"),
        pytest.param(0.0, 0.0, 0.0, id="closed"),
    ],
)
def test_openness_follows_the_encoder_where_the_landmarks_mislead(
    openness, open_probability, expected
):
    assert correct_openness(openness, open_probability) == pytest.approx(expected)
