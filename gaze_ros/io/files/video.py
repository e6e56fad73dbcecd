"""Reading and writing video with OpenCV."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2

from gaze_ros.errors import InputError
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.io.files.video_writer import VIDEO_CODECS, ConstantRateWriter, check_appendable
from gaze_ros.type_aliases import ImageArray
from gaze_ros.units import NANOSECONDS_PER_SECOND
from gaze_ros.vision.config import validate_image_size

DEFAULT_FRAME_RATE = 30.0
_MAX_FRAME_RATE = 1000

_logger = logging.getLogger(__name__)


class VideoReader:
    """Iterates over a video file, or a webcam specified by its index or device path."""

    def __init__(self, source: Path | int) -> None:
        self.is_live = isinstance(source, int) or source.is_char_device()
        self._name = f"webcam {source}" if self.is_live else str(source)
        self._capture = cv2.VideoCapture(
            source if isinstance(source, int) else str(source.resolve())
        )
        if not self._capture.isOpened():
            cause = "is missing or in use" if self.is_live else "is not a bag, video or image"
            raise InputError(f"{self._name} {cause}, and cannot be read")
        width = self._capture.get(cv2.CAP_PROP_FRAME_WIDTH)
        height = self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        frame_rate = self._capture.get(cv2.CAP_PROP_FPS)
        frame_count = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        try:
            validate_image_size(int(width), int(height))
        except InputError as error:
            raise InputError(f"{self._name}: {error}") from error
        self.frame_rate = frame_rate if 0 < frame_rate <= _MAX_FRAME_RATE else DEFAULT_FRAME_RATE
        self.frame_count = int(frame_count) if frame_count > 0 and not self.is_live else None

    def close(self) -> None:
        """Release the file or device."""
        self._capture.release()

    def __iter__(self) -> Iterator[tuple[int, ImageArray]]:
        """Yield (stamp_ns, BGR image). Stamps start at 0 for a file; a webcam's are Unix time."""
        decoded_count = 0
        stamp_ns = -1
        while (image := self._capture.read()[1]) is not None:
            if self.is_live:
                stamp_ns = time.time_ns()
            else:
                reported_ns = round(self._capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                extrapolated_ns = stamp_ns + round(NANOSECONDS_PER_SECOND / self.frame_rate)
                stamp_ns = reported_ns if reported_ns > stamp_ns else extrapolated_ns
            decoded_count += 1
            yield stamp_ns, image
        if not decoded_count:
            raise InputError(f"{self._name} has no decodable frames")
        if self.is_live:
            _logger.warning("%s stopped delivering frames", self._name)
        elif self.frame_count:
            # The container's frame count is an estimate if the frame rate is variable.
            elapsed_frames = stamp_ns / NANOSECONDS_PER_SECOND * self.frame_rate
            if max(decoded_count, elapsed_frames) < 0.95 * self.frame_count - 2:
                _logger.warning(
                    "%s ends after %d of its %d frames", self._name, decoded_count, self.frame_count
                )


def read_packet_stamps(path: Path) -> list[int]:
    """Return a stamp in nanoseconds for each frame of a video file, without decoding it.

    They are in storage order. Older OpenCV versions report 0 for every frame.
    """
    capture = cv2.VideoCapture(str(path.resolve()))
    try:
        capture.set(cv2.CAP_PROP_FORMAT, -1)
        stamps_ns = []
        while capture.grab():
            stamps_ns.append(round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6))
        return stamps_ns
    finally:
        capture.release()


@contextmanager
def write_video(path: Path, rate: float) -> Iterator[Callable[..., None]]:
    """Yield `append(image, stamp_ns=None)`, which adds a BGR image at the size of the first.

    The video has `rate` frames per second. With `stamp_ns`, an image is shown at its time since
    the first stamp; otherwise it lasts one frame. Only a complete video replaces `path`.
    """
    if path.suffix.lower() not in VIDEO_CODECS:
        raise InputError(f"{path} must have a video suffix: {', '.join(VIDEO_CODECS)}")
    if path.is_char_device() or path.is_fifo():
        raise InputError(f"cannot write {path}: video output must be a regular file")
    with write_atomically(path) as staging_path:
        with closing(ConstantRateWriter(path, staging_path, rate)) as writer:
            yield writer.append
        if not writer.frame_count:
            raise InputError(f"there were no frames to write to {path}")
        # cv2.VideoWriter reports no write error.
        check_appendable(staging_path)
        stored_count = len(read_packet_stamps(staging_path))
        if stored_count != writer.frame_count:
            raise InputError(
                f"cannot write {path}: only {stored_count} of {writer.frame_count} frames were "
                "stored; check the free disk space"
            )
