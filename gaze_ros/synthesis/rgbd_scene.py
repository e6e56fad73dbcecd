"""Rendering of people in a room, as a simulated Kinect records them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.rotations import angles_to_direction
from gaze_ros.synthesis.people.body import Body, ColoredMesh
from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.synthesis.people.person import Person
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.rendering.body import attach_body, rasterize_body, render_body
from gaze_ros.synthesis.rendering.lighting import Lighting
from gaze_ros.synthesis.rendering.renderer import COLOR, GroundTruth, Renderer
from gaze_ros.synthesis.sensor import simulate_kinect_depth
from gaze_ros.type_aliases import DepthArray, FloatArray, ImageArray

INDOOR_LIGHTING = Lighting(
    directions=np.array([angles_to_direction(-25, 25), angles_to_direction(40, 5)]),
    strengths=np.array([0.55, 0.25]),
    penumbra_mm=5.0,
    ambient=0.45,
    occlusion=0.5,
    specular_strength=0.04,
)
_WALL_DISTANCE_MM = 3200.0
_MIN_WALL_CLEARANCE_MM = 600.0
"""Behind the farthest person."""
_WALL_COLORS = np.array([[0.78, 0.76, 0.72], [0.58, 0.56, 0.54]], np.float32)
_BUST_RADIUS_MM = 260.0
"""Radius around the sellion that contains the head and shoulders."""
_BODY_RADIUS_MM = 800.0
_MIN_PIXELS_PER_MM = 1.8


@dataclass(frozen=True)
class RgbdFrame:
    """A rendered frame, with the ground truth of each person."""

    image: ImageArray
    """BGR uint8."""
    depth: DepthArray
    """Millimeters as uint16, registered to the image."""
    ground_truths: list[GroundTruth]


class SceneRenderer:
    """A renderer of RGB-D frames of people in front of a wall."""

    def __init__(
        self,
        head: HeadModel,
        size: tuple[int, int],
        depth_size: tuple[int, int],
        min_pixels_per_mm: float = _MIN_PIXELS_PER_MM,
    ) -> None:
        """Set the color `size` and `depth_size`, each as (width, height) in pixels.

        A head is supersampled to `min_pixels_per_mm`; the default resolves eyelashes.
        """
        self._min_pixels_per_mm = min_pixels_per_mm
        self.camera = Camera.guess(*size)
        self._head = head
        self._renderer = Renderer(head)
        self._size = size
        self._depth_size = depth_size

    def render(
        self,
        people: Sequence[tuple[Person, Pose]],
        rng: np.random.Generator,
        lighting: Lighting = INDOOR_LIGHTING,
        appearance_seed: int = 0,
        bodies: Sequence[Body] = (),
    ) -> RgbdFrame:
        """Render `people`, with sensor noise from `rng`.

        `appearance_seed` keeps pupil sizes and glints constant between frames. `bodies` is empty,
        or has each person's hair and torso from `sample_body`.
        """
        image = cv2.resize(_WALL_COLORS[:, None], self._size)
        (width, height) = self._size
        (depth_width, depth_height) = self._depth_size
        depth_camera = self.camera.resize(depth_width / width, depth_height / height)
        depth = np.full((depth_height, depth_width), np.inf, np.float32)
        ground_truths = {}
        for i in sorted(range(len(people)), key=lambda i: -people[i][1].position[2]):
            person, pose = people[i]
            if bodies:
                person, mesh = attach_body(self._head, person, pose, bodies[i])
            ground_truths[i] = self._render_person(
                image, person, pose, lighting, np.random.default_rng([appearance_seed, i])
            )
            person_depth = self._renderer.render_depth(person, pose, depth_camera, depth.shape)
            depth = np.minimum(depth, person_depth)
            if bodies:
                self._render_body(image, person, mesh, pose, lighting)
                depth = np.minimum(depth, rasterize_body(mesh, pose, depth_camera, depth.shape)[0])
        min_distance = min([pose.position[2] for _, pose in people], default=_WALL_DISTANCE_MM)
        measured_depth = simulate_kinect_depth(depth, min_distance / depth_camera.fx, 1.0, rng)
        max_distance = max([pose.position[2] for _, pose in people], default=0)
        wall_distance = max(_WALL_DISTANCE_MM, max_distance + _MIN_WALL_CLEARANCE_MM)
        measured_depth[np.isinf(depth)] = wall_distance
        return RgbdFrame(
            cv2.convertScaleAbs(image, alpha=255),
            measured_depth,
            [ground_truths[i] for i in sorted(ground_truths)],
        )

    def _render_person(
        self,
        image: FloatArray,
        person: Person,
        pose: Pose,
        lighting: Lighting,
        rng: np.random.Generator,
    ) -> GroundTruth:
        """Render one person into their region of `image`, with supersampling."""
        pixels_per_mm = self.camera.fx / pose.position[2]
        supersampling = max(int(np.ceil(self._min_pixels_per_mm / pixels_per_mm)), 2)
        with self._supersample(image, pose, _BUST_RADIUS_MM, supersampling) as (
            planes,
            camera,
            corner,
        ):
            ground_truth = self._renderer.render(planes, person, pose, lighting, camera, COLOR, rng)
        return ground_truth.transform(1 / supersampling, corner + 0.5 / supersampling - 0.5)

    def _render_body(
        self, image: FloatArray, person: Person, mesh: ColoredMesh, pose: Pose, lighting: Lighting
    ) -> None:
        with self._supersample(image, pose, _BODY_RADIUS_MM, 2) as (planes, camera, _):
            head_depth = self._renderer.render_depth(person, pose, camera, planes.shape[1:])
            render_body(planes, head_depth, mesh, pose, lighting, camera, COLOR)

    @contextmanager
    def _supersample(
        self, image: FloatArray, pose: Pose, radius_mm: float, factor: int
    ) -> Iterator[tuple[FloatArray, Camera, FloatArray]]:
        """Yield the planes, camera and top-left pixel of the area around `pose`, then store it."""
        center = self.camera.project(pose.position[None])[0]
        corners = center + radius_mm * (self.camera.fx / pose.position[2]) * np.array([[-1], [1]])
        left, top = np.clip(corners[0], 0, np.subtract(self._size, 1)).astype(int)
        right, bottom = np.clip(corners[1], (left + 1, top + 1), self._size).astype(int)
        roi = image[top:bottom, left:right]
        camera = Camera(self.camera.fx, self.camera.fy, self.camera.cx - left, self.camera.cy - top)
        upsampled = cv2.resize(roi, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
        planes = np.ascontiguousarray(upsampled.transpose(2, 0, 1))
        yield planes, camera.resize(factor, factor), np.array([left, top], float)
        roi[:] = cv2.resize(cv2.merge(list(planes)), roi.shape[1::-1], interpolation=cv2.INTER_AREA)
