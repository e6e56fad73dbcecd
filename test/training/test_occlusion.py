"""Eye occlusion augmentation."""

import numpy as np

from gaze_ros.training.augmentation.occlusion import occlude_eyes
from gaze_ros.training.augmentation.pipeline import AUGMENTED_SAMPLE
from gaze_ros.training.dataset.samples import IMAGE_CENTER, IMAGE_SHAPE
from gaze_ros.training.fit_verifier import balance_misaligned_samples
from gaze_ros.vision.regression import state

GRAY_LEVEL = 100


def test_occlusion_label_matches_pupil_visibility():
    rng = np.random.default_rng(0)
    pupils = np.add([[-31, 0], [31, 0]], IMAGE_CENTER).astype(int)
    angles = np.linspace(np.pi, 3 * np.pi, 8, endpoint=False)
    eyelids = pupils[:, None] + np.c_[13 * np.cos(angles), 5 * np.sin(angles)]
    uniform_image = np.full(IMAGE_SHAPE, GRAY_LEVEL, np.uint8)
    pupil_image = uniform_image.copy()
    labels = []
    pupil_image[pupils[:, 1], pupils[:, 0]] = 0
    for seed in rng.integers(2**31, size=100):
        (with_pupils, occlusion), (without_pupils, _) = (
            occlude_eyes(image, eyelids, np.random.default_rng(seed))
            for image in (pupil_image, uniform_image)
        )
        pupil_contrast = (without_pupils.astype(int) - with_pupils)[
            pupils[:, 1], pupils[:, 0]
        ] / GRAY_LEVEL
        assert (pupil_contrast[occlusion > 0.9] < 0.1).all() and (
            pupil_contrast[occlusion < 0.1] > 0.7
        ).all()
        labels.append(tuple(occlusion > 0.5))
    assert len(set(labels)) == 4


def test_balancing_keeps_equal_aligned_and_misaligned_counts():
    samples = np.zeros(20, AUGMENTED_SAMPLE)
    states = np.zeros((20, state.STATE_ROWS, 2), np.float32)
    samples["detail"] = np.arange(20)
    states[:3, state.EYELIDS[1], 1] = -15
    selected = set(
        balance_misaligned_samples(samples, states, np.random.default_rng(0))["detail"].tolist()
    )
    assert len(selected) == 6 and selected >= {0, 1, 2}
