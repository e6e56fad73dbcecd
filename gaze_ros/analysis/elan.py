"""Export of events as an ELAN annotation file."""

from __future__ import annotations

import mimetypes
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from gaze_ros.analysis.tables import EventRow


def write_elan_file(
    path: Path, events: Sequence[EventRow], video_path: Path | None, final_directory: Path
) -> None:
    """Write `events`, sorted by start time, with a tier for each kind and person or pair.

    The link to `video_path` is absolute, and also relative to `final_directory`, which is the
    directory that the file is opened from.
    """
    from pympi import Eaf

    document = Eaf(author="gaze_ros")
    document.remove_tier("default")
    if video_path:
        video_path = video_path.resolve()
        relative_path = os.path.relpath(video_path, final_directory.resolve())
        mime_type = mimetypes.guess_type(video_path.name)[0] or "video/*"
        document.add_linked_file(f"file://{video_path}", f"./{relative_path}", mime_type)
    tiers = defaultdict(list)
    for event in events:
        tiers["+".join(filter(None, (event.person, event.partner))), event.kind].append(event)
    for (participant, kind), tier_events in sorted(tiers.items()):
        tier_name = f"{participant} {kind}"
        document.add_tier(tier_name, part=participant, ann="gaze_ros")
        previous_end_ms = 0
        for event in tier_events:
            # ELAN forbids overlaps within a tier, which debounced fixations can have.
            start_ms = max(round(event.start * 1000), previous_end_ms)
            end_ms = round(event.end * 1000)
            if start_ms < end_ms:
                document.add_annotation(tier_name, start_ms, end_ms, event.target or kind)
                previous_end_ms = end_ms
    document.to_file(path)
