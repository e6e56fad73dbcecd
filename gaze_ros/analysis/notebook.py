"""The library interface for scripts and notebooks, exported by the top-level package."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from gaze_ros.analysis.config import AnalysisJob
from gaze_ros.analysis.participants import read_participants
from gaze_ros.analysis.pipeline import AnalyzedFrame, analyze_frames
from gaze_ros.analysis.statistics import RecordingStatistics
from gaze_ros.analysis.tables import (
    FRAME_COLUMNS,
    TABLE_FILES,
    TEXT_COLUMNS,
    EventRow,
    SummaryRow,
    TableWriter,
    create_frame_rows,
)
from gaze_ros.errors import InputError, validate_range
from gaze_ros.evaluation.ground_truth.lookup import get_recording_name
from gaze_ros.geometry.camera import Camera
from gaze_ros.io.files.cell_escaping import unescape_cell
from gaze_ros.io.sources.dispatch import SourceOptions, open_source
from gaze_ros.io.sources.frame import Frame
from gaze_ros.io.target_files import read_recording_targets
from gaze_ros.outputs.overlay import draw_overlay
from gaze_ros.type_aliases import ImageArray
from gaze_ros.vision.config import EstimatorConfig
from gaze_ros.vision.face import Face

if TYPE_CHECKING:
    from pandas import DataFrame

FilePath = str | os.PathLike[str]


class Tables(NamedTuple):
    """The contents of frames.csv, events.csv and summary.csv."""

    frames: DataFrame
    events: DataFrame
    summary: DataFrame


def iterate_recording(path: FilePath, **options: Any) -> Iterator[AnalyzedFrame]:
    """Yield each frame of the bag, video or image directory `path`, with faces and attention.

    Args:
        path: The recording.
        **options: `targets` and `participants` (YAML paths), `camera` (a `Camera`), `config` (an
            `EstimatorConfig`), `fps` (for an image directory), `rgb` and `depth` (bag topics).
    """
    return _iterate_job(_create_job(path, **options))


def analyze_recording(path: FilePath, **options: Any) -> Tables:
    """Return the tables of the recording `path`. `options` are those of `iterate_recording`."""
    _require_pandas()
    job = _create_job(path, **options)
    statistics = RecordingStatistics(job)
    frames, events, summary = streams = [StringIO() for _ in TABLE_FILES]
    frame_writer = TableWriter(frames, FRAME_COLUMNS)
    for result in _iterate_job(job):
        statistics.add_frame(result)
        frame_writer.write_rows(create_frame_rows(job.name, result))
    TableWriter(events, EventRow._fields).write_rows(statistics.create_event_rows())
    TableWriter(summary, SummaryRow._fields).write_rows(statistics.create_summary_rows())
    return Tables(*(_read_table(StringIO(stream.getvalue())) for stream in streams))


def read_tables(directory: FilePath) -> Tables:
    """Return the tables in an output `directory` of `gaze-ros analyze`, with names as text."""
    _require_pandas()
    return Tables(*(_read_table(Path(directory).expanduser() / name) for name in TABLE_FILES))


def draw_faces(
    image: ImageArray,
    faces: Sequence[Face],
    camera: Camera | None = None,
    names: Sequence[str] | None = None,
) -> ImageArray:
    """Return a BGR copy of the BGR or gray `image` with the box, gaze and label of `faces`.

    `camera` must be the one that `faces` were estimated with. `names` replaces the track ids.
    """
    height, width = image.shape[:2]
    frame = Frame(0, image, camera or Camera.guess(width, height), camera is not None)
    return draw_overlay(frame, list(faces), list(names or ()))


def _create_job(
    path: FilePath,
    *,
    targets: FilePath | None = None,
    participants: FilePath | None = None,
    camera: Camera | None = None,
    config: EstimatorConfig | None = None,
    fps: float | None = None,
    rgb: str | None = None,
    depth: str | None = None,
) -> AnalysisJob:
    if fps is not None:
        validate_range("fps", fps, 0.01, 1000)
    path = Path(path).expanduser()
    return AnalysisJob(
        path,
        get_recording_name(path),
        read_recording_targets(targets) if targets else {},
        read_participants(participants) if participants else {},
        SourceOptions(rgb, depth, camera, fps),
        config or EstimatorConfig(),
    )


def _iterate_job(job: AnalysisJob) -> Iterator[AnalyzedFrame]:
    with open_source(job.input, job.source) as source:
        yield from analyze_frames(job, source)


def _require_pandas() -> None:
    if not find_spec("pandas"):
        raise InputError(
            "DataFrames need pandas: pip install pandas, or apt install python3-pandas"
        )


def _read_table(source: Path | TextIO) -> DataFrame:
    import pandas

    # Converters keep names such as 007 and NA as text.
    return pandas.read_csv(source, converters=dict.fromkeys(TEXT_COLUMNS, unescape_cell))
