"""Builders of the messages that each camera driver publishes for an RGB-D frame.

Topics, frames and encodings follow the drivers' sources, not config/cameras.yaml, so that the
presets are tested against them.
"""

from __future__ import annotations

import gzip
import struct
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from gaze_ros.geometry.camera import Camera
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import (
    build_transform,
    create_camera_info_message,
    create_header,
    create_image_message,
    create_jpeg_message,
)
from gaze_ros.io.messages.constants import COMPRESSED_IMAGE, IMAGE, TF_MESSAGE
from gaze_ros.io.messages.serialization import Message
from gaze_ros.io.messages.topic_names import get_camera_info_topic
from gaze_ros.type_aliases import DepthArray, FloatArray, ImageArray, IntArray
from support.demo_recording import RecordedFrame

Messages = dict[str, Message]

_KINECT_V1_DEPTH_CAMERA = Camera(293.5, 293.5, 158.7, 117.2)
_KINECT_V1_OFFSET_M = (0.025, 0.0, 0.0)


def create_compressed_message(header: Message, format_name: str, data: bytes) -> Message:
    return serialization.create_message(
        COMPRESSED_IMAGE, header, format_name, np.frombuffer(data, np.uint8)
    )


def encode_image(suffix: str, image: ImageArray | DepthArray) -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()


def compress_zstd_transport(image: Message, compress: Callable = gzip.compress) -> Message:
    """Return an Image as the `zstd` plugin publishes it, by default that of Jazzy and Kilted."""
    encoding = image.encoding.encode()
    fields = (image.height, image.width, image.is_bigendian, image.step, len(encoding))
    data = struct.pack("<IIBII", *fields) + encoding + compress(image.data.tobytes())
    return create_compressed_message(image.header, "zstd", data)


def encode_rvl(depth: DepthArray) -> bytes:
    """Return the image size and RVL data, which follow the compressedDepth header."""
    values = depth.ravel().astype(int)
    numbers = []
    previous = 0
    runs = np.split(values, np.flatnonzero(np.diff(values > 0)) + 1)
    runs = [values[:0]] * int(values[0] > 0) + runs + [values[:0]] * int(values[-1] == 0)
    for zeros, nonzeros in zip(runs[::2], runs[1::2]):
        deltas = np.diff(nonzeros, prepend=previous)
        numbers += [len(zeros), len(nonzeros), *((deltas << 1) ^ (deltas >> 63)).tolist()]
        previous = nonzeros[-1] if len(nonzeros) else previous
    digits = []
    for number in numbers:
        while number > 7:
            digits.append(8 | number & 7)
            number >>= 3
        digits.append(number)
    nibbles = np.pad(digits, (0, -len(digits) % 8)).reshape(-1, 8)
    words = (nibbles << np.arange(28, -1, -4)).sum(axis=1).astype("<u4")
    return struct.pack("<II", depth.shape[1], depth.shape[0]) + words.tobytes()


def encode_inverse_depth(depth_m: FloatArray) -> tuple[bytes, IntArray]:
    """Return the compressedDepth header and values for 32FC1, at the default quantization."""
    scale = 100.0 * 101.0
    offset = 1 - scale / 10.0
    with np.errstate(all="ignore"):
        values = np.where((depth_m > 0.2) & (depth_m < 10), scale / depth_m + offset, 0)
    return struct.pack("<iff", 0, scale, offset), values.astype(np.uint16)


def create_transform_message(
    parent: str, child: str, translation: tuple, rotation: tuple
) -> Message:
    """Return a TFMessage with one transform. `rotation` is the quaternion x, y, z, w."""
    stamped = build_transform(create_header(0, parent), child, translation, rotation)
    return serialization.create_message(TF_MESSAGE, [stamped])


def add_camera_info(
    topic: str, message: Message, camera: Camera, shape: tuple, **fields: object
) -> Messages:
    """Return `message` and its CameraInfo by topic. `fields` override the CameraInfo's."""
    info = replace(create_camera_info_message(message.header, camera, shape), **fields)
    return {get_camera_info_topic(topic): info, topic: message}


def _convert_to_meters(depth: DepthArray) -> FloatArray:
    return np.where(depth > 0, depth / np.float32(1000), np.float32("nan"))


def _get_depth_camera(frame: RecordedFrame) -> Camera:
    return frame.camera.resize(*[frame.depth.shape[1] / frame.image.shape[1]] * 2)


def _upsample_depth(frame: RecordedFrame) -> RecordedFrame:
    size = frame.image.shape[1::-1]
    return frame._replace(depth=cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST))


def _create_pixel_grid(shape: tuple) -> FloatArray:
    return np.indices(shape[:2])[::-1].reshape(2, -1).T.astype(float)


