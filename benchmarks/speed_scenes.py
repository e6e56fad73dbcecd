"""The frames that `speed.py` times, from the real images in GAZE_ROS_DATA."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from gaze_ros import Camera
from gaze_ros.io.sources.dispatch import open_source
from gaze_ros.paths import get_data_directory
from gaze_ros.type_aliases import DepthArray, ImageArray

FRAME_RATE = 30

_FRAMES_PER_FIXATION = 12
_PERSON_FOCAL_PX = 597.84
_PERSON_DISTANCE_MM = 270
_MAX_PERSON_DEPTH_MM = 600
_BACKGROUND_DEPTH_MM = 4000


@dataclass(frozen=True)
class Clip:
    """BGR images, their registered depth in millimeters if there is any, and their camera."""

    images: list[ImageArray]
    depths: list[DepthArray] | None
    camera: Camera


def read_video_clip(name: str) -> Clip:
    """Return the unedited frames of the Intel sample video `name`."""
    with open_source(get_data_directory() / "data" / "videos" / name) as source:
        frames = list(source.frames)
    return Clip([frame.image for frame in frames], None, frames[0].camera)


def compose_clip(
    width: int, height: int, face_count: int, is_moving: bool, frame_count: int
) -> Clip:
    """Return `face_count` copies of ClearDepth's person in front of a mosaic of four photographs.

    The person sways, and changes to the next RGB-D frame every `_FRAMES_PER_FIXATION` frames. Each
    frame has its own sensor noise. If `is_moving`, the whole background scrolls.
    """
    directory = get_data_directory() / "data"
    camera = Camera.guess(width, height)
    paths = sorted((directory / "no_faces").glob("*.jpg"))[:4]
    photos = [cv2.resize(cv2.imread(str(path)), (width // 2, height // 2)) for path in paths]
    background = np.vstack([np.hstack(photos[:2]), np.hstack(photos[2:])])
    noise = np.random.default_rng(0).integers(0, 5, (height + frame_count, width, 3), np.uint8)

    grid_side = max(math.ceil(math.sqrt(face_count)), 1)
    tile_height = height // max(grid_side, 2)
    tile_size = (tile_height * 3 // 4, tile_height)
    images, depths = [], []
    for index in range(frame_count):
        image = np.roll(background, is_moving * index * width // 200, axis=1)
        depth = np.full((height, width), _BACKGROUND_DEPTH_MM, np.uint16)
        person, person_depth, mask = _load_person(index, tile_size, camera)
        for row, column in itertools.islice(np.ndindex(grid_side, grid_side), face_count):
            top = height - (row + 1) * tile_height
            left = (width - grid_side * tile_height) // 2 + column * tile_height + tile_height // 8
            region = np.s_[top : top + tile_size[1], left : left + tile_size[0]]
            np.copyto(image[region], person, where=mask[..., None])
            np.copyto(depth[region], person_depth, where=mask)
        images.append(cv2.add(image, noise[index : index + height]))
        depths.append(depth)
    return Clip(images, depths, camera)


def _load_person(
    index: int, size: tuple[int, int], camera: Camera
) -> tuple[ImageArray, DepthArray, np.ndarray]:
    """Return the color, depth and mask at frame `index`, moved to the distance that fits `size`."""
    prefix = (
        get_data_directory() / "data" / "cleardepth" / f"{index // _FRAMES_PER_FIXATION * 5:03}"
    )
    color = cv2.imread(f"{prefix}_rgb.png")
    depth = cv2.imread(f"{prefix}_depth.png", cv2.IMREAD_UNCHANGED)
    scale = size[1] / len(color)
    phase = 2 * math.pi * index / (2 * FRAME_RATE)
    sway = cv2.getRotationMatrix2D((color.shape[1] / 2, len(color)), 3 * math.sin(phase), 1)
    color = cv2.warpAffine(color, sway, color.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    depth = cv2.warpAffine(
        depth, sway, depth.shape[::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )
    color = cv2.resize(color, size, interpolation=cv2.INTER_AREA)
    depth = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    offset_mm = round(_PERSON_DISTANCE_MM * (camera.fx / _PERSON_FOCAL_PX / scale - 1))
    moved_depth = np.where(depth > 0, depth + offset_mm, 0).astype(np.uint16)
    return color, moved_depth, depth < _MAX_PERSON_DEPTH_MM
