"""Calibrate one person from a recording or webcam, and save their profile.

Without --look or --truth, the person fixates the camera for the entire recording, or for 3 s with a
webcam.
"""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_ros.cli.options import add_input_arguments, parse_estimator_config, parse_source_options
from gaze_ros.errors import InputError
from gaze_ros.evaluation.config import BETWEEN_ROWS, ScoringConfig

if TYPE_CHECKING:
    from gaze_ros.calibration.fitting import Calibration

_WEBCAM_DURATION_S = 3.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros calibrate` to `parser`."""
    add_input_arguments(parser)
    parser.add_argument("--name", required=True, help="name of the profile to save")
    parser.add_argument(
        "--targets", type=Path, metavar="YAML", help="gaze targets, in the camera's optical frame"
    )
    parser.add_argument(
        "--look",
        nargs=3,
        action="append",
        default=[],
        metavar=("TARGET", "FROM", "TO"),
        help="a fixation on `camera` or a target, in seconds from the first frame; repeatable",
    )
    parser.add_argument(
        "--face", type=int, metavar="ID", help="face_id to calibrate, as `run` reports it"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an existing profile")

    ground_truth = parser.add_argument_group("ground truth, as for `eval`")
    ground_truth.add_argument(
        "--truth",
        nargs="?",
        const="",
        help="a CSV, a topic, or the gaze target's TF frame; without a value, the topic "
        "/gaze_truth, else NAME_truth.csv next to the input",
    )
    ground_truth.add_argument("--person", help="the person to calibrate, if it names several")
    ground_truth.add_argument(
        "--offset",
        type=float,
        default=0.0,
        metavar="SECONDS",
        help="time offset added to its stamps (default: 0)",
    )
    ground_truth.add_argument(
        "--between-rows",
        choices=BETWEEN_ROWS,
        default=ScoringConfig.between_rows,
        help="its resampling (default: auto)",
    )


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros calibrate`, and return the exit status."""
    import cv2

    from gaze_ros.io.profiles import save_profile, validate_new_profile_path

    cv2.setNumThreads(1)
    validate_new_profile_path(args.name, args.overwrite)
    calibration = _fit_fixations(args) if args.truth is None else _fit_ground_truth(args)
    path = save_profile(args.name, calibration, args.overwrite)
    print(f"{calibration.format_summary()}\nsaved {path}")
    return 0


def _fit_fixations(args: argparse.Namespace) -> Calibration:
    from gaze_ros.attention.scene import Scene
    from gaze_ros.calibration.sample_collector import CAMERA, FixationInterval
    from gaze_ros.io.sources.dispatch import open_source
    from gaze_ros.io.target_files import read_targets
    from gaze_ros.offline.calibration import calibrate_from_recording
    from gaze_ros.offline.estimation import estimate_frames
    from gaze_ros.vision.estimator import GazeEstimator

    if args.person is not None or args.offset or args.between_rows != ScoringConfig.between_rows:
        raise InputError("--person, --offset and --between-rows need --truth")
    fixations = [
        FixationInterval(target, *_parse_interval(target, start, end))
        for target, start, end in args.look
    ]
    scene = Scene(read_targets(args.targets) if args.targets else {})
    with open_source(args.input, parse_source_options(args)) as source:
        fixations = fixations or [
            FixationInterval(CAMERA, 0.0, _WEBCAM_DURATION_S if source.live else math.inf)
        ]
        estimates = estimate_frames(source, GazeEstimator(parse_estimator_config(args)))
        return calibrate_from_recording(estimates, fixations, scene, args.face)


def _fit_ground_truth(args: argparse.Namespace) -> Calibration:
    from gaze_ros.evaluation.calibration import calibrate_job
    from gaze_ros.evaluation.job import parse_ground_truth_argument
    from gaze_ros.evaluation.job_config import Job

    if args.look or args.targets:
        raise InputError("--truth cannot be combined with --look or --targets")
    job = Job(
        input=Path(args.input).expanduser().absolute(),
        ground_truth=parse_ground_truth_argument(args.truth) if args.truth else None,
        source=parse_source_options(args),
        estimator=parse_estimator_config(args),
        scoring=ScoringConfig(args.offset, args.between_rows),
    )
    return calibrate_job(job, args.person, args.face)


def _parse_interval(target: str, start: str, end: str) -> tuple[float, float]:
    try:
        if 0 <= float(start) < float(end):
            return float(start), float(end)
    except ValueError:
        pass
    raise InputError(
        f"--look {target} {start} {end}: expected two rising times in seconds, such as 0 2.5"
    )
