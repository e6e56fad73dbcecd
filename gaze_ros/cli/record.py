"""Show targets on the screen, and record a webcam with ground truth into a bag.

It takes about a minute. For a camera with a ROS driver, use record.launch.py.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from gaze_ros.cli import options
from gaze_ros.cli.signals import stop_iteration_on_signals
from gaze_ros.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros record` to `parser`."""
    parser.add_argument("out", type=Path, help="output bag")
    parser.add_argument(
        "--webcam", default="0", help="webcam index or device (default: %(default)s)"
    )
    parser.add_argument(
        "--screen",
        nargs=2,
        type=float,
        required=True,
        metavar=("WIDTH", "HEIGHT"),
        help="size of the visible display area, in mm",
    )
    parser.add_argument(
        "--camera-at",
        nargs=3,
        type=float,
        required=True,
        metavar=("RIGHT", "ABOVE", "AHEAD"),
        help="lens position in mm from the top center of the display area, facing the screen",
    )
    parser.add_argument(
        "--camera-tilt",
        type=float,
        default=0.0,
        metavar="DEGREES",
        help="downward camera pitch relative to the screen normal (default: 0)",
    )
    parser.add_argument(
        "--seconds", type=float, default=2.0, help="duration per target (default: %(default)s)"
    )
    options.add_camera_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros record`, and return the exit status."""
    from gaze_ros.io.sources.dispatch import SourceOptions, open_source
    from gaze_ros.recording.screen import Screen
    from gaze_ros.recording.session import open_recording_session, record_frames

    screen = Screen(*[*args.screen, *args.camera_at, args.camera_tilt])
    with open_source(args.webcam, SourceOptions(camera=options.parse_camera(args))) as source:
        if not source.live:
            raise InputError(f"{args.webcam} is not a webcam, and recording needs live images")
        with (
            stop_iteration_on_signals(source.frames) as frames,
            open_recording_session(args.out, screen, args.seconds) as session,
        ):
            record_frames(session, frames)
    print(f"Saved {args.out}, with ground truth for {session.labelled_frame_count} frames")
    return 0
