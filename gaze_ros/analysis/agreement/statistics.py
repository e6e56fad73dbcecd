"""Frame-level and event-level agreement between two lists of intervals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from gaze_ros.analysis.agreement.intervals import Interval
from gaze_ros.evaluation.scoring.metrics import Metrics

Span = tuple[float, float]
Confusion = dict[tuple[str, str], float]
"""Seconds for each (coded, detected) pair of labels. The label "" means no interval."""


def merge_intervals(intervals: Iterable[Interval], span: Span) -> list[Interval]:
    """Return `intervals` clipped to `span` and sorted, with overlapping ones merged."""
    merged: list[Interval] = []
    for interval in sorted(intervals):
        start, end = max(interval.start, span[0]), min(interval.end, span[1])
        if start >= end:
            continue
        if merged and start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(end, merged[-1].end))
        else:
            merged.append(Interval(start, end))
    return merged


def compute_confusion(
    coded: Mapping[str, Sequence[Interval]], detected: Mapping[str, Sequence[Interval]], span: Span
) -> Confusion:
    """Return the confusion matrix over `span`. Each mapping has the intervals of each label.

    Where labels overlap on one side, their combination counts as a label of its own.
    """
    changes = [(time, 0, "", 0) for time in span] + [
        (time, side, label, step)
        for side, intervals_by_label in enumerate((coded, detected))
        for label, intervals in intervals_by_label.items()
        for interval in intervals
        for time, step in ((interval.start, 1), (interval.end, -1))
    ]
    active_counts = (Counter[str](), Counter[str]())
    confusion: Confusion = {}
    for (time, side, label, step), next_change in pairwise(sorted(changes)):
        active_counts[side][label] += step
        if (duration_s := next_change[0] - time) > 0:
            first, second = ("+".join(sorted(+counts)) for counts in active_counts)
            confusion[first, second] = confusion.get((first, second), 0) + duration_s
    return confusion


def compute_kappa(confusion: Confusion) -> float | None:
    """Return Cohen's kappa; None if both sides have one and the same label throughout."""
    total_s = sum(confusion.values())
    coded: dict[str, float] = {}
    detected: dict[str, float] = {}
    for labels, seconds in confusion.items():
        for fractions, label in zip((coded, detected), labels):
            if seconds:
                fractions[label] = fractions.get(label, 0) + seconds / total_s
    if len(coded | detected) < 2:
        return None
    observed = sum(confusion.get((label, label), 0) for label in coded) / total_s
    chance = sum(fraction * detected.get(label, 0) for label, fraction in coded.items())
    return (observed - chance) / (1 - chance)


def count_agreement(
    coded: list[Interval], detected: list[Interval], span: Span
) -> dict[str, float]:
    """Return additive counts for two results of `merge_intervals`."""
    confusion = compute_confusion({"x": coded}, {"x": detected}, span)
    matches = _match_intervals(coded, detected)
    return {
        "both_s": confusion.get(("x", "x"), 0),
        "coded_only_s": confusion.get(("x", ""), 0),
        "detected_only_s": confusion.get(("", "x"), 0),
        "neither_s": confusion.get(("", ""), 0),
        "coded_events": len(coded),
        "detected_events": len(detected),
        "matched_events": len(matches),
        "onset_error_sum_s": sum(abs(second.start - first.start) for first, second in matches),
    }


def summarize_counts(all_counts: Sequence[Mapping[str, float]]) -> Metrics:
    """Return the sum of `all_counts` from `count_agreement`, with the statistics of that sum."""
    counts = {key: sum(item[key] for item in all_counts) for key in all_counts[0]}
    both_s, matched_count = counts["both_s"], counts["matched_events"]
    confusion = {
        ("x", "x"): both_s,
        ("x", ""): counts["coded_only_s"],
        ("", "x"): counts["detected_only_s"],
        ("", ""): counts["neither_s"],
    }
    return {
        "precision": _divide(both_s, both_s + counts["detected_only_s"]),
        "recall": _divide(both_s, both_s + counts["coded_only_s"]),
        "kappa": compute_kappa(confusion),
        "event_precision": _divide(matched_count, counts["detected_events"]),
        "event_recall": _divide(matched_count, counts["coded_events"]),
        "onset_error_s": _divide(counts["onset_error_sum_s"], matched_count),
        "counts": counts,
    }


def _match_intervals(
    coded: list[Interval], detected: list[Interval]
) -> list[tuple[Interval, Interval]]:
    """Pair overlapping intervals one to one, longest overlap first. Both lists are disjoint."""
    candidates = []
    coded_index = detected_index = 0
    while coded_index < len(coded) and detected_index < len(detected):
        first, second = coded[coded_index], detected[detected_index]
        if (overlap_s := min(first.end, second.end) - max(first.start, second.start)) > 0:
            candidates.append((overlap_s, first, second))
        coded_index += first.end <= second.end
        detected_index += first.end > second.end
    matches: dict[Interval, Interval] = {}
    matched_detections = set()
    for _, first, second in sorted(candidates, reverse=True):
        if first not in matches and second not in matched_detections:
            matches[first] = second
            matched_detections.add(second)
    return list(matches.items())


def _divide(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
