"""The options that an input is opened with, and the frame source that results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gaze_ros.errors import InputError
from gaze_ros.geometry.camera import Camera
from gaze_ros.io.messages.camera_info import CameraInfo, create_camera
from gaze_ros.io.sources.assembler import AssemblerConfig
from gaze_ros.io.sources.frame import Frame
from gaze_ros.type_aliases import ImageArray


@dataclass(frozen=True)
class SourceOptions:
    """Options of `open_source`."""

    rgb: str | None = None
    """A bag's color topic."""
    depth: str | None = None
    """A bag's depth topic, or the path of an image file's registered depth."""
    camera: Camera | CameraInfo | None = None
    """Overrides the default intrinsics and a bag's CameraInfo."""
    rate: float | None = None
    """The frame rate in Hz at which an image directory is read as a video."""
    assembler: AssemblerConfig = field(default_factory=AssemblerConfig)
    defer_depth: bool = False
    """Whether a bag's PNG depth is a `DepthSource` that decodes on demand, not an array."""

    def get_camera(self, image: ImageArray) -> Camera | None:
        """Return the configured camera for `image`, or None."""
        if not isinstance(self.camera, CameraInfo):
            return self.camera
        try:
            return create_camera(self.camera, image.shape[:2], self.assembler.is_rectified(""))
        except InputError as error:
            raise InputError(f"the camera's calibration is unusable: {error}") from error


@dataclass(frozen=True)
class Source:
    """An open input with its frames and metadata."""

    frames: Iterator[Frame]
    count: int | None
    """The expected frame count; None if unknown."""
    rate: float
    """The nominal frame rate in Hz."""
    files: list[Path]
    """The paths of all inputs."""
    stills: bool = False
    """Whether the frames are independent images, between which faces are not tracked."""
    live: bool = False
    """Whether frames arrive in real time, as from a webcam."""
    read_stamps: Callable[[], Sequence[int]] = field(default_factory=lambda: list)
    """Returns the frames' approximate times in nanoseconds without decoding; empty if unknown."""
