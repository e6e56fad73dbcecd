"""Saving annotated frames as a video, an image or a directory of images."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gaze_ros.errors import InputError
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.io.files.images import write_image
from gaze_ros.io.files.video import write_video
from gaze_ros.io.files.video_writer import VIDEO_CODECS, estimate_peak_rate
from gaze_ros.io.sources.dispatch import Source
from gaze_ros.io.sources.frame import Frame
from gaze_ros.outputs.overlay import draw_overlay
from gaze_ros.vision.face import Face

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")


@contextmanager
def open_overlay_writer(
    path: Path, source: Source
) -> Iterator[Callable[[Frame, list[Face]], None]]:
    """Yield a function that saves one frame. The suffix of `path` selects the format."""
    suffix = path.suffix.lower()
    if suffix in VIDEO_CODECS:
        frame_rate = estimate_peak_rate(source.read_stamps(), source.rate)
        with write_video(path, frame_rate) as append_frame:
            yield lambda frame, faces: append_frame(draw_overlay(frame, faces), frame.stamp_ns)
    elif suffix in _IMAGE_SUFFIXES and source.count == 1:
        with write_atomically(path) as staging_path:
            yield lambda frame, faces: write_image(staging_path, draw_overlay(frame, faces))
    elif not suffix and not path.is_file():
        with write_atomically(path) as directory:
            directory.mkdir()
            yield lambda frame, faces: write_image(
                directory / _get_file_name(frame), draw_overlay(frame, faces)
            )
    else:
        raise InputError(
            f"{path} must be a video ({', '.join(VIDEO_CODECS)}), a new directory (no suffix) or, "
            f"for a single frame, an image ({', '.join(_IMAGE_SUFFIXES)})"
        )


def _get_file_name(frame: Frame) -> str:
    name = frame.name or f"{frame.stamp_ns:019d}"
    return name if name.lower().endswith(_IMAGE_SUFFIXES) else f"{name}.jpg"
