"""Analysis of one recording into its output directory."""

from __future__ import annotations

import hashlib
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TextIO

from gaze_ros.analysis.config import AnalysisJob
from gaze_ros.analysis.elan import write_elan_file
from gaze_ros.analysis.pipeline import AnalyzedFrame, analyze_frames
from gaze_ros.analysis.report import render_recording_report
from gaze_ros.analysis.statistics import RecordingStatistics
from gaze_ros.analysis.tables import (
    EVENTS_FILE,
    FRAME_COLUMNS,
    FRAMES_FILE,
    SUMMARY_FILE,
    TABLE_FILES,
    EventRow,
    SummaryRow,
    TableWriter,
    create_frame_rows,
)
from gaze_ros.errors import InputError
from gaze_ros.evaluation.report.output_directory import (
    ANALYSIS,
    METRICS_FILE,
    REPORT_FILE,
    read_metrics,
    stage_outputs,
    validate_output_directory,
    write_metrics,
)
from gaze_ros.io.bags.reader import is_bag
from gaze_ros.io.files.video import write_video
from gaze_ros.io.sources.dispatch import open_source
from gaze_ros.outputs.overlay import draw_overlay

ELAN_FILE = "annotations.eaf"
VIDEO_FILE = "annotated.mp4"


def list_output_files(job: AnalysisJob) -> list[str]:
    """Return the names of the files that `job` writes, other than the metrics."""
    # rosdep has no key for pympi-ling, so a colcon install may lack it.
    optional_files = {ELAN_FILE: bool(find_spec("pympi")), VIDEO_FILE: job.write_video}
    return [*TABLE_FILES, REPORT_FILE, *(name for name, used in optional_files.items() if used)]


def write_analysis(job: AnalysisJob, directory: Path, fingerprint: str) -> None:
    """Analyze `job`, and replace the files in `directory` once all of them are complete."""
    file_names = list_output_files(job)
    validate_output_directory(directory, [job.input], ANALYSIS, file_names)
    _validate_annotations_unchanged(directory)
    statistics = RecordingStatistics(job)
    with stage_outputs(directory) as stage_file:
        video_path = stage_file(VIDEO_FILE) if job.write_video else None
        example_frame = _process_frames(statistics, stage_file(FRAMES_FILE), video_path)
        events = statistics.create_event_rows()
        summary = statistics.create_summary_rows()
        with _open_table(stage_file(EVENTS_FILE)) as stream:
            TableWriter(stream, EventRow._fields).write_rows(events)
        with _open_table(stage_file(SUMMARY_FILE)) as stream:
            TableWriter(stream, SummaryRow._fields).write_rows(summary)
        report_html = render_recording_report(statistics, events, summary, example_frame)
        stage_file(REPORT_FILE).write_text(report_html, encoding="utf-8", errors="replace")
        metrics = {
            "name": job.name,
            "fingerprint": fingerprint,
            "frames": statistics.frame_count,
            "duration": statistics.duration,
            "people": sum(person.tracked_time > 0 for person in statistics.people.values()),
            "participants": list(job.seats),
            "warnings": statistics.get_warnings(),
            "summary": [row._asdict() for row in summary],
        }
        if ELAN_FILE in file_names:
            elan_path = stage_file(ELAN_FILE)
            write_elan_file(elan_path, events, _get_linked_video(job, directory), directory)
            metrics["annotations_sha256"] = _hash_file(elan_path)
        write_metrics(stage_file(METRICS_FILE), ANALYSIS, metrics)


def _process_frames(
    statistics: RecordingStatistics, frames_path: Path, video_path: Path | None
) -> AnalyzedFrame | None:
    """Fill `statistics` and write the per-frame outputs. Return the report's frame, if any."""
    job = statistics.job
    example_frame = None
    with ExitStack() as stack:
        source = stack.enter_context(open_source(job.input, job.source))
        writer = TableWriter(stack.enter_context(_open_table(frames_path)), FRAME_COLUMNS)
        append_image = video_path and stack.enter_context(write_video(video_path, source.rate))
        for result in analyze_frames(job, source):
            statistics.add_frame(result)
            writer.write_rows(create_frame_rows(job.name, result))
            if append_image:
                image = draw_overlay(result.frame, result.faces, result.names)
                append_image(image, result.frame.stamp_ns)
            if job.show_faces and (
                not example_frame or len(result.faces) > len(example_frame.faces)
            ):
                example_frame = result
    return example_frame


def _get_linked_video(job: AnalysisJob, directory: Path) -> Path | None:
    if job.input.is_file() and not is_bag(job.input):
        return job.input
    return directory / VIDEO_FILE if job.write_video else None


def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _validate_annotations_unchanged(directory: Path) -> None:
    """Raise `InputError` rather than overwrite an ELAN file that the user has edited."""
    path = directory / ELAN_FILE
    expected_hash = (read_metrics(directory, ANALYSIS) or {}).get("annotations_sha256")
    if path.is_file() and _hash_file(path) != expected_hash:
        raise InputError(f"{path} was edited and would be overwritten; rename it, and run again")


def _open_table(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="replace", newline="")
