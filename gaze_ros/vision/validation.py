"""Validation of the arguments that a caller passes to the estimator."""

from __future__ import annotations

import numpy as np

from gaze_ros.aspect_ratio import has_same_aspect_ratio
from gaze_ros.errors import InputError
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import DepthSource, RegisteredDepth
from gaze_ros.type_aliases import DepthArray, FloatArray, ImageArray
from gaze_ros.vision.config import validate_image_size
from gaze_ros.vision.regression.inputs import EyePair, RgbdImage

_ASPECT_RATIO_TOLERANCE = 0.03


def validate_rgbd_image(
    image: ImageArray,
    depth: DepthArray | DepthSource | None,
    camera: Camera | None,
    depth_scale: float = 1.0,
) -> RgbdImage:
    """Return the arguments of `GazeEstimator.estimate` as one value, or raise `InputError`.

    `depth_scale` is the factor that corrected the depth unit in earlier frames.
    """
    if not isinstance(image, np.ndarray):
        raise InputError(f"the image is {type(image).__name__}; it must be a NumPy array")
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
        raise InputError(f"the image is {image.dtype} {image.shape}; it must be BGR or gray uint8")
    height, width = image.shape[:2]
    validate_image_size(width, height)
    if image.shape == (1, 1, 3):
        image = image[..., 0]  # OpenCV 4.5.4 cannot resize a single color pixel.
    if camera is not None and not isinstance(camera, Camera):
        raise InputError(f"the camera is {type(camera).__name__}; it must be a Camera or None")
    if isinstance(depth, np.ndarray):
        depth = _validate_depth(depth, width, height)
    elif depth is not None and not hasattr(depth, "sample"):
        raise InputError(f"the depth is {type(depth).__name__}; it must be a NumPy array or None")
    return RgbdImage(image, depth, camera or Camera.guess(width, height), depth_scale)


def _validate_depth(depth: DepthArray, width: int, height: int) -> RegisteredDepth:
    if depth.ndim == 3 and depth.shape[2] == 1:
        depth = depth[..., 0]
    if depth.dtype not in (np.uint16, np.float32, np.float64) or depth.ndim != 2 or not depth.size:
        raise InputError(
            f"the depth is {depth.dtype} {depth.shape};"
            " it must be one channel of uint16 millimeters or float32 meters"
        )
    if not has_same_aspect_ratio(depth.shape, (height, width), _ASPECT_RATIO_TOLERANCE):
        raise InputError(
            f"the depth is {depth.shape[1]}x{depth.shape[0]} and the image {width}x{height},"
            " so their aspect ratios differ; depth must be registered to the image"
        )
    return RegisteredDepth(depth, (height, width))


def validate_eyes(eyes: FloatArray, rgbd_image: RgbdImage) -> EyePair:
    """Return (2, 2) pixel positions `eyes`, in either order, as a pair, or raise `InputError`."""
    try:
        points = np.array(eyes, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"eyes must be a 2x2 array of pixels: {error}") from error
    if points.shape != (2, 2) or not np.isfinite(points).all():
        raise InputError(f"eyes is {points.tolist()}; it must be 2x2 finite pixel positions")
    eye_axis = points[1] - points[0]
    eye_pair = EyePair(points[::-1].copy() if -eye_axis[0] > abs(eye_axis[1]) else points)
    if not eye_pair.is_valid_in(rgbd_image):
        height, width = rgbd_image.image.shape[:2]
        raise InputError(
            f"eyes is {points.tolist()}; they must be a few pixels apart, and no more than the"
            f" focal length, within the {width}x{height} image"
        )
    return eye_pair
