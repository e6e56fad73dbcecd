"""Attention tracking over a recording, with target poses from its TF."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from gaze_ros.attention.events import Event
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.sight import Sight
from gaze_ros.attention.targets import ROBOT_RADIUS, Target
from gaze_ros.attention.tracker import Attention, AttentionTracker
from gaze_ros.errors import InputError
from gaze_ros.geometry.camera import Camera
from gaze_ros.io.bags.reader import is_bag, open_bag
from gaze_ros.io.bags.tf_buffer import TfBuffer
from gaze_ros.io.files.yaml_mapping import prefix_errors
from gaze_ros.io.image_regions import ImageRegion
from gaze_ros.io.messages.transforms import normalize_frame_id
from gaze_ros.io.processed_face import ProcessedFace
from gaze_ros.io.sources.frame import Frame
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.face import Face

_DEPTH_TOLERANCE = 0.15
"""The relative change in the people's depth at which polygon targets are rebuilt."""

_log = logging.getLogger(__name__)


class AttentionFrame(NamedTuple):
    """The results for one frame. `attentions[i]` belongs to `faces[i]`."""

    frame: Frame
    faces: list[Face]
    attentions: list[Attention]
    events: list[Event]
    unplaced: list[str]
    """The targets for which TF has no pose at this frame's stamp."""


class RecordingAttention:
    """Runs attention_node's tracker on the frames of the recording at `path`."""

    def __init__(
        self,
        path: Path | str,
        targets: Mapping[str, Target | ImageRegion],
        robot_radius: float = ROBOT_RADIUS,
    ) -> None:
        self._path = Path(path).expanduser()
        self._targets = targets
        self._shapes = {name: t for name, t in targets.items() if isinstance(t, Target)}
        self._robot_radius = robot_radius
        self._tf_buffers: dict[tuple[str, str], TfBuffer] = {}
        self._polygon_camera: Camera | None = None
        self._people_depth_m = 1.0
        self._unplaced_counts: Counter[str] = Counter()
        self.tracker = AttentionTracker(Scene(self._shapes, robot_radius))

    def update(
        self, frame: Frame, faces: list[Face], person_ids: Sequence[str] | None = None
    ) -> AttentionFrame:
        """Process the next `frame`. `person_ids` replaces the track ids of `faces`.

        Raises `InputError` if the recording's TF does not connect a target to the camera.
        """
        if len(self._shapes) < len(self._targets):
            self._update_polygons(frame, faces)
        gaze_rays = [
            Sight.of(face, ProcessedFace.from_face(face).surface_distance) for face in faces
        ]
        if person_ids is not None:
            gaze_rays = [ray._replace(id=name) for ray, name in zip(gaze_rays, person_ids)]
        poses = {name: self._lookup_pose(name, frame) for name in self.tracker.scene.frames}
        poses = {name: pose for name, pose in poses.items() if np.isfinite(pose).all()}
        unplaced = [name for name, t in self._shapes.items() if t.frame and t.frame not in poses]
        self._unplaced_counts.update(unplaced)
        attentions, events = self.tracker.update(frame.stamp, gaze_rays, poses)
        return AttentionFrame(frame, faces, attentions, events, unplaced)

    def finish(self) -> list[Event]:
        """Return an end event for each condition that is still active, and log gaps in TF."""
        for name, frame_count in self._unplaced_counts.items():
            _log.warning("TF has no pose for target %r in %d frames", name, frame_count)
        return self.tracker.reset()

    def _update_polygons(self, frame: Frame, faces: list[Face]) -> None:
        depth_m = fmean(face.origin[2] for face in faces) if faces else self._people_depth_m
        is_depth_current = abs(depth_m / self._people_depth_m - 1) < _DEPTH_TOLERANCE
        if is_depth_current and frame.camera == self._polygon_camera:
            return
        self._polygon_camera = frame.camera
        self._people_depth_m = depth_m
        shapes = dict(self._shapes)
        for name, target in self._targets.items():
            if isinstance(target, ImageRegion):
                with prefix_errors(f"target {name!r}"):
                    target.validate_overlap(frame.image.shape)
                shapes[name] = target.create_target(frame.camera, depth_m)
        self.tracker.scene = Scene(shapes, self._robot_radius)

    def _lookup_pose(self, frame_id: str, frame: Frame) -> FloatArray:
        """Return the (4, 4) pose of `frame_id` in the optical frame of `frame`; NaN in a gap."""
        frame_ids = (frame_id, normalize_frame_id(frame.frame_id))
        if frame_id == frame_ids[1]:
            return np.eye(4)
        if frame_ids not in self._tf_buffers:
            name = next(name for name, target in self._shapes.items() if target.frame == frame_id)
            with prefix_errors(f"target {name!r}: frame"):
                if not is_bag(self._path):
                    raise InputError(
                        f"{frame_id!r} needs TF, which only a bag has; remove frame and specify "
                        "position in the camera's optical frame"
                    )
                with open_bag(self._path) as bag:
                    self._tf_buffers[frame_ids] = TfBuffer(bag, *frame_ids)
        return self._tf_buffers[frame_ids].lookup_poses(np.array([frame.stamp]))[0]


def track_attention(
    results: Iterable[tuple[Frame, list[Face]]],
    path: Path | str,
    targets: Mapping[str, Target | ImageRegion],
) -> Iterator[AttentionFrame]:
    """Yield the attention in each of `results`, which come from the recording at `path`.

    The last item's `events` also end the conditions that are still active.
    """
    attention = RecordingAttention(path, targets)
    previous = None
    for frame, faces in results:
        if previous:
            yield previous
        previous = attention.update(frame, faces)
    if previous:
        yield previous._replace(events=previous.events + attention.finish())
