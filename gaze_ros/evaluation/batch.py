"""Batch evaluation: one output directory per recording, and a pooled report."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from gaze_ros.errors import InputError
from gaze_ros.evaluation.fingerprint import compute_fingerprint
from gaze_ros.evaluation.job import evaluate_job
from gaze_ros.evaluation.job_config import Job
from gaze_ros.evaluation.job_options import merge_options
from gaze_ros.evaluation.report.output_directory import (
    EVALUATION,
    FRAMES_FILE,
    REPORT_FILE,
    load_evaluation,
    read_metrics,
    save_evaluation,
    validate_output_directory,
)
from gaze_ros.evaluation.result import EvaluationResult, create_result
from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.evaluation.scoring.sample_errors import pool_scores
from gaze_ros.parallel import Workers

_log = logging.getLogger(__name__)


def evaluate_all(
    jobs: Sequence[Job], output_directory: Path, workers: Workers, progress: bool
) -> EvaluationResult:
    """Evaluate `jobs` on `workers`, and save their pooled result in `output_directory`.

    Jobs with an up-to-date subdirectory are skipped. Failed jobs are listed in the metrics.
    """
    names = create_unique_names([job.input for job in jobs], [job.name for job in jobs])
    validate_output_directory(output_directory, [path for job in jobs for path in job.input_paths])
    tasks = [
        (job, output_directory.absolute() / name, compute_fingerprint(job))
        for job, name in zip(jobs, names)
    ]
    pending_tasks = [task for task in tasks if not is_up_to_date(*task[1:])]
    succeeded_names, failed = run_batch(_write_evaluation, names, pending_tasks, workers, progress)
    results = {name: load_evaluation(output_directory / name) for name in succeeded_names}
    pooled_result = _pool_results(output_directory.resolve().name, results, failed)
    save_evaluation(pooled_result, output_directory)
    return pooled_result


def _pool_results(
    pooled_name: str, results: dict[str, EvaluationResult], failed: list[Metrics]
) -> EvaluationResult:
    """Combine `results`, keyed by subdirectory name, into one result that also lists `failed`."""
    all_metrics = [result.metrics for result in results.values()]
    metadata: Metrics = {}
    for key in ("frames", "frames_with_truth", "unmatched_results"):
        metadata[key] = sum(metrics[key] for metrics in all_metrics)
    for key in ("truth", "tracker"):
        metadata[key] = ", ".join(dict.fromkeys(metrics[key] for metrics in all_metrics))
    metadata |= {
        "origin_estimated": any(metrics["origin_estimated"] for metrics in all_metrics),
        "timing": {},
        "options": merge_options([metrics.get("options", {}) for metrics in all_metrics]),
        "folders": list(results),
        "failed": failed,
    }
    scores = pool_scores([result.scores for result in results.values()], list(results))
    pooled_result = create_result(pooled_name, scores, metadata)
    # Pooled scores would mask one recording's axis mismatch, so report per-recording warnings.
    pooled_result.metrics["warnings"] = [
        f"{name}: {warning}"
        for name, result in results.items()
        for warning in result.metrics["warnings"]
    ]
    return pooled_result


def create_unique_names(paths: Sequence[Path], names: Sequence[str]) -> list[str]:
    """Return `names`, with duplicates extended by parent directories of `paths` until unique."""
    resolved_paths = [path.resolve() for path in paths]
    if len(set(resolved_paths)) < len(resolved_paths):
        raise InputError(f"{max(resolved_paths, key=resolved_paths.count)} is listed twice")
    labels = list(names)
    component_count = 0
    while duplicate_indices := [i for i, label in enumerate(labels) if labels.count(label) > 1]:
        component_count += 1
        for i in duplicate_indices:
            labels[i] = "_".join(resolved_paths[i].parts[1:][-component_count:])
            if component_count > len(resolved_paths[i].parts):
                labels[i] += f"_{i}"
    return labels


def is_up_to_date(
    directory: Path,
    fingerprint: str,
    output_type: str = EVALUATION,
    file_names: Sequence[str] = (FRAMES_FILE, REPORT_FILE),
) -> bool:
    """Return whether `directory` has `file_names`, from an `output_type` with `fingerprint`."""
    is_current = (read_metrics(directory, output_type) or {}).get("fingerprint") == fingerprint
    return is_current and all((directory / name).is_file() for name in file_names)


def run_batch(
    write_output: Callable[[Any, Path, str], None],
    names: Sequence[str],
    pending_tasks: Sequence[tuple[Any, Path, str]],
    workers: Workers,
    progress: bool,
) -> tuple[list[str], list[Metrics]]:
    """Call `write_output(job, directory, fingerprint)` for each of `pending_tasks` on `workers`.

    `names` are the directory names of all jobs, including those that are up to date. Returns the
    names that have an output, and the name and error of each failure. Raises if all failed.
    """
    if current_count := len(names) - len(pending_tasks):
        _log.info("%d of %d recordings are up to date", current_count, len(names))
    completed_tasks = workers.map(_try_task, [(write_output, *task) for task in pending_tasks])
    errors = dict(
        tqdm(completed_tasks, total=len(pending_tasks), unit=" recordings", disable=not progress)
    )
    failed = [{"name": name, "error": errors[name]} for name in names if errors.get(name)]
    if not (succeeded_names := [name for name in names if not errors.get(name)]):
        raise InputError(
            "every recording failed:" + "".join(f"\n  {n}: {errors[n]}" for n in names)
        )
    return succeeded_names, failed


def _write_evaluation(job: Job, directory: Path, fingerprint: str) -> None:
    validate_output_directory(directory, job.input_paths)
    result = evaluate_job(job)
    result.metrics["fingerprint"] = fingerprint
    save_evaluation(result, directory)


def _try_task(
    write_output: Callable[[Any, Path, str], None], job: Any, directory: Path, fingerprint: str
) -> tuple[str, str]:
    """Call `write_output`. Return the directory name and an error message, or ""."""
    try:
        write_output(job, directory, fingerprint)
    except (InputError, OSError) as error:
        return directory.name, str(error)
    except Exception as error:  # One failure must not abort the other recordings.
        return directory.name, repr(error)
    return directory.name, ""
