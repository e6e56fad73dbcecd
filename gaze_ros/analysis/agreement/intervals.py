"""Labelled time intervals, from a coder or from the attention tracker."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from typing import NamedTuple

from gaze_ros.analysis.looks import LOOK
from gaze_ros.attention import events
from gaze_ros.errors import InputError

PAIR_KINDS = (events.MUTUAL_GAZE, events.JOINT_ATTENTION)
KINDS = (*PAIR_KINDS, events.EYE_CONTACT, events.FIXATION, events.BLINK, LOOK)
_KIND_ALIASES = {kind: kind for kind in KINDS} | {"gaze": LOOK}
_SEPARATORS = r"[\s_:./@-]+"
_KIND_PATTERN = "(?P<kind>{})s?".format("|".join(_KIND_ALIASES).replace("_", r"[\s_-]?"))
_TIER_PATTERNS = (
    re.compile(rf"(?:(?P<people>.+?){_SEPARATORS})??{_KIND_PATTERN}"),
    re.compile(rf"{_KIND_PATTERN}{_SEPARATORS}(?P<people>.+)"),
)


class Tier(NamedTuple):
    """One kind of behavior of one person or pair. Empty `people` means anybody."""

    kind: str
    people: frozenset[str]


class Interval(NamedTuple):
    """An interval in seconds from the first frame. `location` names its entry in a file."""

    start: float
    end: float
    target: str = ""
    location: str = ""


@dataclass
class IntervalSet:
    """The intervals of one recording. A tier without intervals states that none occurred."""

    tiers: dict[Tier, list[Interval]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def people(self) -> set[str]:
        """The names of the people in all tiers."""
        return {person for tier in self.tiers for person in tier.people}

    def add_interval(self, tier: Tier, interval: Interval) -> None:
        """Append `interval` to `tier`; raise `InputError` if its end precedes its start."""
        if interval.end < interval.start:
            raise InputError(
                f"{interval.location}: end is {interval.end:g} s, "
                f"which is before start ({interval.start:g} s)"
            )
        self.tiers.setdefault(tier, []).append(interval)


def normalize_name(text: str) -> str:
    """Return `text` without differences in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def parse_people(*names: str) -> frozenset[str]:
    """Return the normalized people in `names`, in each of which "+" separates people."""
    return frozenset(filter(None, map(normalize_name, "+".join(names).split("+"))))


def parse_tier_name(name: str) -> Tier | None:
    """Parse a name such as "child look" or "blink@child"; None if it contains no kind."""
    for pattern in _TIER_PATTERNS:
        if match := pattern.fullmatch(normalize_name(name)):
            letters = re.sub(_SEPARATORS, "", match["kind"])
            alias = next(alias for alias in _KIND_ALIASES if alias.replace("_", "") == letters)
            return Tier(_KIND_ALIASES[alias], parse_people(match["people"] or ""))
    return None
