"""Rendered scenes for benchmarks/fusion.py: two RGB-D cameras that converge on one point."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaze_ros.geometry.rotations import angles_to_rotation, direction_to_angles, normalize_vectors
from gaze_ros.paths import get_data_directory
from gaze_ros.synthesis.people.person import load_population
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.rgbd_scene import SceneRenderer
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.estimator import GazeEstimator
from gaze_ros.vision.face import Face

FRAME_RATE_HZ = 10
_FRAME_COUNT = 36
_FIXATION_FRAME_COUNT = 9
_BLINK_FRAMES = ((13, 14), (22, 23))
_CENTER_MM = np.array([0.0, 0.0, 900.0])


class Recording(NamedTuple):
    """The estimates of two cameras, and the ground truth in the frame of the first."""

    camera_poses: list[FloatArray]
    """The (4, 4) pose of each camera, in meters."""
    faces: list[list[list[Face]]]
    """By frame, then by camera."""
    poses: list[list[Pose]]
    """By frame, then by person."""


def _create_orbit_pose(angle_deg: float) -> FloatArray:
    """Return the (4, 4) pose, in mm, of a camera that faces the center from `angle_deg`."""
    sine, cosine = math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))
    pose = np.eye(4)
    pose[:3, :3] = [[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]]
    pose[:3, 3] = _CENTER_MM - pose[:3, :3] @ _CENTER_MM
    return pose


def _create_pose(position: FloatArray, target: FloatArray, front: FloatArray, blink: float) -> Pose:
    head_direction = normalize_vectors(normalize_vectors(target - position) + front)
    yaw, pitch = direction_to_angles(head_direction)
    return Pose(angles_to_rotation(yaw, pitch, 0.0), position, target, blink)


def _generate_poses(scene: str, angle_deg: float) -> Iterator[list[Pose]]:
    bisector = _create_orbit_pose(angle_deg / 2)
    right, front, midpoint = bisector[:3, 0], -bisector[:3, 2], bisector[:3, 3]
    targets = [midpoint, np.zeros(3), midpoint + (0, 250, 0), _create_orbit_pose(angle_deg)[:3, 3]]
    for index in range(_FRAME_COUNT):
        if scene == "walking":
            position = _CENTER_MM + right * 650 * (2 * index / (_FRAME_COUNT - 1) - 1)
            yield [_create_pose(position, position + 2000 * front, front, 0.0)]
        else:
            yield [
                _create_pose(
                    _CENTER_MM + right * offset_mm,
                    targets[(index // _FIXATION_FRAME_COUNT + person_index) % len(targets)],
                    front,
                    float(index in _BLINK_FRAMES[person_index]),
                )
                for person_index, offset_mm in enumerate((-200, 200))
            ]


def record_scene(scene: str, angle_deg: int) -> Recording:
    """Render `scene`, "seated" or "walking", for cameras `angle_deg` apart, and track it."""
    population = load_population(get_data_directory(), held_out=True)
    rng = np.random.default_rng([angle_deg, len(scene)])
    people = [population.sample_person(rng, glasses=False) for _ in range(2)]
    renderer = SceneRenderer(population.head, (640, 480), (320, 240))
    camera_poses = [np.eye(4), _create_orbit_pose(angle_deg)]
    estimators = [GazeEstimator() for _ in camera_poses]
    recording = Recording(camera_poses, [], list(_generate_poses(scene, angle_deg)))
    for index, poses in enumerate(recording.poses):
        recording.faces.append([])
        for camera_pose, estimator in zip(camera_poses, estimators):
            rotation, translation = camera_pose[:3, :3].T, camera_pose[:3, 3]
            local_poses = [
                replace(
                    pose,
                    rotation=rotation @ pose.rotation,
                    position=rotation @ (pose.position - translation),
                    target=rotation @ (pose.target - translation),
                )
                for pose in poses
            ]
            visible_people = [
                (person, pose)
                for person, pose in zip(people, local_poses)
                if abs(pose.position[0]) < 0.8 * pose.position[2]
            ]
            frame = renderer.render(visible_people, rng)
            stamp_s = index / FRAME_RATE_HZ
            faces = estimator.track(frame.image, frame.depth, renderer.camera, stamp_s)
            recording.faces[-1].append(faces)
    camera_poses[1][:3, 3] /= 1000
    return recording
