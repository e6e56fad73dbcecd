"""Turn a labelled portrait into a textured head, so that renders show many more real eyelids."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from gaze_ros.geometry.rotations import angles_to_direction, angles_to_rotation, direction_to_angles
from gaze_ros.synthesis.people.eyes import TRANSLATION_MM
from gaze_ros.synthesis.people.head_model import NOSE_TIP, SELLION, HeadModel
from gaze_ros.synthesis.people.london_subjects import Subject, create_photograph_skin, fit_mesh
from gaze_ros.training.dataset.portraits import PIXELS_PER_MM, Portrait
from gaze_ros.training.dataset.samples import IMAGE_CENTER
from gaze_ros.vision.regression import state

_NOSE_TOLERANCE_MM = 2.5
_MAX_WIDENING = 0.5
"""Weight of the eyeWide expression. Most portraits smile, which narrows the eyes."""
_IRIS_RADIUS_MM = (5.9, 0.25)
"""Mean and standard deviation. Portrait labels do not include the iris."""


def sample_portrait_subject(
    portraits: Sequence[Portrait], head: HeadModel, rng: np.random.Generator
) -> Subject:
    """Fit `head` to one of `portraits`, and use the portrait as its gray skin texture.

    The portrait's head pitch is treated as face shape, so that a level head that looks at the
    camera reproduces the photographed eyelids.
    """
    portrait = portraits[int(rng.integers(len(portraits)))]
    rotation = angles_to_rotation(
        direction_to_angles(np.array(state.complete_direction(*portrait.state[state.HEAD])))[0], 0.0
    )
    eye_centers = head.neutral[head.lid_points[:, [0, 4]]].mean(axis=1)
    scale = (eye_centers[1, 0] - eye_centers[0, 0]) / state.EYE_DISTANCE_MM
    offset = rotation[:2] @ eye_centers.mean(axis=0) - scale * np.array(IMAGE_CENTER)
    points = portrait.state * scale + offset
    landmarks = {
        SELLION: (points[state.SELLION], _NOSE_TOLERANCE_MM),
        NOSE_TIP: (points[state.NOSE_TIP], _NOSE_TOLERANCE_MM),
    }
    rotated = fit_mesh(head, rotation, landmarks, points[state.EYELIDS], points[state.PUPILS])
    pixels = (((rotated[:, :2] - offset) / scale + 0.5) * PIXELS_PER_MM - 0.5).astype(np.float32)
    texture = cv2.cvtColor(portrait.image, cv2.COLOR_GRAY2BGR)
    shape = rotated @ rotation.astype(np.float32)
    # The renderer adds this translation for the photographed eye-in-head direction.
    shape[-2:, :2] -= TRANSLATION_MM * (angles_to_direction(0, 0) @ rotation)[:2]
    widening = np.float32(rng.uniform(0, _MAX_WIDENING))
    shape += widening * (head.expressions["eyeWide_L"] + head.expressions["eyeWide_R"])
    skin = create_photograph_skin(texture, pixels, PIXELS_PER_MM, head)
    return Subject(shape, skin, float(rng.normal(*_IRIS_RADIUS_MM)))
