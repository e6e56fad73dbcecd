"""The participants file, and the assignment of its names to tracked faces by seat."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gaze_ros.calibration.profile import Profile
from gaze_ros.errors import InputError
from gaze_ros.io.files.yaml_files import read_yaml
from gaze_ros.io.files.yaml_mapping import YamlMapping, prefix_errors
from gaze_ros.io.image_regions import ImageRegion, parse_region
from gaze_ros.io.profiles import load_profile
from gaze_ros.io.target_files import StringLoader
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.config import MAX_FACES
from gaze_ros.vision.face import Face

UNNAMED_PREFIX = "unnamed_"
_DEFAULT_RADIUS_M = 0.4
_MAX_COORDINATE_M = 20.0
_SEAT_CHANGE_DELAY_S = 1.0
"""How long a named face must be in another, vacant seat to take that seat's name."""


@dataclass(frozen=True, eq=False)
class Seat:
    """An image `region`, or a sphere of `radius_m` at (3,) `position` in the optical frame."""

    region: ImageRegion | None = None
    position: FloatArray | None = None
    radius_m: float = _DEFAULT_RADIUS_M
    profile: Profile | None = None
    is_ignored: bool = False

    def compute_offset(self, face: Face) -> float:
        """Return the distance of `face` from the center, relative to the size; inf if outside."""
        if self.region is None:
            assert self.position is not None
            offset = math.dist(face.origin, self.position) / self.radius_m
            return offset if offset <= 1 else math.inf
        x, y, width, height = face.box
        pixel = (x + width / 2, y + height / 2)
        if not self.region.contains_pixel(*pixel):
            return math.inf
        min_corner = self.region.vertices.min(axis=0)
        max_corner = self.region.vertices.max(axis=0)
        return math.dist(2 * (pixel - min_corner) / (max_corner - min_corner), (1, 1))


class _ParticipantLoader(StringLoader):
    entry_type = "entry"


def read_participants(path: str | os.PathLike[str]) -> dict[str, Seat]:
    """Return the seats in the YAML file `path`, by name; raise `InputError` if it is invalid."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"the participants file {path} does not exist")
    content = read_yaml(path, _ParticipantLoader)
    seats = {}
    with prefix_errors(path):
        entries = YamlMapping(content, "names to seats, such as `child: {region: ...}`")
        if len(entries) > MAX_FACES:
            raise InputError(f"there are {len(entries)} entries; the limit is {MAX_FACES}")
        for name, entry in entries.items():
            with prefix_errors(f"entry {name!r}"):
                if not name.strip() or not name.isprintable() or name.startswith(UNNAMED_PREFIX):
                    raise InputError(
                        "the name must be printable, not be blank and not start with "
                        + UNNAMED_PREFIX
                    )
                fields = YamlMapping(entry, "fields, such as `{region: [[0, 0], [320, 480]]}`")
                seats[name] = _parse_seat(fields, path.parent)
    return seats


def _parse_seat(fields: YamlMapping, profile_directory: Path) -> Seat:
    fields.validate_keys(("region", "position", "radius", "profile", "ignore"), "a seat")
    if ("region" in fields) == ("position" in fields):
        raise InputError("specify exactly one of region and position")
    booleans = {"true": True, "yes": True, "false": False, "no": False}
    is_ignored = "ignore" in fields and booleans[fields.get_choice("ignore", booleans)]
    profile = None
    if "profile" in fields:
        name = fields.get_string("profile")
        with prefix_errors("profile"):
            is_path = "/" in name
            profile = load_profile(profile_directory / Path(name).expanduser() if is_path else name)
    if "region" in fields:
        if "radius" in fields:
            raise InputError("radius applies to position, not to region")
        return Seat(parse_region(fields), profile=profile, is_ignored=is_ignored)
    position = fields.get_array("position", (3,), -_MAX_COORDINATE_M, _MAX_COORDINATE_M, "meters")
    radius_m = _DEFAULT_RADIUS_M
    if "radius" in fields:
        radius_m = fields.get_number("radius", 0.01, _MAX_COORDINATE_M, "meters")
    return Seat(None, position, radius_m, profile, is_ignored)


class SeatAssigner:
    """Names faces after their seats. A track keeps its name until another face takes the seat."""

    def __init__(self, seats: Mapping[str, Seat]) -> None:
        self.seats = {name: seat for name, seat in seats.items() if not seat.is_ignored}
        self._ignored_seats = [seat for seat in seats.values() if seat.is_ignored]
        self._track_ids: dict[str, int] = {}
        self._last_seated_stamps: dict[str, float] = {}

    def assign_names(self, stamp: float, faces: list[Face]) -> dict[str, Face]:
        """Return `faces` at `stamp` seconds by name, without unnamed ones in an ignored region."""
        names = {track_id: name for name, track_id in self._track_ids.items()}
        faces = [face for face in faces if face.id in names or not self._is_ignored(face)]
        # Current occupants sort first, then the faces closest to the center of a seat.
        candidates = sorted(
            (names.get(face.id) != name, offset, name, face.id)
            for face in faces
            for name, seat in self.seats.items()
            if (offset := seat.compute_offset(face)) < math.inf
        )
        occupants: dict[str, int] = {}
        for is_change, _, name, track_id in candidates:
            if name in occupants or track_id in occupants.values():
                continue
            if is_change and (old_name := names.get(track_id)):
                if stamp - self._last_seated_stamps[old_name] < _SEAT_CHANGE_DELAY_S:
                    continue
                if old_name not in occupants:
                    del self._track_ids[old_name]
            occupants[name] = self._track_ids[name] = track_id
        self._last_seated_stamps.update(dict.fromkeys(occupants, stamp))
        names = {track_id: name for name, track_id in self._track_ids.items()}
        prefix = UNNAMED_PREFIX if self.seats else ""
        return {names.get(face.id, f"{prefix}{face.id}"): face for face in faces}

    def _is_ignored(self, face: Face) -> bool:
        return any(seat.compute_offset(face) < math.inf for seat in self._ignored_seats)
