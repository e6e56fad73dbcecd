"""The report of the experiments, next to the published results."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gaze_ros.evaluation.report import plots
from gaze_ros.evaluation.report.html import render_template
from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.evaluation.scoring.sample_errors import Scores

_TITLES = {
    "4a": "Figure 4a: head movement",
    "4b": "Figure 4b: distance, with a fixed head",
    "4c": "Figure 4c: the number of trees",
    "4d": "Figure 4d: the number of patches, or of perturbations",
    "5": "Figure 5: depth",
    "6": "Figure 6: gaze direction",
    "table 1": "Table 1: participants",
}
# From the paper's text: yaw / pitch, on its own recordings of real people.
_PUBLISHED_RESULTS = {
    "4a": {"fixed head": "under 3°", "moving head": "under 6.5°"},
    "4b": {"1.5 m": "2.9° / 3.1°", "2 m": "4.8° / 5.0°"},
    "4c": {"trees: 1": "4.5° / 4.7° (its fewest)", "trees: 15": "3.8° / 4.1°"},
    "4d": {"patches: 1": "6.4° / 6.4° (its fewest)", "patches: 30": "3.8° / 3.9°"},
    "5": {"fixed head, colour alone": "no worse", "moving head, colour alone": "about 2° worse"},
    "6": {"pitch below -20°": "the highest", "yaw within 5°": "raised", "elsewhere": "under 4°"},
    "table 1": {"all": "3.65° / 3.88°", "best": "2.76° / 2.93°", "worst": "5.78° / 5.81°"},
}
_LINE_STYLES = {"yaw_error_deg": "-", "pitch_error_deg": "--"}
_MAP_MAX_ERROR_DEG = 15.0


def render_paper_report(metrics: Metrics, scores_by_model: dict[str, Scores]) -> str:
    """Return the HTML report of `metrics`, with an error map for each of `scores_by_model`."""
    models = metrics["models"]
    figures = {
        key: [(_plot_bars([model[key] for model in models.values()]), "")] for key in ("4b", "5")
    }
    figures["4a"] = [
        (
            _plot_per_person([model["people"][head] for model in models.values()]),
            f"{head.capitalize()}.",
        )
        for head in _PUBLISHED_RESULTS["4a"]
    ]
    for key, x_label in (("4c", "trees"), ("4d", "patches or perturbations")):
        figures[key] = [(_plot_sweep([model[key] for model in models.values()], x_label), "")]
    figures["6"] = [
        (plots.plot_error_map(scores, _MAP_MAX_ERROR_DEG), f"Mean error in degrees: {name}.")
        for name, scores in scores_by_model.items()
        if scores.is_detected.any()
    ]
    rows = {
        key: dict.fromkeys(row for model in models.values() for row in model[key])
        for key in _TITLES
    }
    return render_template(
        "paper.html",
        titles=_TITLES,
        rows=rows,
        published=_PUBLISHED_RESULTS,
        figures=figures,
        **metrics,
    )


def _get_column(groups: Any, key: str) -> Any:
    return np.array([group[key] for group in groups], float)


def _plot_curves(x_label: str, runs: list[tuple[Any, Any]]) -> Figure:
    figure, axes = plots.create_axes(x_label, "mean error (°)")
    for (positions, groups), color in zip(runs, plots.COLORS):
        for key, style in _LINE_STYLES.items():
            axes.plot(positions, _get_column(groups, key), style, color=color, marker=".")
    axes.legend(axes.lines[:2], ("yaw", "pitch"), ncol=2)
    axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
    return figure


@plots.render_as_svg
def _plot_per_person(runs: list[list[Metrics]]) -> Figure:
    return _plot_curves("participant", [(np.arange(len(people)) + 1, people) for people in runs])


@plots.render_as_svg
def _plot_sweep(runs: list[Metrics], x_label: str) -> Figure:
    return _plot_curves(
        x_label, [(_get_column(run.values(), "count"), run.values()) for run in runs]
    )


@plots.render_as_svg
def _plot_bars(runs: list[Metrics]) -> Figure:
    figure, axes = plots.create_axes("", "mean error (°)")
    positions = np.arange(len(runs[0]))
    width = 0.4 / len(runs)
    for i, (run, color) in enumerate(zip(runs, plots.COLORS)):
        for j, key in enumerate(_LINE_STYLES):
            left = positions - 0.4 + (2 * i + j + 0.5) * width
            axes.bar(left, _get_column(run.values(), key), width, color=color, alpha=1 - 0.5 * j)
    axes.legend(axes.containers[:2], ("yaw", "pitch"), ncol=2)
    axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
    axes.set_xticks(positions, [name.replace(" head, ", ",\n") for name in runs[0]], fontsize=7.5)
    return figure
