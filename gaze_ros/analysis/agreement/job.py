"""Scores the looks and events of recordings against coded intervals, and writes the report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gaze_ros.analysis.agreement.detection import detect_intervals
from gaze_ros.analysis.agreement.interval_files import INTERVAL_SUFFIXES, read_intervals
from gaze_ros.analysis.agreement.intervals import Interval, IntervalSet, Tier, normalize_name
from gaze_ros.analysis.agreement.statistics import (
    Span,
    compute_confusion,
    compute_kappa,
    count_agreement,
    merge_intervals,
    summarize_counts,
)
from gaze_ros.analysis.config import AnalysisJob
from gaze_ros.analysis.looks import LOOK
from gaze_ros.attention.targets import PERSON_PREFIX, ROBOT
from gaze_ros.errors import InputError
from gaze_ros.evaluation.report.html import render_template
from gaze_ros.evaluation.report.output_directory import (
    validate_output_directory,
    write_output_directory,
)
from gaze_ros.evaluation.scoring.metrics import Metrics
from gaze_ros.parallel import Workers

AGREEMENT = "agreement with coded intervals"
_CACHE_DIRECTORY = "detected_intervals"
_NO_TARGET_LABELS = {"", LOOK, "away", "elsewhere", "none", "nothing", "other"}


@dataclass(frozen=True)
class AgreementJob:
    """One recording, or one file of intervals, to score against the intervals in `coded`."""

    analysis: AnalysisJob
    coded: Path
    offset_s: float = 0.0
    """Added to the coded times."""
    person_names: Mapping[str, str] = field(default_factory=dict)
    """The coder's normalized name for each track id or participant."""
    tier_names: Mapping[str, str] = field(default_factory=dict)
    span: Span | None = None
    """The coded part of the recording, in seconds from its first frame; None is all of it."""


def evaluate_agreement(jobs: Sequence[AgreementJob], directory: Path, workers: Workers) -> Metrics:
    """Score `jobs`, write metrics.json and report.html to `directory`, and return the metrics."""
    input_paths = [path for job in jobs for path in (job.analysis.input, job.coded)]
    validate_output_directory(directory, input_paths, AGREEMENT)
    # All coded files are validated before the first recording is processed.
    cache_directory = directory.absolute() / _CACHE_DIRECTORY
    tasks = [
        (job, _read_coded_intervals(job), job.analysis.compute_fingerprint(), cache_directory)
        for job in jobs
    ]
    results = (
        workers.map(score_recording, tasks) if len(tasks) > 1 else [score_recording(*tasks[0])]
    )
    recordings = sorted(results, key=lambda recording: recording["name"])
    counts_by_kind: dict[str, list[Metrics]] = {}
    for recording in recordings:
        for row in recording["categories"]:
            counts_by_kind.setdefault(row["kind"], []).append(row["counts"])
    metrics = {
        "by_kind": {kind: summarize_counts(counts) for kind, counts in counts_by_kind.items()},
        "warnings": [warning for recording in recordings for warning in recording.pop("warnings")],
        "recordings": recordings,
    }
    write_output_directory(
        directory, AGREEMENT, metrics, render_template("agreement.html", **metrics)
    )
    return metrics


