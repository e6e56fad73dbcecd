"""Synthetic faces and samples for the calibration tests."""

import numpy as np

from gaze_ros import Face
from gaze_ros.calibration.fitting import Sample

FIVE_TARGETS = [(0, 0), (-15, -10), (-15, 10), (15, -10), (15, 10)]
FRONTAL_ROTATION = np.array([[0.0, 1, 0], [0, 0, -1], [-1, 0, 0]])


def create_face(gaze, head=FRONTAL_ROTATION, origin=(0.0, 0.0, 1.0), eyes_seen=True):
    pixels = (0, 0, 1, 1), np.zeros((2, 2)), np.zeros((2, 8, 2))
    other_fields = 3.0, np.eye(2), head, np.ones(2), 1.0, True, eyes_seen
    return Face(0, *pixels, np.array(origin), gaze, *other_fields)


def apply_bias(angles):
    return np.multiply(angles, 0.85) + (3, -4)


def generate_samples(targets, estimate_angles=apply_bias, noise=1.0, count=20):
    rng = np.random.default_rng(0)
    return {
        str(angles): [
            Sample(*estimate_angles(angles) + rng.normal(0, noise, 2), 0, 0, *angles)
            for _ in range(count)
        ]
        for angles in targets
    }
