"""Id retention through a profile, a full turn and a crossing. All results are synthetic.

Each held-out identity is rendered once at each yaw up to 180°, at 1 to 4 m with Kinect depth.
Videos are composited from those renders, mirrored and translated, with varying color noise.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from gaze_ros import Camera, EstimatorConfig, Face, GazeEstimator
from gaze_ros.geometry.rotations import angles_to_rotation
from gaze_ros.paths import get_data_directory
from gaze_ros.synthesis.people.body import sample_body
from gaze_ros.synthesis.people.person import load_population
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.rgbd_scene import RgbdFrame, SceneRenderer
from gaze_ros.type_aliases import BoolArray, DepthArray, FloatArray, ImageArray
from gaze_ros.vision.head.anatomy import HEAD_HEIGHT_MM

IMAGE_SIZE = (640, 320)
CAMERA = Camera.guess(*IMAGE_SIZE)
FRAME_RATE = 15
YAW_STEP_DEG = 15
STILL_FRAME_COUNT = 9
"""Each video starts and ends with this many frames without motion."""
WALL_DISTANCE_MM = 5000
NECK_AXIS_OFFSET_MM = 90.0
"""From the sellion back to the axis about which a person turns."""
COLOR_NOISE_SIGMA = 2.0
MAX_MATCH_DISTANCE = 0.5
"""In head heights, between a reported and a true sellion in the image."""


class Sprite(NamedTuple):
    """A render of one person, cropped to the image columns from `left`."""

    left: int
    image: ImageArray
    depth: DepthArray
    mask: BoolArray
    sellion_px: FloatArray


class Subject(NamedTuple):
    """One person at a fixed distance, with a sprite for each multiple of `YAW_STEP_DEG`."""

    distance_mm: float
    sprites: list[Sprite]

    @property
    def head_size_px(self) -> float:
        """The head's height in the image."""
        return CAMERA.fx * HEAD_HEIGHT_MM / self.distance_mm

    def get_sprite(self, yaw_deg: float) -> Sprite:
        """Return the sprite that is nearest to `yaw_deg`."""
        return self.sprites[round(yaw_deg / YAW_STEP_DEG) % len(self.sprites)]


class Trajectory(NamedTuple):
    """A subject's yaw and horizontal offset in each frame of a video."""

    subject: Subject
    yaws_deg: FloatArray
    offsets_px: FloatArray


def render_subjects(count: int, rng: np.random.Generator) -> tuple[list[Subject], ImageArray]:
    """Return `count` subjects at evenly spaced distances, and the empty background."""
    population = load_population(get_data_directory(), held_out=True)
    renderer = SceneRenderer(population.head, IMAGE_SIZE, IMAGE_SIZE, min_pixels_per_mm=0.5)
    background = renderer.render([], rng).image
    subjects = []
    for distance_mm in np.linspace(1000, 4000, count):
        person = population.sample_person(rng)
        body = sample_body(population.head, person, rng)
        pitch_deg, roll_deg, height_mm = rng.normal(0, (8, 4, 40))
        sprites = []
        for yaw_deg in range(0, 181, YAW_STEP_DEG):
            rotation = angles_to_rotation(yaw_deg, 0) @ angles_to_rotation(0, pitch_deg, roll_deg)
            position = (0, height_mm, distance_mm) - NECK_AXIS_OFFSET_MM * rotation[:, 2]
            pose = Pose(rotation, position, position - 2000 * rotation[:, 2])
            frame = renderer.render([(person, pose)], rng, bodies=[body])
            sprites.append(crop_sprite(frame, background, CAMERA.project(position[None])[0]))
        sprites += map(mirror_sprite, sprites[-2:0:-1])
        subjects.append(Subject(distance_mm, sprites))
    return subjects, background


def crop_sprite(frame: RgbdFrame, background: ImageArray, sellion_px: FloatArray) -> Sprite:
    """Return the part of `frame` that differs from `background`."""
    mask = (frame.depth != frame.depth[0, 0]) | (cv2.absdiff(frame.image, background) > 8).any(2)
    depth = np.where(frame.depth == frame.depth[0, 0], np.uint16(WALL_DISTANCE_MM), frame.depth)
    left, _, width, _ = cv2.boundingRect(mask.view(np.uint8))
    crops = (array[:, left : left + width].copy() for array in (frame.image, depth, mask))
    return Sprite(left, *crops, sellion_px)


def mirror_sprite(sprite: Sprite) -> Sprite:
    """Return `sprite` mirrored about the image's center, which negates its yaw."""
    width = IMAGE_SIZE[0]
    flipped = (array[:, ::-1].copy() for array in (sprite.image, sprite.depth, sprite.mask))
    sellion_px = np.array([width - 1 - sprite.sellion_px[0], sprite.sellion_px[1]])
    return Sprite(width - sprite.left - sprite.mask.shape[1], *flipped, sellion_px)


def create_turn(subject: Subject, yaws_deg: FloatArray, rng: np.random.Generator) -> Trajectory:
    """Return a trajectory through `yaws_deg` in a random direction, with a sway of 3 cm."""
    yaws_deg = np.pad(yaws_deg * rng.choice((-1, 1)), STILL_FRAME_COUNT, mode="edge")
    sway_mm = 30 * np.sin(2 * np.arange(len(yaws_deg)) / FRAME_RATE)
    offsets_px = rng.uniform(-100, 100) + sway_mm * CAMERA.fx / subject.distance_mm
    return Trajectory(subject, yaws_deg, offsets_px)


def sample_profile(subject: Subject, rng: np.random.Generator) -> list[Trajectory]:
    """Return a turn to 90°, two seconds in profile, and a turn back."""
    ramp = np.arange(0, 90, YAW_STEP_DEG)
    return [create_turn(subject, np.r_[ramp, np.full(2 * FRAME_RATE, 90), ramp[::-1]], rng)]


