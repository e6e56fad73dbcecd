"""Reflections and rims in front of the eyes."""

import numpy as np

from gaze_ros.synthesis.people.glasses import sample_glasses
from gaze_ros.training.augmentation.photometric import augment_photometrically
from gaze_ros.training.dataset.samples import IMAGE_CENTER, SAMPLE
from gaze_ros.vision.regression import state

EYEBALLS = np.array([[-31.5, 0, 25], [31.5, 0, 25]])
GRAY_LEVEL = 100


def measure_reflection_fraction(glasses):
    sample = np.zeros(1, SAMPLE)[0]
    rng = np.random.default_rng(0)
    sample["picture"] = GRAY_LEVEL
    sample["glasses"] = glasses
    sample["state"][state.EYELIDS] = EYEBALLS[:, None, :2] + IMAGE_CENTER
    eyes = np.array([augment_photometrically(sample, 0, rng)[36:52, 36:132] for _ in range(200)])
    assert (sample["picture"] == GRAY_LEVEL).all()
    return np.mean(eyes.max(axis=(1, 2)) > GRAY_LEVEL + 10)


def test_eye_reflections_are_more_frequent_with_glasses():
    assert 0.15 < measure_reflection_fraction(False) < 0.4 < 0.5 < measure_reflection_fraction(True)


def test_minority_of_upper_rims_overlap_eyelids():
    rng = np.random.default_rng(0)
    lenses = [sample_glasses(EYEBALLS, rng).lenses[0] for _ in range(300)]
    tops = np.array([lens.center[1] - lens.half_size[1] for lens in lenses])
    assert 0.15 < np.mean(tops > -5) < 0.35
