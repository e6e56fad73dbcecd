"""Train a model on rendered samples."""

from __future__ import annotations

import argparse
from pathlib import Path

from gaze_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros train` to `parser`."""
    parser.add_argument("samples", type=Path, help="sample directory from `gaze-ros synth`")
    parser.add_argument("--out", type=Path, required=True, help="output model file (.npz)")
    model_type = parser.add_mutually_exclusive_group()
    model_type.add_argument(
        "--head",
        action="store_true",
        help="train the head model, on samples from `gaze-ros synth --head`",
    )
    model_type.add_argument(
        "--detector",
        action="store_true",
        help="train the built-in detector, on samples from `gaze-ros synth --head`; needs PyTorch",
    )
    model_type.add_argument(
        "--preset",
        choices=("encoder", "anchored", "paper"),
        default="encoder",
        help="training configuration: encoder (the shipped model's; default; needs PyTorch), "
        "anchored (trees only) or paper (as published by Kacete et al.)",
    )
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")
    options.add_worker_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros train`, and return the exit status."""
    from gaze_ros.io.files.atomic import validate_output_paths
    from gaze_ros.paths import get_data_directory
    from gaze_ros.training.config import PRESETS
    from gaze_ros.training.detector.trainer import DetectorTrainingConfig, train_detector_model
    from gaze_ros.training.head.trainer import HeadTrainingConfig, train_head_model
    from gaze_ros.training.trainer import save_component, train_model
    from gaze_ros.vision.detection.builtin_model import DETECTOR_FORMAT
    from gaze_ros.vision.head.model_file import HEAD_FORMAT

    validate_output_paths([args.out], args.samples.rglob("*.npy"))
    workers = options.parse_workers(args)
    if args.head:
        head_model = train_head_model(args.samples, HeadTrainingConfig(), args.seed)
        save_component(head_model, args.out, HEAD_FORMAT)
    elif args.detector:
        detector_model = train_detector_model(args.samples, DetectorTrainingConfig(), args.seed)
        save_component(detector_model, args.out, DETECTOR_FORMAT)
    else:
        config = PRESETS[args.preset]
        model = train_model(args.samples, get_data_directory(), config, args.seed, workers)
        save_component(model, args.out)
    print(f"wrote {args.out}")
    return 0
