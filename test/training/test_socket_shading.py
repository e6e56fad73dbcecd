"""Eye socket shadow augmentation for the eye quality stage."""

import numpy as np

from gaze_ros.training.augmentation.pipeline import AUGMENTED_SAMPLE
from gaze_ros.training.augmentation.socket_shading import shade_sockets
from gaze_ros.vision.regression import state

GRAY_LEVEL = 200


def test_shading_darkens_eyes_in_half_of_crops_and_preserves_cheeks_and_labels():
    samples = np.zeros(200, AUGMENTED_SAMPLE)
    samples["crop"] = GRAY_LEVEL
    samples["truth"][:, state.EYELIDS] = [[[40, 33]], [[103, 33]]]
    labels = samples["truth"].copy()
    shade_sockets(samples, np.random.default_rng(0))
    eyes = samples["crop"][:, 33, [40, 103]]
    shaded = eyes.min(axis=1) < GRAY_LEVEL
    assert 0.4 < shaded.mean() < 0.6
    assert eyes[shaded].min() > 0.25 * GRAY_LEVEL and eyes[shaded].max() < 0.95 * GRAY_LEVEL
    assert (samples["crop"][:, 75] == GRAY_LEVEL).all()
    assert np.array_equal(samples["truth"], labels)
