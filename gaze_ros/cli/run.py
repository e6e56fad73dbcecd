"""Estimate gaze in a bag, video, image, image directory or webcam, without ROS.

Without --csv, --output or --bag, the CSV goes to standard output. Ctrl-C ends a webcam's recording.
"""

from __future__ import annotations

import argparse
import logging
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_ros.cli import options
from gaze_ros.cli.signals import stop_iteration_on_signals
from gaze_ros.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Callable

    from gaze_ros.io.sources.dispatch import Source
    from gaze_ros.io.sources.frame import Frame
    from gaze_ros.vision.face import Face

_STDOUT = Path("-")

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros run` to `parser`."""
    options.add_input_arguments(parser)
    parser.add_argument(
        "--csv", type=Path, metavar="FILE", help="output CSV, one row per face and frame"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PATH",
        help="annotated output: a video, an image or a new directory",
    )
    parser.add_argument(
        "--bag", type=Path, metavar="DIRECTORY", help="new output bag, for RViz and Foxglove"
    )
    parser.add_argument(
        "--targets", type=Path, metavar="YAML", help="gaze targets; adds attention topics to --bag"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="print only warnings and errors")
    options.add_profile_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros run`, and return the exit status."""
    import cv2
    from tqdm import tqdm

    from gaze_ros.io.files.atomic import report_write_errors
    from gaze_ros.io.sources.dispatch import open_source
    from gaze_ros.offline.estimation import estimate_frames
    from gaze_ros.vision.estimator import GazeEstimator

    cv2.setNumThreads(1)
    if args.quiet:
        logging.getLogger("gaze_ros").setLevel(logging.WARNING)
    if args.targets and not args.bag:
        raise InputError("--targets needs --bag; for tables of looks, use `gaze-ros analyze`")
    config = options.parse_estimator_config(args)
    profile = options.parse_profile(args)
    frame_count = 0
    face_frame_count = 0
    logged_causes: set[str] = set()
    with ExitStack() as stack:
        source = stack.enter_context(open_source(args.input, options.parse_source_options(args)))
        if source.live:
            live_frames = stack.enter_context(stop_iteration_on_signals(source.frames))
            source = replace(source, frames=live_frames)
        outputs = _open_outputs(args, source, stack)
        estimator = GazeEstimator(config)
        _log.info("finding faces with %s", estimator.detector_name)
        prints_csv_to_terminal = not (args.csv or args.output or args.bag) and sys.stdout.isatty()
        disable_progress = args.quiet or prints_csv_to_terminal or source.count == 1 or None
        progress = stack.enter_context(
            tqdm(total=source.count, unit=" frames", disable=disable_progress)
        )
        try:
            for frame, faces in estimate_frames(
                source, estimator, profile, with_surface_distance=bool(args.bag)
            ):
                _log_new_warnings(estimator.get_warnings(), logged_causes, frame)
                for path, write_frame in outputs.items():
                    with report_write_errors(path):
                        write_frame(frame, faces)
                frame_count += 1
                face_frame_count += bool(faces)
                progress.update()
        except KeyboardInterrupt:
            if not source.live:
                raise
        if source.live and not frame_count:
            raise KeyboardInterrupt  # An empty recording must not replace an earlier output.
    _log.info("frames with a face: %d of %d", face_frame_count, frame_count)
    return 0


def _log_new_warnings(warnings: dict[str, str], logged_causes: set[str], frame: Frame) -> None:
    """Log the `warnings` whose cause is not yet in `logged_causes`, and add those causes."""
    for cause, message in warnings.items():
        if cause not in logged_causes:
            logged_causes.add(cause)
            _log.warning("%s: %s", frame.name or f"at {frame.stamp:.2f} s", message)


def _open_outputs(
    args: argparse.Namespace, source: Source, stack: ExitStack
) -> dict[Path, Callable[[Frame, list[Face]], None]]:
    """Return a function that writes one frame for each output path.

    `stack` closes in reverse order, so every output is complete before an earlier file is
    replaced: the CSV stream and the bag (always new) close first, and the CSV is renamed last.
    """
    from gaze_ros.io.files.atomic import (
        report_write_errors,
        validate_output_paths,
        write_atomically,
    )
    from gaze_ros.outputs.csv_writer import ResultsCsvWriter
    from gaze_ros.outputs.overlay_writer import open_overlay_writer

    validate_output_paths(
        filter(None, (args.csv, args.output, args.bag)),
        filter(None, (*source.files, args.camera_info, args.model, args.head_model, args.targets)),
    )
    outputs = {}
    csv_staging_path = None
    if args.csv and args.csv != _STDOUT:
        if args.csv.is_dir():
            raise InputError(f"{args.csv} is a directory; --csv needs a file path")
        csv_staging_path = stack.enter_context(write_atomically(args.csv))
    if args.output:
        outputs[args.output] = stack.enter_context(open_overlay_writer(args.output, source))
    if args.bag:
        outputs[args.bag] = _open_bag_output(args, stack)
    if csv_staging_path:
        stream = csv_staging_path.open("w", encoding="utf-8", errors="surrogateescape", newline="")
        stack.callback(report_write_errors(args.csv)(stream.close))
        outputs[args.csv] = ResultsCsvWriter(stream).write
    elif args.csv or not outputs:
        outputs[_STDOUT] = ResultsCsvWriter(sys.stdout).write
        stack.callback(sys.stdout.flush)
    return outputs


def _open_bag_output(
    args: argparse.Namespace, stack: ExitStack
) -> Callable[[Frame, list[Face]], None]:
    """Return a function that writes one frame to --bag, with attention if --targets is given."""
    from gaze_ros.io.bags.writer import write_bag
    from gaze_ros.io.files.atomic import report_write_errors
    from gaze_ros.io.messages.person_ids import format_person_id
    from gaze_ros.io.target_files import read_recording_targets
    from gaze_ros.offline.attention import RecordingAttention
    from gaze_ros.outputs.attention_bag_writer import AttentionBagWriter
    from gaze_ros.outputs.bag_writer import ResultsBagWriter

    bag = stack.enter_context(write_bag(args.bag))
    results_writer = ResultsBagWriter(bag)
    if not args.targets:
        return results_writer.write
    attention = RecordingAttention(args.input, read_recording_targets(args.targets))
    attention_writer = AttentionBagWriter(bag)

    def write_frame(frame: Frame, faces: list[Face]) -> None:
        results_writer.write(frame, faces)
        result = attention.update(frame, faces, [format_person_id(face.id) for face in faces])
        scene = attention.tracker.scene
        attention_writer.write_attention(frame, scene, result.attentions, result.unplaced)
        attention_writer.write_events(result.events)

    @report_write_errors(args.bag)
    def write_end_events() -> None:
        attention_writer.write_events(attention.finish())

    stack.callback(write_end_events)
    return write_frame
