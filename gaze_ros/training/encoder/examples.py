"""The encoder's training examples: augmented crops, aligned by the cascade, with their targets."""

from __future__ import annotations

import numpy as np

from gaze_ros.type_aliases import FloatArray, RecordArray
from gaze_ros.vision.regression.normalization import CROP_SHAPE
from gaze_ros.vision.regression.state import (
    STATE_ROWS,
    compute_eye_center,
    compute_face_frame,
    transform_to_patch,
)

ENCODER_EXAMPLE = np.dtype(
    [
        ("crop", np.uint8, CROP_SHAPE),
        ("eye_centers", np.float32, (2, 2)),  # crop pixels, as the cascade estimates them
        ("axis", np.float32, 2),  # one millimeter along the eye axis, in crop pixels
        ("targets", np.float32, (2, STATE_ROWS, 2)),  # the true state in each eye's patch frame
        ("occluded", np.float32, 2),
        ("openness", np.float32),
    ]
)


def create_encoder_examples(samples: RecordArray, states: FloatArray) -> RecordArray:
    """Convert `samples` and the cascade's (N, STATE_ROWS, 2) `states` to `ENCODER_EXAMPLE` rows."""
    examples = np.zeros(len(states), ENCODER_EXAMPLE)
    examples["crop"], examples["openness"] = samples["crop"], samples["openness"]
    examples["occluded"] = np.clip(samples["hidden"], 0, 1)
    for example, true_state, estimate in zip(examples, samples["truth"], states, strict=True):
        axis = compute_face_frame(estimate)[1]
        example["axis"] = axis.real, axis.imag
        for eye in range(2):
            center = compute_eye_center(estimate, eye)
            example["eye_centers"][eye] = center.real, center.imag
            example["targets"][eye] = transform_to_patch(true_state, center, axis, eye == 1)
    return examples
