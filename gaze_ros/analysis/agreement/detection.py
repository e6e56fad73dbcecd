"""The looks and events of a recording, as `gaze-ros analyze` finds them."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from gaze_ros.analysis.agreement.intervals import (
    Interval,
    IntervalSet,
    Tier,
    normalize_name,
    parse_people,
)
from gaze_ros.analysis.config import AnalysisJob
from gaze_ros.analysis.looks import LOOK
from gaze_ros.analysis.pipeline import analyze_frames
from gaze_ros.analysis.statistics import RecordingStatistics
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.io.sources.dispatch import open_source


def detect_intervals(
    job: AnalysisJob, fingerprint: str, cache_directory: Path
) -> tuple[IntervalSet, float]:
    """Return the intervals in `job.input`, and its duration in seconds.

    The result is stored in `cache_directory`, and reused while `fingerprint` is unchanged.
    """
    path = cache_directory / f"{hashlib.sha256(os.fsencode(job.input)).hexdigest()[:16]}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (entry := json.loads(path.read_bytes()))["fingerprint"] == fingerprint:
            tiers = {
                Tier(kind, frozenset(people)): [Interval(*row) for row in rows]
                for kind, people, rows in entry["tiers"]
            }
            return IntervalSet(tiers, entry["warnings"]), entry["duration_s"]
    intervals, duration_s = _analyze_recording(job)
    entry = {
        "fingerprint": fingerprint,
        "tiers": [(tier.kind, sorted(tier.people), rows) for tier, rows in intervals.tiers.items()],
        "warnings": intervals.warnings,
        "duration_s": duration_s,
    }
    with write_atomically(path) as staging_path:
        staging_path.write_text(json.dumps(entry))
    return intervals, duration_s


def _analyze_recording(job: AnalysisJob) -> tuple[IntervalSet, float]:
    statistics = RecordingStatistics(job)
    with open_source(job.input, job.source) as source:
        for result in analyze_frames(job, source):
            statistics.add_frame(result)
    intervals = IntervalSet(
        {Tier(LOOK, parse_people(name)): [] for name in statistics.people},
        [f"{job.name}: {warning}" for warning in statistics.get_warnings()],
    )
    for row in statistics.create_event_rows():
        intervals.add_interval(
            Tier(row.kind, parse_people(row.person, row.partner)),
            Interval(row.start, row.end, normalize_name(row.target)),
        )
    return intervals, statistics.duration
