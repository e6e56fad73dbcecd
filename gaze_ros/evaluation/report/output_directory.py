"""Reading and writing the output directory of an evaluation."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gaze_ros.errors import InputError
from gaze_ros.evaluation.report.frames_csv import read_scores, write_scores
from gaze_ros.evaluation.report.html import render_report
from gaze_ros.evaluation.result import EvaluationResult
from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.io.files.atomic import validate_output_paths, write_atomically

METRICS_FILE = "metrics.json"
FRAMES_FILE = "frames.csv"
REPORT_FILE = "report.html"
EVALUATION = "evaluation"
ANALYSIS = "analysis"
COMPARISON = "comparison"
EXPERIMENTS = "run of the paper's experiments"


def read_metrics(directory: Path, output_type: str = EVALUATION) -> Metrics | None:
    """Return the metrics in `directory`, or None unless it holds an output of `output_type`."""
    try:
        metrics = json.loads((directory / METRICS_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    return metrics if isinstance(metrics, dict) and metrics.get("gaze_ros") == output_type else None


def validate_output_directory(
    directory: Path,
    inputs: Iterable[Path] = (),
    output_type: str = EVALUATION,
    file_names: Iterable[str] = (FRAMES_FILE,),
) -> None:
    """Raise if `directory` is unwritable, or holds `inputs` or outputs not of `output_type`."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file; the output must be a directory")
    outputs = [directory / name for name in dict.fromkeys((METRICS_FILE, *file_names, REPORT_FILE))]
    validate_output_paths(outputs, inputs)
    if (existing_outputs := [path for path in outputs if path.exists()]) and not read_metrics(
        directory, output_type
    ):
        raise InputError(
            f"{existing_outputs[0]} is not from an earlier {output_type}; choose another directory"
        )
    existing_parent = next(
        path for path in (directory.absolute(), *directory.absolute().parents) if path.exists()
    )
    if not (existing_parent.is_dir() and os.access(existing_parent, os.W_OK)):
        raise InputError(f"cannot write {directory}: {existing_parent} is not a writable directory")


def write_output_directory(
    directory: Path,
    output_type: str,
    metrics: Metrics,
    report_html: str,
    scores: Scores | None = None,
) -> None:
    """Write the report, metrics and optional scores; replace files only once all are complete."""
    with stage_outputs(directory) as stage_file:
        stage_file(REPORT_FILE).write_text(report_html, encoding="utf-8", errors="replace")
        if scores:
            write_scores(scores, stage_file(FRAMES_FILE))
        write_metrics(stage_file(METRICS_FILE), output_type, metrics)


@contextmanager
def stage_outputs(directory: Path) -> Iterator[Callable[[str], Path]]:
    """Yield a function from a file name to its staging path; move all to `directory` on success."""
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(write_atomically(directory / name))


def write_metrics(path: Path, output_type: str, metrics: Metrics) -> None:
    """Write `metrics` as JSON, marked as an output of `output_type` for `read_metrics`."""
    text = json.dumps({"gaze_ros": output_type, **metrics}, indent=2, allow_nan=False)
    path.write_text(text + "\n")


def save_evaluation(result: EvaluationResult, directory: Path) -> None:
    """Write `result` and its report to `directory`."""
    write_output_directory(
        directory, EVALUATION, result.metrics, render_report([result]), result.scores
    )


def load_evaluation(directory: Path) -> EvaluationResult:
    """Read the result that `save_evaluation` wrote to `directory`."""
    if not (metrics := read_metrics(directory)):
        raise InputError(f"{directory} has no {METRICS_FILE} from `gaze-ros eval`")
    return EvaluationResult(
        metrics["name"], read_scores(directory / FRAMES_FILE, metrics["stills"]), metrics
    )
