"""The options and output of `gaze-ros eval --coded`."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_ros.cli import options
from gaze_ros.errors import InputError

if TYPE_CHECKING:
    from gaze_ros.evaluation.job_config import Job

_ANALYSIS_FILE_STEMS = ("events", "annotations")
"""The interval files of `gaze-ros analyze`, whose directory has the recording's name."""

_log = logging.getLogger(__name__)


def add_agreement_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `run_agreement` reads."""
    group = parser.add_argument_group("agreement with coded intervals")
    group.add_argument(
        "--coded",
        metavar="FILE",
        help="score looks and events against the intervals in this ELAN or CSV file; "
        "INPUT may also be such a file, and {name} expands to its name",
    )
    group.add_argument("--targets", type=Path, metavar="YAML", help="gaze targets")
    group.add_argument("--participants", type=Path, metavar="YAML", help="names by seat")
    for option, metavar, description in (
        (
            "--person",
            "NAME=ID",
            "the track ids or participant of a coded person, such as child=0+2",
        ),
        ("--tier", "OLD=NEW", "rename an ELAN tier, such as 'Eyes=child look'"),
    ):
        group.add_argument(option, action="append", default=[], metavar=metavar, help=description)
    group.add_argument(
        "--coded-range",
        nargs=2,
        type=float,
        metavar=("START", "END"),
        help="the coded part, in seconds from the first frame (default: all)",
    )


def run_agreement(args: argparse.Namespace, jobs: list[Job]) -> int:
    """Score the inputs of `jobs` against --coded, and return the exit status."""
    from gaze_ros.analysis.agreement.intervals import normalize_name, parse_people
    from gaze_ros.analysis.agreement.job import AgreementJob, evaluate_agreement
    from gaze_ros.analysis.config import AnalysisJob
    from gaze_ros.analysis.participants import read_participants
    from gaze_ros.evaluation.report.html import format_value
    from gaze_ros.evaluation.report.output_directory import REPORT_FILE
    from gaze_ros.io.target_files import read_recording_targets

    if args.truth or args.results or args.dataset or args.show_faces:
        raise InputError(
            "--coded cannot be combined with --truth, --results, --dataset or --show-faces"
        )
    span = args.coded_range and tuple(args.coded_range)
    if span and not 0 <= span[0] < span[1] < float("inf"):
        raise InputError(f"--coded-range is {span[0]:g} {span[1]:g}; expected 0 <= START < END")
    person_names = {
        person_id: normalize_name(name)
        for name, ids in _parse_assignments("--person", args.person)
        for person_id in parse_people(ids)
    }
    tier_names = dict(_parse_assignments("--tier", args.tier))
    targets = read_recording_targets(args.targets) if args.targets else {}
    seats = read_participants(args.participants) if args.participants else {}
    agreement_jobs = []
    for job in jobs:
        name = job.input.parent.name if job.input.stem in _ANALYSIS_FILE_STEMS else job.name
        coded = Path(args.coded.replace("{name}", name)).expanduser().absolute()
        analysis = AnalysisJob(
            job.input, name, targets, seats, job.source, job.estimator, job.profile
        )
        agreement_jobs.append(
            AgreementJob(analysis, coded, args.offset, person_names, tier_names, span)
        )
    metrics = evaluate_agreement(agreement_jobs, args.out, options.parse_workers(args))
    for warning in metrics["warnings"]:
        _log.warning("%s", warning)
    if not args.quiet:
        for kind, row in metrics["by_kind"].items():
            keys = ("precision", "recall", "kappa")
            print(
                f"{kind}:", ", ".join(f"{key} {format_value(row[key], '{:.2f}')}" for key in keys)
            )
        print(f"The report is {args.out / REPORT_FILE}")
    return 0


def _parse_assignments(option: str, texts: list[str]) -> list[tuple[str, str]]:
    """Split each of `texts` at its last equals sign."""
    assignments = []
    for text in texts:
        name, _, value = text.rpartition("=")
        if not (name and value):
            raise InputError(f"{option} is {text!r}; expected NAME=VALUE")
        assignments.append((name, value))
    return assignments
