"""Repeat the experiments of Kacete et al. on rendered people.

Evaluates the shipped model and a baseline trained with the paper's configuration. Unless --literal
names a baseline model, one is first trained in OUT, which takes most of the run time.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from gaze_ros.cli import options
from gaze_ros.errors import validate_range


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros paper` to `parser`."""
    parser.add_argument("-o", "--out", type=Path, required=True, help="output directory")
    literal = parser.add_mutually_exclusive_group()
    literal.add_argument(
        "--literal",
        type=Path,
        metavar="FILE",
        help="baseline model from `gaze-ros train --preset paper`",
    )
    literal.add_argument(
        "--no-literal", action="store_true", help="evaluate only the shipped model"
    )
    parser.add_argument(
        "--people", type=int, default=25, help="number of participants (default: %(default)s)"
    )
    parser.add_argument(
        "--shots",
        type=int,
        default=2,
        help="images per participant and scenario (default: %(default)s)",
    )
    parser.add_argument(
        "--count",
        type=int,
        default=200_000,
        help="training samples for the baseline (default: %(default)s)",
    )
    options.add_worker_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros paper`, and return the exit status."""
    from gaze_ros.evaluation.paper.experiments import Experiments
    from gaze_ros.evaluation.paper.report import render_paper_report
    from gaze_ros.evaluation.report.output_directory import (
        EXPERIMENTS,
        REPORT_FILE,
        validate_output_directory,
        write_output_directory,
    )
    from gaze_ros.paths import get_data_directory
    from gaze_ros.vision.regression.model_file import load_model

    for name, max_value in (("people", 1000), ("shots", 1000), ("count", 10**7)):
        validate_range(f"--{name}", getattr(args, name), 1, max_value)
    validate_output_directory(args.out, output_type=EXPERIMENTS)
    models: dict[str, Path | None] = {"shipped": None}
    if not args.no_literal:
        models["literal"] = (args.literal or _train_baseline(args)).absolute()
        load_model(models["literal"])
    assets_directory = get_data_directory().absolute()
    experiments = Experiments(
        assets_directory, models, args.people, args.shots, options.parse_workers(args)
    )
    figures = {name: experiments.compute_figures(name) for name in models}
    metrics = {"people": args.people, "shots": args.shots, "models": figures}
    report_html = render_paper_report(
        metrics, {name: experiments.get_direction_scores(name) for name in models}
    )
    write_output_directory(args.out, EXPERIMENTS, metrics, report_html)
    print(f"The report is {args.out / REPORT_FILE}")
    return 0


def _train_baseline(args: argparse.Namespace) -> Path:
    from gaze_ros.paths import get_data_directory
    from gaze_ros.training.config import PRESETS
    from gaze_ros.training.dataset.shards import generate_shards
    from gaze_ros.training.trainer import save_component, train_model

    samples_directory = args.out / f"samples_{args.count}"
    model_path = args.out / f"literal_{args.count}.npz"
    if not model_path.exists():
        workers = options.parse_workers(args)
        generate_shards(samples_directory, get_data_directory(), args.count, 0, workers)
        save_component(
            train_model(samples_directory, get_data_directory(), PRESETS["paper"], 0, workers),
            model_path,
        )
    return model_path
