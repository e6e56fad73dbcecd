"""The paper's test recordings, rendered.

Color is 1280x960, and depth 320x240 with a Kinect's noise. One person in ten wears glasses. A
fixed head faces the camera; a moving one is within 35° by 20° of it, and rolls.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gaze_ros.evaluation.datasets import LabelledImage
from gaze_ros.geometry.rotations import angles_to_direction, angles_to_rotation, direction_to_angles
from gaze_ros.synthesis.people.person import Person, Population, load_population
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.rendering.lighting import sample_lighting
from gaze_ros.synthesis.rgbd_scene import SceneRenderer
from gaze_ros.synthesis.sensor import simulate_camera


class Scenario(NamedTuple):
    """One recording condition of the paper's protocol."""

    distance: float
    """The distance from the camera, in meters."""
    moving: bool
    target_range: tuple[float, float] = (20, 15)
    """The maximum yaw and pitch between the camera and a target, in degrees."""


SCENARIOS = tuple(Scenario(distance, moving) for distance in (1.5, 2.0) for moving in (False, True))
WIDE = Scenario(1.5, True, (30, 30))
"""For the map over gaze direction, which in the paper goes below -20°."""

_HEAD_RANGE_DEG = (35, 20, 10)
_EYE_RANGE_DEG = (40, 25)
_GLASSES_PERIOD = 10
_DEGRADATION_STRENGTH = 0.3


@functools.cache
def get_scene_renderer(assets_directory: Path) -> tuple[Population, SceneRenderer]:
    """Return the held-out population and a renderer, cached per `assets_directory`."""
    population = load_population(assets_directory, held_out=True)
    return population, SceneRenderer(population.head, (1280, 960), (320, 240))


def sample_participant(assets_directory: Path, participant_index: int) -> Person:
    """Return the person with `participant_index`, which also seeds the sampling."""
    glasses = participant_index % _GLASSES_PERIOD == _GLASSES_PERIOD // 2
    return get_scene_renderer(assets_directory)[0].sample_person(
        np.random.default_rng([0, participant_index]), glasses=glasses
    )


def render_session(
    assets_directory: Path, participant_index: int, scenarios: Sequence[Scenario]
) -> Iterator[LabelledImage]:
    """Yield one rendered image of the participant for each of `scenarios`."""
    renderer = get_scene_renderer(assets_directory)[1]
    person = sample_participant(assets_directory, participant_index)
    rng = np.random.default_rng([1, participant_index])
    for index, scenario in enumerate(scenarios):
        pose = _sample_pose(scenario, rng)
        frame = renderer.render(
            [(person, pose)], rng, sample_lighting(rng), participant_index * len(scenarios) + index
        )
        yield LabelledImage(
            f"{participant_index}/{index}",
            simulate_camera(
                cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY), 1.0, _DEGRADATION_STRENGTH, rng
            ),
            renderer.camera,
            frame.depth,
            gaze=frame.ground_truths[0].gaze,
            person=str(participant_index + 1),
            head=-pose.rotation[:, 2],
            origin=pose.position / 1000,
        )


def _sample_pose(scenario: Scenario, rng: np.random.Generator) -> Pose:
    position = np.array([*rng.uniform(-150, 150, 2), 1000 * scenario.distance])
    camera_angles = direction_to_angles(-position)
    gaze = camera_angles + rng.uniform(-1, 1, 2) * scenario.target_range
    while True:
        head = rng.uniform(-1, 1, 3) * _HEAD_RANGE_DEG * scenario.moving + (*camera_angles, 0)
        if not scenario.moving or (np.abs(gaze - head[:2]) < _EYE_RANGE_DEG).all():
            return Pose(
                angles_to_rotation(*head),
                position,
                position + position[2] * angles_to_direction(*gaze),
            )
