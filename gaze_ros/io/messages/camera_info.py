"""Conversion of CameraInfo fields to the `Camera` of an image."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

from gaze_ros.aspect_ratio import has_same_aspect_ratio
from gaze_ros.errors import InputError
from gaze_ros.geometry.camera import Camera
from gaze_ros.io.messages.serialization import Message

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala brandt4")
_POLYNOMIAL_MODELS = ("plumb_bob", "rational_polynomial", "brown conrady", "radtan", "")
ASPECT_RATIO_TOLERANCE = 0.01
"""The relative difference allowed between two resolutions of one field of view."""
_MAX_CENTER_OFFSET = 0.15
"""Principal point offset as a fraction of the image size. A rotated 4:3 image gives 0.17."""
_STAMP_END_OFFSET = 12
"""The stamp follows 4 bytes: the CDR encapsulation header, or ROS 1's sequence number."""


def strip_stamp(data: bytes) -> bytes:
    """Return the serialized CameraInfo `data` without its stamp, to detect an unchanged one."""
    return data[_STAMP_END_OFFSET:]


@dataclass(frozen=True)
class CameraInfo:
    """The fields of sensor_msgs/CameraInfo that define the projection."""

    width: int
    height: int
    k: tuple[float, ...]
    d: tuple[float, ...] = ()
    p: tuple[float, ...] = (0.0,) * 12
    model: str = ""
    binning: tuple[int, int] = (1, 1)
    """Horizontal and vertical factors."""
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)
    """x offset, y offset, width and height, in unbinned pixels."""
    frame_id: str = ""

    @classmethod
    def from_message(cls, message: Message) -> CameraInfo:
        """Convert a ROS 1 or ROS 2 CameraInfo `message`."""
        names = "kdp" if hasattr(message, "k") else "KDP"  # ROS 1 names are upper case.
        k, d, p = (tuple(getattr(message, name).tolist()) for name in names)
        roi = message.roi
        return cls(
            message.width,
            message.height,
            k,
            d,
            p,
            message.distortion_model,
            (message.binning_x or 1, message.binning_y or 1),
            (roi.x_offset, roi.y_offset, roi.width, roi.height),
            message.header.frame_id,
        )


@lru_cache(maxsize=8)
def create_camera(info: CameraInfo, shape: tuple[int, ...], rectified: bool = False) -> Camera:
    """Return the camera of an image, after applying the ROI, binning and any resizing.

    Args:
        info: The calibration at full resolution.
        shape: The image's (height, width).
        rectified: Whether to use the projection matrix `p` and ignore the distortion.

    Raises:
        InputError: If `info` is uncalibrated, implausible or for another aspect ratio.
    """
    if not any(info.k[:8]):
        raise InputError("the camera matrix is all zero; calibrate the camera")
    camera = _apply_roi_and_binning(_create_full_resolution_camera(info, rectified), info, shape)
    if not (info.width and info.height) and not any(info.roi):
        _validate_principal_point(camera, shape[1], shape[0])
    _validate_intrinsics(camera, shape[1], shape[0])
    return camera


def _validate_intrinsics(camera: Camera, width: int, height: int) -> None:
    """Reject focal lengths and principal points that no physical camera has."""
    min_focal_px, max_focal_px = sorted((camera.fx, camera.fy))
    center_offset_px = max(abs(camera.cx - width / 2), abs(camera.cy - height / 2))
    if not (
        min_focal_px > max(width, height) / 10
        and max_focal_px < min(4 * min_focal_px, 1e6)
        and center_offset_px < 2 * min_focal_px
    ):
        raise InputError(
            f"implausible intrinsics: fx={camera.fx:g}, fy={camera.fy:g}, cx={camera.cx:g}, "
            f"cy={camera.cy:g} for {width}x{height} pixels; calibrate the camera"
        )


def _validate_principal_point(camera: Camera, width: int, height: int) -> None:
    """Reject intrinsics without a stated image size that belong to another resolution."""
    if max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5)) > _MAX_CENTER_OFFSET:
        raise InputError(
            f"principal point cx={camera.cx:g}, cy={camera.cy:g} implies an image of about "
            f"{2 * camera.cx + 1:.0f}x{2 * camera.cy + 1:.0f} pixels, but the image has "
            f"{width}x{height}; for a resized or cropped image, use a calibration that states "
            "image_width and image_height"
        )


def _apply_roi_and_binning(camera: Camera, info: CameraInfo, shape: tuple[int, ...]) -> Camera:
    left, top, width, height = info.roi
    camera = replace(camera, cx=camera.cx - left, cy=camera.cy - top)
    width = width or info.width
    height = height or info.height
    binning_x, binning_y = info.binning
    if not (width and height) or shape == (height // binning_y, width // binning_x):
        return camera.resize(1 / binning_x, 1 / binning_y)
    binned_shape = (height / binning_y, width / binning_x)
    if not has_same_aspect_ratio(shape, binned_shape, ASPECT_RATIO_TOLERANCE):
        raise InputError(
            f"the calibration is for {width}x{height} pixels, but the image has "
            f"{shape[1]}x{shape[0]}; calibrate the camera at the resolution in use"
        )
    return camera.resize(shape[1] / width, shape[0] / height)


def _create_full_resolution_camera(info: CameraInfo, rectified: bool) -> Camera:
    if rectified and info.p[0]:
        return Camera(info.p[0], info.p[5], info.p[2], info.p[6])
    pinhole = Camera(info.k[0], info.k[4], info.k[2], info.k[5])
    model = info.model.strip().lower()
    is_fisheye = model in _FISHEYE_MODELS
    if rectified or not (is_fisheye or any(info.d)):
        return pinhole
    if not is_fisheye and model not in _POLYNOMIAL_MODELS:
        raise InputError(
            f"distortion model {info.model[:40]!r} is unknown; use plumb_bob, "
            "rational_polynomial or equidistant, or a rectified image"
        )
    # The coefficient count selects the polynomial: Orbbec's driver sends eight as plumb_bob.
    return replace(pinhole, distortion=info.d, fisheye=is_fisheye)
