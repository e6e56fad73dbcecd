"""Depth units, and the registration of a depth image to the color image."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from gaze_ros.aspect_ratio import has_same_aspect_ratio
from gaze_ros.errors import InputError
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import DepthSource
from gaze_ros.io.messages.camera_info import ASPECT_RATIO_TOLERANCE
from gaze_ros.io.messages.tf_tree import Extrinsics
from gaze_ros.io.sources.frame import Frame, get_depth_source
from gaze_ros.option_names import format_option
from gaze_ros.type_aliases import DepthArray, ImageArray

_CENTER_TOLERANCE_PX = 1.0
_FOCAL_LENGTH_TOLERANCE = 0.003
_REGISTRATION_ADVICE = "enable the driver's depth registration"


class MissingTransformError(InputError):
    """TF has no transform between the depth and color frames."""


class CameraImage(NamedTuple):
    """An image with its frame id and, if calibrated, its camera."""

    image: ImageArray | DepthArray
    camera: Camera | None
    frame_id: str


def apply_depth_scale(frame: Frame, depth_scale: float) -> Frame:
    """Return `frame` with its depth multiplied by the estimator's inferred `depth_scale`."""
    if depth_scale == 1 or (depth := get_depth_source(frame)) is None:
        return frame
    return replace(frame, depth=depth.rescale(depth_scale))


def validate_registered_depth(depth: DepthArray, color: ImageArray) -> DepthArray:
    """Return `depth`, or raise InputError if its aspect ratio differs from that of `color`."""
    if not has_same_aspect_ratio(depth.shape, color.shape, ASPECT_RATIO_TOLERANCE):
        raise InputError(
            f"depth of {depth.shape[1]}x{depth.shape[0]} pixels cannot be registered to color of "
            f"{color.shape[1]}x{color.shape[0]}; {_REGISTRATION_ADVICE}"
        )
    return depth


def align_depth(
    depth: CameraImage, color: CameraImage, extrinsics: Extrinsics
) -> DepthArray | DepthSource:
    """Return `depth` in a form that can be sampled at the pixels of `color`.

    Raises:
        MissingTransformError: If `extrinsics` does not connect the two frames.
        InputError: If registration needs intrinsics or frame ids that are missing.
    """
    is_same_frame = depth.frame_id == color.frame_id
    context = f"depth is in frame {depth.frame_id!r} and color in {color.frame_id!r}"
    if depth.camera is None or color.camera is None:
        if is_same_frame and color.frame_id:
            return validate_registered_depth(depth.image, color.image)
        raise InputError(
            f"{context}, and registering them needs the CameraInfo of both; publish those, or "
            f"{_REGISTRATION_ADVICE}, or use {_format_registered_mode()} if depth is registered"
        )
    if is_same_frame and _has_same_intrinsics(depth.image, depth.camera, color.image, color.camera):
        return depth.image
    if not (depth.frame_id and color.frame_id):
        raise InputError(
            f"{context}, so the extrinsics are unknown; {_REGISTRATION_ADVICE}, or "
            f"use {_format_registered_mode()} if depth is registered"
        )
    color_to_depth = extrinsics.lookup_transform(color.frame_id, depth.frame_id)
    if color_to_depth is None:
        raise MissingTransformError(
            f"{context}, and TF does not join them; publish that transform, or "
            f"{_REGISTRATION_ADVICE}"
        )
    from gaze_ros.geometry.depth_registration import UnregisteredDepth

    return UnregisteredDepth(depth.image, depth.camera, color.camera, color_to_depth)


def _format_registered_mode() -> str:
    return format_option("depth_mode", "registered")


def _has_same_intrinsics(
    depth: DepthArray, depth_camera: Camera, color: ImageArray, color_camera: Camera
) -> bool:
    expected = color_camera.resize(depth.shape[1] / color.shape[1], depth.shape[0] / color.shape[0])
    return (
        abs(expected.fx / depth_camera.fx - 1) <= _FOCAL_LENGTH_TOLERANCE
        and abs(expected.fy / depth_camera.fy - 1) <= _FOCAL_LENGTH_TOLERANCE
        and abs(expected.cx - depth_camera.cx) <= _CENTER_TOLERANCE_PX
        and abs(expected.cy - depth_camera.cy) <= _CENTER_TOLERANCE_PX
    )
