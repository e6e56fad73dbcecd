"""Person ids for ROS messages, topics and frames."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from string import ascii_lowercase

DEFAULT_ID_POOL_SIZE = 702
"""The ids from a to zz."""
ID_QUARANTINE_S = 120.0
"""The minimum time before an id is reused. It exceeds `memory` and the history of a TF buffer."""


def format_person_id(face_id: int, prefix: str = "") -> str:
    """Return `prefix` followed by `face_id` in letters: 0 is a, 25 is z, and 26 is aa.

    REP 155 uses ids in topic names, where a leading digit is invalid.
    """
    quotient, letter_index = divmod(face_id, len(ascii_lowercase))
    leading_text = format_person_id(quotient - 1, prefix) if quotient else prefix
    return leading_text + ascii_lowercase[letter_index]


class PersonIdPool:
    """Assigns person ids to tracks from a bounded set, because TF never frees a frame name.

    After `size` ids, a new track gets the least recently used one. If even that was in use within
    `ID_QUARANTINE_S`, the pool grows instead.

    Args:
        prefix: Starts every id.
        size: The number of ids before the first reuse; 0 never reuses one.
        on_reuse: Called with an id before its reuse, to delete the state that is keyed by it.
    """

    def __init__(
        self,
        prefix: str = "",
        size: int = DEFAULT_ID_POOL_SIZE,
        on_reuse: Callable[[str], None] = lambda person_id: None,
    ) -> None:
        self._prefix = prefix
        self._size = size
        self._on_reuse = on_reuse
        self._id_count = 0
        self._generation = 0
        self._entries: OrderedDict[Hashable, tuple[str, float]] = OrderedDict()
        """The id and last time of each (generation, track), least recently used first."""

    def assign_ids(self, track_ids: Sequence[int], now_s: float) -> list[str]:
        """Return the person id of each of `track_ids`, which are visible at monotonic `now_s`."""
        keys = [(self._generation, track_id) for track_id in track_ids]
        # Existing tracks go first, so that a new track cannot get the id of a visible one.
        for key in sorted(keys, key=lambda key: (key not in self._entries, key)):
            entry = self._entries.pop(key, None)
            self._entries[key] = (entry[0] if entry else self._allocate_id(now_s), now_s)
        return [self._entries[key][0] for key in keys]

    def end_tracks(self) -> None:
        """Treat every later track as a new person, also if it repeats an earlier track id."""
        self._generation += 1

    def _allocate_id(self, now_s: float) -> str:
        if len(self._entries) >= (self._size or DEFAULT_ID_POOL_SIZE):
            key, (person_id, last_used_s) = next(iter(self._entries.items()))
            if now_s - last_used_s >= ID_QUARANTINE_S:
                del self._entries[key]
                self._on_reuse(person_id)
                if self._size:
                    return person_id
        self._id_count += 1
        return format_person_id(self._id_count - 1, self._prefix)
