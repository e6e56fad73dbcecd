"""Held-out rendered people look down at objects on a table. A synthetic result.

They sit 0.9 m from a level camera. The objects lie on a grid 15° apart in yaw and pitch, and the
head does half of the rotation. The nearest object to the estimated gaze counts as named.
"""

from __future__ import annotations

from itertools import product

import cv2
import numpy as np

from gaze_ros import GazeEstimator
from gaze_ros.evaluation.paper.protocol import get_scene_renderer, sample_participant
from gaze_ros.geometry.rotations import (
    angles_to_direction,
    angles_to_rotation,
    compute_angle,
    direction_to_angles,
)
from gaze_ros.paths import get_data_directory
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.rendering.lighting import sample_lighting
from gaze_ros.synthesis.rgbd_scene import SceneRenderer
from gaze_ros.synthesis.sensor import simulate_camera
from gaze_ros.type_aliases import DepthArray, ImageArray

PERSON_COUNT = 20
PITCHES_DEG = (-30, -45, -60)
YAWS_DEG = (-15, 0, 15)
_HEAD_POSITION_MM = np.array([0.0, 0.0, 900.0])
_OBJECT_DISTANCE_MM = 550.0


def create_renderer() -> SceneRenderer:
    """Return a renderer of 640x480 color and 320x240 depth."""
    return SceneRenderer(get_scene_renderer(get_data_directory())[0].head, (640, 480), (320, 240))


def render_look(
    renderer: SceneRenderer, person_index: int, yaw_deg: float, pitch_deg: float
) -> tuple[ImageArray, DepthArray]:
    """Return the gray image and the depth of a held-out person who looks at these angles."""
    person = sample_participant(get_data_directory(), person_index)
    rng = np.random.default_rng([2, person_index])
    target = _HEAD_POSITION_MM + _OBJECT_DISTANCE_MM * angles_to_direction(yaw_deg, pitch_deg)
    pose = Pose(angles_to_rotation(yaw_deg / 2, pitch_deg / 2), _HEAD_POSITION_MM, target)
    frame = renderer.render([(person, pose)], rng, sample_lighting(rng), person_index)
    gray = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
    return simulate_camera(gray, 1.0, 0.3, rng), frame.depth


def report_tabletop(estimator: GazeEstimator) -> None:
    """Print the estimated pitch, the fraction of objects named, and the openness, per row."""
    renderer = create_renderer()
    angles = np.array(list(product(YAWS_DEG, PITCHES_DEG)), float)
    directions = angles_to_direction(*angles.T)
    results = np.full((PERSON_COUNT, len(angles), 4), np.nan)
    for person_index, index in np.ndindex(results.shape[:2]):
        image, depth = render_look(renderer, person_index, *angles[index])
        for face in estimator.estimate(image, depth, renderer.camera)[:1]:
            is_named = compute_angle(directions, face.gaze).argmin() == index
            pitch = direction_to_angles(face.gaze)[1]
            results[person_index, index] = pitch, is_named, face.eyes_seen, face.openness.max()
    for pitch in PITCHES_DEG:
        estimated_pitch, is_named, eyes_seen, openness = results[:, angles[:, 1] == pitch].T
        print(
            f"Tabletop, {-pitch}° down, n = {is_named.size}: read as "
            f"{-np.nanmean(estimated_pitch):.1f}°, named {np.mean(is_named == 1):.0%}, "
            f"eyes seen {np.mean(eyes_seen == 1):.0%}, openness {np.nanmean(openness):.2f} "
            f"(minimum {np.nanmin(openness):.2f})"
        )
