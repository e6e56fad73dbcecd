"""Fit one head in one image, from a rough initial box."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass

import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import DepthSource
from gaze_ros.type_aliases import (
    FloatArray,
    ImageArray,
)
from gaze_ros.vision.head.anatomy import FACE_AXES, HEAD_CENTER_MM, HEAD_HEIGHT_MM
from gaze_ros.vision.head.boxes import HeadBox
from gaze_ros.vision.head.model import HeadPoseModel
from gaze_ros.vision.head.pose import estimate_pose
from gaze_ros.vision.head.refinement import FACE_LOGIT, HEAD_LOGIT
from gaze_ros.vision.head.region import (
    NO_DEPTH,
    HeadRegion,
    compute_grid_pixels,
    compute_virtual_camera,
    crop_gray,
    quantize_depth,
)
from gaze_ros.vision.head.surface import measure_surface

MIN_SIZE_PX = 8.0
MIN_CONVEXITY_MM = 30.0
HUMAN_SIZE_RATIOS = (0.6, 1.45)
"""Relative to an average adult's head: from a toddler's to beyond the largest."""

_MAX_ANGULAR_SIZE = 2.0
_CENTER_TO_SELLION_M = -HEAD_CENTER_MM @ FACE_AXES / 1000
_SURFACE_RADII_M = np.array([0.094, 0.078, 0.1])
"""From the head's center to its visible surface, when seen along each face axis."""


@dataclass(frozen=True, eq=False)
class HeadFit:
    """One head. 3D values are in the camera's optical frame, in meters."""

    box: HeadBox
    """The initial box for the next frame."""
    center_sigma_px: float
    """The standard deviation of each coordinate of `box.center_px`."""
    center: FloatArray
    """(3,) the center of the skull. Unlike the sellion, it stays still when the head rotates."""
    sellion: FloatArray
    """(3,) as `Face.origin`."""
    rotation: FloatArray
    """(3, 3) as `Face.head_rotation`: the columns are forward, left and up."""
    rotation_covariance: FloatArray
    """(3, 3) square degrees, of rotations about those axes: roll, pitch and yaw."""
    confidence: float
    """From 0 to 1: that the box holds a human head, seen from any side."""
    face_confidence: float
    """From 0 to 1: that it holds one whose face or profile is visible. It verifies a detection."""
    depth_used: bool
    """False: gray alone was used, and the distance assumes an average head's size."""
    is_planar: bool
    """Depth shows a flat surface, such as a print or a screen."""
    size_ratio: float | None
    """The size that depth gives, relative to an average adult's head. None without depth."""

    @property
    def rotation_sigma_deg(self) -> float:
        """The root of the summed variances of roll, pitch and yaw."""
        return math.sqrt(self.rotation_covariance.trace())

    @property
    def is_plausible(self) -> bool:
        """False if depth shows a flat surface, or a size that no human head has."""
        return _is_plausible(self.is_planar, self.size_ratio)


def fit_head(
    model: HeadPoseModel, image: ImageArray, depth: DepthSource | None, camera: Camera, box: HeadBox
) -> HeadFit | None:
    """Fit the head near `box`, which may be off by a quarter of its size and by 25% in scale.

    `image` is BGR or gray uint8. Depth that is missing or implausible at the head is not used.
    Returns None if `box` is under `MIN_SIZE_PX`, outside `image`, or wider than the field of view.
    """
    (x_px, y_px), size_px, roll_deg = box
    if not (size_px >= MIN_SIZE_PX and math.isfinite(x_px + y_px + size_px + roll_deg)):
        return None
    view_rotation, jacobian = compute_virtual_camera(camera.intrinsics, float(x_px), float(y_px))
    angular_size = size_px / math.hypot(jacobian[0, 1], jacobian[1, 1])
    if not angular_size < _MAX_ANGULAR_SIZE:
        return None
    to_image = np.empty((2, 3))
    to_image[:, :2], to_image[:, 2] = jacobian * angular_size, (x_px, y_px)
    gray = crop_gray(image, to_image)
    if gray is None:
        return None
    initial_axis = cmath.rect(1, math.radians(roll_deg))
    slope_x, slope_y, axis_z = view_rotation[2].tolist()

    # Fit with depth where there is any, and check that the surface can be a head.
    pose, distance_m, is_planar, size_ratio = None, math.nan, False, None
    if depth is not None:
        slopes = slope_x * angular_size / axis_z, slope_y * angular_size / axis_z
        grid, reference_z = quantize_depth(depth.sample(compute_grid_pixels(to_image)), *slopes)
        if reference_z > 0:
            pose = estimate_pose(model, HeadRegion(*gray, grid), initial_axis)
            center, axis, face_axes = pose[:3]
            offset_mm, convexity_mm = measure_surface(grid, center, abs(axis))
            radius_m = math.hypot(*(face_axes[2] * _SURFACE_RADII_M).tolist())
            distance_m = (reference_z + offset_mm / 1000) / axis_z + radius_m
    if distance_m > 0:
        is_planar = convexity_mm < MIN_CONVEXITY_MM
        size_ratio = distance_m * angular_size * abs(axis) * 1000 / HEAD_HEIGHT_MM
    depth_used = size_ratio is not None and _is_plausible(is_planar, size_ratio)
    if pose is None or not depth_used:
        pose = estimate_pose(model, HeadRegion(*gray, NO_DEPTH), initial_axis)
        distance_m = HEAD_HEIGHT_MM / 1000 / (angular_size * abs(pose[1]))

    # The rotation is relative to the ray through the fitted center.
    center, axis, face_axes, covariance, center_sigma, outputs = pose
    x_px, y_px = (to_image @ (center.real, center.imag, 1.0)).tolist()
    view_rotation = compute_virtual_camera(camera.intrinsics, x_px, y_px)[0]
    rotation, center_m = view_rotation @ face_axes, view_rotation[:, 2] * distance_m
    return HeadFit(
        box=HeadBox((x_px, y_px), size_px * abs(axis), math.degrees(cmath.phase(axis))),
        center_sigma_px=size_px * center_sigma,
        center=center_m,
        sellion=center_m + rotation @ _CENTER_TO_SELLION_M,
        rotation=rotation,
        rotation_covariance=covariance * math.degrees(1) ** 2,
        confidence=_compute_sigmoid(outputs[HEAD_LOGIT]),
        face_confidence=_compute_sigmoid(min(outputs[HEAD_LOGIT], outputs[FACE_LOGIT])),
        depth_used=depth_used,
        is_planar=is_planar,
        size_ratio=size_ratio,
    )


def _is_plausible(is_planar: bool, size_ratio: float | None) -> bool:
    has_human_size = size_ratio is None or HUMAN_SIZE_RATIOS[0] < size_ratio < HUMAN_SIZE_RATIOS[1]
    return has_human_size and not is_planar


def _compute_sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)
