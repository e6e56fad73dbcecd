"""Score recordings against ground truth, and write a report.

Writes metrics.json, frames.csv and report.html to OUT. With several inputs, each also gets a
subdirectory, and an interrupted run resumes.
"""

from __future__ import annotations

import argparse
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_ros.cli import options
from gaze_ros.cli.agreement import add_agreement_arguments, run_agreement
from gaze_ros.errors import InputError
from gaze_ros.evaluation.config import BETWEEN_ROWS, DATASETS, FACE_CHOICES, ScoringConfig

if TYPE_CHECKING:
    from gaze_ros.calibration.profile import Profile
    from gaze_ros.evaluation.job_config import Job

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros eval` to `parser`."""
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a bag or video, another tracker's CSV, or a dataset directory (with --dataset)",
    )
    parser.add_argument(
        "--truth",
        help="ground truth: a CSV, a topic, or the gaze target's TF frame; {name} expands to the "
        "input's name (default: the topic /gaze_truth, else {name}_truth.csv next to the input)",
    )
    parser.add_argument("-o", "--out", type=Path, required=True, help="output directory")
    parser.add_argument("-q", "--quiet", action="store_true", help="print only warnings and errors")

    scoring = parser.add_argument_group("scoring")
    scoring.add_argument("--results", metavar="CSV", help="score another tracker's results")
    scoring.add_argument("--dataset", choices=DATASETS, help="read INPUT as this labelled dataset")
    scoring.add_argument(
        "--offset",
        type=float,
        default=0.0,
        metavar="SECONDS",
        help="time offset added to the ground-truth stamps (default: 0)",
    )
    scoring.add_argument(
        "--between-rows",
        choices=BETWEEN_ROWS,
        default=ScoringConfig.between_rows,
        help="ground-truth resampling: auto (interpolate short gaps; default), "
        "hold (keep the last value) or interpolate (any gap)",
    )
    scoring.add_argument(
        "--face", choices=FACE_CHOICES, help="face to score if the ground truth has no position"
    )
    scoring.add_argument(
        "--show-faces",
        action="store_true",
        help="include face crops of the frames with the largest errors in the report",
    )
    add_agreement_arguments(parser)
    options.add_source_arguments(parser)
    options.add_estimator_arguments(parser)
    options.add_profile_argument(parser)
    options.add_worker_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros eval`, and return the exit status."""
    import cv2

    from gaze_ros.evaluation.batch import evaluate_all
    from gaze_ros.evaluation.job import evaluate_job
    from gaze_ros.evaluation.report.output_directory import (
        REPORT_FILE,
        save_evaluation,
        validate_output_directory,
    )
    from gaze_ros.evaluation.summary import format_summary

    cv2.setNumThreads(1)
    if args.quiet:
        logging.getLogger("gaze_ros").setLevel(logging.WARNING)
    if args.dataset and (args.truth or args.results or args.offset or args.profile):
        raise InputError(
            "--dataset cannot be combined with --truth, --results, --offset or --profile"
        )
    profile = options.parse_profile(args)
    jobs = [_create_job(path.expanduser().absolute(), args, profile) for path in args.inputs]
    if args.coded:
        return run_agreement(args, jobs)
    if args.targets or args.participants or args.person or args.tier or args.coded_range:
        raise InputError(
            "--targets, --participants, --person, --tier and --coded-range need --coded"
        )
    progress = sys.stderr.isatty() and not args.quiet
    if len(jobs) > 1 or args.dask:
        result = evaluate_all(jobs, args.out, options.parse_workers(args), progress)
    else:
        validate_output_directory(args.out, jobs[0].input_paths)
        save_evaluation(result := evaluate_job(jobs[0], progress), args.out)
    failures = result.metrics.get("failed", [])
    for failure in failures:
        _log.error("%s failed: %s", failure["name"], failure["error"])
    for warning in result.metrics["warnings"]:
        _log.warning("%s", warning)
    if not args.quiet:
        print(f"{format_summary(result.metrics)}\nThe report is {args.out / REPORT_FILE}")
    return int(bool(failures))


def _create_job(path: Path, args: argparse.Namespace, profile: Profile | None) -> Job:
    from gaze_ros.evaluation.ground_truth.lookup import get_recording_name
    from gaze_ros.evaluation.job import parse_ground_truth_argument
    from gaze_ros.evaluation.job_config import Job

    ground_truth, results = (
        text and text.replace("{name}", get_recording_name(path))
        for text in (args.truth, args.results)
    )
    return Job(
        input=path,
        ground_truth=parse_ground_truth_argument(ground_truth) if ground_truth else None,
        results=Path(results).expanduser().absolute() if results else None,
        dataset=args.dataset,
        source=options.parse_source_options(args),
        estimator=options.parse_estimator_config(args),
        profile=profile,
        scoring=ScoringConfig(args.offset, args.between_rows, args.face, args.show_faces),
    )