def sample_full_turn(subject: Subject, rng: np.random.Generator) -> list[Trajectory]:
    """Return a turn through 360° that lasts 2 to 6 s."""
    return [create_turn(subject, np.linspace(0, 360, round(rng.uniform(2, 6) * FRAME_RATE)), rng)]


def sample_crossing(subjects: list[Subject], rng: np.random.Generator) -> list[Trajectory]:
    """Return two people, 0.4 to 1.5 m apart in depth, who pass each other at 0.2 to 1.4 m/s.

    In a third of the crossings, one stands still. Each faces the camera or up to 90° ahead.
    """
    pairs = [
        (front, back)
        for front in subjects
        for back in subjects
        if 400 <= back.distance_mm - front.distance_mm <= 1500
    ]
    pair = pairs[rng.integers(len(pairs))]
    directions = rng.permutation((-1, 1))
    speeds_mm_per_s = rng.uniform(200, 1400, 2)
    if rng.random() < 1 / 3:
        speeds_mm_per_s[rng.integers(2)] = 0
    steps_px = speeds_mm_per_s / FRAME_RATE * CAMERA.fx / [item.distance_mm for item in pair]
    half_count = int(np.ceil(1.8 * pair[0].head_size_px / steps_px.sum()))
    frame_offsets = np.pad(np.arange(-half_count, half_count + 1), STILL_FRAME_COUNT, mode="edge")
    return [
        Trajectory(
            subject,
            np.full(len(frame_offsets), direction * rng.choice((0, 30, 60, 90))),
            direction * step_px * frame_offsets,
        )
        for subject, direction, step_px in zip(pair, directions, steps_px, strict=True)
    ]


def composite_frames(
    trajectories: list[Trajectory], background: ImageArray
) -> Iterator[tuple[ImageArray, DepthArray, list[FloatArray]]]:
    """Yield each frame's image, depth and true sellion pixels. `trajectories` are nearest first."""
    noise = np.random.default_rng(0).normal(0, COLOR_NOISE_SIGMA, (3, *background.shape))
    noise = noise.round().astype(np.int8)
    for index in range(len(trajectories[0].yaws_deg)):
        image = background.copy()
        depth = np.full(background.shape[:2], WALL_DISTANCE_MM, np.uint16)
        sellions_px: list[FloatArray] = []
        for subject, yaws_deg, offsets_px in reversed(trajectories):
            sprite = subject.get_sprite(yaws_deg[index])
            offset_px = round(offsets_px[index])
            left = sprite.left + offset_px
            source = np.s_[:, max(-left, 0) : IMAGE_SIZE[0] - left]
            target = np.s_[:, max(left, 0) : left + sprite.mask.shape[1]]
            np.copyto(image[target], sprite.image[source], where=sprite.mask[source][..., None])
            np.copyto(depth[target], sprite.depth[source], where=sprite.mask[source])
            sellions_px.insert(0, sprite.sellion_px + (offset_px, 0))
        yield cv2.add(image, noise[index % len(noise)], dtype=cv2.CV_8U), depth, sellions_px


def find_id(faces: list[Face], sellion_px: FloatArray, head_size_px: float) -> int | None:
    """Return the id of the face nearest to `sellion_px`, or None if no face is on that head."""
    distances = {
        face.id: np.linalg.norm(CAMERA.project(face.origin[None])[0] - sellion_px) for face in faces
    }
    face_id = min(distances, key=distances.__getitem__, default=None)
    is_near = face_id is not None and distances[face_id] < MAX_MATCH_DISTANCE * head_size_px
    return face_id if is_near else None


def track_ids(
    estimator: GazeEstimator,
    trajectories: list[Trajectory],
    background: ImageArray,
    with_depth: bool,
) -> list[list[int | None]]:
    """Return the id on each head in each frame."""
    estimator.reset()
    ids = []
    for index, (image, depth, sellions_px) in enumerate(composite_frames(trajectories, background)):
        faces = estimator.track(image, depth if with_depth else None, CAMERA, index / FRAME_RATE)
        ids.append(
            [
                find_id(faces, sellion_px, trajectory.subject.head_size_px)
                for sellion_px, trajectory in zip(sellions_px, trajectories, strict=True)
            ]
        )
    return ids


def sample_videos(
    subjects: list[Subject], rng: np.random.Generator
) -> dict[str, list[list[Trajectory]]]:
    """Return the videos of each scenario: one per subject, and twice as many crossings."""
    return {
        "two seconds in profile": [sample_profile(subject, rng) for subject in subjects],
        "full turn": [sample_full_turn(subject, rng) for subject in subjects],
        "crossing": [sample_crossing(subjects, rng) for _ in range(2 * len(subjects))],
    }


def main() -> None:
    """Print the share of videos that end with each id on the head where it started."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--detector", default="yunet")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    rng = np.random.default_rng(arguments.seed)
    subjects, background = render_subjects(arguments.people, rng)
    estimator = GazeEstimator(EstimatorConfig(detector=arguments.detector))
    for name, videos in sample_videos(subjects, rng).items():
        for with_depth in (True, False):
            results = [track_ids(estimator, video, background, with_depth) for video in videos]
            started = [ids for ids in results if None not in ids[STILL_FRAME_COUNT - 1]]
            kept_count = sum(ids[-1] == ids[STILL_FRAME_COUNT - 1] for ids in started)
            print(
                f"{name}, {'with' if with_depth else 'without'} depth (synthetic):"
                f" ids kept in {kept_count} of {len(videos)} ({kept_count / len(videos):.0%});"
                f" {len(videos) - len(started)} failed because a head was not found at the start"
            )


if __name__ == "__main__":
    main()
