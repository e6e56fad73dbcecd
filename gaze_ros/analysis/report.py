"""report.html, for one recording and for all of them."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any
from urllib.parse import quote

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gaze_ros.analysis.looks import LOOK
from gaze_ros.analysis.pipeline import AnalyzedFrame
from gaze_ros.analysis.statistics import RecordingStatistics
from gaze_ros.analysis.tables import EventRow, SummaryRow
from gaze_ros.attention.events import FIXATION
from gaze_ros.attention.targets import PERSON_PREFIX
from gaze_ros.evaluation.report.html import render_template
from gaze_ros.evaluation.report.plots import COLORS, render_as_svg
from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.io.image_regions import ImageRegion
from gaze_ros.outputs.overlay import draw_overlay
from gaze_ros.type_aliases import FloatArray

_HEAT_MAP_BLUR_CELLS = 1.5


def render_recording_report(
    statistics: RecordingStatistics,
    events: Sequence[EventRow],
    summary: Sequence[SummaryRow],
    example_frame: AnalyzedFrame | None,
) -> str:
    """Return one recording's page. It shows an image only if `example_frame` is given."""
    timelines: dict[str, dict[tuple[str, str], list[EventRow]]] = {
        name: defaultdict(list) for name in statistics.people
    }
    for event in sorted(
        events, key=lambda e: (e.kind != LOOK, e.kind, e.target * (e.kind == LOOK))
    ):
        if event.kind == FIXATION:
            continue
        for person, partner in ((event.person, event.partner), (event.partner, event.person)):
            if person:
                label = event.target if event.kind == LOOK else partner
                timelines[person][event.kind, label].append(event)
    ticks = np.asarray(MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, statistics.duration))
    regions = {
        name: target
        for name, target in statistics.job.targets.items()
        if isinstance(target, ImageRegion)
    }
    regions |= {f"{n} (seat)": s.region for n, s in statistics.job.seats.items() if s.region}
    return render_template(
        "analysis_recording.html",
        statistics=statistics,
        timelines=timelines,
        ticks=[tick for tick in ticks if tick < 0.97 * statistics.duration],
        dwell=_pool_dwell_times(summary),
        target_colors=_assign_colors(summary),
        heat_maps={
            name: _plot_heat_map(seconds, statistics.screen_sizes[name]) if seconds.any() else None
            for name, seconds in statistics.heat_maps.items()
        },
        regions=regions,
        example_frame=example_frame and _encode_frame(example_frame),
    )


def render_pooled_report(recordings: Sequence[Metrics], failed: Sequence[Metrics]) -> str:
    """Return the page that lists `recordings` and `failed`, with dwell times summed by name."""
    rows = [SummaryRow(**row) for metrics in recordings for row in metrics["summary"]]
    if len(recordings) > 1:
        # Track ids repeat between recordings, so only participant names can be pooled.
        participants = {name for metrics in recordings for name in metrics["participants"]}
        rows = [
            row._replace(target=f"{PERSON_PREFIX}unnamed")
            if row.target.startswith(PERSON_PREFIX)
            and row.target.removeprefix(PERSON_PREFIX) not in participants
            else row
            for row in rows
        ]
        rows = [
            row
            if row.person in participants
            else row._replace(person="unnamed people", recording=f"{row.recording}/{row.person}")
            for row in rows
        ]
    return render_template(
        "analysis_pooled.html",
        recordings=recordings,
        failed=failed,
        urls={entry["name"]: quote(os.fsencode(entry["name"])) for entry in recordings},
        dwell=_pool_dwell_times(rows),
        target_colors=_assign_colors(rows),
    )


def _assign_colors(rows: Iterable[SummaryRow]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(row.target for row in rows), cycle(COLORS)))


def _pool_dwell_times(rows: Iterable[SummaryRow]) -> dict[str, dict[str, Any]]:
    """Sum `rows` by person: `tracked_time`, and the dwell time and look count of `targets`."""
    tracked_times: dict[str, dict[str, float]] = defaultdict(dict)
    totals: dict[str, dict[str, FloatArray]] = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for row in rows:
        tracked_times[row.person][row.recording] = row.tracked_time
        totals[row.person][row.target] += (row.dwell_time, row.look_count)
    return {
        person: {"tracked_time": math.fsum(tracked_times[person].values()), "targets": targets}
        for person, targets in totals.items()
    }


@render_as_svg
def _plot_heat_map(seconds: FloatArray, screen_size: tuple[int, int]) -> Figure:
    width, height = screen_size
    figure = Figure((5.2, 3.0))
    # A layout engine would draw the figure twice more.
    axes = figure.add_axes((0.12, 0.15, 0.72, 0.81), xlabel="x (pixels)", ylabel="y (pixels)")
    blurred = cv2.GaussianBlur(seconds, (0, 0), _HEAT_MAP_BLUR_CELLS, borderType=cv2.BORDER_REFLECT)
    image = axes.imshow(
        blurred, "magma", vmin=0, extent=(0, width, height, 0), interpolation="bilinear"
    )
    figure.colorbar(image, figure.add_axes((0.86, 0.23, 0.025, 0.65)), label="seconds per cell")
    return figure


def _encode_frame(result: AnalyzedFrame) -> dict[str, Any]:
    image = draw_overlay(result.frame, result.faces, result.names)
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()
    return {"jpeg": jpeg, "width": image.shape[1], "height": image.shape[0], "time": result.time}
