"""Render training samples, or a recording of two people."""

from __future__ import annotations

import argparse
from pathlib import Path

from gaze_ros.cli import options
from gaze_ros.errors import InputError

_EYE_SAMPLE_COUNT = 200_000
_HEAD_SAMPLE_COUNT = 34_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros synth` to `parser`."""
    parser.add_argument("out", type=Path, help="output directory; an interrupted run resumes")
    parser.add_argument(
        "--count",
        type=int,
        help=f"number of samples (default: {_EYE_SAMPLE_COUNT}; {_HEAD_SAMPLE_COUNT} with --head)",
    )
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")
    output_type = parser.add_mutually_exclusive_group()
    output_type.add_argument(
        "--head", action="store_true", help="render whole heads, for `gaze-ros train --head`"
    )
    output_type.add_argument(
        "--bag",
        action="store_true",
        help="write OUT as a 10 s bag with ground truth, and OUT_truth.csv",
    )
    options.add_worker_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros synth`, and return the exit status."""
    from gaze_ros.paths import get_data_directory
    from gaze_ros.synthesis.demo_bag import write_demo_bag
    from gaze_ros.training.dataset.shards import generate_shards
    from gaze_ros.training.head.shards import generate_head_shards

    if args.count is None:
        args.count = _HEAD_SAMPLE_COUNT if args.head else _EYE_SAMPLE_COUNT
    if args.count < 1 or args.seed < 0:
        raise InputError(f"--count {args.count} --seed {args.seed}: the minimum values are 1 and 0")
    if args.bag:
        write_demo_bag(args.out, get_data_directory(), args.seed)
    else:
        generate = generate_head_shards if args.head else generate_shards
        generate(args.out, get_data_directory(), args.count, args.seed, options.parse_workers(args))
    return 0
