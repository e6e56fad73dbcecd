"""The report's plots, as SVG. They contain no user-supplied text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from gaze_ros.evaluation.ground_truth.gaze_series import is_finite_row
from gaze_ros.evaluation.ground_truth.time_alignment import compute_median_period
from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.evaluation.scoring.sample_errors import Scores
from gaze_ros.type_aliases import FloatArray, RecordArray

COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GROUND_TRUTH_COLOR = "#222222"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gaze_ros",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
}
_MAX_POINT_COUNT = 600
_MAX_TIMELINE_POINTS = 1500
_MAX_CELLS_PER_AXIS = 9
_CELL_SIZES_DEG = (2, 5, 10, 15, 20, 45)
_AXIS_NAMES = ("yaw", "pitch")


def render_as_svg(create_figure: Callable[..., Figure]) -> Callable[..., bytes]:
    """Decorate a function that returns a Figure, so that it returns reproducible SVG bytes."""

    @wraps(create_figure)
    def render_svg(*arguments: Any) -> bytes:
        with matplotlib.rc_context(_STYLE):
            file = BytesIO()
            create_figure(*arguments).savefig(file, format="svg", metadata={"Date": None})
        return file.getvalue()

    return render_svg


def create_axes(x_label: str, y_label: str) -> tuple[Figure, Any]:
    """Return a figure of the report's standard size, and its labelled axes."""
    figure = Figure((3.6, 3.0))
    axes = figure.add_axes((0.17, 0.16, 0.79, 0.79), xlabel=x_label, ylabel=y_label)
    return figure, axes


@render_as_svg
def plot_error_distribution(runs: Sequence[Scores]) -> Figure:
    """Plot each run's cumulative error distribution over all samples, misses included."""
    figure, axes = create_axes("error (°)", "samples within it, misses included (%)")
    x_limit = 1.0
    for scores, color in zip(runs, COLORS):
        errors = np.sort(scores.rows["error"][is_finite_row(scores.rows["error"])])
        if len(errors):
            ranks = np.linspace(0, len(errors) - 1, min(len(errors), _MAX_POINT_COUNT), dtype=int)
            percentages = 100 * (ranks + 1) / len(scores.rows)
            axes.step(
                [0, *errors[ranks], 180], [0, *percentages, percentages[-1]], color, where="post"
            )
            x_limit = max(x_limit, 1.2 * np.percentile(errors, 98))
    axes.set(xlim=(0, x_limit), ylim=(0, 101))
    axes.grid(alpha=0.3)
    return figure


@render_as_svg
def plot_agreement(runs: Sequence[Scores], axis: int) -> Figure:
    """Plot estimated against true yaw (`axis` 0) or pitch (`axis` 1)."""
    figure, axes = create_axes(
        f"true {_AXIS_NAMES[axis]} (°)", f"estimated {_AXIS_NAMES[axis]} (°)"
    )
    for scores, color in zip(runs, COLORS):
        rows = scores.rows[is_finite_row(scores.rows["error"])]
        rows = rows[np.random.default_rng(0).permutation(len(rows))[:_MAX_POINT_COUNT]]
        expected = rows["true_angles"][:, axis]
        estimated = rows["angles"][:, axis]
        axes.plot(expected, estimated, ".", color=color, markersize=3, alpha=0.6)
    limits = (*axes.get_xlim(), *axes.get_ylim())
    span = (min(limits), max(limits))
    axes.plot(span, span, GROUND_TRUTH_COLOR, linewidth=0.8)
    axes.set(xlim=span, ylim=span)
    return figure


@render_as_svg
def plot_sigma_calibration(runs: Sequence[Metrics | None]) -> Figure:
    """Plot the 68th percentile of the error against sigma, from each run's `sigma` metrics."""
    figure, axes = create_axes("sigma (°)", "68th percentile of the error (°)")
    for sigma, color in zip(runs, COLORS):
        if sigma:
            points = [
                (sigma_bin["sigma_deg"], sigma_bin["p68_error_deg"]) for sigma_bin in sigma["bins"]
            ]
            axes.plot(*zip(*points), "o-", color=color, markersize=4)
    span = (0, max(axes.get_xlim()[1], axes.get_ylim()[1]))
    axes.plot(span, span, GROUND_TRUTH_COLOR, linewidth=0.8)
    axes.set(xlim=span, ylim=span)
    return figure


