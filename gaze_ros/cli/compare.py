"""Compare evaluations in one report, with paired error differences."""

from __future__ import annotations

import argparse
from pathlib import Path

from gaze_ros.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros compare` to `parser`."""
    parser.add_argument("first", type=Path, help="baseline: an output directory of `gaze-ros eval`")
    parser.add_argument(
        "others",
        nargs="+",
        type=Path,
        metavar="other",
        help="evaluation directories to compare with it",
    )
    parser.add_argument("-o", "--out", type=Path, required=True, help="output directory")


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros compare`, and return the exit status."""
    from gaze_ros.evaluation.report.comparison import compare_evaluations
    from gaze_ros.evaluation.report.output_directory import REPORT_FILE
    from gaze_ros.evaluation.report.plots import COLORS
    from gaze_ros.evaluation.summary import format_with_interval

    if len(directories := [args.first, *args.others]) > len(COLORS):
        raise InputError(f"got {len(directories)} evaluations; the maximum is {len(COLORS)}")
    for difference in compare_evaluations(directories, args.out):
        summary = "no shared samples"
        if difference["shared_samples"]:
            mean_text = format_with_interval(
                difference["mean_difference_deg"], difference["mean_difference_ci_deg"]
            )
            summary = f"{mean_text} on {difference['shared_samples']} shared samples"
        print(f"{difference['second']} minus {difference['first']}: {summary}")
        if difference["differing_options"] is None:
            print("  the options are unknown: an evaluation does not record them")
        for option, values in (difference["differing_options"] or {}).items():
            print(f"  {option}: {values[0]} in {difference['first']}, ", end="")
            print(f"{values[1]} in {difference['second']}")
    print(f"The report is {args.out / REPORT_FILE}")
    return 0
