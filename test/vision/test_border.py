"""The uncertainty of eyes at the image border."""

import numpy as np
import pytest

from gaze_ros import EstimatorConfig, GazeEstimator
from gaze_ros.vision.regression.border import compute_border_variance
from gaze_ros.vision.regression.inputs import EyePair
from support.demo_recording import load_demo_frames
from support.paths import FIXTURES_DIRECTORY


@pytest.mark.parametrize(
    ("eyes", "expected_eye_count"),
    [
        ([[15, 6], [78, 6]], 0),
        ([[7.5, 50], [70.5, 50]], 0.5),
        ([[136, 50], [199, 50]], 1),
        ([[-20, 50], [43, 50]], 1),
        ([[60, 99], [123, 99]], 2),
        ([[6, 15], [6, 78]], 0),
        ([[50, 0], [50, 63]], 1),
    ],
)
def test_variance_counts_the_eyes_at_the_border(eyes, expected_eye_count):
    variance = compute_border_variance(EyePair(np.array(eyes, float)), (100, 200))
    assert variance == pytest.approx(expected_eye_count * np.radians(9) ** 2)


def measure_sigma_ratio(model):
    """Return the mean ratio of sigma with the border through one eye to sigma without."""
    detecting_estimator, estimator = GazeEstimator(), GazeEstimator(EstimatorConfig(model=model))
    ratios = []
    for frame in load_demo_frames()[10:40:10]:
        eyes = detecting_estimator.estimate(frame.image)[0].pupils
        [complete] = estimator.estimate(frame.image, eyes=eyes)
        [cut] = estimator.estimate(frame.image[:, : int(eyes[1, 0]) + 2], eyes=eyes)
        ratios.append(cut.sigma / complete.sigma)
    return np.mean(ratios)


def test_encoder_widens_sigma_moderately_when_the_border_cuts_an_eye():
    assert 1.1 < measure_sigma_ratio(None) < 2


def test_model_without_encoder_widens_sigma_when_the_border_cuts_an_eye():
    assert measure_sigma_ratio(FIXTURES_DIRECTORY / "model_format_2.npz") > 1.1