def _create_raw_encoder(encoding: str, convert: Callable = np.asarray) -> Callable:
    return lambda header, image: create_image_message(header, convert(image), encoding)


def _create_converting_encoder(encoding: str, code: int) -> Callable:
    return _create_raw_encoder(encoding, lambda image: cv2.cvtColor(image, code))


_BGR = _create_raw_encoder("bgr8")
_MILLIMETERS = _create_raw_encoder("16UC1")
_METERS = _create_raw_encoder("32FC1", _convert_to_meters)
_RGB = _create_converting_encoder("rgb8", cv2.COLOR_BGR2RGB)


def create_registered_messages(
    frame: RecordedFrame,
    topics: tuple[str, str | None] = ("/rgb/image", "/depth/image"),
    color: Callable = _BGR,
    depth: Callable = _MILLIMETERS,
    frame_id: str = "optical",
    **info_fields: object,
) -> Messages:
    """Return color, registered depth and CameraInfo by topic.

    `color` and `depth` encode (header, image). A depth topic of None omits depth. `info_fields`
    override fields of both CameraInfo messages.
    """
    header = create_header(frame.stamp_ns, frame_id)
    messages = add_camera_info(
        topics[0], color(header, frame.image), frame.camera, frame.image.shape, **info_fields
    )
    if topics[1]:
        image = depth(header, frame.depth)
        messages |= add_camera_info(
            topics[1], image, _get_depth_camera(frame), frame.depth.shape, **info_fields
        )
    return messages


def create_realsense_messages(frame: RecordedFrame) -> Messages:
    topics = [f"/camera/camera/{name}/image_raw" for name in ("color", "aligned_depth_to_color")]
    return create_registered_messages(
        _upsample_depth(frame), topics, _RGB, frame_id="camera_color_optical_frame"
    )


def create_azure_kinect_messages(frame: RecordedFrame) -> Messages:
    topics = ("/rgb/image_raw", "/depth_to_rgb/image_raw")
    # Equal numerator and denominator coefficients, which cancel in the rational model.
    d = np.array([0.5, -2.6, 0, 0, 1.5, 0.5, -2.6, 1.5]) / 10
    bgra = _create_converting_encoder("bgra8", cv2.COLOR_BGR2BGRA)
    info_fields = {"d": d, "distortion_model": "rational_polynomial"}
    return create_registered_messages(
        _upsample_depth(frame), topics, bgra, _METERS, "rgb_camera_link", **info_fields
    )


def create_kinect_v2_messages(
    frame: RecordedFrame, transport: str = "", depth: Callable = _MILLIMETERS
) -> Messages:
    topics = ("/kinect2/qhd/image_color_rect", f"/kinect2/qhd/image_depth_rect{transport}")
    raw_distortion = np.array([0.3, -0.4, 0.01, 0.01, 0.1])
    return create_registered_messages(
        _upsample_depth(frame), topics, _BGR, depth, "kinect2_rgb_optical_frame", d=raw_distortion
    )


def create_openni2_messages(frame: RecordedFrame) -> Messages:
    topics = ("/camera/rgb/image_raw", "/camera/depth/image")
    return create_registered_messages(frame, topics, _RGB, _METERS, "camera_rgb_optical_frame")


def create_zed_messages(frame: RecordedFrame) -> Messages:
    topics = ("/zed/zed_node/rgb/color/rect/image", "/zed/zed_node/depth/depth_registered")
    bgra = _create_converting_encoder("bgra8", cv2.COLOR_BGR2BGRA)
    return create_registered_messages(
        _upsample_depth(frame), topics, bgra, _METERS, "zed_left_camera_frame_optical"
    )


def create_oak_d_messages(frame: RecordedFrame) -> Messages:
    topics = ("/oak/rgb/image_raw", "/oak/stereo/image_raw")
    return create_registered_messages(
        _upsample_depth(frame), topics, frame_id="oak_rgb_camera_optical_frame"
    )


def create_gazebo_messages(frame: RecordedFrame) -> Messages:
    """Return messages with an `optical_frame_id` and a single CameraInfo topic."""
    topics = ("/rgbd_camera/image", "/rgbd_camera/depth_image")
    return create_registered_messages(
        _upsample_depth(frame), topics, _RGB, _METERS, "camera_optical_frame"
    )


def create_usb_cam_messages(frame: RecordedFrame) -> Messages:
    return create_registered_messages(frame, ("/camera1/image_raw", None), _RGB, frame_id="camera")


def create_orbbec_messages(frame: RecordedFrame) -> Messages:
    topics = ("/camera/color/image_raw", "/camera/depth/image_raw")
    d = np.array([0.1, 0, 0, 0, 0, 0.1, 0, 0])
    return create_registered_messages(
        _upsample_depth(frame), topics, _RGB, frame_id="camera_color_optical_frame", d=d
    )


