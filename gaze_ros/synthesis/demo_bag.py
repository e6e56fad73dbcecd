"""A short bag of two rendered people, with ground truth."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gaze_ros.errors import InputError
from gaze_ros.geometry.rotations import angles_to_rotation, direction_to_angles, normalize_vectors
from gaze_ros.io.bags.writer import write_bag
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.constants import DEFAULT_FRAME_ID
from gaze_ros.io.messages.gaze_messages import (
    GROUND_TRUTH_TOPIC,
    create_gaze_array,
    create_ground_truth_face,
)
from gaze_ros.synthesis.people.person import Person, load_population
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.rgbd_scene import RgbdFrame, SceneRenderer
from gaze_ros.type_aliases import FloatArray
from gaze_ros.units import NANOSECONDS_PER_SECOND
from gaze_ros.vision.head.anatomy import FACE_AXES

FRAME_RATE = 15
"""Frames per second."""
FIXATION_DURATION_S = 1.0
"""Time spent on each target."""
_FIRST_STAMP_S = 1.0
_HEAD_POSITIONS_MM = np.array([[-175.0, -20.0, 720.0], [185.0, -5.0, 780.0]])
_CAMERA = np.zeros(3)
_CUP = np.array([0.0, 220.0, 300.0])
_LEFT, _RIGHT, _UP = np.array([[-600.0, 0, 0], [600.0, 0, 0], [0, -320.0, 0]])
_TARGET_SEQUENCES = (
    (_CAMERA, _LEFT, _RIGHT / 2, _UP, _CUP, _CUP, _CAMERA, _CAMERA),
    (_RIGHT, _CAMERA, _UP, _LEFT / 2, _CAMERA, _CUP, _RIGHT, _CAMERA),
)
_NAMES = ("a", "b")

_BLINK_TIMES_S = (2.6, 6.6)
_HEAD_TARGET_WEIGHT = 0.4
"""Weight of the target direction, against the camera direction, in the head direction."""
_HEAD_SMOOTHING_ALPHA = 0.25
_MUTUAL_GAZE_DURATION_S = 2.0
"""After their targets, the two people turn to each other for this long."""
_TURN_DURATION_S = 0.6
_HEAD_PARTNER_WEIGHT = 0.9


def get_ground_truth_path(bag: Path) -> Path:
    """Return the path of the ground-truth CSV file that accompanies `bag`."""
    return bag.with_name(f"{bag.name}_truth.csv")


def write_demo_bag(bag: Path, asset_directory: Path, seed: int) -> None:
    """Render `bag` and its ground-truth CSV file. It uses no photograph, so it may be published."""
    if get_ground_truth_path(bag).exists():
        raise InputError(f"{get_ground_truth_path(bag)} exists; choose another name for the bag")
    population = load_population(asset_directory, held_out=False, photographs=False)
    rng = np.random.default_rng(seed)
    people = [
        replace(population.sample_person(rng, glasses=has_glasses), fringe=None)
        for has_glasses in (False, True)
    ]
    renderer = SceneRenderer(population.head, (640, 480), (320, 240))
    frames = list(
        zip(*(_generate_poses(person, i) for i, person in enumerate(people)), strict=True)
    )
    with (
        write_atomically(get_ground_truth_path(bag)) as temporary_path,
        temporary_path.open("w", newline="") as file,
        write_bag(bag) as writer,
    ):
        csv_writer = csv.writer(file, lineterminator="\n")
        csv_writer.writerow(
            [
                "stamp",
                "person",
                *(f"{vector}_{axis}" for vector in ("origin", "gaze") for axis in "xyz"),
            ]
        )
        for index, poses in enumerate(tqdm(frames, unit="frame", desc="rendering")):
            stamp = _FIRST_STAMP_S + index / FRAME_RATE
            frame = renderer.render(list(zip(people, poses, strict=True)), rng)
            writer.write_frame(stamp, frame.image, frame.depth, renderer.camera, jpeg_quality=88)
            time_ns = round(stamp * NANOSECONDS_PER_SECOND)
            writer.write(
                GROUND_TRUTH_TOPIC, _create_ground_truth_message(time_ns, poses, frame), time_ns
            )
            for name, pose, ground_truth in zip(_NAMES, poses, frame.ground_truths, strict=True):
                values = (*pose.position / 1000, *ground_truth.gaze)
                csv_writer.writerow([f"{stamp:.6f}", name, *(f"{value:.5f}" for value in values)])


def _create_ground_truth_message(
    time_ns: int, poses: tuple[Pose, ...], frame: RgbdFrame
) -> serialization.Message:
    faces = [
        create_ground_truth_face(
            ground_truth.gaze, pose.position / 1000, pose.rotation @ FACE_AXES, ground_truth.pupils
        )
        for pose, ground_truth in zip(poses, frame.ground_truths, strict=True)
    ]
    return create_gaze_array(create_header(time_ns, DEFAULT_FRAME_ID), faces, _NAMES)


def _generate_poses(person: Person, person_index: int) -> Iterator[Pose]:
    """Yield one pose per frame: the eyes saccade between targets and the head follows partially."""
    head_direction: FloatArray = normalize_vectors(-_HEAD_POSITIONS_MM[person_index])
    turn_start_s = len(_TARGET_SEQUENCES[person_index]) * FIXATION_DURATION_S
    for index in range(round((turn_start_s + _MUTUAL_GAZE_DURATION_S) * FRAME_RATE)):
        time_s = index / FRAME_RATE
        position = _compute_position(person_index, time_s)
        if time_s < turn_start_s:
            target = _TARGET_SEQUENCES[person_index][int(time_s / FIXATION_DURATION_S)]
            target_weight = _HEAD_TARGET_WEIGHT
        else:
            # The target moves from the camera to the partner, so the eyes stay within their range.
            progress = min((time_s - turn_start_s) / _TURN_DURATION_S, 1.0) ** 0.7
            target = progress * _compute_position(1 - person_index, time_s)
            target_weight = _HEAD_PARTNER_WEIGHT
        to_target = normalize_vectors(target - position)
        to_camera = normalize_vectors(-position)
        goal_direction = target_weight * to_target + (1 - target_weight) * to_camera
        head_direction = normalize_vectors(
            head_direction + _HEAD_SMOOTHING_ALPHA * (goal_direction - head_direction)
        )
        yaw, pitch = direction_to_angles(head_direction)
        blink = float(np.clip(1.6 - abs(time_s - _BLINK_TIMES_S[person_index]) * 8, 0, 1))
        roll = 4 * _compute_sway(person_index, time_s)[0]
        yield Pose(angles_to_rotation(yaw, pitch, roll), position, target, blink)


def _compute_sway(person_index: int, time_s: float) -> FloatArray:
    return np.sin(time_s * np.array([0.9, 1.3, 0.6]) + 2 * person_index)


def _compute_position(person_index: int, time_s: float) -> FloatArray:
    return _HEAD_POSITIONS_MM[person_index] + _compute_sway(person_index, time_s) * (14, 6, 25)
