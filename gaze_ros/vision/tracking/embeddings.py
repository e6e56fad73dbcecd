"""Smoothing of `Face.embedding`, so that a correction from it is as steady as the gaze."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.face import Face


def smooth_embedding(
    previous_face: Face | None, face: Face, smoothed_gaze: FloatArray
) -> FloatArray | None:
    """Return the embedding of `face`, filtered with the gain that gave the (3,) `smoothed_gaze`.

    `previous_face` is the previous frame's smoothed face, and `face` is unsmoothed.
    """
    if previous_face is None or previous_face.embedding is None or face.embedding is None:
        return face.embedding
    previous_gaze = previous_face.gaze.tolist()
    raw_step = math.dist(face.gaze.tolist(), previous_gaze)
    smoothed_step = math.dist(smoothed_gaze.tolist(), previous_gaze)
    if smoothed_step >= raw_step:
        return face.embedding
    return blend_embeddings(previous_face.embedding, face.embedding, smoothed_step / raw_step)


@kernel
def blend_embeddings(previous: FloatArray, current: FloatArray, gain: float) -> FloatArray:
    """Return float32 `previous` moved towards `current` by the fraction `gain`."""
    blended = np.empty(len(current), np.float32)
    for i in range(len(blended)):
        blended[i] = previous[i] + np.float32(gain) * (current[i] - previous[i])
    return blended
