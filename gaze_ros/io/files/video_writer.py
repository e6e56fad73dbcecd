"""Writing constant-rate video that keeps the timing of its frames."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.type_aliases import ImageArray
from gaze_ros.units import NANOSECONDS_PER_SECOND

VIDEO_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}

_MAX_PEAK_RATE = 240.0
_PEAK_RATE_MARGIN = 1.1
"""A measured rate within this factor of the nominal rate is timestamp rounding or jitter."""
_TOLERANCE_FRAMES = 0.75
"""Above 0.5, so that jitter does not alternately drop and repeat frames."""
_MAX_GAP_FRAMES = 3600
_PROBE_BYTES = 2**16

_logger = logging.getLogger(__name__)


def estimate_peak_rate(stamps_ns: Sequence[int], nominal_rate: float) -> float:
    """Return the rate in Hz of the fastest tenth of `stamps_ns`, and at least `nominal_rate`."""
    intervals_ns = np.diff(sorted(set(stamps_ns)))
    if not len(intervals_ns):
        return nominal_rate
    peak_rate = min(NANOSECONDS_PER_SECOND / float(np.percentile(intervals_ns, 10)), _MAX_PEAK_RATE)
    return peak_rate if peak_rate > _PEAK_RATE_MARGIN * nominal_rate else nominal_rate


class ConstantRateWriter:
    """Resamples stamped images to the constant rate that OpenCV needs, by repeats and drops."""

    def __init__(self, path: Path, staging_path: Path, rate: float) -> None:
        self._path = path
        self._staging_path = staging_path
        self._frame_rate = round(rate, 2)
        self._writer = cv2.VideoWriter()
        self._previous_image: ImageArray | None = None
        self._previous_stamp_ns: int | None = None
        self._position_frames = 0.0
        """The previous frame's time, in output frames."""
        self.frame_count = 0

    def append(self, image: ImageArray, stamp_ns: int | None = None) -> None:
        """Add the BGR `image`, captured at `stamp_ns` or one frame period after the previous."""
        if self._previous_image is None:
            self._open(image.shape[1], image.shape[0])
        else:
            if image.shape[:2] != self._previous_image.shape[:2]:
                image = cv2.resize(image, self._previous_image.shape[1::-1])
            self._position_frames += self._compute_interval_frames(stamp_ns)
            while self.frame_count < self._position_frames - _TOLERANCE_FRAMES:
                self._write(self._previous_image)
        if self.frame_count <= self._position_frames + _TOLERANCE_FRAMES:
            self._write(image)
        self._previous_image = image
        self._previous_stamp_ns = stamp_ns

    def close(self) -> None:
        """Finalize the video file."""
        self._writer.release()

    def _compute_interval_frames(self, stamp_ns: int | None) -> float:
        if stamp_ns is None or self._previous_stamp_ns is None:
            return 1
        interval_s = (stamp_ns - self._previous_stamp_ns) / NANOSECONDS_PER_SECOND
        if interval_s * self._frame_rate > _MAX_GAP_FRAMES:
            _logger.warning("%s omits a gap of %.0f s between two frames", self._path, interval_s)
            return 1
        return interval_s * self._frame_rate if interval_s > 0 else 1

    def _open(self, width: int, height: int) -> None:
        fourcc = cv2.VideoWriter_fourcc(*VIDEO_CODECS[self._path.suffix.lower()])
        if not self._writer.open(
            str(self._staging_path), fourcc, self._frame_rate, (width, height)
        ):
            check_appendable(self._staging_path)
            raise InputError(f"OpenCV cannot write {width}x{height} video to {self._path}")

    def _write(self, image: ImageArray) -> None:
        self._writer.write(image)
        self.frame_count += 1


def check_appendable(path: Path) -> None:
    """Raise the OSError, such as a full disk, that appending to `path` causes. Keep its content."""
    with path.open("ab") as stream:
        size_bytes = stream.tell()
        stream.write(bytes(_PROBE_BYTES))
    os.truncate(path, size_bytes)
