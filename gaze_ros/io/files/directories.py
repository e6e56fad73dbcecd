"""Directory listings in natural sort order."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path


def list_files(directory: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """Return the non-hidden files in `directory`, with frame_2 sorted before frame_10.

    `suffixes` are the lowercase suffixes to select; None selects every file.
    """
    files = (
        path
        for path in directory.iterdir()
        if (suffixes is None or path.suffix.lower() in suffixes)
        and not path.name.startswith(".")
        and path.is_file()
    )
    return sorted(files, key=_get_natural_sort_key)


def _get_natural_sort_key(path: Path) -> str:
    return re.sub(r"\d+", lambda match: match[0].zfill(24), path.name)