def create_webcam_messages(frame: RecordedFrame) -> Messages:
    return create_registered_messages(frame, ("/image_raw", None), _RGB, frame_id="camera")


def create_kinect_v1_messages(frame: RecordedFrame) -> Messages:
    """Return color with an empty header, and unregistered depth from an offset camera."""
    depth_m = _upsample_depth(frame).depth.ravel() / 1000
    points = (
        frame.camera.unproject(_create_pixel_grid(frame.image.shape)) * depth_m[:, None]
        - _KINECT_V1_OFFSET_M
    )
    points = points[depth_m > 0]
    points = points[np.argsort(-points[:, 2])]
    x, y = np.rint(_KINECT_V1_DEPTH_CAMERA.project(points)).astype(int).T
    is_in_image = (x >= 0) & (x < 320) & (y >= 0) & (y < 240)
    depth = np.zeros((240, 320), np.uint16)
    depth[y[is_in_image], x[is_in_image]] = np.rint(points[is_in_image, 2] * 1000)
    depth_message = _MILLIMETERS(create_header(frame.stamp_ns, "kinect_depth"), depth)
    color_message = _RGB(create_header(0, ""), frame.image)
    info_header = create_header(0, "kinect_rgb")
    return {
        "/tf_static": create_transform_message(
            "kinect_rgb", "kinect_depth", _KINECT_V1_OFFSET_M, (0, 0, 0, 1)
        ),
        **add_camera_info(
            "/kinect/depth/image_raw", depth_message, _KINECT_V1_DEPTH_CAMERA, depth.shape
        ),
        **add_camera_info(
            "/kinect/image_raw", color_message, frame.camera, frame.image.shape, header=info_header
        ),
    }


def create_distorted_messages(frame: RecordedFrame, camera: Camera) -> Messages:
    """Return the messages of the frame resampled to the distortion of `camera`."""
    rays = camera.unproject(_create_pixel_grid(frame.image.shape))
    source_pixels = frame.camera.project(rays).reshape(*frame.image.shape[:2], 2).astype(np.float32)
    image = cv2.remap(frame.image, source_pixels, None, cv2.INTER_LANCZOS4)
    depth = cv2.remap(_upsample_depth(frame).depth, source_pixels, None, cv2.INTER_NEAREST)
    return create_registered_messages(RecordedFrame(frame.stamp_ns, image, depth, camera))


def _encode_padded_big_endian(header: Message, image: ImageArray | DepthArray) -> Message:
    encoding = "bgr8" if image.ndim == 3 else "16UC1"
    rows = image.astype(image.dtype.newbyteorder(">")).reshape(len(image), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, 6)), constant_values=255)
    return serialization.create_message(
        IMAGE, header, *image.shape[:2], encoding, 1, rows.shape[1], rows.ravel()
    )


def _encode_png(header: Message, image: ImageArray) -> Message:
    return create_compressed_message(
        header, "rgb8; png compressed bgr8", encode_image(".png", image)
    )


def _encode_tiff(header: Message, depth: DepthArray) -> Message:
    return create_compressed_message(header, "16UC1; tiff compressed", encode_image(".tif", depth))


def _encode_rvl_message(header: Message, depth: DepthArray) -> Message:
    return create_compressed_message(
        header, "16UC1; compressedDepth rvl", bytes(12) + encode_rvl(depth)
    )


def _encode_inverse_depth_png(header: Message, depth: DepthArray) -> Message:
    depth_header, values = encode_inverse_depth(_convert_to_meters(depth))
    return create_compressed_message(
        header, "32FC1; compressedDepth png", depth_header + encode_image(".png", values)
    )


