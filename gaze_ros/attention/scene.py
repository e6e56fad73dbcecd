"""The poses of the declared targets, the robot and the people in the optical frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from gaze_ros.attention.probability import compute_focus_point, compute_target_probabilities
from gaze_ros.attention.ray_intersection import Primitives
from gaze_ros.attention.sight import Sight
from gaze_ros.attention.targets import (
    MAX_TARGETS,
    NOTHING,
    PERSON_PREFIX,
    ROBOT,
    ROBOT_RADIUS,
    Target,
)
from gaze_ros.errors import InputError
from gaze_ros.geometry.vectors import Vector
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.config import MAX_FACES

_FACE_TARGET = Target.create_sphere((0, 0, 0), 0.1)
_INVALID_POSE = np.full((4, 4), np.nan)
_CAMERA_POSE = np.eye(4)
_MAX_ROBOT_HEAD_SIZE_M = 0.5
"""A target up to this size that contains the camera is treated as the robot's head."""


class Scene:
    """All gaze targets. Call `update_poses` for each frame, before any query."""

    def __init__(self, targets: Mapping[str, Target], robot_radius: float = ROBOT_RADIUS) -> None:
        if len(targets) > MAX_TARGETS:
            raise InputError(f"there are {len(targets)} targets; the limit is {MAX_TARGETS}")
        self.targets = dict(targets)
        self._has_default_robot = ROBOT not in targets and robot_radius > 0
        if self._has_default_robot:
            self.targets[ROBOT] = Target.create_sphere((0, 0, 0), robot_radius)
        target_list = list(self.targets.values())
        self.frames = sorted({target.frame for target in target_list} - {""})
        """The TF frames that `update_poses` needs."""
        frame_rows = {frame: row for row, frame in enumerate(["", *self.frames])}
        self._frame_rows = np.array([frame_rows[target.frame] for target in target_list], np.intp)
        self._local_poses = np.array([target.pose for target in target_list]).reshape(-1, 4, 4)
        self._primitives = Primitives.from_targets(target_list + [_FACE_TARGET] * MAX_FACES)
        self._poses = np.tile(_CAMERA_POSE, (len(target_list) + MAX_FACES, 1, 1))
        self._declared_names = list(self.targets)
        self._rows = {name: row for row, name in enumerate(self._declared_names)}
        sizes = np.array([target.size for target in target_list]).reshape(-1, 3)
        self._inner_radii = np.where(
            sizes.max(axis=1) <= _MAX_ROBOT_HEAD_SIZE_M, sizes.min(axis=1) / 2, 0
        )
        self._update_target_poses({})
        self.update_poses([], {})

    def update_poses(self, gaze_rays: Sequence[Sight], frames: Mapping[str, FloatArray]) -> None:
        """Update the people from `gaze_rays`, and the targets from `frames`.

        `frames` maps each available TF frame to its (4, 4) pose in the optical frame.
        """
        if len(gaze_rays) > MAX_FACES:
            raise InputError(f"there are {len(gaze_rays)} people; the limit is {MAX_FACES}")
        if self.frames:
            self._update_target_poses(frames)
        self._person_names = [PERSON_PREFIX + gaze_ray.id for gaze_ray in gaze_rays]
        self.names = [*self._declared_names, *self._person_names, NOTHING]
        """The target of each element of `compute_probabilities`."""
        for row, gaze_ray in enumerate(gaze_rays, len(self._declared_names)):
            self._poses[row, :3, 3] = gaze_ray.origin

    def get_index(self, name: str) -> int | None:
        """Return the index of `name` in `names`, or None."""
        if name in self._rows:
            return self._rows[name]
        if name in self._person_names:
            return len(self._declared_names) + self._person_names.index(name)
        return len(self.names) - 1 if name == NOTHING else None

    def get_pose(self, name: str) -> FloatArray | None:
        """Return the (4, 4) pose of `name` in the optical frame, or None if it is unavailable."""
        row = self.get_index(name) if name != NOTHING else None
        return None if row is None or np.isnan(self._poses[row, 0, 0]) else self._poses[row]

    def compute_probabilities(self, gaze_ray: Sight) -> FloatArray:
        """Return the probability that `gaze_ray` is directed at each of `names`."""
        viewer_row = self.get_index(PERSON_PREFIX + gaze_ray.id)
        return compute_target_probabilities(
            *self._primitives,
            self._poses[: len(self.names) - 1],
            gaze_ray.origin,
            gaze_ray.axes,
            gaze_ray.covariance,
            -1 if viewer_row is None else viewer_row,
        )

    def compute_focus(self, gaze_ray: Sight, row: int) -> tuple[Vector, tuple[float, float] | None]:
        """Return the gaze point on target `row` in the optical frame, and its pixel on a screen."""
        shape_types, extents, _, triangles = self._primitives
        point, (x, y, _) = compute_focus_point(
            shape_types[row],
            extents[row],
            triangles,
            self._poses[row],
            gaze_ray.origin,
            gaze_ray.axes,
        )
        return point, self.targets.get(self.names[row], _FACE_TARGET).compute_pixel(x, y)

    def _update_target_poses(self, frames: Mapping[str, FloatArray]) -> None:
        frame_poses = np.array(
            [_CAMERA_POSE, *(frames.get(frame, _INVALID_POSE) for frame in self.frames)]
        )
        poses = self._poses[: len(self._declared_names)]
        np.matmul(frame_poses[self._frame_rows], self._local_poses, out=poses)
        self.robot = ROBOT
        """The name of the target that counts as eye contact."""
        if self._has_default_robot:
            centers = poses[:-1, :3, 3]
            contains_camera = np.einsum("ij,ij->i", centers, centers) < self._inner_radii[:-1] ** 2
            if contains_camera.any():
                self.robot = self._declared_names[contains_camera.argmax()]
                poses[-1] = _INVALID_POSE
