"""Expansion of directories into the recordings that they contain."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from gaze_ros.errors import InputError
from gaze_ros.evaluation.report.output_directory import ANALYSIS, read_metrics
from gaze_ros.io.bags.reader import is_bag
from gaze_ros.io.files.directories import list_files
from gaze_ros.io.files.images import IMAGE_SUFFIXES

_VIDEO_SUFFIXES = (
    ".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".mxf", ".ogv", ".webm", ".wmv",
)  # fmt: skip


def find_recordings(path: Path, include_image_directories: bool) -> list[Path]:
    """Return `path` if it is a recording, or else the recordings below that directory."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_dir():
        return [path]
    if not (recordings := list(_search_directory(path, include_image_directories, set()))):
        raise InputError(f"{path} contains no bag or video; a directory of images needs --fps")
    return recordings


def _search_directory(
    directory: Path, include_image_directories: bool, visited: set[Path]
) -> Iterator[Path]:
    if directory.resolve() in visited:
        return
    visited.add(directory.resolve())
    files = list_files(directory)
    bag_files = [file for file in files if is_bag(file) and file.name != "metadata.yaml"]
    if bag_files and (directory / "metadata.yaml").is_file():
        yield directory
        return
    # `rosbag reindex` and `rosbag compress` keep the original as NAME.orig.bag.
    backups = {file.with_suffix(".orig.bag") for file in bag_files}
    videos = [file for file in files if file.suffix.lower() in _VIDEO_SUFFIXES]
    recordings = [file for file in videos + bag_files if file not in backups]
    yield from recordings
    if include_image_directories and not recordings and list_files(directory, IMAGE_SUFFIXES):
        yield directory
    for child in sorted(directory.iterdir()):
        if child.is_dir() and not child.name.startswith(".") and not read_metrics(child, ANALYSIS):
            yield from _search_directory(child, include_image_directories, visited)
