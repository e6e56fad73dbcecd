"""EYEDIAP (Funes Mora, Monay & Odobez 2014): the VGA color stream, without depth."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from gaze_ros.evaluation.datasets.labelled_image import (
    LabelledImage,
    create_camera_from_matrix,
    read_numbers,
)
from gaze_ros.geometry.rotations import normalize_vectors
from gaze_ros.io.files.video import VideoReader
from gaze_ros.type_aliases import FloatArray

_FRAME_STRIDE = 15
"""Published results use every 15th frame."""


def read_eyediap(directory: Path) -> Iterator[LabelledImage]:
    """Yield the frames under `directory`, except those that a `gaze_state.txt` does not mark OK."""
    states = {path.parent.name: path for path in directory.rglob("gaze_state.txt")}
    for video_path in sorted(directory.rglob("rgb_vga.mov")):
        yield from _read_session(video_path, states.get(video_path.parent.name))


def _read_session(video_path: Path, states_path: Path | None) -> Iterator[LabelledImage]:
    session = video_path.parent
    calibration = read_numbers(session / "rgb_vga_calibration.txt", 23)
    camera = create_camera_from_matrix(calibration[2:])
    rotation = calibration[11:20].reshape(3, 3)
    translation = calibration[20:]
    eyes = _read_frame_table(session / "eye_tracking.txt", 6)
    # The ball and the eyes are in the world's frame, but screen targets are in the camera's.
    targets: dict[int, FloatArray]
    if "_FT_" in session.name:
        balls = _read_frame_table(session / "ball_tracking.txt", 3)
        targets = {
            frame_index: (ball - translation) @ rotation for frame_index, ball in balls.items()
        }
    else:
        targets = _read_frame_table(session / "screen_coordinates.txt", 3)
    valid_frames = eyes.keys() & targets.keys()
    if states_path:
        lines = map(str.split, states_path.read_text("latin-1").splitlines())
        valid_frames &= {
            int(fields[0]) for fields in lines if fields[1:2] == ["OK"] and fields[0].isdecimal()
        }
    with closing(VideoReader(video_path)) as frames:
        for frame_index, (_, image) in enumerate(frames):
            if frame_index % _FRAME_STRIDE == 0 and frame_index in valid_frames:
                origin = (eyes[frame_index].reshape(2, 3).mean(axis=0) - translation) @ rotation
                yield LabelledImage(
                    f"{session.name}/{frame_index}",
                    image,
                    camera,
                    gaze=normalize_vectors(targets[frame_index] - origin),
                    person=session.name.partition("_")[0],
                    origin=origin,
                )


def _read_frame_table(path: Path, count: int) -> dict[int, FloatArray]:
    """Return each row's last `count` numbers by frame. Blanks or zeros mean lost tracking."""
    table = {}
    for line in path.read_text("latin-1").splitlines()[1:]:
        cells = line.strip().removesuffix(";").split(";")
        if len(cells) > count and all(cells):
            values = read_numbers(path, len(cells), line)
            if values[-count:].any():
                table[int(values[0])] = values[-count:]
    return table
