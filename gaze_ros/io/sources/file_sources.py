"""Frame sources other than bags: an image file, an image directory, a video or a webcam."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.geometry.camera import Camera
from gaze_ros.io.codecs.bit_depth import BitDepthScaler
from gaze_ros.io.codecs.image_decoding import apply_depth_unit, validate_depth
from gaze_ros.io.files.directories import list_files
from gaze_ros.io.files.exif import read_exif_camera
from gaze_ros.io.files.images import IMAGE_SUFFIXES, UNSUPPORTED_IMAGE_SUFFIXES, read_image
from gaze_ros.io.files.video import VideoReader, read_packet_stamps
from gaze_ros.io.files.yaml_mapping import prefix_errors
from gaze_ros.io.sources.depth_alignment import validate_registered_depth
from gaze_ros.io.sources.frame import Frame
from gaze_ros.io.sources.source import Source, SourceOptions
from gaze_ros.option_names import format_option
from gaze_ros.type_aliases import DepthArray, ImageArray
from gaze_ros.units import NANOSECONDS_PER_SECOND

_METADATA_SUFFIXES = (".txt", ".csv", ".json", ".yaml", ".yml", ".xml", ".xmp", ".md")
_MAX_LISTED_FILES = 10

_log = logging.getLogger(__name__)


@contextmanager
def open_file_source(
    name: str | Path, path: Path, is_webcam: bool, options: SourceOptions
) -> Iterator[Source]:
    """Open `path`, which the user typed as `name`; if `is_webcam`, `name` is a device index."""
    is_image = (
        path.suffix.lower() in IMAGE_SUFFIXES + UNSUPPORTED_IMAGE_SUFFIXES and not path.is_dir()
    )
    if options.rgb or (options.depth and not is_image):
        raise InputError(
            f"{format_option('rgb_topic', flag='--rgb')} is for bags, and "
            f"{format_option('depth_topic', flag='--depth')} for bags and single images: not {name}"
        )
    if is_image:
        yield _create_image_source(path, options)
    elif path.is_dir():
        yield _create_directory_source(path, options)
    else:
        with closing(VideoReader(int(str(name)) if is_webcam else path)) as video:
            frames = (_create_frame(stamp_ns, image, options) for stamp_ns, image in video)
            read_stamps = partial(read_packet_stamps, path) if path.is_file() else list
            yield Source(
                frames,
                video.frame_count,
                video.frame_rate,
                [path],
                live=video.is_live,
                read_stamps=read_stamps,
            )


def _create_frame(
    stamp_ns: int,
    image: ImageArray,
    options: SourceOptions,
    depth: DepthArray | None = None,
    image_path: Path | None = None,
) -> Frame:
    """Build a frame whose camera is the user's calibration, else from EXIF, else a guess."""
    height, width = image.shape[:2]
    camera = options.get_camera(image)
    calibrated = camera is not None
    if image_path and not calibrated:
        camera = read_exif_camera(image_path, width, height)
    name = image_path.name if image_path else ""
    return Frame(
        stamp_ns, image, camera or Camera.guess(width, height), calibrated, depth, name=name
    )


def _read_color_image(path: Path, scaler: BitDepthScaler) -> ImageArray:
    """Return upright (H, W, 3) uint8 BGR. `scaler` converts an image with 16-bit samples."""
    image = read_image(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if image.dtype == np.uint16:
        return scaler.convert_to_uint8(image.view(np.uint16))
    if image.dtype != np.uint8:
        raise InputError(f"{path} has {image.dtype} samples; expected uint8 or uint16")
    return image


def _create_image_source(path: Path, options: SourceOptions) -> Source:
    image = _read_color_image(path, BitDepthScaler())
    depth = None
    files = [path]
    if options.depth and options.assembler.depth_mode != "none":
        files.append(Path(options.depth))
        raw_depth = read_image(files[-1], cv2.IMREAD_UNCHANGED)
        with prefix_errors(options.depth):
            depth = apply_depth_unit(validate_depth(raw_depth), options.assembler.depth_unit)
            depth = validate_registered_depth(depth, image)
    return Source(iter([_create_frame(0, image, options, depth, path)]), 1, 1.0, files, stills=True)


def _warn_about_unsupported_files(paths: list[Path]) -> None:
    """Log one warning for each suffix in `paths` that is neither a supported image nor metadata."""
    names_by_suffix: dict[str, list[str]] = {}
    for path in paths:
        if (suffix := path.suffix.lower()) not in IMAGE_SUFFIXES + _METADATA_SUFFIXES:
            names_by_suffix.setdefault(suffix, []).append(path.name)
    for suffix, names in names_by_suffix.items():
        listing = ", ".join(names[:_MAX_LISTED_FILES])
        if len(names) > _MAX_LISTED_FILES:
            listing += f" and {len(names) - _MAX_LISTED_FILES} more"
        _log.warning(
            "skipped %s: %r is not a supported image suffix; convert images to JPEG or PNG",
            listing,
            suffix,
        )


def _create_directory_source(directory: Path, options: SourceOptions) -> Source:
    all_files = list_files(directory)
    files = [path for path in all_files if path.suffix.lower() in IMAGE_SUFFIXES]
    _warn_about_unsupported_files(all_files)
    rate = options.rate or 1.0

    def read_frames() -> Iterator[Frame]:
        has_readable_image = False
        sequence_scaler = BitDepthScaler()
        for index, path in enumerate(files):
            try:
                image = _read_color_image(
                    path, sequence_scaler if options.rate else BitDepthScaler()
                )
            except InputError as error:
                _log.warning("skipped %s", error)
                continue
            has_readable_image = True
            yield _create_frame(
                round(index / rate * NANOSECONDS_PER_SECOND), image, options, image_path=path
            )
        if not has_readable_image:
            raise InputError(f"{directory} contains no bag and no readable image")

    return Source(read_frames(), len(files), rate, [directory, *files], stills=options.rate is None)
