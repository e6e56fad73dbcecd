"""Turn recordings into tables of who looks at what, ELAN annotations and a report.

Writes frames.csv, events.csv, summary.csv, annotations.eaf and report.html to OUT/NAME for each
recording, and pooled tables to OUT. An interrupted run resumes.
"""

from __future__ import annotations

import argparse
import logging
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_ros.cli import options

if TYPE_CHECKING:
    from gaze_ros.analysis.config import AnalysisJob

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros analyze` to `parser`."""
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a bag, a video, or a directory of them",
    )
    parser.add_argument("-o", "--out", type=Path, required=True, help="output directory")
    parser.add_argument(
        "--targets",
        metavar="FILE",
        help="YAML file of targets; {name} expands to the recording's name",
    )
    parser.add_argument(
        "--participants",
        metavar="FILE",
        help="YAML file of named seats and ignored regions; {name} expands as for --targets",
    )
    parser.add_argument(
        "--show-faces", action="store_true", help="include an annotated frame in each report"
    )
    parser.add_argument(
        "--video", action="store_true", help="write annotated.mp4, which ELAN shows for a bag"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="print only warnings and errors")
    options.add_source_arguments(parser)
    options.add_estimator_arguments(parser)
    options.add_profile_argument(parser)
    options.add_worker_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros analyze`, and return the exit status."""
    from gaze_ros.analysis.batch import analyze_all
    from gaze_ros.evaluation.report.output_directory import REPORT_FILE

    if args.quiet:
        logging.getLogger("gaze_ros").setLevel(logging.WARNING)
    if not find_spec("pympi"):
        _log.warning("annotations.eaf is not written without pympi: pip install pympi-ling")
    progress = sys.stderr.isatty() and not args.quiet
    metrics = analyze_all(_create_jobs(args), args.out, options.parse_workers(args), progress)
    for failure in metrics["failed"]:
        _log.error("%s failed: %s", failure["name"], failure["error"])
    for warning in metrics["warnings"]:
        _log.warning("%s", warning)
    if not args.quiet:
        names = metrics["recordings"]
        report_directory = args.out / names[0] if len(names) == 1 else args.out
        print(f"Recordings analyzed: {len(names)} ({metrics['duration']:.1f} s)")
        print(f"The tables are in {args.out}, and the report is {report_directory / REPORT_FILE}")
    return int(bool(metrics["failed"]))


def _create_jobs(args: argparse.Namespace) -> list[AnalysisJob]:
    from gaze_ros.analysis.config import AnalysisJob
    from gaze_ros.analysis.discovery import find_recordings
    from gaze_ros.analysis.participants import read_participants
    from gaze_ros.evaluation.batch import create_unique_names
    from gaze_ros.evaluation.ground_truth.lookup import get_recording_name
    from gaze_ros.io.target_files import read_recording_targets

    paths = [
        path
        for input_path in args.inputs
        for path in find_recordings(input_path.expanduser().absolute(), args.fps is not None)
    ]
    names = create_unique_names(paths, [get_recording_name(path) for path in paths])
    read_targets = cache(read_recording_targets)
    read_seats = cache(read_participants)
    source = options.parse_source_options(args)
    estimator = options.parse_estimator_config(args)
    profile = options.parse_profile(args)
    return [
        AnalysisJob(
            path,
            name,
            read_targets(args.targets.replace("{name}", name)) if args.targets else {},
            read_seats(args.participants.replace("{name}", name)) if args.participants else {},
            source,
            estimator,
            profile,
            args.show_faces,
            args.video,
        )
        for path, name in zip(paths, names)
    ]