def score_recording(
    job: AgreementJob, coded: IntervalSet, fingerprint: str, cache_directory: Path
) -> Metrics:
    """Return the agreement for each tier of `coded` and, for looks, for each coded target.

    `fingerprint` and `cache_directory` are those of `detect_intervals`.
    """
    target_names = None
    if job.analysis.input.suffix.lower() in INTERVAL_SUFFIXES:
        detected = read_intervals(job.analysis.input, job.analysis.name, job.tier_names)
        span = job.span or (0.0, max(_find_end(coded), _find_end(detected)))
    else:
        detected, duration_s = detect_intervals(job.analysis, fingerprint, cache_directory)
        target_names = {ROBOT, *map(normalize_name, job.analysis.targets)}
        start_s, end_s = job.span or (0.0, duration_s)
        span = (max(start_s, 0.0), min(end_s, duration_s))
    all_coded = [interval for intervals in coded.tiers.values() for interval in intervals]
    if not merge_intervals(all_coded, span):
        raise InputError(
            f"{job.coded} has no interval between {span[0]:g} and {span[1]:g} s of "
            f"{job.analysis.name}; start and end are seconds from the first frame, "
            "unless named start_ms and end_ms"
        )
    person_names = _resolve_person_names(job, coded, detected)
    coded = _rename_people(coded, {name: name for name in coded.people})
    detected = _rename_people(detected, person_names)
    targets = _find_coded_targets(coded, target_names and target_names | detected.people)
    categories = []
    looks = []
    for tier, coded_intervals in coded.tiers.items():
        detected_intervals = [
            interval
            for other, intervals in detected.tiers.items()
            if other.kind == tier.kind and other.people >= tier.people
            for interval in intervals
        ]
        labels = targets if tier.kind == LOOK else [""]
        expected, actual = (
            {
                label: merge_intervals(
                    [item for item in intervals if label in ("", item.target)], span
                )
                for label in labels
            }
            for intervals in (coded_intervals, detected_intervals)
        )
        person = "+".join(sorted(tier.people))
        categories += [
            {
                "kind": tier.kind,
                "person": person,
                "target": label,
                **summarize_counts([count_agreement(expected[label], actual[label], span)]),
                "coded_intervals_s": [interval[:2] for interval in expected[label]],
                "detected_intervals_s": [interval[:2] for interval in actual[label]],
            }
            for label in labels
            if expected[label] or actual[label] or not label
        ]
        if tier.kind == LOOK:
            kappa = compute_kappa(compute_confusion(expected, actual, span))
            looks.append({"person": person, "kappa": kappa})
    return {
        "name": job.analysis.name,
        "coded": job.coded.name,
        "span_s": span,
        "people": person_names,
        "target_kappa": looks,
        "categories": categories,
        "warnings": coded.warnings + detected.warnings,
    }


def _read_coded_intervals(job: AgreementJob) -> IntervalSet:
    """Read `job.coded`, with the job's time offset added."""
    coded = read_intervals(job.coded, job.analysis.name, job.tier_names)
    if not any(coded.tiers.values()):
        raise InputError("; ".join([f"{job.coded} has no intervals to score", *coded.warnings]))
    for intervals in coded.tiers.values():
        intervals[:] = [
            item._replace(start=item.start + job.offset_s, end=item.end + job.offset_s)
            for item in intervals
        ]
    return coded


def _find_end(interval_set: IntervalSet) -> float:
    return max((item.end for items in interval_set.tiers.values() for item in items), default=0.0)


def _resolve_person_names(
    job: AgreementJob, coded: IntervalSet, detected: IntervalSet
) -> dict[str, str]:
    """Return the coder's name for each detected person. Agreement is never used to choose it."""
    if len(coded.people) == len(detected.people) == 1 and min(detected.people).isdigit():
        return dict(zip(detected.people, coded.people))
    names = {name: job.person_names.get(name, name) for name in sorted(detected.people)}
    if names and (missing_names := sorted(coded.people - set(names.values()))):
        raise InputError(
            f"{job.coded}: person {missing_names[0]!r} is not in {job.analysis.name}, "
            f"whose people are {', '.join(names)[:300]}; "
            f'assign them with --person "{missing_names[0]}=ID+ID"'
        )
    return names


def _rename_people(intervals: IntervalSet, names: Mapping[str, str]) -> IntervalSet:
    """Apply `names` to the tiers of `intervals`, and to the targets that are people."""
    targets = {**names, **{PERSON_PREFIX + old: new for old, new in names.items()}}
    renamed = IntervalSet(warnings=intervals.warnings)
    for tier, items in intervals.tiers.items():
        people = frozenset(names[person] for person in tier.people)
        renamed.tiers.setdefault(Tier(tier.kind, people), []).extend(
            item._replace(target=targets.get(item.target, item.target)) for item in items
        )
    return renamed


def _find_coded_targets(coded: IntervalSet, valid_names: set[str] | None) -> list[str]:
    """Return the targets of the coded looks. Raise for one that is not among `valid_names`."""
    looks: dict[str, Interval] = {}
    for tier, intervals in coded.tiers.items():
        for interval in intervals if tier.kind == LOOK else ():
            looks.setdefault(interval.target, interval)
    targets = sorted(looks.keys() - (_NO_TARGET_LABELS - (valid_names or set())))
    if looks and not targets:
        raise InputError(f"{next(iter(looks.values())).location}: no look has a target")
    for target in targets:
        if valid_names and target not in valid_names:
            raise InputError(
                f"{looks[target].location}: target is {target[:40]!r}; expected away, or one of "
                f"{', '.join(sorted(valid_names))[:300]} (from --targets and --person)"
            )
    return targets
