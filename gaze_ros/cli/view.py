"""Show a recording as a point cloud with gaze rays and targets, without ROS. Needs Open3D.

Drag to rotate the view. Space pauses, and Q closes the window.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from gaze_ros.cli import options
from gaze_ros.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros view` to `parser`."""
    options.add_input_arguments(parser)
    parser.add_argument(
        "--targets", type=Path, metavar="YAML", help="gaze targets, in the camera's optical frame"
    )
    options.add_profile_argument(parser)
    parser.add_argument("--until", type=float, metavar="SECONDS", help="stop playback at this time")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PNG", help="save the last frame's view and exit"
    )


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros view`, and return the exit status."""
    from contextlib import closing

    import cv2

    from gaze_ros.attention.scene import Scene
    from gaze_ros.io.files.atomic import validate_output_paths
    from gaze_ros.io.sources.dispatch import open_source
    from gaze_ros.io.target_files import read_targets
    from gaze_ros.offline.estimation import estimate_frames
    from gaze_ros.outputs.viewer import PointCloudViewer
    from gaze_ros.vision.estimator import GazeEstimator

    cv2.setNumThreads(1)
    if args.output and args.output.suffix.lower() != ".png":
        raise InputError(f"{args.output} must end in .png")
    scene = Scene(read_targets(args.targets) if args.targets else {})
    profile = options.parse_profile(args)
    with open_source(args.input, options.parse_source_options(args)) as source:
        validate_output_paths(filter(None, [args.output]), source.files)
        estimator = GazeEstimator(options.parse_estimator_config(args))
        start_stamp = None
        with closing(PointCloudViewer(scene, visible=not args.output)) as viewer:
            for frame, faces in estimate_frames(
                source, estimator, profile, with_surface_distance=True
            ):
                start_stamp = frame.stamp if start_stamp is None else start_stamp
                viewer.show(frame, faces)
                if args.until is not None and frame.stamp - start_stamp >= args.until:
                    break
                if not (args.output or viewer.wait_until(frame.stamp - start_stamp)):
                    return 0
            if args.output:
                viewer.save(args.output)
            else:
                viewer.wait_until(float("inf"))
    return 0
