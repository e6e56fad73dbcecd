"""Builders of standard ROS messages, without ROS."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.channel_order import make_contiguous
from gaze_ros.io.messages.constants import (
    CAMERA_INFO,
    COMPRESSED_DEPTH_HEADER,
    COMPRESSED_IMAGE,
    IMAGE,
)
from gaze_ros.io.messages.serialization import Message, create_message
from gaze_ros.io.messages.topic_names import COLOR, COLOR_INFO, DEPTH, DEPTH_INFO
from gaze_ros.type_aliases import DepthArray, FloatArray, ImageArray
from gaze_ros.units import NANOSECONDS_PER_SECOND

_ENCODINGS = {
    ("uint8", 3): "bgr8",
    ("uint8", 2): "mono8",
    ("uint16", 2): "16UC1",
    ("float32", 2): "32FC1",
}
"""The default encoding for each (dtype name, dimension count)."""
_COEFFICIENT_COUNTS = {"equidistant": 4, "plumb_bob": 5, "rational_polynomial": 8}
_MAX_PNG_DEPTH_M = 65
"""The limit of uint16 millimeters."""
_POINT_FIELD_FLOAT32 = 7


def create_header(stamp_ns: int, frame_id: str) -> Message:
    """Return a std_msgs/Header with `stamp_ns` and `frame_id`."""
    stamp = create_message("builtin_interfaces/msg/Time", *divmod(stamp_ns, NANOSECONDS_PER_SECOND))
    return create_message("std_msgs/msg/Header", stamp, frame_id)


def create_duration(duration_s: float) -> Message:
    """Return a builtin_interfaces/Duration of `duration_s` seconds."""
    fields = divmod(round(duration_s * NANOSECONDS_PER_SECOND), NANOSECONDS_PER_SECOND)
    return create_message("builtin_interfaces/msg/Duration", *fields)


def build_transform(
    header: Message, child_frame_id: str, translation: Sequence[float], rotation: Sequence[float]
) -> Message:
    """Return a TransformStamped. `translation` is in meters; `rotation` is x, y, z, w."""
    transform = create_message(
        "geometry_msgs/msg/Transform",
        create_message("geometry_msgs/msg/Vector3", *translation),
        create_message("geometry_msgs/msg/Quaternion", *rotation),
    )
    return create_message("geometry_msgs/msg/TransformStamped", header, child_frame_id, transform)


def create_image_message(
    header: Message, image: ImageArray | DepthArray, encoding: str | None = None
) -> Message:
    """Return an Image of the (H, W) or (H, W, C) `image`.

    The default `encoding` is bgr8 or mono8 for uint8, 16UC1 for uint16 millimeters, and 32FC1 for
    float32 meters.
    """
    encoding = encoding or _ENCODINGS[image.dtype.name, image.ndim]
    data = np.ascontiguousarray(make_contiguous(image)).reshape(-1).view(np.uint8)
    height, width = image.shape[:2]
    return create_message(IMAGE, header, height, width, encoding, 0, len(data) // height, data)


def create_jpeg_message(header: Message, image: ImageArray, quality: int) -> Message:
    """Return a BGR or gray `image` in the `compressed` transport, at a `quality` of 0 to 100."""
    encoding = _ENCODINGS["uint8", image.ndim]
    _, jpeg = cv2.imencode(".jpg", make_contiguous(image), [cv2.IMWRITE_JPEG_QUALITY, quality])
    data = jpeg.reshape(-1)
    return create_message(COMPRESSED_IMAGE, header, f"{encoding}; jpeg compressed {encoding}", data)


def create_compressed_depth_message(header: Message, depth: DepthArray) -> Message:
    """Return (H, W) `depth` in the `compressedDepth` transport, rounded to millimeters."""
    if depth.dtype != np.uint16:
        depth_m = np.where((depth > 0) & (depth < _MAX_PNG_DEPTH_M), depth, 0)
        depth = np.rint(depth_m * 1000).astype(np.uint16)
    png = cv2.imencode(".png", depth, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].reshape(-1)
    data = np.concatenate([np.zeros(COMPRESSED_DEPTH_HEADER.size, np.uint8), png])
    return create_message(COMPRESSED_IMAGE, header, "16UC1; compressedDepth png", data)


def create_cloud_message(header: Message, points: FloatArray, bgr: ImageArray) -> Message:
    """Return a PointCloud2 of the (N, 3) `points` in meters, with the (N, 3) colors `bgr`."""
    rows = np.zeros((len(points), 4), "<f4")
    rows[:, :3] = points
    rows.view(np.uint8)[:, 12:15] = bgr
    fields = [
        create_message("sensor_msgs/msg/PointField", name, 4 * index, _POINT_FIELD_FLOAT32, 1)
        for index, name in enumerate(("x", "y", "z", "rgb"))
    ]
    return create_message(
        "sensor_msgs/msg/PointCloud2",
        header=header,
        height=1,
        width=len(rows),
        fields=fields,
        is_bigendian=False,
        point_step=4 * rows.itemsize,
        row_step=rows.nbytes,
        data=rows.reshape(-1).view(np.uint8),
        is_dense=True,
    )


def create_camera_info_message(header: Message, camera: Camera, shape: tuple[int, ...]) -> Message:
    """Return the CameraInfo of `camera` for an image whose `shape` is (height, width, ...)."""
    if camera.fisheye:
        model = "equidistant"
    elif len(camera.distortion) > _COEFFICIENT_COUNTS["plumb_bob"]:
        model = "rational_polynomial"
    else:
        model = "plumb_bob"
    padding = _COEFFICIENT_COUNTS[model] - len(camera.distortion)
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], float)
    return create_message(
        CAMERA_INFO,
        header=header,
        height=shape[0],
        width=shape[1],
        distortion_model=model,
        d=np.pad(np.array(camera.distortion, float), (0, padding)),
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.pad(matrix, ((0, 0), (0, 1))).ravel(),
        binning_x=0,
        binning_y=0,
        roi=create_message("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False),
    )


def create_frame_messages(
    header: Message,
    image: ImageArray,
    depth: DepthArray | None,
    camera: Camera | None,
    jpeg_quality: int | None = None,
) -> dict[str, Message]:
    """Return the messages of one frame, by topic relative to the camera's namespace.

    Args:
        header: The header of every message.
        image: (H, W, 3) BGR or (H, W) gray.
        depth: Depth registered to `image` at any resolution, or None.
        camera: The intrinsics of `image`. None omits the CameraInfo messages.
        jpeg_quality: If set, color is JPEG and depth is PNG. Otherwise both are raw.
    """
    messages = {}
    if camera is not None:
        messages[COLOR_INFO] = create_camera_info_message(header, camera, image.shape)
    if jpeg_quality is None:
        messages[COLOR] = create_image_message(header, image)
    else:
        messages[f"{COLOR}/compressed"] = create_jpeg_message(header, image, jpeg_quality)
    if depth is None:
        return messages

    if camera is not None:
        scale_x = depth.shape[1] / image.shape[1]
        scale_y = depth.shape[0] / image.shape[0]
        depth_camera = camera.resize(scale_x, scale_y)
        messages[DEPTH_INFO] = create_camera_info_message(header, depth_camera, depth.shape)
    if jpeg_quality is None:
        messages[DEPTH] = create_image_message(header, depth)
    else:
        messages[f"{DEPTH}/compressedDepth"] = create_compressed_depth_message(header, depth)
    return messages
