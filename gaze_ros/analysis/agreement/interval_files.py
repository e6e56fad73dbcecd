"""Reads intervals from ELAN (.eaf) and CSV files."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

from gaze_ros.analysis.agreement.intervals import (
    KINDS,
    Interval,
    IntervalSet,
    Tier,
    normalize_name,
    parse_people,
    parse_tier_name,
)
from gaze_ros.analysis.looks import LOOK
from gaze_ros.errors import InputError
from gaze_ros.io.files.csv_table import CsvTable

INTERVAL_SUFFIXES = (".eaf", ".csv", ".tsv", ".txt")
_MAX_ELAN_BYTES = 2**27
_SECONDS_PER_MILLISECOND = 0.001
_TIME_UNITS = {"": 1.0, "_s": 1.0, "_sec": 1.0, "_seconds": 1.0, "_ms": _SECONDS_PER_MILLISECOND}
_START_COLUMNS, _END_COLUMNS = (
    {
        name + infix + unit: _TIME_UNITS[unit]
        for name, infix, unit in product(names, ("", "_time"), _TIME_UNITS)
    }
    for names in (("start", "begin", "onset"), ("end", "stop", "offset"))
)
_TEXT_COLUMNS = ("kind", "person", "participant", "partner", "target", "recording")


def read_intervals(path: Path, recording: str, tier_names: Mapping[str, str]) -> IntervalSet:
    """Read the ELAN or CSV file at `path`.

    `recording` selects rows from a CSV of several recordings. `tier_names` renames ELAN tiers.
    """
    if not path.is_file():
        raise InputError(f"the intervals file {path} does not exist")
    if path.suffix.lower() == ".eaf":
        return _read_elan(path, tier_names)
    return _read_csv(path, recording)


def _read_csv(path: Path, recording: str) -> IntervalSet:
    table = CsvTable(path, _START_COLUMNS)
    start_column, end_column = (
        next((name for name in names if name in table.columns), "")
        for names in (_START_COLUMNS, _END_COLUMNS)
    )
    text_columns = [name for name in _TEXT_COLUMNS if name in table.columns]
    if not end_column or not {"kind", "target"} & set(text_columns):
        raise InputError(
            f"{path} needs the columns start, end, and kind or target; "
            f"it has {', '.join(table.columns)[:300]}"
        )
    by_recording: dict[str, IntervalSet] = {}
    for line_number, (start, end), texts in table.read_rows(
        [start_column, end_column], text_columns
    ):
        location = f"{path}, line {line_number}"
        cells = dict.fromkeys(_TEXT_COLUMNS, "") | {"kind": LOOK} | dict(zip(text_columns, texts))
        if math.isnan(start + end):
            raise InputError(
                f"{location}: {start_column if math.isnan(start) else end_column} is empty"
            )
        tier = parse_tier_name(cells["kind"])
        if tier is None or tier.people:
            raise InputError(
                f"{location}: kind is {cells['kind'][:40]!r}; expected one of {', '.join(KINDS)}"
            )
        people = parse_people(cells["person"] or cells["participant"], cells["partner"])
        interval = Interval(
            start * _START_COLUMNS[start_column],
            end * _END_COLUMNS[end_column],
            normalize_name(cells["target"]),
            location,
        )
        intervals = by_recording.setdefault(cells["recording"], IntervalSet())
        intervals.add_interval(Tier(tier.kind, people), interval)
    if len(by_recording) < 2:
        return next(iter(by_recording.values()), IntervalSet())
    if recording not in by_recording:
        raise InputError(
            f"{path}: no row's recording is {recording!r}; it has {', '.join(by_recording)[:300]}"
        )
    return by_recording[recording]


def _read_elan(path: Path, tier_names: Mapping[str, str]) -> IntervalSet:
    if (size_bytes := path.stat().st_size) > _MAX_ELAN_BYTES:
        raise InputError(f"{path} has {size_bytes} bytes; the limit is {_MAX_ELAN_BYTES}")
    try:
        document = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not an ELAN file: {error}") from error
    spans_ms = _read_annotation_spans(document)
    # ELAN's times count from the media's TIME_ORIGIN, which synchronization sets.
    media = document.find("HEADER/MEDIA_DESCRIPTOR")
    origin_text = "0" if media is None else media.get("TIME_ORIGIN", "0")
    origin_ms = _parse_milliseconds(origin_text, f"{path}: TIME_ORIGIN")
    intervals = IntervalSet()
    for element in document.iter("TIER"):
        name = element.get("TIER_ID", "")
        if (tier := parse_tier_name(tier_names.get(name, name))) is None:
            intervals.warnings.append(
                f"{path.name}: tier {name!r} is not scored, since its name contains no kind "
                f'({", ".join(KINDS)}); rename it with --tier "{name}=PERSON KIND"'
            )
            continue
        tier = Tier(tier.kind, tier.people or parse_people(element.get("PARTICIPANT", "")))
        intervals.tiers.setdefault(tier, [])
        for annotation in element.iterfind("ANNOTATION/*"):
            annotation_id = annotation.get("ANNOTATION_ID")
            location = f"{path}, tier {name!r}, annotation {annotation_id}"
            start, end = (
                (origin_ms + _parse_milliseconds(text, f"{location}: {field}"))
                * _SECONDS_PER_MILLISECOND
                for field, text in zip(("start", "end"), spans_ms.get(annotation_id, ("", "")))
            )
            target = normalize_name(annotation.findtext("ANNOTATION_VALUE", ""))
            intervals.add_interval(tier, Interval(start, end, target, f"{location} at {start:g} s"))
    return intervals


def _read_annotation_spans(document: ElementTree.Element) -> dict[str | None, tuple[str, ...]]:
    """Return the start and end text of each annotation id. A reference has its parent's."""
    slots = {
        slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE", "") for slot in document.iter("TIME_SLOT")
    }
    spans = {
        element.get("ANNOTATION_ID"): tuple(
            slots.get(element.get(key), "") for key in ("TIME_SLOT_REF1", "TIME_SLOT_REF2")
        )
        for element in document.iter("ALIGNABLE_ANNOTATION")
    }
    for element in document.iter("REF_ANNOTATION"):
        spans[element.get("ANNOTATION_ID")] = spans.get(element.get("ANNOTATION_REF"), ("", ""))
    return spans


def _parse_milliseconds(text: str, location: str) -> int:
    try:
        return int(text)
    except ValueError as error:
        raise InputError(f"{location} is {text[:40]!r}; expected a time in milliseconds") from error
