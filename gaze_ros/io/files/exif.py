"""Camera intrinsics from a photograph's EXIF focal length."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from numbers import Real
from pathlib import Path

from gaze_ros.geometry.camera import Camera

_EXIF_IFD = 0x8769
_FOCAL_LENGTH = 0x920A
_PIXEL_X_DIMENSION = 0xA002
_PIXEL_Y_DIMENSION = 0xA003
_FOCAL_PLANE_X_RESOLUTION = 0xA20E
_FOCAL_PLANE_RESOLUTION_UNIT = 0xA210
_FOCAL_LENGTH_IN_35MM_FILM = 0xA405
_MM_PER_RESOLUTION_UNIT = {2.0: 25.4, 3.0: 10.0, 4.0: 1.0, 5.0: 0.001}
_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_SENSOR_DIAGONAL_RANGE_MM = (4, 70)
_EQUIVALENT_FOCAL_RANGE_MM = (8, 3000)


def read_exif_camera(path: Path, width: int, height: int) -> Camera | None:
    """Return a centered pinhole camera for the image in `path`; None without a valid focal length.

    `width` and `height` are the decoded image's size in pixels. It may have been rotated or
    resized since capture. If its aspect ratio differs from the recorded one, it is assumed to be
    the largest centered crop with that ratio.
    """
    tags = _read_numeric_tags(path)
    recorded_size = (tags.get(_PIXEL_X_DIMENSION, 0), tags.get(_PIXEL_Y_DIMENSION, 0))
    equivalent_mm = tags.get(_FOCAL_LENGTH_IN_35MM_FILM) or _compute_equivalent_focal_mm(
        tags, recorded_size
    )
    if not _EQUIVALENT_FOCAL_RANGE_MM[0] <= equivalent_mm <= _EQUIVALENT_FOCAL_RANGE_MM[1]:
        return None
    if not all(recorded_size):
        recorded_size = (width, height)
    scale = max(max(width, height) / max(recorded_size), min(width, height) / min(recorded_size))
    focal_px = equivalent_mm / _FULL_FRAME_DIAGONAL_MM * math.hypot(*recorded_size) * scale
    return replace(Camera.guess(width, height), fx=focal_px, fy=focal_px)


def _compute_equivalent_focal_mm(tags: dict[int, float], size_px: tuple[float, float]) -> float:
    """Return the 35 mm equivalent from the focal plane tags, or 0 if they are absent or stale."""
    if _FOCAL_PLANE_X_RESOLUTION not in tags:
        return 0
    unit_mm = _MM_PER_RESOLUTION_UNIT.get(tags.get(_FOCAL_PLANE_RESOLUTION_UNIT, 2), 0)
    diagonal_mm = math.hypot(*size_px) / tags[_FOCAL_PLANE_X_RESOLUTION] * unit_mm
    if not _SENSOR_DIAGONAL_RANGE_MM[0] <= diagonal_mm <= _SENSOR_DIAGONAL_RANGE_MM[1]:
        return 0
    return tags.get(_FOCAL_LENGTH, 0) * _FULL_FRAME_DIAGONAL_MM / diagonal_mm


def _read_numeric_tags(path: Path) -> dict[int, float]:
    """Return the tags whose value is a finite positive number; none if the EXIF is malformed."""
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(path) as image:
                # For a PNG without an EXIF header chunk, getexif() would decode all pixels.
                if image.format == "PNG" and "exif" not in image.info:
                    return {}
                exif = image.getexif()
                tags = {**exif, **(exif.get_ifd(_EXIF_IFD) or {})}
    except Exception:  # Pillow's EXIF parser raises many undocumented types on corrupt data.
        return {}
    return {
        tag: float(value)
        for tag, value in tags.items()
        if isinstance(value, Real)
        and getattr(value, "denominator", 1) != 0
        and 0 < float(value) < 1e9
    }
