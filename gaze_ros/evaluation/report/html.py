"""report.html: one self-contained page for one evaluation, or for several side by side."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2

from gaze_ros.evaluation.report import plots
from gaze_ros.evaluation.result import EvaluationResult
from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.paths import PACKAGE_DIRECTORY

_MAX_TIMELINE_COUNT = 4
_ABSENT_GROUP = dict.fromkeys(("samples", "coverage", "mean_error_deg"))
_GROUPINGS = {
    "by_recording": "Recording",
    "by_person": "Person",
    "by_distance": "Distance",
    "by_head_turn": "Head rotation from the camera",
}


def render_template(template: str, **values: Any) -> str:
    """Render the file `template` with `values`, escaping HTML. An undefined name raises."""
    return _get_environment().get_template(template).render(colors=plots.COLORS, **values)


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PACKAGE_DIRECTORY / "evaluation/templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        format_value=format_value, base64=lambda data: b64encode(data).decode()
    )
    return environment


def format_value(value: float | None, format_string: str = "{:.2f}°") -> str:
    """Format a number with `format_string`, or return a dash for None."""
    return format_string.format(value) if isinstance(value, int | float) else "–"


def render_report(results: Sequence[EvaluationResult], differences: Sequence[Metrics] = ()) -> str:
    """Return the HTML report for `results`, with their paired `differences`."""
    has_gaze = any(result.metrics["mean_error_deg"] is not None for result in results)
    return render_template(
        "report.html",
        runs=results,
        differences=differences,
        start_stamps=[_find_start_stamps(result) for result in results],
        groupings=_create_group_tables(results),
        figures=_create_figures(results) if has_gaze else None,
    )


def _create_group_tables(results: Sequence[EvaluationResult]) -> list[dict[str, Any]]:
    """Return the breakdown tables, with one row per group and one cell per run."""
    tables = []
    for key, title in _GROUPINGS.items():
        runs = [{group["name"]: group for group in result.metrics[key]} for result in results]
        rows = {
            name: [run.get(name, _ABSENT_GROUP) for run in runs] for run in runs for name in run
        }
        if max(map(len, runs)) > (key == "by_recording"):
            errors = [group["mean_error_deg"] or 0 for run in runs for group in run.values()]
            tables.append({"key": key, "title": title, "rows": rows, "max_error": max(errors) or 1})
    return tables


def _create_figures(results: Sequence[EvaluationResult]) -> dict[str, Any]:
    scores = [result.scores for result in results]
    sigmas = [result.metrics["sigma"] for result in results]
    scored_results = [result for result in results if result.metrics["mean_error_deg"] is not None]
    max_error_deg = max(1, *(result.metrics["p95_error_deg"] for result in scored_results))
    return {
        "distribution": plots.plot_error_distribution(scores),
        "agreement": [plots.plot_agreement(scores, axis) for axis in (0, 1)],
        "calibration": plots.plot_sigma_calibration(sigmas) if any(sigmas) else None,
        "maps": [
            (result.name, plots.plot_error_map(result.scores, max_error_deg))
            for result in scored_results
        ],
        "timelines": [
            line for pair in zip(results, plots.COLORS) for line in _create_timelines(*pair)
        ],
    }


def _create_timelines(result: EvaluationResult, color: str) -> list[dict[str, Any]]:
    """Plot the longest tracks. Pooled results have them only in per-recording reports."""
    scores = result.scores
    if scores.is_image_set or len(scores.names["recording"]) > 1:
        return []
    (start_stamp,) = _find_start_stamps(result).values()
    timelines = []
    for track in sorted(scores.tracks, key=len, reverse=True)[:_MAX_TIMELINE_COUNT]:
        person = scores.get_name("person", scores.rows["person"][track[0]])
        worst_frames = [row for row in result.metrics["worst_frames"] if row["person"] == person]
        svg = plots.plot_timeline(scores.rows[track], color, start_stamp, worst_frames)
        timelines.append({"run": result.name, "person": person, "svg": svg})
    return timelines


def _find_start_stamps(result: EvaluationResult) -> dict[str, float]:
    """Return the origin of the report's time axis for each recording: its first sample's stamp."""
    rows = result.scores.rows
    return {
        name: float(rows["stamp"][rows["recording"] == index].min())
        for index, name in enumerate(result.scores.names["recording"])
    }
