"""Image file decoding, with the size validated before pixels are allocated."""

from __future__ import annotations

import struct
import warnings
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.type_aliases import ByteArray, ImageArray
from gaze_ros.vision.config import MAX_IMAGE_PIXELS, validate_image_size

if TYPE_CHECKING:
    from PIL.Image import Image as PillowImage

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".dib"),
    *(".webp", ".pbm", ".pgm", ".ppm", ".pnm", ".avif", ".jp2", ".j2k"),
)
UNSUPPORTED_IMAGE_SUFFIXES = (
    ".heic",
    ".heif",
    ".hif",
    ".jxl",
    ".dng",
    ".cr2",
    ".cr3",
    ".nef",
    ".arw",
)
"""Never decoded: FFmpeg or the TIFF reader could return a tile or a thumbnail as the image."""
_PILLOW_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP", "JPEG2000", "AVIF")


def decode_image(data: ByteArray, flags: int = cv2.IMREAD_UNCHANGED) -> ImageArray:
    """Decode the file content `data` with the `cv2.imdecode` `flags`."""
    from PIL import Image  # Imported lazily: a node that receives raw images never needs it.

    stream = BytesIO(data.data)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # Pillow parses only the header here, which OpenCV cannot do.
            header = Image.open(stream, formats=_PILLOW_FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(
            f"the image is too large; it may have at most {MAX_IMAGE_PIXELS} pixels"
        ) from error
    except KeyError as error:  # No earlier format matched, and this Pillow has no AVIF plugin.
        raise _create_format_error(_PILLOW_FORMATS[:-1]) from error
    except (OSError, RuntimeError, ValueError, SyntaxError, OverflowError, struct.error) as error:
        raise _create_format_error(_PILLOW_FORMATS) from error
    validate_image_size(*header.size)
    if header.format == "AVIF":
        return _decode_with_pillow(header)
    # Older OpenCV pads a JPEG that lacks its end marker.
    is_complete = header.format != "JPEG" or stream.getvalue().rfind(b"\xff\xd9") >= stream.tell()
    try:
        image = cv2.imdecode(data, flags) if is_complete else None
    except cv2.error:
        image = None
    if image is None:
        raise InputError("the image data is corrupt or truncated")
    return image


def _create_format_error(supported_formats: tuple[str, ...]) -> InputError:
    return InputError(f"the data is not a readable image ({', '.join(supported_formats)})")


def _decode_with_pillow(image: PillowImage) -> ImageArray:
    """Return upright 8-bit BGR. Used for AVIF, which OpenCV lacks or decodes without rotation."""
    from PIL import ImageOps

    try:
        rgb = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, RuntimeError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"the {image.format} data is corrupt or truncated") from error
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> ImageArray:
    """Read `path` with the `cv2.imdecode` `flags`: by default BGR, with EXIF rotation applied."""
    if path.suffix.lower() in UNSUPPORTED_IMAGE_SUFFIXES:
        raise InputError(f"{path}: {path.suffix} is not supported; convert it to JPEG or PNG")
    try:
        return decode_image(np.fromfile(path, np.uint8), flags)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def write_image(path: Path, image: ImageArray) -> None:
    """Write the BGR or gray `image` in the format of the suffix of `path`."""
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
