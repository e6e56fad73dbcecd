"""The TF frames focus_<id>, for ids that may be reused."""

from __future__ import annotations

from collections.abc import Sequence

from gaze_ros.attention.tracker import Attention
from gaze_ros.io.messages.attention_messages import create_focus_transforms
from gaze_ros.io.messages.person_ids import ID_QUARANTINE_S
from gaze_ros.io.messages.serialization import Message

_MIN_REUSE_GAP_S = 0.75 * ID_QUARANTINE_S
"""An id that returns after this time is a new person's. The margin allows for latency."""
_MAX_ID_COUNT = 10_000


class FocusFrames:
    """Builds focus_<id>, and overwrites that of an earlier person with the same id.

    TF returns a frame's latest transform forever. If the new person's gaze has no point yet, their
    focus is therefore published for one image, at their gaze origin.
    """

    def __init__(self) -> None:
        self._last_visible_s: dict[str, float] = {}
        """The last time of each id that has had a focus frame, oldest first."""

    def create_transforms(
        self, header: Message, attentions: Sequence[Attention], now_s: float
    ) -> Message:
        """Return the TFMessage for `attentions` in the frame of `header`, at monotonic `now_s`."""
        focused = []
        for attention in attentions:
            last_visible_s = self._last_visible_s.pop(attention.id, None)
            if last_visible_s is not None and now_s - last_visible_s >= _MIN_REUSE_GAP_S:
                point = attention.point or attention.origin.tolist()
                # tf2 prunes before it inserts, so only the second copy deletes the old history.
                focused += [attention._replace(point=point)] * 2
            elif attention.point is not None:
                focused.append(attention)
            elif last_visible_s is None:
                continue
            self._last_visible_s[attention.id] = now_s
        while len(self._last_visible_s) > _MAX_ID_COUNT:
            del self._last_visible_s[next(iter(self._last_visible_s))]
        return create_focus_transforms(header, focused)
