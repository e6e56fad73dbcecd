"""Batch analysis: one output subdirectory per recording, and pooled tables."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from gaze_ros.analysis.config import AnalysisJob
from gaze_ros.analysis.output_directory import list_output_files, write_analysis
from gaze_ros.analysis.report import render_pooled_report
from gaze_ros.analysis.tables import TABLE_FILES
from gaze_ros.evaluation.batch import is_up_to_date, run_batch
from gaze_ros.evaluation.report.output_directory import (
    ANALYSIS,
    METRICS_FILE,
    REPORT_FILE,
    read_metrics,
    stage_outputs,
    validate_output_directory,
    write_metrics,
)
from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.parallel import Workers


def analyze_all(
    jobs: Sequence[AnalysisJob], output_directory: Path, workers: Workers, progress: bool
) -> Metrics:
    """Analyze the `jobs` that are not up to date on `workers`, and pool the results of all.

    Returns the pooled metrics: the names of `recordings`, `failed` jobs and `warnings`.
    """
    output_directory = output_directory.absolute()
    validate_output_directory(output_directory, [job.input for job in jobs], ANALYSIS, TABLE_FILES)
    tasks = [(job, output_directory / job.name, job.compute_fingerprint()) for job in jobs]
    pending_tasks = [
        (job, directory, fingerprint)
        for job, directory, fingerprint in tasks
        if not is_up_to_date(directory, fingerprint, ANALYSIS, list_output_files(job))
    ]
    names, failed = run_batch(
        write_analysis, [job.name for job in jobs], pending_tasks, workers, progress
    )
    recordings = [read_metrics(output_directory / name, ANALYSIS) or {} for name in names]
    metrics = {
        "recordings": names,
        "failed": failed,
        "duration": sum(recording["duration"] for recording in recordings),
        "warnings": [f"{r['name']}: {warning}" for r in recordings for warning in r["warnings"]],
    }
    with stage_outputs(output_directory) as stage_file:
        for file_name in TABLE_FILES:
            paths = [output_directory / name / file_name for name in names]
            _concatenate_tables(paths, stage_file(file_name))
        report_html = render_pooled_report(recordings, failed)
        stage_file(REPORT_FILE).write_text(report_html, encoding="utf-8", errors="replace")
        write_metrics(stage_file(METRICS_FILE), ANALYSIS, metrics)
    return metrics


def _concatenate_tables(paths: Sequence[Path], output_path: Path) -> None:
    with output_path.open("wb") as output:
        for index, path in enumerate(paths):
            with path.open("rb") as stream:
                if index:
                    stream.readline()
                shutil.copyfileobj(stream, output)
