"""Options that several subcommands share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_ros.errors import validate_range
from gaze_ros.parallel import Workers
from gaze_ros.vision.config import DETECTORS, EstimatorConfig

if TYPE_CHECKING:
    from gaze_ros.calibration.profile import Profile
    from gaze_ros.io.messages.camera_info import CameraInfo
    from gaze_ros.io.sources.dispatch import SourceOptions


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the positional input, and the source and estimator options."""
    parser.add_argument(
        "input", help="a bag, video, image, image directory, or webcam index or device"
    )
    add_source_arguments(parser)
    add_estimator_arguments(parser)


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `parse_source_options` reads."""
    source = parser.add_argument_group("input")
    source.add_argument("--rgb", metavar="TOPIC", help="color image topic in a bag")
    source.add_argument(
        "--depth", metavar="NAME", help="depth topic in a bag, or an image's registered depth file"
    )
    source.add_argument(
        "--depth-mode",
        default="auto",
        metavar="MODE",
        help="depth registration: auto (from frame ids, CameraInfo and TF; default), "
        "registered (already aligned to color) or none (RGB only)",
    )
    source.add_argument(
        "--depth-unit",
        type=float,
        default=0.0,
        metavar="METERS",
        help="depth scale per raw value (default: 0.001 for integers, 1 for floats)",
    )
    source.add_argument(
        "--lens",
        default="auto",
        help="lens distortion: auto (from the topic name; default), raw or rectified",
    )
    source.add_argument(
        "--max-skew",
        type=float,
        metavar="SECONDS",
        help="maximum stamp difference between color and depth (default: 0.05)",
    )
    source.add_argument(
        "--fps", type=float, help="treat an image directory as a video with this frame rate"
    )
    add_camera_arguments(source)


def add_camera_arguments(parser: argparse._ActionsContainer) -> None:
    """Add the options that `parse_camera` reads."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--intrinsics",
        nargs=4,
        type=float,
        metavar=("FX", "FY", "CX", "CY"),
        help="pinhole camera intrinsics, in pixels",
    )
    group.add_argument(
        "--camera-info", type=Path, metavar="FILE", help="a ROS, OpenCV or Kalibr calibration file"
    )


def add_estimator_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `parse_estimator_config` reads."""
    estimator = parser.add_argument_group("estimator")
    estimator.add_argument(
        "--detector",
        choices=DETECTORS,
        default=EstimatorConfig.detector,
        help="face detector (default: %(default)s)",
    )
    estimator.add_argument(
        "--model", type=Path, metavar="FILE", help="model file from `gaze-ros train`"
    )
    estimator.add_argument(
        "--head-model", type=Path, metavar="FILE", help="head model file from `gaze-ros train`"
    )
    estimator.add_argument(
        "--max-faces",
        type=int,
        default=EstimatorConfig.max_faces,
        metavar="N",
        help="maximum number of faces (default: %(default)s)",
    )
    estimator.add_argument("--no-smoothing", action="store_true", help="disable temporal filtering")


def add_profile_argument(parser: argparse.ArgumentParser) -> None:
    """Add the option that `parse_profile` reads."""
    parser.add_argument(
        "--profile", metavar="NAME", help="calibration profile to apply to every face"
    )


def add_worker_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `parse_workers` reads."""
    group = parser.add_argument_group("parallelism").add_mutually_exclusive_group()
    group.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="worker processes (default: one per core)"
    )
    group.add_argument(
        "--dask", metavar="ADDRESS", help="Dask scheduler whose workers share a file system"
    )


def parse_camera(args: argparse.Namespace) -> CameraInfo | None:
    """Return the calibration from --intrinsics or --camera-info; None if neither is given."""
    from gaze_ros.geometry.camera import Camera
    from gaze_ros.io.messages.camera_info import CameraInfo
    from gaze_ros.io.sources.calibration_files import read_camera_info

    if args.intrinsics:
        pinhole = Camera(*args.intrinsics)
        matrix = (pinhole.fx, 0, pinhole.cx, 0, pinhole.fy, pinhole.cy, 0, 0, 1)
        return CameraInfo(width=0, height=0, k=matrix)
    if args.camera_info:
        return read_camera_info(args.camera_info, topic=getattr(args, "rgb", None))
    return None


def parse_source_options(args: argparse.Namespace) -> SourceOptions:
    """Return the topics, calibration and synchronization options for opening the input."""
    from gaze_ros.io.sources.assembler import AssemblerConfig
    from gaze_ros.io.sources.dispatch import SourceOptions

    if args.fps is not None:
        validate_range("--fps", args.fps, 0.01, 1000)
    max_skew = AssemblerConfig.max_skew if args.max_skew is None else args.max_skew
    return SourceOptions(
        rgb=args.rgb,
        depth=args.depth,
        defer_depth=True,
        camera=parse_camera(args),
        rate=args.fps,
        assembler=AssemblerConfig(args.depth_mode, args.lens, max_skew, args.depth_unit),
    )


def parse_estimator_config(args: argparse.Namespace) -> EstimatorConfig:
    """Return the estimator configuration, with absolute model paths."""
    return EstimatorConfig(
        detector=args.detector,
        model=args.model and args.model.absolute(),
        head_model=args.head_model and args.head_model.absolute(),
        max_faces=args.max_faces,
        smoothing=not args.no_smoothing,
    )


def parse_profile(args: argparse.Namespace) -> Profile | None:
    """Load the profile that --profile names; None without that option."""
    from gaze_ros.io.profiles import load_profile

    return load_profile(args.profile) if args.profile else None


def parse_workers(args: argparse.Namespace) -> Workers:
    """Return the worker pool that --jobs or --dask selects."""
    return Workers(args.jobs, args.dask)
