"""A checksum of a module's source together with the package modules that it imports."""

from __future__ import annotations

import functools
import re
import zlib
from pathlib import Path

_IMPORT_PATTERN = re.compile(rb"^from (gaze_ros[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_SOURCE_ROOT = Path(__file__).parents[1]


@functools.cache
def compute_source_checksum(module: str, root: Path = _SOURCE_ROOT) -> str:
    """Return 8 hex digits that change with `module` or any module that it imports transitively.

    `root` is the directory that contains the package. Only top-level `from` imports are followed,
    which are the only kind that the package uses for what a kernel can reach.
    """
    sources: dict[str, bytes] = {}
    pending = [module]
    while pending:
        if (name := pending.pop()) not in sources:
            sources[name], imports = _read_module(name, root)
            pending += imports
    return f"{zlib.crc32(b''.join(sources[name] for name in sorted(sources))):08x}"


@functools.cache
def _read_module(module: str, root: Path) -> tuple[bytes, list[str]]:
    """Return the source of `module` and its imports; both are empty unless it is a module file."""
    path = _get_source_path(module, root)
    source = path.read_bytes() if path.is_file() else b""
    imports = []
    for parent, names in _IMPORT_PATTERN.findall(source):
        if _get_source_path(parent.decode(), root).is_file():
            imports.append(parent.decode())
        else:
            imports += [f"{parent.decode()}.{name}" for name in re.findall(r"\w+", names.decode())]
    return source, imports


def _get_source_path(module: str, root: Path) -> Path:
    return root.joinpath(*module.split(".")).with_suffix(".py")
