"""Rendered people, held out from training, fixate five targets in sequence. A synthetic result.

They sit 1.5 m from a camera with a Kinect's depth noise, under random light; one in ten wears
glasses. The targets are 10 cm balls, 1 m from the eyes and 20° apart, in a row or a cross. The
head rotates by half the gaze angle. A moving camera rotates and translates continuously.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from gaze_ros import Face, GazeEstimator
from gaze_ros.attention.targets import Target
from gaze_ros.geometry.rotations import angles_to_direction, angles_to_rotation
from gaze_ros.paths import get_data_directory
from gaze_ros.synthesis.people.person import load_population
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.rendering.lighting import sample_lighting
from gaze_ros.synthesis.rgbd_scene import SceneRenderer
from gaze_ros.synthesis.sensor import simulate_camera
from gaze_ros.type_aliases import (
    FloatArray,
)

LAYOUTS = {
    "row": [(-40, -10), (-20, -10), (0, -10), (20, -10), (40, -10)],
    "cross": [(-20, 0), (0, 20), (0, 0), (0, -20), (20, 0)],
}
RATE = 10
IMAGES_PER_FIXATION = 5
_HEAD_POSITION = np.array([0.0, 0.0, 1.5])


class TrackedFrame(NamedTuple):
    """The estimated faces of one frame, and the name of the fixated target."""

    stamp: float
    faces: list[Face]
    world: FloatArray
    """The world's pose in the camera's frame."""
    target: str


def create_targets(layout: str) -> dict[str, Target]:
    """Return the targets of `layout`, a key of `LAYOUTS`, in the frame "world"."""
    return {
        str(i): Target.create_sphere(_HEAD_POSITION + angles_to_direction(*angles), 0.05, "world")
        for i, angles in enumerate(LAYOUTS[layout])
    }


def wears_glasses(person_index: int) -> bool:
    """Return whether the person with `person_index` is rendered with glasses."""
    return person_index % 10 == 9


def _compute_world_pose(time: float, phases: FloatArray) -> FloatArray:
    waves = np.sin(time * np.array([1.5, 1.1, 0.9, 1.0, 1.3, 0.7]) + phases)
    camera = np.eye(4)
    camera[:3, :3] = angles_to_rotation(*waves[:3] * (12, 6, 4))
    camera[:3, 3] = waves[3:] * (0.25, 0.08, 0.1)
    return np.linalg.inv(camera)


def render_sessions(
    person_count: int, moving: bool, width: int
) -> Iterator[tuple[str, list[TrackedFrame]]]:
    """Yield each person's layout and tracked frames, rendered `width` pixels wide."""
    population = load_population(get_data_directory(), held_out=True)
    renderer = SceneRenderer(population.head, (width, width * 3 // 4), (320, 240))
    estimator = GazeEstimator()
    for person_index in range(person_count):
        rng = np.random.default_rng([person_index, moving])
        layout = list(LAYOUTS)[person_index % 2]
        person = population.sample_person(rng, glasses=wears_glasses(person_index))
        lighting = sample_lighting(rng)
        phases = rng.uniform(0, 2 * np.pi, 6)
        head = np.zeros(2)
        tracked_frames = []
        estimator.reset()
        for index in range(5 * IMAGES_PER_FIXATION):
            stamp = index / RATE
            target = index // IMAGES_PER_FIXATION
            angles = np.array(LAYOUTS[layout][target])
            head += 0.6 * (angles / 2 - head)
            world = _compute_world_pose(stamp, phases) if moving else np.eye(4)
            head_position, target_position = (
                np.array([_HEAD_POSITION, _HEAD_POSITION + angles_to_direction(*angles)])
                @ world[:3, :3].T
                + world[:3, 3]
            )
            pose = Pose(
                world[:3, :3] @ angles_to_rotation(*head),
                1000 * head_position,
                1000 * target_position,
            )
            frame = renderer.render([(person, pose)], rng, lighting, person_index)
            gray = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
            image = simulate_camera(gray, 1.0, 0.3, np.random.default_rng(person_index))
            faces = estimator.track(image, frame.depth, renderer.camera, stamp)
            tracked_frames.append(TrackedFrame(stamp, faces, world, str(target)))
        yield layout, tracked_frames
