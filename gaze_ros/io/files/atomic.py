"""Atomic output files that never overwrite an input."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copymode
from tempfile import TemporaryDirectory

from gaze_ros.errors import InputError

_STORAGE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a staging path with the same name as `path`, and rename it to `path` on success.

    The caller creates a file or a directory there. An existing file is replaced, and a non-empty
    directory raises `InputError`. A device or FIFO is written directly.
    """
    if path.is_char_device() or path.is_fifo():
        yield path
        return
    destination = path.resolve()
    if destination.is_dir() and any(destination.iterdir()):
        raise InputError(f"{path} is a non-empty directory; choose another output path")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        staging_directory = TemporaryDirectory(prefix=".partial-", dir=destination.parent)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    with staging_directory as directory, report_write_errors(path):
        staging_path = Path(directory, path.name or destination.name)
        yield staging_path
        _flush_to_disk(staging_path)
        if destination.is_file():
            copymode(destination, staging_path)
        staging_path.replace(destination)


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Convert a full disk, an exceeded quota or a file size limit to an error that names `path`."""
    try:
        yield
    except OSError as error:
        if error.errno not in _STORAGE_ERRORS:
            raise
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _flush_to_disk(path: Path) -> None:
    """Raise deferred write errors of the file `path` before it replaces an earlier file."""
    if path.is_file():
        with path.open("ab") as stream:
            os.fsync(stream.fileno())


def validate_output_paths(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise `InputError` if `outputs` has a duplicate, or one of the `inputs` or a link to it."""
    existing_inputs = [input_path for input_path in inputs if input_path.exists()]
    resolved_paths: set[Path] = set()
    for output_path in outputs:
        if output_path.exists() and any(
            output_path.samefile(input_path) for input_path in existing_inputs
        ):
            raise InputError(f"{output_path} is an input; choose another name for the output")
        if output_path.resolve() in resolved_paths:
            raise InputError(f"{output_path} is named for two outputs")
        resolved_paths.add(output_path.resolve())