@render_as_svg
def plot_error_map(scores: Scores, max_error_deg: float) -> Figure:
    """Plot the mean error per cell of true gaze. The color scale ends at `max_error_deg`."""
    rows = scores.rows[is_finite_row(scores.rows["error"])]
    angles = rows["true_angles"]
    cell_size_deg = next(
        cell_size
        for cell_size in _CELL_SIZES_DEG
        if np.ptp(angles, axis=0).max() < cell_size * _MAX_CELLS_PER_AXIS
    )
    cells = np.rint(angles / cell_size_deg).astype(int)
    edges = [(np.arange(axis.min(), axis.max() + 2) - 0.5) * cell_size_deg for axis in cells.T]
    counts, totals = (
        np.histogramdd(cells * cell_size_deg, edges, weights=weights)[0]
        for weights in (None, rows["error"])
    )
    means = np.ma.masked_where(counts == 0, totals / np.maximum(counts, 1))
    figure, axes = create_axes("true yaw (°, + to the image's right)", "true pitch (°, + up)")
    axes.pcolormesh(*edges, means.T, cmap="YlOrRd", norm=Normalize(0, max_error_deg))
    for i, j in zip(*np.nonzero(counts)):
        axes.text(
            *(edge[k] + cell_size_deg / 2 for edge, k in zip(edges, (i, j))),
            f"{means[i, j]:.{int(means[i, j] < 9.95)}f}",
            color="white" if means[i, j] > 0.65 * max_error_deg else "black",
            ha="center",
            va="center",
            fontsize=7.5,
        )
    return figure


@render_as_svg
def plot_timeline(
    rows: RecordArray, color: str, start_stamp: float, worst_frames: Sequence[Metrics]
) -> Figure:
    """Plot one person's `rows` over seconds since `start_stamp`, and mark `worst_frames`.

    Long recordings are decimated: angles are subsampled, and errors are the maximum per bin.
    """
    figure = Figure((11, 3.4))
    spacing = {"left": 0.06, "right": 0.99, "top": 0.92, "bottom": 0.14, "hspace": 0.15}
    subplots: Any = figure.subplots(3, sharex=True, gridspec_kw=spacing)
    bin_starts = np.arange(0, len(rows), len(rows) // _MAX_TIMELINE_POINTS + 1)
    sampled_rows = rows[bin_starts]
    times = rows["stamp"][bin_starts] - start_stamp
    gaps = np.flatnonzero(np.diff(times) > 2.5 * compute_median_period(times)) + 1

    def plot_line(axes: Any, values: FloatArray, **style: Any) -> None:
        axes.plot(np.insert(times, gaps, np.nan), np.insert(values, gaps, np.nan), **style)

    for axis, name in enumerate(_AXIS_NAMES):
        plot_line(
            subplots[axis],
            sampled_rows["true_angles"][:, axis],
            color=GROUND_TRUTH_COLOR,
            label="truth",
        )
        plot_line(subplots[axis], sampled_rows["angles"][:, axis], color=color, label="estimate")
        subplots[axis].set_ylabel(f"{name} (°)")
    plot_line(subplots[2], np.fmax.reduceat(rows["error"], bin_starts), color=color)
    miss_times = times[np.logical_or.reduceat(np.isnan(rows["error"]), bin_starts)]
    miss_markers = subplots[2].plot(
        miss_times, 0 * miss_times, "|", color="#c00000", clip_on=False, label="no result"
    )
    worst_markers = subplots[2].plot(
        [frame["stamp"] - start_stamp for frame in worst_frames],
        [frame["error_deg"] for frame in worst_frames],
        "o",
        color=GROUND_TRUTH_COLOR,
        fillstyle="none",
        markersize=5,
        clip_on=False,
        label="worst frames",
    )
    subplots[2].set(ylabel="error (°)", xlabel="time from the first sample (s)", ylim=(0, None))
    figure.legend(
        handles=[*subplots[0].lines, *miss_markers, *worst_markers],
        loc="upper right",
        ncol=4,
        borderaxespad=0,
    )
    return figure
