"""BIWI Kinect Head Pose (Fanelli et al.): head direction, with unregistered Kinect depth."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.evaluation.datasets.labelled_image import (
    LabelledImage,
    create_camera_from_matrix,
    read_numbers,
    read_unconverted_image,
)
from gaze_ros.geometry.depth_registration import UnregisteredDepth
from gaze_ros.type_aliases import DepthArray
from gaze_ros.vision.config import validate_image_size


def read_biwi(directory: Path) -> Iterator[LabelledImage]:
    """Yield the frames under `directory`, with poses in the color camera's frame (`rgb.cal`)."""
    for calibration in sorted(directory.rglob("rgb.cal")):
        person_directory = calibration.parent
        values = read_numbers(calibration, 25)
        camera = create_camera_from_matrix(values)
        depth_camera = create_camera_from_matrix(read_numbers(person_directory / "depth.cal", 9))
        depth_to_color = np.eye(4)
        depth_to_color[:3, :3] = values[13:22].reshape(3, 3)
        depth_to_color[:3, 3] = values[22:] / 1000
        for path in sorted(person_directory.glob("frame_*_rgb.png")):
            frame = path.name.removesuffix("_rgb.png")
            pose = read_numbers(person_directory / f"{frame}_pose.txt", 12).reshape(4, 3)
            center = depth_to_color[:3] @ (*pose[3] / 1000, 1)
            depth = _read_depth(person_directory / f"{frame}_depth.png")
            yield LabelledImage(
                f"{person_directory.name}/{frame}",
                read_unconverted_image(path),
                camera,
                UnregisteredDepth(depth, depth_camera, camera, np.linalg.inv(depth_to_color)),
                person=person_directory.name,
                head=depth_to_color[:3, :3] @ -pose[:3, 2],
                pixel=camera.project(center[None])[0],
            )


def _read_depth(png_path: Path) -> DepthArray:
    if png_path.exists():
        return read_unconverted_image(png_path)
    try:
        return decode_run_length_depth(png_path.with_suffix(".bin").read_bytes())
    except (struct.error, ValueError) as error:
        raise InputError(f"{png_path.with_suffix('.bin')} is not BIWI depth: {error}") from error


def decode_run_length_depth(data: bytes) -> DepthArray:
    """Decode a BIWI .bin file to (H, W) uint16 millimeters.

    The width and height are followed by runs: a zero count, a value count, and the values.
    """
    width, height = struct.unpack_from("<II", data)
    validate_image_size(width, height)
    depth = np.zeros(width * height, np.uint16)
    pixel = 0
    offset = 8
    while pixel < len(depth):
        zero_count, value_count = struct.unpack_from("<II", data, offset)
        depth[pixel + zero_count :][:value_count] = np.frombuffer(
            data, "<u2", value_count, offset + 8
        )
        pixel = pixel + zero_count + value_count
        offset = offset + 8 + 2 * value_count
    return depth.reshape(height, width)
