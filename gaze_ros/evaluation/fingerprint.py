"""The cache key that decides whether a stored evaluation is up to date."""

from __future__ import annotations

import hashlib

from gaze_ros.evaluation.job_config import Job
from gaze_ros.paths import PACKAGE_DIRECTORY, YUNET_FILE, get_data_directory


def compute_fingerprint(job: Job) -> str:
    """Hash `job` with the size and modification time of its inputs, the code and the models."""
    paths = [*job.input_paths, *job.input.glob("*.*"), get_data_directory() / YUNET_FILE]
    paths += [*PACKAGE_DIRECTORY.glob("models/*"), *PACKAGE_DIRECTORY.rglob("*.py")]
    file_states = [
        (str(path), path.stat().st_size, path.stat().st_mtime)
        for path in sorted(paths)
        if path.is_file()
    ]
    return hashlib.sha256(ascii((job, file_states)).encode()).hexdigest()
