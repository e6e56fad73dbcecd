"""The options that metrics.json records, and their differences between evaluations."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

from gaze_ros.evaluation.job_config import Job

Options = dict[str, str]

_UNSET = "not set"
_DIGEST_LENGTH = 8


def serialize_options(job: Job) -> Options:
    """Return the options of `job` that affect its metrics, keyed by command-line name.

    Paths are reduced to file names, so that a report does not disclose directories.
    """
    source, estimator, scoring = job.source, job.estimator, job.scoring
    values = {
        "--truth": job.ground_truth,
        "--results": job.results,
        "--dataset": job.dataset,
        "--offset": scoring.offset,
        "--between-rows": scoring.between_rows,
        "--face": scoring.face,
        "--rgb": source.rgb,
        "--depth": source.depth,
        "--depth-mode": source.assembler.depth_mode,
        "--depth-unit": source.assembler.depth_unit,
        "--lens": source.assembler.lens,
        "--max-skew": source.assembler.max_skew,
        "--fps": source.rate,
        "--intrinsics or --camera-info": source.camera,
        "--detector": estimator.detector,
        "--model": _format_model_file(estimator.model),
        "--head-model": _format_model_file(estimator.head_model),
        "--max-faces": estimator.max_faces,
        "--no-smoothing": None if estimator.smoothing else "set",
        "--profile": job.profile and f"digest {_compute_digest(ascii(job.profile).encode())}",
    }
    return {
        option: value.name if isinstance(value, Path) else str(value)
        for option, value in values.items()
        if value is not None
    }


def merge_options(all_options: Sequence[Options]) -> Options:
    """Return the distinct values of each option in `all_options`, joined by commas."""
    return {
        name: ", ".join(dict.fromkeys(options.get(name, _UNSET) for options in all_options))
        for name in dict.fromkeys(name for options in all_options for name in options)
    }


def find_differing_options(
    first: Options | None, second: Options | None
) -> dict[str, list[str]] | None:
    """Return both values of each option that differs; None if either has no recorded options."""
    if not (first and second):
        return None
    return {
        name: [first.get(name, _UNSET), second.get(name, _UNSET)]
        for name in first | second
        if first.get(name) != second.get(name)
    }


def _format_model_file(model: Path | str | None) -> str | None:
    """Return the file name with a content digest, since trained models often share one name."""
    if not model:
        return None
    path = Path(model)
    return f"{path.name} ({_compute_digest(path.read_bytes())})"


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]