def _convert_to_bayer(image: ImageArray) -> ImageArray:
    mosaic = image[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = image[::2, ::2, 2], image[1::2, 1::2, 0]
    return mosaic


def _convert_to_yuyv(image: ImageArray) -> ImageArray:
    planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
    height, width = image.shape[:2]
    u, v = planes[height:].reshape(2, height // 2, width // 2).repeat(2, axis=1)
    return np.dstack([planes[:height], np.dstack([u, v]).reshape(height, width)])


def _encode_nv12(header: Message, image: ImageArray) -> Message:
    height, width = image.shape[:2]
    planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
    data = np.concatenate([planes[:height].ravel(), planes[height:].reshape(2, -1).T.ravel()])
    return serialization.create_message(IMAGE, header, height, width, "nv12", 0, width, data)


def _convert_to_mono12(image: ImageArray) -> IntArray:
    return np.rint(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) * (4095 / 255)).astype(np.uint16)


def _create_binned_roi_messages(frame: RecordedFrame) -> Messages:
    """Return the image as the binned region of interest of a larger sensor."""
    sensor = frame.camera.resize(2, 2)
    sensor = replace(sensor, cx=sensor.cx + 300, cy=sensor.cy + 60)
    height, width = frame.image.shape[:2]
    roi = serialization.create_message(
        "sensor_msgs/msg/RegionOfInterest", 300, 60, 2 * height, 2 * width, False
    )
    messages = create_registered_messages(frame)
    color_message = messages["/rgb/image"]
    sensor_shape = (2 * height + 120, 2 * width + 640)
    return messages | add_camera_info(
        "/rgb/image", color_message, sensor, sensor_shape, binning_x=2, binning_y=2, roi=roi
    )


class DriverFormat(NamedTuple):
    """A message builder, the matching camera preset, and the properties that tests expect."""

    create_messages: Callable[[RecordedFrame], Messages]
    preset: str | None = None
    lossless: bool = True
    has_depth: bool = True


def _create_encoded_format(
    encode_color: Callable = _BGR,
    encode_depth: Callable = _MILLIMETERS,
    lossless: bool = True,
    transports: tuple[str, str] = ("", ""),
) -> DriverFormat:
    topics = (f"/rgb/image{transports[0]}", f"/depth/image{transports[1]}")
    return DriverFormat(
        lambda frame: create_registered_messages(frame, topics, encode_color, encode_depth),
        lossless=lossless,
    )


def _create_distorted_format(distortion: tuple[float, ...], fisheye: bool = False) -> DriverFormat:
    def create_messages(frame: RecordedFrame) -> Messages:
        return create_distorted_messages(
            frame, replace(frame.camera, distortion=distortion, fisheye=fisheye)
        )

    return DriverFormat(create_messages, lossless=False)


DRIVER_FORMATS = {
    "realsense": DriverFormat(create_realsense_messages, "realsense"),
    "azure_kinect": DriverFormat(create_azure_kinect_messages, "azure_kinect"),
    "kinect_v2": DriverFormat(create_kinect_v2_messages, "kinect_v2"),
    "kinect_v2_tiff": DriverFormat(
        lambda frame: create_kinect_v2_messages(frame, "/compressed", _encode_tiff), "kinect_v2"
    ),
    "openni2": DriverFormat(create_openni2_messages, "openni2"),
    "orbbec": DriverFormat(create_orbbec_messages, "orbbec"),
    "zed": DriverFormat(create_zed_messages, "zed"),
    "oak_d": DriverFormat(create_oak_d_messages, "oak_d"),
    "gazebo": DriverFormat(create_gazebo_messages, "gazebo"),
    "usb_cam": DriverFormat(create_usb_cam_messages, "usb_cam", has_depth=False),
    "webcam": DriverFormat(create_webcam_messages, "webcam", has_depth=False),
    "kinect_v1": DriverFormat(create_kinect_v1_messages, "kinect_v1", lossless=False),
    "padded_big_endian": _create_encoded_format(
        _encode_padded_big_endian, _encode_padded_big_endian
    ),
    "png_and_rvl": _create_encoded_format(
        _encode_png, _encode_rvl_message, transports=("/compressed", "/compressedDepth")
    ),
    "zstd": _create_encoded_format(
        lambda header, image: compress_zstd_transport(_RGB(header, image)),
        lambda header, depth: compress_zstd_transport(_MILLIMETERS(header, depth)),
        transports=("/zstd", "/zstd"),
    ),
    "binned_roi": DriverFormat(_create_binned_roi_messages),
    "inverse_depth_png": _create_encoded_format(
        encode_depth=_encode_inverse_depth_png, lossless=False, transports=("", "/compressedDepth")
    ),
    "mono8": _create_encoded_format(
        _create_converting_encoder("mono8", cv2.COLOR_BGR2GRAY), lossless=False
    ),
    "yuv422": _create_encoded_format(
        _create_raw_encoder("yuv422_yuy2", _convert_to_yuyv), lossless=False
    ),
    "nv12": _create_encoded_format(_encode_nv12, lossless=False),
    "mono16_12_bits": _create_encoded_format(
        _create_raw_encoder("mono16", _convert_to_mono12), lossless=False
    ),
    "bayer": _create_encoded_format(
        _create_raw_encoder("bayer_rggb8", _convert_to_bayer), lossless=False
    ),
    "jpeg_95": _create_encoded_format(
        lambda header, image: create_jpeg_message(header, image, 95),
        lossless=False,
        transports=("/compressed", ""),
    ),
    "plumb_bob": _create_distorted_format((-0.25, 0.08, 0.002, -0.001)),
    "equidistant": _create_distorted_format((0.02, -0.01), fisheye=True),
}
