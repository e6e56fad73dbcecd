"""The estimator's input frame, common to all sources."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import DepthSource, RegisteredDepth
from gaze_ros.io.messages.constants import DEFAULT_FRAME_ID
from gaze_ros.type_aliases import DepthArray, ImageArray
from gaze_ros.units import NANOSECONDS_PER_SECOND


@dataclass(frozen=True, eq=False)
class Frame:
    """An image with its timestamp, camera and optional depth."""

    stamp_ns: int
    image: ImageArray
    """(H, W, 3) BGR or (H, W) gray."""
    camera: Camera
    calibrated: bool
    """False if `camera` is estimated from EXIF or a default field of view."""
    depth: DepthArray | DepthSource | None = None
    """An array is registered to `image`, in uint16 millimeters or float32 meters."""
    frame_id: str = DEFAULT_FRAME_ID
    name: str = ""
    """The file name, if the source is an image file or directory."""
    camera_error: str = ""
    """Why the CameraInfo was not used, and the remedy."""
    depth_error: str = ""
    """Why there is no depth, and the remedy."""
    frame_id_error: str = ""
    """Why the image's frame_id is not optical and TF has no replacement, and the remedy."""

    @property
    def stamp(self) -> float:
        """The timestamp in seconds."""
        return self.stamp_ns / NANOSECONDS_PER_SECOND


def get_depth_source(frame: Frame) -> DepthSource | None:
    """Return the depth of `frame` as a DepthSource, or None."""
    if isinstance(frame.depth, np.ndarray):
        return RegisteredDepth(frame.depth, frame.image.shape)
    return frame.depth
